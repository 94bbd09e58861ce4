//! One thing that is wrong with a pool.

use std::fmt;

/// What a [`Finding`] is about. Causes come before their effects in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The pool is shut down.
    ShutDown,
    /// New workers fail to start.
    StartFailure,
    /// Tasks wait for workers that are slow to start.
    SlowStart,
    /// A kind's runs do not finish, and tasks wait for their workers.
    Stalled,
    /// A kind queues on a lock or a dependency, so more workers finish no more.
    Downstream,
    /// A kind computes, and the CPU is saturated.
    Cpu,
    /// Tasks need more workers than the pool's maximum allows.
    Maximum,
    /// A kind's tasks panic.
    Panics,
    /// A kind waits at the cap that the program set for it.
    KindLimit,
    /// A lane's own limits delay its tasks.
    LaneLimit,
    /// Tasks are rejected or cancelled.
    Shedding,
    /// A run or a hook has lasted longer than [`stuck_after`](crate::Builder::stuck_after).
    Stuck,
    /// A kind misses the wait target, and is at no limit of its own.
    Late,
}

impl Cause {
    /// Every cause. Later releases may add more.
    pub const ALL: &[Self] = &[
        Self::ShutDown,
        Self::StartFailure,
        Self::SlowStart,
        Self::Stalled,
        Self::Downstream,
        Self::Cpu,
        Self::Maximum,
        Self::Panics,
        Self::KindLimit,
        Self::LaneLimit,
        Self::Shedding,
        Self::Stuck,
        Self::Late,
    ];

    /// The cause as a label in metrics and logs, such as `slow_start`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ShutDown => "shut_down",
            Self::StartFailure => "start_failure",
            Self::SlowStart => "slow_start",
            Self::Stalled => "stalled",
            Self::Downstream => "downstream",
            Self::Cpu => "cpu",
            Self::Maximum => "maximum",
            Self::Panics => "panics",
            Self::KindLimit => "kind_limit",
            Self::LaneLimit => "lane_limit",
            Self::Shedding => "shedding",
            Self::Stuck => "stuck",
            Self::Late => "late",
        }
    }
}

/// One thing that is wrong, from [`Pool::diagnosis`](crate::Pool::diagnosis).
///
/// It prints as its summary and then its remedy. Their wording may change, so programs should
/// match on the [`cause`](Self::cause).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub(super) cause: Cause,
    pub(super) is_critical: bool,
    pub(super) kind: Option<usize>,
    pub(super) lanes: Vec<String>,
    /// The words that the summary starts with.
    pub(super) subject: String,
    pub(super) summary: String,
    pub(super) remedy: String,
}

impl Finding {
    /// What sort of trouble it is.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Whether work is being lost, or the pool cannot keep up. Other findings are warnings.
    pub fn is_critical(&self) -> bool {
        self.is_critical
    }

    /// The [id](crate::stats::KindStats::id) of the kind that it is about.
    pub fn kind(&self) -> Option<usize> {
        self.kind
    }

    /// The names of the lanes that it is about.
    pub fn lanes(&self) -> &[String] {
        &self.lanes
    }

    /// What happens, to which kind, and why.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// What to change.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.summary, self.remedy)
    }
}
