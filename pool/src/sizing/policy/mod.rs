//! The part of sizing that users can replace.

mod erlang;
mod little;
#[cfg(feature = "forecast")]
mod predictive;
mod wait_probability;

use std::fmt;

pub use erlang::Erlang;
pub use little::Little;
#[cfg(feature = "forecast")]
pub use predictive::Predictive;
pub use wait_probability::WaitProbability;

use super::Observation;

/// Says how many workers a load needs.
///
/// The pool grows to the answer, and shrinks to it once the surplus has gone unused for a while.
/// It still adds workers for late runs and stops at a [`Limit`](super::Limit), so a poor answer
/// costs threads but not the wait target.
///
/// A policy is asked a few dozen times a second at most, on a thread of its own. If it is slow, its
/// last answer stands, and after a second [`Erlang`] answers until it returns. It is not asked
/// while the pool is idle at its minimum, unless it [forecasts](Policy::forecast). One that panics
/// is replaced by [`Erlang`].
///
/// A closure is a policy:
///
/// ```
/// use littlepool::sizing::{Observation, Policy};
///
/// fn twice_the_load() -> impl Policy {
///     |seen: &Observation| (2.0 * seen.offered_load()).ceil() as usize
/// }
/// ```
pub trait Policy: Send + 'static {
    /// The number of workers to have.
    fn workers(&mut self, observation: &Observation) -> usize;

    /// The load that the policy expects, if it looks ahead. The pool publishes it in its
    /// statistics, and keeps asking such a policy while idle.
    fn forecast(&self) -> Option<Forecast> {
        None
    }
}

impl<F: FnMut(&Observation) -> usize + Send + 'static> Policy for F {
    fn workers(&mut self, observation: &Observation) -> usize {
        self(observation)
    }
}

impl fmt::Debug for dyn Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Policy")
    }
}

/// The arrival rate that a policy expects one worker start-up time from now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    rate: f64,
    error: f64,
    model: &'static str,
}

impl Forecast {
    /// A forecast by `model`. A rate or an error that is negative or not finite becomes zero.
    pub fn new(rate: f64, error: f64, model: &'static str) -> Self {
        let sane = |x: f64| if x.is_finite() { x.max(0.0) } else { 0.0 };
        Self {
            rate: sane(rate),
            error: sane(error),
            model,
        }
    }

    /// The runs expected per second.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The mean absolute error of recent forecasts, in runs per second.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The name of the model that made the forecast.
    pub fn model(&self) -> &'static str {
        self.model
    }
}
