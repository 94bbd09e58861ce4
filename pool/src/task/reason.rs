//! How a task ended, and why it returned no value.

use std::fmt;

/// Why a task returned no value. The same reasons label the metrics.
///
/// ```
/// use littlepool::{Pool, Reason};
///
/// let pool = Pool::new();
/// pool.shutdown();
/// let error = pool.spawn_blocking(|| ()).join().unwrap_err();
/// assert_eq!(error.reason(), Reason::Shutdown);
/// assert_eq!(pool.stats().rejected_for(Reason::Shutdown), 1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The task panicked.
    Panicked,
    /// Its handle aborted it.
    Aborted,
    /// The pool was shut down, or was dropped when nothing could wake the task.
    Shutdown,
    /// No worker could be started.
    NoWorker,
    /// A queue was at its capacity. A queued task is cancelled for this if another task takes its place.
    QueueFull,
    /// Too many tasks were unfinished. A queued task is cancelled for this if another takes its place.
    InFlightLimit,
    /// A rate limit was used up.
    RateLimited,
    /// Its deadline passed, or would have, before it could start.
    Deadline,
    /// Waits in its queue stayed too long, so the [shedding rule](crate::admission::Shedding) cancelled it.
    StandingQueue,
    /// Its lane's circuit breaker was open.
    CircuitOpen,
    /// Its lane was switched off.
    SwitchedOff,
    /// Its lane had been removed.
    LaneRemoved,
}

impl Reason {
    /// Every reason. Later releases may add more.
    pub const ALL: &[Self] = &[
        Self::Panicked,
        Self::Aborted,
        Self::Shutdown,
        Self::NoWorker,
        Self::QueueFull,
        Self::InFlightLimit,
        Self::RateLimited,
        Self::Deadline,
        Self::StandingQueue,
        Self::CircuitOpen,
        Self::SwitchedOff,
        Self::LaneRemoved,
    ];

    /// The reason as a metric label, such as `queue_full`.
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    /// Whether the pool rejected or cancelled the task to protect itself or a dependency.
    pub(crate) fn is_shedding(self) -> bool {
        !matches!(self, Self::Panicked | Self::Aborted | Self::Shutdown)
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Panicked => ("panicked", "it panicked"),
            Self::Aborted => ("aborted", "it was aborted"),
            Self::Shutdown => ("shutdown", "the pool was shut down"),
            Self::NoWorker => ("no_worker", "no worker could be started"),
            Self::QueueFull => ("queue_full", "the queue was full"),
            Self::InFlightLimit => ("in_flight_limit", "too many tasks were in flight"),
            Self::RateLimited => ("rate_limited", "the rate limit was used up"),
            Self::Deadline => ("deadline", "it could not start before its deadline"),
            Self::StandingQueue => ("standing_queue", "the queue was standing"),
            Self::CircuitOpen => ("circuit_open", "the lane's circuit breaker was open"),
            Self::SwitchedOff => ("switched_off", "the lane was switched off"),
            Self::LaneRemoved => ("lane_removed", "the lane had been removed"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.words().1)
    }
}

/// How an accepted task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned a value.
    Completed,
    /// It panicked.
    Panicked,
    /// It was aborted, shed, or stopped by a shutdown.
    Cancelled(Reason),
}

impl Outcome {
    /// Whether the task was lost because it waited too long.
    #[inline]
    pub(crate) fn is_too_late(self) -> bool {
        matches!(
            self,
            Self::Cancelled(Reason::Deadline | Reason::StandingQueue)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_its_own_index_in_the_list() {
        for (index, reason) in Reason::ALL.iter().enumerate() {
            assert_eq!(*reason as usize, index);
        }
    }
}
