//! The points service: a table of handled ids turns "at least once" into "exactly once".

use anyhow::{Context, Result};
use redis::streams::{StreamId, StreamRangeReply};

use crate::outbox::STREAM;
use crate::stores::Stores;

/// A message leaves the stream only after its commit. After a crash in between it is read again.
pub fn award(stores: &Stores) -> Result<usize> {
    let mut redis = stores.redis()?;
    let oldest: StreamRangeReply = redis::cmd("XRANGE")
        .arg((STREAM, "-", "+", "COUNT", 100))
        .query(&mut *redis)?;
    for message in &oldest.ids {
        award_once(stores, message)?;
        redis::cmd("XDEL")
            .arg((STREAM, &message.id))
            .exec(&mut *redis)?;
    }
    Ok(oldest.ids.len())
}

/// The id is the order's, since a message that the relay sends twice has two ids in the stream.
fn award_once(stores: &Stores, message: &StreamId) -> Result<()> {
    let field = |name| {
        message
            .get::<i64>(name)
            .with_context(|| format!("message {} has no {name}", message.id))
    };
    let mut database = stores.postgres()?;
    let mut transaction = database.transaction()?;
    let handled = transaction.query_one(
        "INSERT INTO handled VALUES ($1)
         ON CONFLICT (order_id) DO UPDATE SET deliveries = handled.deliveries + 1 RETURNING deliveries",
        &[&field("order_id")?],
    )?;
    if handled.get::<_, i64>("deliveries") == 1 {
        transaction.execute(
            "INSERT INTO points VALUES ($1, $2) ON CONFLICT (buyer) DO UPDATE SET balance = points.balance + $2",
            &[&field("buyer")?, &field("points")?],
        )?;
    }
    Ok(transaction.commit()?)
}
