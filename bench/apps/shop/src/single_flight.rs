//! Single flight: requests for one product share one task, so a hot key's miss costs one query.

use std::sync::Arc;

use anyhow::{Error, Result};
use littlepool::Lane;
use littlepool::single_flight::SingleFlight;

use crate::cache_aside;
use crate::stores::Stores;

/// Every waiter gets a clone of the result, so the error is in an `Arc`.
pub struct Prices(SingleFlight<i64, Result<Option<i64>, Arc<Error>>>);

impl Prices {
    pub fn new(lane: &Lane) -> Self {
        Self(SingleFlight::new(lane.spawner()))
    }

    /// The cache is read inside the flight. Outside it, a request could miss just before a flight
    /// ends, and start a second query.
    pub async fn get(&self, stores: &'static Stores, product: i64) -> Result<Option<i64>> {
        let flight = self.0.spawn_blocking(product, move || {
            cache_aside::price(stores, product).map_err(Arc::new)
        });
        flight.await?.map_err(Error::msg)
    }
}
