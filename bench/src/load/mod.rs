//! Work to offer a pool, live or simulated.

mod bars;
mod clients;
mod dependency;
mod kind;
mod random;
mod scenario;

use std::fmt;
use std::time::Duration;

pub use bars::Verdict;
pub use clients::Clients;
pub(crate) use dependency::Slots;
pub use dependency::{Dependency, Order};
pub use kind::Kind;
pub(crate) use random::standard_exponential;
pub use random::{exponential, poisson};
pub use scenario::Scenario;

/// What one task does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// Blocks for this long.
    Sleep(Duration),
    /// Uses this much CPU time, however long that takes.
    Compute(Duration),
    /// Computes, then sleeps.
    Both {
        /// The CPU time used.
        compute: Duration,
        /// The time blocked.
        sleep: Duration,
    },
    /// Blocks until the load's dependency has a free slot, then holds the slot for this long.
    Dependency(Duration),
    /// Computes, then does as [`Work::Dependency`].
    Call {
        /// The CPU time used.
        compute: Duration,
        /// The time in a slot.
        call: Duration,
    },
    /// Submits a child that sleeps for this long, and blocks until the child has finished.
    Nested(Duration),
    /// Submits a task like itself with one link fewer, unless it is the last, and waits for it.
    Chain {
        /// The tasks that follow it.
        links: u32,
        /// How it waits.
        wait: Wait,
    },
    /// Waits until so many of its load's tasks are at the meeting, as at a barrier.
    Meet {
        /// The tasks that meet, itself included.
        tasks: u32,
        /// How it waits.
        wait: Wait,
    },
    /// Blocks while another pool or a child process uses this much CPU time for it.
    Delegate(Duration),
}

/// How a task waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// Off the cores.
    Blocked,
    /// In a busy loop.
    Spinning,
}

impl Work {
    /// How long the task takes when nothing is in its way.
    pub fn length(self) -> Duration {
        match self {
            Self::Sleep(time) | Self::Compute(time) | Self::Delegate(time) => time,
            Self::Chain { .. } | Self::Meet { .. } => Duration::ZERO,
            Self::Dependency(time) | Self::Nested(time) => time,
            Self::Both { compute, sleep } => compute + sleep,
            Self::Call { compute, call } => compute + call,
        }
    }
}

/// One task, and when it is submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrival {
    /// The time since the load began.
    pub at: Duration,
    /// What the task does.
    pub work: Work,
}

/// Everything that one run offers a pool. It can be played once.
pub struct Load {
    /// Open-loop tasks, in order of time.
    pub arrivals: Box<dyn Iterator<Item = Arrival> + Send>,
    /// Closed-loop clients, if any. They submit until `length` has passed.
    pub clients: Option<Clients>,
    /// What [`Work::Dependency`] calls.
    pub dependency: Dependency,
    /// The run lasts until every task has finished, and at least this long.
    pub length: Duration,
    /// If set, the run ends at `length`, and tasks that have not finished by then do not count.
    pub cut_off: bool,
    /// What comes before this time is in the outcome's timeline, but not in its totals.
    pub scored_from: Duration,
}

impl Load {
    /// An open-loop load that ends with its last task.
    pub fn open(arrivals: impl Iterator<Item = Arrival> + Send + 'static) -> Self {
        Self {
            arrivals: Box::new(arrivals),
            clients: None,
            dependency: Dependency::default(),
            length: Duration::ZERO,
            cut_off: false,
            scored_from: Duration::ZERO,
        }
    }
}

impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Load")
            .field("length", &self.length)
            .finish_non_exhaustive()
    }
}
