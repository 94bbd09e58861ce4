//! An outbox: a message is stored in its order's transaction, and a relay sends it at least once.

use anyhow::Result;
use postgres::Transaction;

use crate::stores::Stores;

pub const STREAM: &str = "shop:orders";

pub fn add(transaction: &mut Transaction, order: i64, buyer: i64, points: i64) -> Result<()> {
    transaction.execute(
        "INSERT INTO outbox VALUES ($1, $2, $3)",
        &[&order, &buyer, &points],
    )?;
    Ok(())
}

/// The rows are deleted only once Redis has them. After a crash in between they are sent again.
pub fn relay(stores: &Stores) -> Result<usize> {
    let mut database = stores.postgres()?;
    let mut transaction = database.transaction()?;
    let rows = transaction.query(
        "DELETE FROM outbox WHERE order_id IN
           (SELECT order_id FROM outbox ORDER BY order_id LIMIT 100 FOR UPDATE SKIP LOCKED)
         RETURNING *",
        &[],
    )?;
    for row in &rows {
        let fields = ["order_id", "buyer", "points"].map(|name| (name, row.get::<_, i64>(name)));
        redis::cmd("XADD")
            .arg((STREAM, "*", &fields))
            .exec(&mut *stores.redis()?)?;
    }
    transaction.commit()?;
    Ok(rows.len())
}
