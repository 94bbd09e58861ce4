//! The pool's own dispatch, for a simulator: the lanes, on virtual time and with no threads.

use std::fmt;
use std::time::Duration;

use crate::clock::nanos;
use crate::kind::KindId;
use crate::lane::{DEFAULT_LANE, Lanes};
use crate::sizing::reading::Hold;
use crate::task::{Charge, Queued, Run};

/// Decides which of its tasks each worker starts, as a live pool does. It takes no batches.
pub struct Dispatcher<T>(Lanes<Task<T>>);

struct Task<T>(T);

impl<T> Queued for Task<T> {}

impl<T> Dispatcher<T> {
    /// It has no workers and no holds.
    pub fn new() -> Self {
        Self(Lanes::new())
    }

    /// Returns the new worker's number, which may be that of one that was removed.
    pub fn add_worker(&mut self) -> usize {
        self.0.add_worker()
    }

    /// Ends the worker's run too, if it has one.
    pub fn remove_worker(&mut self, worker: usize, now: Duration) {
        self.end_run(worker, now);
        self.0.remove_worker(worker);
    }

    /// Queues a task. `parent` is the kind of the closure that spawns it, if one does.
    pub fn push(&mut self, kind: KindId, parent: Option<KindId>, task: T, now: Duration) {
        let run = Run {
            ready_at: nanos(now),
            kind,
            is_fresh: true,
            charge: Charge::None,
            job: Task(task),
        };
        self.0.push(DEFAULT_LANE, run, parent);
    }

    /// Ends the worker's run, and gives its next task with its kind and when it became ready.
    pub fn take(&mut self, worker: usize, now: Duration) -> Option<(T, KindId, Duration)> {
        self.end_run(worker, now);
        let run = self.0.take(worker, nanos(now))?.run;
        Some((run.job.0, run.kind, Duration::from_nanos(run.ready_at)))
    }

    /// Ends the worker's run, if it has one.
    pub fn end_run(&mut self, worker: usize, now: Duration) {
        self.0.leave(worker, 1, nanos(now));
    }

    /// Replaces sizing's holds.
    pub fn set_holds(&mut self, holds: Vec<Hold>, now: Duration) {
        self.0.change_holds(|by_sizing, _| *by_sizing = holds);
        self.0.apply_holds(nanos(now));
    }

    /// Sets or lifts the user's cap on these kinds together.
    pub fn limit_kinds(&mut self, kinds: &[KindId], most_running: Option<usize>, now: Duration) {
        let name = format!("{kinds:?}").into();
        self.0.change_holds(|_, by_user| match most_running {
            Some(most) => _ = by_user.insert(name, Hold::by_user(kinds.to_vec(), most)),
            None => _ = by_user.remove(&name),
        });
        self.0.apply_holds(nanos(now));
    }

    /// The tasks that free workers could start now.
    pub fn startable(&self) -> usize {
        self.0.backlog().startable
    }

    /// The tasks that have not started.
    pub fn queued(&self) -> usize {
        self.0.backlog().queued
    }

    /// When the oldest task became ready: of all, or in the queue that a kind uses.
    pub fn oldest_ready_at(&self, kind: Option<KindId>) -> Option<Duration> {
        let oldest = match kind {
            Some(_) => self.0.oldest_due_at(kind),
            None => self.0.oldest_due_at_all(),
        };
        oldest.map(Duration::from_nanos)
    }
}

impl<T> Default for Dispatcher<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Dispatcher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Dispatcher").field("queued", &self.queued())).finish_non_exhaustive()
    }
}
