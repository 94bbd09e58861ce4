//! Why a pool is the size it is.

use std::fmt;
use std::time::Duration;

/// Why more workers are not added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The CPU that the process may use is saturated.
    Cpu,
    /// Tasks queue on something else, so more workers finish no more of them.
    Downstream,
    /// The pool is at the top of its worker range.
    Maximum,
    /// The pool is at the top of its worker range, and nothing is finishing.
    Stalled,
    /// New workers fail to start: the system refuses threads, or a start hook fails.
    StartFailure,
}

impl Limit {
    /// The limit's name in metric labels.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Downstream => "downstream",
            Self::Maximum => "maximum",
            Self::Stalled => "stalled",
            Self::StartFailure => "start_failure",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What brought a [`Resize`] about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResizeReason {
    /// The worker range was set, or the pool moved to get within it.
    Range,
    /// The policy asked for this size.
    Policy,
    /// Ready runs were about to miss the wait target.
    Backlog,
    /// Nothing had started for several wait targets.
    Stall,
    /// The downstream guard is trying this size, to see how throughput responds.
    Probe,
    /// The pool reached a [`Limit`], left one, or shrank because of one.
    Limit,
    /// There is no work.
    Idle,
}

impl ResizeReason {
    /// The reason's name in metric labels.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Policy => "policy",
            Self::Backlog => "backlog",
            Self::Stall => "stall",
            Self::Probe => "probe",
            Self::Limit => "limit",
            Self::Idle => "idle",
        }
    }
}

impl fmt::Display for ResizeReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One change of size or of limit, with its reason and the figures behind it.
///
/// It prints in plain words, such as
/// `8 -> 12 workers: runs were about to miss the wait target (4 queued, the oldest for 3.1ms)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Resize {
    pub(super) at: Duration,
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) reason: ResizeReason,
    pub(super) limit: Option<Limit>,
    pub(super) arrival_rate: f64,
    pub(super) mean_run_time: Duration,
    pub(super) queued: usize,
    pub(super) oldest_ready: Duration,
}

impl Resize {
    /// The entry for a change of the worker range, which rests on no figures.
    pub(crate) fn by_hand(at: Duration, from: usize, to: usize) -> Self {
        Self {
            at,
            from,
            to,
            reason: ResizeReason::Range,
            limit: None,
            arrival_rate: 0.0,
            mean_run_time: Duration::ZERO,
            queued: 0,
            oldest_ready: Duration::ZERO,
        }
    }

    /// When it happened, as the time since the pool was built.
    pub fn at(&self) -> Duration {
        self.at
    }

    /// The size before.
    pub fn from(&self) -> usize {
        self.from
    }

    /// The size after. It equals the size before if only the limit changed.
    pub fn to(&self) -> usize {
        self.to
    }

    /// What brought it about.
    pub fn reason(&self) -> ResizeReason {
        self.reason
    }

    /// The limit that the pool was at afterwards.
    pub fn limit(&self) -> Option<Limit> {
        self.limit
    }

    /// The runs offered per second at the time.
    pub fn arrival_rate(&self) -> f64 {
        self.arrival_rate
    }

    /// The mean length of a run at the time.
    pub fn mean_run_time(&self) -> Duration {
        self.mean_run_time
    }

    /// The workers that the load kept busy: arrival rate × mean run time.
    pub fn offered_load(&self) -> f64 {
        self.arrival_rate * self.mean_run_time.as_secs_f64()
    }

    /// The ready runs that were waiting for a worker.
    pub fn queued(&self) -> usize {
        self.queued
    }

    /// How long the oldest of them had waited.
    pub fn oldest_ready_age(&self) -> Duration {
        self.oldest_ready
    }

    fn cause(&self) -> &'static str {
        match (self.reason, self.limit) {
            (ResizeReason::Range, _) => "the worker range was set",
            (ResizeReason::Policy, _) => "sized for the load",
            (ResizeReason::Backlog, _) => "runs were about to miss the wait target",
            (ResizeReason::Stall, _) => "nothing was starting",
            (ResizeReason::Probe, _) => "testing how throughput responds",
            (ResizeReason::Idle, _) => "idle",
            (ResizeReason::Limit, None) => "no longer at a limit",
            (ResizeReason::Limit, Some(Limit::Cpu)) => "the CPU is saturated",
            (ResizeReason::Limit, Some(Limit::Downstream)) => "more workers finish no more tasks",
            (ResizeReason::Limit, Some(Limit::Maximum)) => "at the maximum",
            (ResizeReason::Limit, Some(Limit::Stalled)) => "at the maximum, and nothing finishes",
            (ResizeReason::Limit, Some(Limit::StartFailure)) => "new workers fail to start",
        }
    }
}

impl fmt::Display for Resize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.from != self.to {
            write!(f, "{} -> ", self.from)?;
        }
        let plural = if self.to == 1 { "" } else { "s" };
        write!(f, "{} worker{plural}: {}", self.to, self.cause())?;
        if self.reason == ResizeReason::Policy {
            let (rate, run, load) = (self.arrival_rate, self.mean_run_time, self.offered_load());
            write!(f, " ({rate:.0}/s × {run:.1?} keeps {load:.1} busy)")?;
        } else if self.queued > 0 {
            let (queued, age) = (self.queued, self.oldest_ready);
            write!(f, " ({queued} queued, the oldest for {age:.1?})")?;
        }
        match self.limit {
            Some(limit) if self.reason != ResizeReason::Limit => write!(f, "; limit: {limit}"),
            _ => Ok(()),
        }
    }
}
