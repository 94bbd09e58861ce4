//! What a diagnosis is made from. The simulator fills these in as a live pool does.

use std::time::Duration;

use crate::sizing::Limit;
use crate::task::Reason;

/// A pool over an interval. Counts cover the interval, and the rest is as at its end.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// The length of the interval.
    pub window: Duration,
    /// The time within which 99% of runs should start.
    pub wait_target: Duration,
    /// Workers that can take tasks.
    pub workers: usize,
    /// The top of the worker range.
    pub max_workers: usize,
    /// Whether it refuses tasks from outside.
    pub is_shut_down: bool,
    /// How long a worker has lately taken to start.
    pub worker_start_time: Duration,
    /// Workers that started.
    pub worker_starts: u64,
    /// Workers whose thread or start hook failed.
    pub worker_start_failures: u64,
    /// Tasks accepted or rejected.
    pub submitted: u64,
    /// Tasks rejected or cancelled, for each reason.
    pub shed: Vec<(Reason, u64)>,
    /// In order of id. Kinds that did nothing may be left out.
    pub kinds: Vec<KindFigures>,
    /// The lanes that delay or shed tasks.
    pub lanes: Vec<LaneFigures>,
    /// Slow user code that belongs to no task, oldest first.
    pub callbacks: Vec<CallbackFigures>,
}

/// One kind of task over the interval.
#[derive(Clone, Debug, Default)]
pub struct KindFigures {
    /// As [`KindStats::id`](crate::stats::KindStats::id).
    pub id: usize,
    /// Its name.
    pub name: String,
    /// The `file:line` that spawns it.
    pub location: Option<String>,
    /// Why sizing gives it no more workers.
    pub limit: Option<Limit>,
    /// The cap in force. With no `limit`, it is the user's own.
    pub max_running: Option<usize>,
    /// The calls that its dependency serves at once, which only a simulation knows.
    pub slots: Option<usize>,
    /// Runs in progress.
    pub running: usize,
    /// Those of them that have lasted longer than `stuck_after`.
    pub stuck: usize,
    /// The age of the oldest of them.
    pub longest_run: Duration,
    /// Its median run since the pool was built.
    pub usual_run: Duration,
    /// Ready runs that have not started.
    pub queued: usize,
    /// How long the oldest of them has waited, unless its lane's own limits delay it.
    pub oldest_ready_age: Duration,
    /// Runs that finished.
    pub runs: u64,
    /// Runs that started later than the wait target.
    pub late_runs: u64,
    /// Tasks that returned a value.
    pub completed: u64,
    /// Tasks that panicked.
    pub panicked: u64,
    /// The time that workers spent in its runs.
    pub busy_time: Duration,
}

/// A lane that delays or sheds tasks.
#[derive(Clone, Debug, Default)]
pub struct LaneFigures {
    /// Its name.
    pub name: String,
    /// Ready runs that have not started.
    pub queued: usize,
    /// How long its own limits have delayed the oldest of them.
    pub oldest_throttled_age: Duration,
    /// Why it last rejected or cancelled a task, if it did so in the interval.
    pub shed: Option<Reason>,
}

/// A hook, destructor, waker or policy in progress.
#[derive(Clone, Debug, Default)]
pub struct CallbackFigures {
    /// What it is, such as `on_worker_start`.
    pub name: String,
    /// The `file:line` that it comes from.
    pub location: Option<String>,
    /// How long it has run.
    pub age: Duration,
    /// Whether that is longer than `stuck_after`.
    pub is_stuck: bool,
}

impl Figures {
    /// Turns counts since the pool was built into counts since `earlier`.
    pub(super) fn subtract(&mut self, earlier: &Self) {
        let less = |count: &mut u64, before| *count = count.saturating_sub(before);
        less(&mut self.worker_starts, earlier.worker_starts);
        less(
            &mut self.worker_start_failures,
            earlier.worker_start_failures,
        );
        less(&mut self.submitted, earlier.submitted);
        for (reason, tasks) in &mut self.shed {
            less(tasks, earlier.shed_for(*reason));
        }
        for kind in &mut self.kinds {
            let Some(before) = earlier.kind(kind.id) else {
                continue;
            };
            less(&mut kind.runs, before.runs);
            less(&mut kind.late_runs, before.late_runs);
            less(&mut kind.completed, before.completed);
            less(&mut kind.panicked, before.panicked);
            kind.busy_time = kind.busy_time.saturating_sub(before.busy_time);
        }
    }

    pub(super) fn kind(&self, id: usize) -> Option<&KindFigures> {
        let index = self.kinds.binary_search_by_key(&id, |kind| kind.id);
        index.ok().map(|index| &self.kinds[index])
    }

    pub(super) fn shed_for(&self, reason: Reason) -> u64 {
        let entry = self.shed.iter().find(|(known, _)| *known == reason);
        entry.map_or(0, |&(_, tasks)| tasks)
    }
}
