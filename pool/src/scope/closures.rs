//! A scope's unfinished closures, and who gets to run each.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::Pool;
use crate::scheduler::Context;
use crate::task::Ambient;
use crate::unwind::{self, Payload};

/// How often a waiter patrols, and asks again whether the pool is stalled.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub(super) type Id = u64;

/// Runs a user's closure, and says whether it panicked.
pub(super) type Work<'a> = Box<dyn FnOnce() -> bool + Send + 'a>;

/// No user's code runs under its lock, and none of its methods unwinds: the scope's safety needs that.
#[derive(Default)]
pub(super) struct Closures {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    next_id: Id,
    unfinished: BTreeSet<Id>,
    /// Those that the pool may still start.
    queued: BTreeMap<Id, Unstarted>,
    /// Those that the pool has given up, and that a waiter must run.
    returned: BTreeMap<Id, Unstarted>,
    /// Waiters that must hear of every change, and not only of the last closure's end.
    eager_waiters: usize,
    panic: Option<Payload>,
}

struct Unstarted {
    work: Work<'static>,
    ambient: Ambient,
}

impl Closures {
    pub(super) fn register(self: &Arc<Self>, work: Work<'static>) -> (Id, ScopeTask) {
        let unstarted = Unstarted {
            work,
            ambient: Ambient::capture(),
        };
        let id = self.change(|state| {
            state.next_id += 1;
            state.unfinished.insert(state.next_id);
            state.queued.insert(state.next_id, unstarted);
            state.next_id
        });
        (
            id,
            ScopeTask {
                closures: Arc::clone(self),
                id,
            },
        )
    }

    pub(super) fn has_ended(&self, id: Id) -> bool {
        !self.state.lock().unfinished.contains(&id)
    }

    /// Returns when this closure has ended.
    pub(super) fn finish(&self, id: Id, pool: &Pool) {
        let mut state = self.state.lock();
        while state.unfinished.contains(&id) {
            let takes_queued = takes_queued(&mut state, pool);
            let next = state
                .returned
                .remove_entry(&id)
                .or_else(|| takes_queued.then(|| state.queued.remove_entry(&id))?);
            if state.unfinished.contains(&id) {
                self.run_or_wait(&mut state, next, true);
            }
        }
    }

    /// Like [`Self::finish`], for every closure, those that are yet to be spawned included.
    pub(super) fn finish_all(&self, pool: &Pool, patrol: &dyn Fn()) {
        let mut state = self.state.lock();
        while !state.unfinished.is_empty() {
            let takes_queued = takes_queued(&mut state, pool);
            let next = state
                .returned
                .pop_first()
                .or_else(|| takes_queued.then(|| state.queued.pop_first())?);
            if !state.unfinished.is_empty() {
                self.run_or_wait(&mut state, next, takes_queued);
                patrol();
            }
        }
    }

    pub(super) fn note_panic(&self, payload: Payload) {
        let mut state = self.state.lock();
        if state.panic.is_none() {
            state.panic = Some(payload);
        } else {
            drop(state);
            unwind::discard(payload);
        }
    }

    pub(super) fn take_panic(&self) -> Option<Payload> {
        self.state.lock().panic.take()
    }

    fn run_or_wait(
        &self,
        state: &mut MutexGuard<'_, State>,
        next: Option<(Id, Unstarted)>,
        is_eager: bool,
    ) {
        match next {
            Some((id, Unstarted { work, ambient })) => MutexGuard::unlocked(state, || {
                self.call(move || ambient.enter(work));
                self.mark_ended(id);
            }),
            None => {
                unwind::contain(|| _ = Context::current().inspect(|context| context.will_block()));
                state.eager_waiters += usize::from(is_eager);
                self.changed.wait_for(state, LOOK_INTERVAL);
                state.eager_waiters -= usize::from(is_eager);
            }
        }
    }

    /// The work catches its closure's panic, but the destructor of an unwanted result can panic too.
    fn call(&self, work: impl FnOnce() -> bool) -> bool {
        unwind::catch(work).unwrap_or_else(|payload| {
            self.note_panic(payload);
            true
        })
    }

    fn mark_ended(&self, id: Id) {
        self.change(|state| state.unfinished.remove(&id));
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let changed = change(&mut state);
        if state.eager_waiters > 0 || state.unfinished.is_empty() || !state.returned.is_empty() {
            self.changed.notify_all();
        }
        changed
    }
}

/// Whether a waiter runs closures that are still queued. It may unlock the state to find out.
fn takes_queued(state: &mut MutexGuard<'_, State>, pool: &Pool) -> bool {
    let is_none_running = state.unfinished.len() == state.queued.len() + state.returned.len();
    let is_stalled = || unwind::catch(|| pool.is_stalled()).unwrap_or(false);
    pool.is_own_thread() || is_none_running && MutexGuard::unlocked(state, is_stalled)
}

/// What the pool is given in place of a closure. Dropped without being run, it returns the closure
/// to the waiters.
pub(super) struct ScopeTask {
    closures: Arc<Closures>,
    id: Id,
}

impl ScopeTask {
    /// Runs the closure, unless a waiter has taken it.
    pub(super) fn run(self) -> Option<EndGuard> {
        let Unstarted { work, ambient } = self.closures.state.lock().queued.remove(&self.id)?;
        let guard = EndGuard {
            closures: Arc::clone(&self.closures),
            id: self.id,
        };
        let has_panicked = self.closures.call(move || {
            let _already_entered_by_the_pool = ambient;
            work()
        });
        if has_panicked {
            // The real payload stays with the scope. This one makes the task count as panicked.
            resume_unwind(Box::new(guard));
        }
        Some(guard)
    }
}

impl Drop for ScopeTask {
    fn drop(&mut self) {
        self.closures
            .change(|state| state.returned.extend(state.queued.remove_entry(&self.id)));
    }
}

/// Ends a closure when dropped. As its task's output, that is once the task is in the statistics.
pub(super) struct EndGuard {
    closures: Arc<Closures>,
    id: Id,
}

impl Drop for EndGuard {
    fn drop(&mut self) {
        self.closures.mark_ended(self.id);
    }
}
