use std::time::Duration;

use super::{check_count, check_span};

/// Settings for a circuit breaker, which refuses a lane's tasks for a while once too many of them
/// fail or are slow.
///
/// Values are checked when the breaker is applied: shares must be above 0 and at most 1, and
/// counts and times above zero.
///
/// ```
/// use littlepool::admission::CircuitBreaker;
/// use std::time::Duration;
///
/// let breaker = CircuitBreaker::new()
///     .failure_share(0.25)
///     .slow_tasks(Duration::from_secs(2), 0.5)
///     .open_time(Duration::from_secs(30));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct CircuitBreaker {
    pub(super) failure_share: f64,
    pub(super) slow_threshold: Duration,
    pub(super) slow_share: f64,
    pub(super) window: Duration,
    pub(super) min_tasks: u32,
    pub(super) open_time: Duration,
    pub(super) probes: u32,
}

/// Whether a [`CircuitBreaker`] is letting tasks through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BreakerState {
    /// Tasks are accepted, and their outcomes are counted.
    Closed,
    /// Tasks are refused until the open time has passed.
    Open,
    /// A few tasks are accepted as probes. One that fails or is slow opens the breaker again, and
    /// it closes when all have succeeded.
    HalfOpen,
}

impl CircuitBreaker {
    /// A breaker with the defaults that each method states.
    pub fn new() -> Self {
        Self {
            failure_share: 0.5,
            slow_threshold: Duration::MAX,
            slow_share: 1.0,
            window: Duration::from_secs(10),
            min_tasks: 20,
            open_time: Duration::from_secs(5),
            probes: 3,
        }
    }

    /// Opens when at least this share of the tasks in the window failed. The default is 0.5.
    pub fn failure_share(mut self, share: f64) -> Self {
        self.failure_share = share;
        self
    }

    /// Also opens when at least `share` of the tasks in the window had a service time above
    /// `threshold`. By default no task is slow.
    pub fn slow_tasks(mut self, threshold: Duration, share: f64) -> Self {
        self.slow_threshold = threshold;
        self.slow_share = share;
        self
    }

    /// How long an outcome counts for. It is forgotten during the last tenth of this time. The
    /// default is 10 s.
    pub fn window(mut self, window: Duration) -> Self {
        self.window = window;
        self
    }

    /// Stays closed while fewer tasks than this have ended in the window. The default is 20.
    pub fn min_tasks(mut self, tasks: u32) -> Self {
        self.min_tasks = tasks;
        self
    }

    /// How long the breaker stays open before it probes. Probes that have not ended after this
    /// long again make way for new ones. The default is 5 s.
    pub fn open_time(mut self, time: Duration) -> Self {
        self.open_time = time;
        self
    }

    /// How many probes must succeed for the breaker to close. The default is 3.
    pub fn probes(mut self, probes: u32) -> Self {
        self.probes = probes;
        self
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        check_share("the breaker's `failure_share`", self.failure_share)?;
        check_span(
            "the breaker's threshold for slow tasks",
            self.slow_threshold,
        )?;
        check_share("the breaker's share of slow tasks", self.slow_share)?;
        check_span("the breaker's `window`", self.window)?;
        check_count("the breaker's `min_tasks`", self.min_tasks.into())?;
        check_span("the breaker's `open_time`", self.open_time)?;
        check_count("the breaker's `probes`", self.probes.into())
    }
}

impl Default for CircuitBreaker {
    fn default() -> Self {
        Self::new()
    }
}

fn check_share(name: &str, share: f64) -> Result<(), String> {
    if share > 0.0 && share <= 1.0 {
        return Ok(());
    }
    Err(format!(
        "{name} is {share:?}, but must be above 0 and at most 1"
    ))
}
