//! All that a simulated pool holds. Times are nanoseconds.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use littlepool::unstable::{Dispatcher, Hold, Settings};
use slab::Slab;

use super::kinds::Kind;
use crate::load::{Slots, Work};
use crate::outcome::{Recorder, nanos};
use crate::sim::cores::SharedCores;
use crate::sim::manager::Manager;
use crate::sim::setup::Machine;

pub(super) const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    /// The running task with this key has waited enough.
    Woken(usize),
    WorkerReady,
    /// A dependency has this many slots from now on.
    Slots {
        dependency: usize,
        total: usize,
    },
}

pub(in crate::sim) struct Engine {
    pub(super) now: u64,
    pub(super) kinds: Vec<Kind>,
    pub(super) settings: Settings,
    pub(super) machine: Machine,
    pub(super) events: BinaryHeap<Reverse<(u64, Event)>>,
    pub(super) queued: Slab<Task>,
    /// The live pool's own choice of the next task, among the keys of `queued`.
    pub(super) dispatcher: Dispatcher<usize>,
    pub(super) running: Slab<Run>,
    pub(super) peak_running: usize,
    pub(super) wait_time: Duration,
    pub(super) cores: SharedCores,
    pub(super) dependencies: Vec<Slots<usize>>,
    pub(super) workers: Workers,
    pub(super) recorder: Recorder,
    pub(super) overflowed_at: Option<Duration>,
}

/// Who waits for a task.
#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Nobody,
    Client(usize),
    Parent(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    pub kind: usize,
    pub submitted: u64,
    pub work: Work,
    pub origin: Origin,
}

/// A task that a worker is in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub task: Task,
    pub started: u64,
    pub worker: usize,
    /// Whether its worker is on a core or waits for one.
    pub computes: bool,
    pub on_core: Duration,
    pub is_spinning: bool,
}

#[derive(Debug)]
pub(super) struct Workers {
    pub manager: Manager,
    /// The number to have.
    pub size: usize,
    pub starting: usize,
    /// The idle workers and when they became so, earliest first. The latest is used first.
    pub idle: VecDeque<(usize, u64)>,
    pub next_look: u64,
    /// Whether work that finds no free worker brings the next look forward.
    pub alarm: bool,
    /// As in a live pool, unknown until a worker has started.
    pub startup: Duration,
    pub holds: Vec<Hold>,
}

impl Workers {
    pub fn new(manager: Manager, idle: impl Iterator<Item = usize>, warmup: Duration) -> Self {
        let idle = VecDeque::from_iter(idle.map(|worker| (worker, 0)));
        let first = idle.len();
        Self {
            manager,
            size: first,
            starting: 0,
            idle,
            next_look: 0,
            alarm: false,
            startup: if first > 0 { warmup } else { Duration::ZERO },
            holds: Vec::new(),
        }
    }
}

impl Engine {
    pub(super) fn time(&self) -> Duration {
        Duration::from_nanos(self.now)
    }

    pub(super) fn after(&mut self, delay: Duration, event: Event) {
        self.events
            .push(Reverse((self.now.saturating_add(nanos(delay)), event)));
    }
}
