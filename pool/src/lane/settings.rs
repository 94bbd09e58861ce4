//! What a user can set on a lane, and on the pool as the sum of its lanes.

use std::sync::Arc;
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

/// What builders have set on a lane. The outer `None` is unsaid, and an inner one lifts a limit.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CodeSettings {
    pub weight: Option<f64>,
    pub priority: Option<i8>,
    pub max_running: Option<Option<usize>>,
    pub queue_capacity: Option<Option<(usize, Overflow)>>,
    pub max_in_flight: Option<Option<(usize, Overflow)>>,
    pub rate_limit: Option<Option<RateLimit>>,
    pub shedding: Option<Option<Shedding>>,
    pub circuit_breaker: Option<Option<CircuitBreaker>>,
}

impl CodeSettings {
    /// These, and the earlier ones that these leave unsaid.
    pub(super) fn or(self, earlier: &Self) -> Self {
        let earlier = earlier.clone();
        Self {
            weight: self.weight.or(earlier.weight),
            priority: self.priority.or(earlier.priority),
            max_running: self.max_running.or(earlier.max_running),
            queue_capacity: self.queue_capacity.or(earlier.queue_capacity),
            max_in_flight: self.max_in_flight.or(earlier.max_in_flight),
            rate_limit: self.rate_limit.or(earlier.rate_limit),
            shedding: self.shedding.or(earlier.shedding),
            circuit_breaker: self.circuit_breaker.or(earlier.circuit_breaker),
        }
    }

    pub(crate) fn apply(&self, lane: &mut LaneSettings) {
        fn set<T: Clone>(setting: &mut T, given: &Option<T>) {
            given.iter().for_each(|given| setting.clone_from(given));
        }
        set(&mut lane.weight, &self.weight);
        set(&mut lane.priority, &self.priority);
        set(&mut lane.max_running, &self.max_running);
        set(&mut lane.limits.queue_capacity, &self.queue_capacity);
        set(&mut lane.limits.max_in_flight, &self.max_in_flight);
        set(&mut lane.limits.rate_limit, &self.rate_limit);
        set(&mut lane.limits.shedding, &self.shedding);
        set(&mut lane.circuit_breaker, &self.circuit_breaker);
    }
}

type Change = Arc<dyn Fn(&mut LaneSettings) + Send + Sync>;

/// What configuration files have set on a lane, oldest first. Each change has its key's number.
#[derive(Clone, Default)]
pub(crate) struct FileSettings(pub Vec<(usize, Change)>);

impl FileSettings {
    #[cfg(feature = "config")]
    pub(super) fn extend(&mut self, later: &Self) {
        (self.0).retain(|(key, _)| later.0.iter().all(|(other, _)| other != key));
        self.0.extend_from_slice(&later.0);
    }

    pub(super) fn apply(&self, lane: &mut LaneSettings) {
        self.0.iter().for_each(|(_, change)| change(lane));
    }

    /// Whether a lane is switched off after these changes.
    pub(super) fn switches_off(&self, switched_off: bool) -> bool {
        let mut lane = LaneSettings {
            switched_off,
            ..LaneSettings::default()
        };
        self.apply(&mut lane);
        lane.switched_off
    }
}

fn at_least_one(setting: &str, value: Option<usize>) -> Result<(), String> {
    match value {
        Some(0) => Err(format!("{setting} must be at least 1, but is 0")),
        _ => Ok(()),
    }
}
