//! What a user can set on a lane, and on the pool as the sum of its lanes.

use std::time::Duration;

use crate::admission::{CircuitBreaker, RateLimit, Shedding};

/// What happens to a task that finds a bound reached.
///
/// A task that loses its room to a new one is dropped on the new one's submitting thread, so do not
/// submit while holding a lock that a queued task's destructor needs.
///
/// ```
/// use littlepool::{Overflow, Pool};
///
/// let pool = Pool::builder().queue_capacity(10_000, Overflow::Reject).build()?;
/// # Ok::<(), littlepool::SetupError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// The caller's thread waits for room. The pool's own tasks pass over the bound instead, since
    /// they could otherwise deadlock it. The `try_` methods reject.
    Block,
    /// The new task is rejected.
    Reject,
    /// The caller's thread runs the closure, or the future's first poll, outside any lane's
    /// `max_running`. The `try_` methods reject.
    CallerRuns,
    /// The oldest task that has not started is cancelled. If there is none, the new one is rejected.
    DropOldest,
}

/// The limits that a pool and a lane both have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Limits {
    pub queue_capacity: Option<(usize, Overflow)>,
    pub max_in_flight: Option<(usize, Overflow)>,
    pub rate_limit: Option<RateLimit>,
    pub shedding: Option<Shedding>,
}

impl Limits {
    pub(super) fn is_any_set(&self) -> bool {
        *self != Self::default()
    }

    fn validate(&self) -> Result<(), String> {
        at_least_one(
            "queue_capacity",
            self.queue_capacity.map(|(bound, _)| bound),
        )?;
        at_least_one("max_in_flight", self.max_in_flight.map(|(bound, _)| bound))?;
        self.rate_limit.iter().try_for_each(RateLimit::validate)?;
        self.shedding.iter().try_for_each(Shedding::validate)
    }
}

/// The pool's side: its own limits, and how it treats lanes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sharing {
    pub limits: Limits,
    pub max_active_lanes: Option<usize>,
    pub lane_keep_alive: Duration,
}

impl Default for Sharing {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            max_active_lanes: None,
            lane_keep_alive: Duration::from_secs(60),
        }
    }
}

impl Sharing {
    pub(crate) fn validate(&self) -> Result<(), String> {
        at_least_one("max_active_lanes", self.max_active_lanes)?;
        self.limits.validate()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LaneSettings {
    pub weight: f64,
    pub priority: i8,
    pub max_running: Option<usize>,
    pub limits: Limits,
    pub circuit_breaker: Option<CircuitBreaker>,
    pub switched_off: bool,
}

impl Default for LaneSettings {
    fn default() -> Self {
        Self {
            weight: 1.0,
            priority: 0,
            max_running: None,
            limits: Limits::default(),
            circuit_breaker: None,
            switched_off: false,
        }
    }
}

impl LaneSettings {
    pub(crate) fn validate(&self) -> Result<(), String> {
        // Wider ratios would use up the precision of the fair clock.
        let weights = 0.001..=1_000_000.0;
        if !weights.contains(&self.weight) {
            return Err(format!(
                "weight must be within {weights:?}, but is {}",
                self.weight
            ));
        }
        at_least_one("max_running", self.max_running)?;
        self.circuit_breaker
            .iter()
            .try_for_each(CircuitBreaker::validate)?;
        self.limits.validate()
    }
}

fn at_least_one(setting: &str, value: Option<usize>) -> Result<(), String> {
    match value {
        Some(0) => Err(format!("{setting} must be at least 1, but is 0")),
        _ => Ok(()),
    }
}
