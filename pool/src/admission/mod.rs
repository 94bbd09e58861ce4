//! Settings that protect a pool or a lane in overload: rate limits, shedding and the circuit
//! breaker.

// Everything here is a state machine that is handed the time, as a `Duration` since the pool was
// built. That time may step back a little, because threads read the clock before they take a lock.

mod breaker;
mod circuit_breaker;
pub(crate) mod external;
mod limiter;
pub(crate) mod rate_limit;
mod shedding;
mod sliding_log;
mod tally;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use breaker::{Breaker, Ending};
pub use circuit_breaker::{BreakerState, CircuitBreaker};
pub(crate) use limiter::Limiter;
pub use rate_limit::RateLimit;
pub(crate) use shedding::Codel;
pub use shedding::Shedding;

fn check_count(name: &str, count: u64) -> Result<(), String> {
    if count == 0 {
        return Err(format!("{name} is 0, but must be at least 1"));
    }
    Ok(())
}

fn check_span(name: &str, span: Duration) -> Result<(), String> {
    if span.is_zero() {
        return Err(format!("{name} is 0s, but must be longer than that"));
    }
    Ok(())
}
