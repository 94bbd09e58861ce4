//! Putting a ready run into a worker's own queue, and finding the queue for a woken future.

use std::sync::Arc;

use async_task::{Runnable, ScheduleInfo};

use super::Context;
use super::signals::{Urgency, Wakeups};
use crate::clock;
use crate::lane::{LaneId, LocalQueue};
use crate::task::{Header, Job, Run};

/// Queues a future that was woken. It is never refused, and never run or dropped on this stack.
#[inline]
pub(super) fn wake(runnable: Runnable<Header>, info: ScheduleInfo) {
    let suspension = runnable.metadata().suspension.get();
    let suspension = suspension.expect("only a future that has been pending is woken");
    let lane = suspension.lane;
    if let Some(context) = Context::current()
        && context.shared.address() == suspension.pool
        && let Some(local) = context.local_for(lane)
    {
        if info.woken_while_running {
            return context.yielded.set(Some(runnable));
        }
        let (ready_at, job) = (clock::now(), Job::Poll(runnable));
        return context.push_in_order(local, lane, Run { ready_at, job });
    }
    // Once the run is queued, the task and its reference to the pool may be gone.
    let owner = Arc::clone(&suspension.owner);
    let (ready_at, job) = (clock::now(), Job::Poll(runnable));
    owner.schedule(Run { ready_at, job }, lane);
}

impl Context {
    #[inline(always)]
    pub(super) fn push_in_order(&self, local: &LocalQueue, lane: LaneId, run: Run) {
        if self.shared.kind_flags.is_held(run.kind()) {
            return self.push_held(lane, run);
        }
        self.shared.ledger.record_ready(local.meter(), run.kind());
        let urgency = if local.is_empty() {
            Urgency::IfStranded
        } else {
            Urgency::Now
        };
        local.push_in_order(run);
        self.announce_local(local, urgency);
    }

    #[inline(never)]
    fn push_held(&self, lane: LaneId, run: Run) {
        self.shared.lanes().push(lane, run);
        self.shared.announce_lanes();
    }

    /// Call after pushing to the worker's own queue.
    #[inline]
    pub(super) fn announce_local(&self, local: &LocalQueue, urgency: Urgency) {
        if local.is_unlisted() {
            self.list(local, urgency);
        } else if self.shared.has_work() {
            self.shared.announce_fenced(urgency);
        }
    }

    #[inline(never)]
    fn list(&self, local: &LocalQueue, urgency: Urgency) {
        self.shared.lanes().list(local, clock::now());
        // The lane's `max_running` may leave no room for another worker.
        if self.shared.has_work() {
            self.shared.announce(urgency);
        }
    }
}
