//! The pool's one timer heap. It is also how the controller is woken, or found to have no thread.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::clock::{self, Nanos};
use crate::lane::{LaneId, Ticket};
use crate::sync::{Condvar, Mutex};

/// A time that has always passed.
pub(crate) const AT_ONCE: Nanos = 0;

/// Everything that the controller does. Each is in the heap at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Duty {
    /// Read the pool and ask sizing.
    Size,
    /// Bring the workers to their target, after an exit, a failure or a start hook that hangs.
    StartWorkers,
    /// Find a worker for runs that are stranded in a deque.
    Watch,
    /// Report stuck tasks, and changes in the diagnosis.
    Report,
    /// Release a lane's paced runs, or purge its aborted and overdue ones.
    Lane(LaneId),
    /// A waiter's deadline has passed.
    EndWait(Ticket),
    /// A timed shutdown that nobody waits for has run out.
    CancelAll,
}

#[derive(Default)]
pub(crate) struct Timers {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    heap: BTreeSet<(Nanos, Duty)>,
    times: BTreeMap<Duty, Nanos>,
    has_thread: bool,
}

impl Timers {
    /// Has the duty done at that time or sooner, if the controller has a thread or gets one.
    pub(crate) fn set(&self, duty: Duty, at: Nanos) {
        self.insert(duty, at, false);
    }

    /// The same, for a duty that needs a thread. True if the caller must start one.
    #[must_use]
    pub(super) fn set_and_claim_thread(&self, duty: Duty, at: Nanos) -> bool {
        !self.insert(duty, at, true)
    }

    /// Says whether the controller had a thread.
    fn insert(&self, duty: Duty, at: Nanos, claims_thread: bool) -> bool {
        let mut state = self.state.lock();
        let had_thread = state.has_thread;
        state.has_thread |= claims_thread;
        if state.times.get(&duty).is_some_and(|&old| old <= at) {
            return had_thread;
        }
        let is_first = state.heap.first().is_none_or(|&(first, _)| at < first);
        if let Some(old) = state.times.insert(duty, at) {
            state.heap.remove(&(old, duty));
        }
        state.heap.insert((at, duty));
        drop(state);
        if is_first {
            self.changed.notify_one();
        }
        had_thread
    }

    pub(super) fn cancel(&self, duty: Duty) {
        let mut state = self.state.lock();
        if let Some(at) = state.times.remove(&duty) {
            state.heap.remove(&(at, duty));
        }
    }

    pub(super) fn has(&self, is_it: impl Fn(Duty) -> bool) -> bool {
        self.state.lock().times.keys().copied().any(is_it)
    }

    /// Waits until some duties are due, and takes them all.
    pub(crate) fn wait(&self) -> Vec<Duty> {
        let mut state = self.state.lock();
        loop {
            let now = clock::now();
            let mut due = Vec::new();
            while let Some(&(_, duty)) = state.heap.first().filter(|&&(at, _)| at <= now) {
                state.heap.pop_first();
                state.times.remove(&duty);
                due.push(duty);
            }
            match state.heap.first() {
                _ if !due.is_empty() => return due,
                Some(&(at, _)) => {
                    (self.changed).wait_for(&mut state, Duration::from_nanos(at - now))
                }
                None => self.changed.wait(&mut state),
            }
        }
    }

    /// Lets the controller's thread end, unless something must be done at once.
    pub(super) fn try_leave(&self) -> bool {
        let mut state = self.state.lock();
        state.has_thread = state.heap.first().is_some_and(|&(at, _)| at == AT_ONCE);
        !state.has_thread
    }

    /// The thread that was claimed did not start, so the next caller claims it again.
    pub(super) fn release_thread(&self) {
        self.state.lock().has_thread = false;
    }
}
