//! Putting a direct run into a worker's deque, and finding the queue for a woken future.

use std::sync::Arc;

use async_task::{Runnable, ScheduleInfo};

use super::context::Context;
use super::deque::Deque;
use super::shared::Shared;
use super::sleep::{Urgency, Wakeups};
use super::suspended::SuspendedList;
use crate::clock::{self, Nanos};
use crate::lane::LaneId;
use crate::stats::Entry;
use crate::task::{FutureOwner, Header, Job, Run, Suspension};

/// Queues a future that was woken. It is never refused, and never run or dropped on this stack.
#[inline]
pub(super) fn wake(runnable: Runnable<Header>, info: ScheduleInfo) {
    let suspension = suspension(&runnable);
    if let Some(context) = Context::current()
        && context.shared.address() == suspension.pool
        && let Some(deque) = &context.deque
    {
        if info.woken_while_running {
            return context.yielded.set(Some(runnable));
        }
        // The worker that got the event serves it, so it is the one to wake.
        if let Some(parker) = context.polling_reactor.take() {
            context.shared.signals.workers.wake(&parker);
        }
        return context.push_woken(deque, runnable, clock::now());
    }
    // Once the run is queued, the task and its reference to the pool may be gone.
    let (owner, lane) = (Arc::clone(&suspension.owner), suspension.lane);
    owner.schedule(woken_run(runnable, clock::now()), lane);
}

#[inline(always)]
fn suspension(runnable: &Runnable<Header>) -> &Suspension {
    let suspension = runnable.metadata().suspension();
    suspension.expect("only a future that has been pending is woken")
}

#[inline(always)]
pub(super) fn woken_run(runnable: Runnable<Header>, ready_at: Nanos) -> Run {
    Run {
        ready_at,
        kind: runnable.metadata().kind,
        is_fresh: false,
        charge: suspension(&runnable).charge,
        job: Job::Poll(runnable),
    }
}

impl FutureOwner for SuspendedList<Shared> {
    fn schedule(&self, run: Run, lane: LaneId) {
        self.pool.reactor.note_outside_wake();
        self.pool.lanes().push(lane, run, None);
    }

    fn release(&self, key: usize) {
        drop(self.remove(key));
    }
}

impl Context {
    #[inline(always)]
    pub(super) fn push_woken(&self, deque: &Deque, runnable: Runnable<Header>, ready_at: Nanos) {
        let (shared, lane) = (&self.shared, suspension(&runnable).lane);
        let run = woken_run(runnable, ready_at);
        if !shared.is_direct(lane, run.kind, false) {
            return self.push_to_lanes(lane, run);
        }
        shared.ledger.note(deque.meter(), run.kind, Entry::Woken);
        let urgency = self.urgency(deque);
        deque.push_in_order(run);
        self.announce_own(deque, urgency);
    }

    #[inline(never)]
    fn push_to_lanes(&self, lane: LaneId, run: Run) {
        self.shared.lanes().push(lane, run, None);
    }

    /// Call before pushing a future. A future that makes one other ready mostly goes on to await
    /// it, so this worker will take that next. A closure mostly goes on working.
    #[inline(always)]
    pub(super) fn urgency(&self, deque: &Deque) -> Urgency {
        match deque.is_empty() && !self.is_in_closure() {
            true => Urgency::IfStranded,
            false => Urgency::Now,
        }
    }

    /// Call after pushing to the worker's own deque.
    #[inline(always)]
    pub(super) fn announce_own(&self, deque: &Deque, urgency: Urgency) {
        self.shared.stealers.add(deque);
        self.shared.announce_in_deque(urgency);
    }
}
