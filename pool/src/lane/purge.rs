//! Takes aborted and overdue tasks out of the queues, so that they need not wait for a worker.
//!
//! A purge visits a lane's whole queue, so the longer that is, the longer the pause before the next.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::queue::CHUNK_RUNS;
use super::{Cancellation, LaneId, Lanes, SLICE_TIME};
use crate::clock::{self, Nanos};
use crate::task::{Reason, Run};

/// Several times what visiting a run costs.
const PAUSE_PER_RUN: Nanos = 250;
/// So many runs are visited with no pause after.
const SHORT_QUEUE: usize = 4 * CHUNK_RUNS;

/// One lane's times.
#[derive(Default)]
pub(super) struct Purge {
    due_at: Option<Nanos>,
    paused_until: Nanos,
}

#[derive(Default)]
pub(super) struct Purges {
    due: BTreeSet<(Nanos, LaneId)>,
    /// The lanes that have had an abort since their last purge.
    with_aborts: BTreeSet<LaneId>,
}

impl Purges {
    pub(super) fn forget(&mut self, id: LaneId, purge: &mut Purge) {
        self.with_aborts.remove(&id);
        if let Some(at) = purge.due_at.take() {
            self.due.remove(&(at, id));
        }
    }
}

impl Lanes {
    /// A task of the lane, if that still exists, was aborted. A free worker has a slice's time to take it.
    pub(crate) fn note_abort(&mut self, id: LaneId, now: Nanos) {
        if self.lanes.contains(id) {
            self.purges.with_aborts.insert(id);
            self.purge_by(id, now + SLICE_TIME);
        }
    }

    pub(super) fn purge_by(&mut self, id: LaneId, at: Nanos) {
        let (purge, due) = (&mut self.lanes[id].purge, &mut self.purges.due);
        let at = at.max(purge.paused_until);
        if purge.due_at.is_none_or(|old| at < old) {
            self.notices.timer_moved |= due.first().is_none_or(|&(first, _)| at < first);
            if let Some(old) = purge.due_at.replace(at) {
                due.remove(&(old, id));
            }
            due.insert((at, id));
        }
    }

    /// For the controller: does the purges that are due, and says when the next is.
    pub(crate) fn purge_due(&mut self, now: Nanos) -> Option<Nanos> {
        loop {
            let &(at, id) = self.purges.due.first()?;
            if at > now {
                return Some(at);
            }
            self.purge(id, now);
        }
    }

    /// Frees the room of aborted tasks, for a task that needs it.
    pub(super) fn purge_aborted(&mut self, now: Nanos) {
        for id in self.purges.with_aborts.clone() {
            if self.lanes[id].purge.paused_until <= now {
                self.purge(id, now);
            }
        }
    }

    fn purge(&mut self, id: LaneId, now: Nanos) {
        self.purges.forget(id, &mut self.lanes[id].purge);
        self.close_inbox(id, now);
        for worker in self.lanes[id].stealable.clone() {
            self.reclaim(worker, now);
        }
        let (mut dead, mut next_deadline) = (Vec::new(), None);
        let mut judge = |run: &Run| {
            let verdict = run.verdict();
            let deadline = run.origin().deadline();
            let deadline = deadline.filter(|_| verdict.is_none() && run.is_fresh());
            next_deadline = deadline.into_iter().chain(next_deadline).min();
            verdict
        };
        let lane = &mut self.lanes[id];
        for queue in lane.queues.iter_mut() {
            dead.extend(queue.fresh.extract(&mut judge));
            dead.extend(queue.woken.extract(&mut judge));
            queue.note_if_dry();
        }
        let pause = lane.queues.len().saturating_sub(SHORT_QUEUE) as Nanos * PAUSE_PER_RUN;
        lane.purge.paused_until = now + pause;

        self.queued -= dead.len();
        for (run, reason) in dead {
            if reason == Reason::Deadline && self.lanes[id].released_at <= run.ready_at {
                self.note_shortage(id, run.kind());
            }
            self.count_out(id, 0, run.is_charged().into());
            let cancellation = Cancellation {
                start: self.start(id, run, Some(reason)),
                has_freed_room: true,
                _lane: Arc::clone(&self.lanes[id].key),
            };
            self.notices.cancellations.push(cancellation);
        }
        self.review(id, now);
        if let Some(deadline) = next_deadline {
            let left = clock::nanos(deadline.saturating_duration_since(Instant::now()));
            self.purge_by(id, now.saturating_add(left.max(SLICE_TIME)));
        }
    }
}
