//! What a simulation is given, and what it yields.

use std::time::Duration;

use littlepool::sizing::Policy;

use crate::load::Load;
use crate::outcome::Outcome;

/// The most tasks that may be queued. A run that passes it is abandoned, to spare the memory.
pub const MAX_QUEUED: u64 = 4_000_000;

/// What decides the number of workers.
#[derive(Debug)]
pub enum Contender {
    /// The pool's own sizing, with this policy or the default one.
    Sized(Option<Box<dyn Policy>>),
    /// This many workers throughout. [`FixedSizes`](super::FixedSizes) has the usual choices.
    Fixed(usize),
    /// A new worker for each task that finds none free, up to the maximum. One that has been idle
    /// for 10 s exits. This is how tokio's `spawn_blocking` works.
    OnDemand,
}

/// What the pool runs on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    /// The cores, on which the tasks that are computing take turns.
    pub cores: f64,
    /// How long a worker takes to start. The minimum workers are ready when the load begins.
    pub warmup: Duration,
    /// Whether sizing can see if workers are blocked, as it can on Linux.
    pub thread_signals: bool,
}

impl Machine {
    /// A Linux machine on which a worker starts as fast as a bare thread.
    pub fn new(cores: f64) -> Self {
        Self {
            cores,
            warmup: Duration::from_micros(100),
            thread_signals: true,
        }
    }
}

/// One kind of task in a mix.
#[derive(Debug)]
pub struct Member {
    /// Its tasks.
    pub load: Load,
    /// The place in the mix of the member whose dependency it calls, which may be its own.
    pub dependency: usize,
    /// The cap that the user has set on its kind. [`Contender::OnDemand`] has no such setting.
    pub max_running: Option<usize>,
}

/// What a mix yields.
#[derive(Clone, Debug)]
pub struct MixOutcome {
    /// The figures of the pool.
    pub whole: Outcome,
    /// Each member's tasks and limits, if there are several members. Workers are not counted by kind.
    pub kinds: Vec<Outcome>,
}

impl MixOutcome {
    /// Each member's tasks and limits, even if there is only one.
    pub fn by_kind(&self) -> &[Outcome] {
        if self.kinds.is_empty() {
            std::slice::from_ref(&self.whole)
        } else {
            &self.kinds
        }
    }
}
