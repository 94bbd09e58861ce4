//! Orders queue behind a rate limit.
//!
//! The lane `orders` in pool.toml has a leaky bucket and a bounded queue. A buyer who finds the
//! queue full is answered at once, and the queued ones take no workers from browsing.

use anyhow::Result;
use axum::http::StatusCode;
use littlepool::Lane;

use crate::outbox;
use crate::stores::Stores;

pub async fn place(
    lane: &Lane,
    stores: &'static Stores,
    product: i64,
    buyer: i64,
) -> Result<StatusCode> {
    // If the buyer hangs up, this future is dropped, and their place in the queue is freed.
    let order = lane.spawn_blocking(move || sell(stores, product, buyer));
    match order.abort_on_drop().await {
        Err(error) if error.is_overload() => Ok(StatusCode::SERVICE_UNAVAILABLE),
        result => result?,
    }
}

/// A buyer gets one of a product, so a request whose answer was lost can be sent again.
fn sell(stores: &Stores, product: i64, buyer: i64) -> Result<StatusCode> {
    let mut database = stores.postgres()?;
    let mut transaction = database.transaction()?;
    let insert =
        "INSERT INTO orders (product, buyer) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id";
    let Some(order) = transaction.query_opt(insert, &[&product, &buyer])? else {
        return Ok(StatusCode::OK);
    };
    // One statement checks the stock and takes from it, so no item is sold twice.
    let take = "UPDATE products SET stock = stock - 1 WHERE id = $1 AND stock > 0 RETURNING price";
    let Some(item) = transaction.query_opt(take, &[&product])? else {
        transaction.rollback()?;
        return Ok(StatusCode::CONFLICT);
    };
    outbox::add(&mut transaction, order.get("id"), buyer, item.get("price"))?;
    transaction.commit()?;
    Ok(StatusCode::CREATED)
}
