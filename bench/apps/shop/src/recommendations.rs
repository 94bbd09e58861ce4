//! Degradation: best sellers stand in for recommendations that are slow, failing or switched off.
//!
//! The lane's circuit breaker stops calling a slow database, and its switch is set in etcd.

use std::time::Duration;

use anyhow::Result;
use littlepool::Lane;

use crate::stores::Stores;

pub const BEST_SELLERS: [i64; 3] = [1, 2, 3];
const PATIENCE: Duration = Duration::from_millis(200);

pub async fn for_buyer(lane: &Lane, stores: &'static Stores, buyer: i64) -> Vec<i64> {
    let task = lane.spawn_blocking(move || littlepool::report_failure(query(stores, buyer)));
    // At the timeout, a task that has not started is dropped from the queue.
    match tokio::time::timeout(PATIENCE, task.abort_on_drop()).await {
        Ok(Ok(Ok(products))) => products,
        _ => BEST_SELLERS.into(),
    }
}

fn query(stores: &Stores, buyer: i64) -> Result<Vec<i64>> {
    let rows = stores.postgres()?.query(
        "SELECT product FROM recommendations WHERE buyer = $1",
        &[&buyer],
    )?;
    Ok(rows.iter().map(|row| row.get("product")).collect())
}
