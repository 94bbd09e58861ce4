//! The numbers of a shared rate limit.

use crate::Error;

/// Lua's numbers hold whole numbers exactly up to this.
const MOST_BURST: u64 = 1 << 53;

/// The size of a shared rate limit. It counts tasks, or their [cost](littlepool::TaskBuilder::cost).
///
/// ```
/// // For four replicas.
/// let quota = littlepool_cluster::Quota { per_second: 1_000.0, burst: 100, fallback_per_second: 250.0 };
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quota {
    /// The rate of all processes together.
    pub per_second: f64,
    /// The tokens that each process leases ahead, and so the most that it accepts at once.
    ///
    /// Redis saves up as many again. A process renews at half, so half should last it a round trip
    /// to Redis. A smaller burst never exceeds the rate, but may not reach it.
    pub burst: u64,
    /// The rate of each process while Redis is away or slow. At 0 it gets no new tokens.
    pub fallback_per_second: f64,
}

impl Quota {
    pub(super) fn validate(&self) -> Result<(), Error> {
        let Self {
            per_second,
            burst,
            fallback_per_second: fallback,
        } = *self;
        let fault = if !(per_second.is_finite() && per_second > 0.0) {
            format!("`per_second` is {per_second:?}, but must be finite and above 0")
        } else if !(1..=MOST_BURST).contains(&burst) {
            format!("`burst` is {burst}, but must be from 1 to {MOST_BURST}")
        } else if !(fallback.is_finite() && fallback >= 0.0) {
            format!("`fallback_per_second` is {fallback:?}, but must be finite and at least 0")
        } else {
            return Ok(());
        };
        Err(Error::new(format!("a quota's {fault}")))
    }
}
