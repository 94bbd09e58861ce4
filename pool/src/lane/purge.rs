//! Takes tasks out of the queues to be cancelled, so that they need not wait for a worker.

use super::lanes::{Lanes, Start};
use crate::clock::Nanos;
use crate::task::{LaneId, Queued, Reason, Run};

/// The time that a free worker has to take an aborted task, and the least between two purges.
const PURGE_DELAY: Nanos = 1_000_000;

/// A purge visits a lane's whole queue, so the next one waits several times what that costs.
const PAUSE_PER_RUN: Nanos = 250;

/// So many runs are visited with no pause after.
const SHORT_QUEUE: usize = 1_024;

impl<J: Queued> Lanes<J> {
    /// A task of the lane, if that still exists, was aborted.
    pub(crate) fn note_abort(&mut self, id: LaneId, now: Nanos) {
        if self.lanes.contains(id) {
            self.with_aborts.insert(id);
            self.purge_by(id, now + PURGE_DELAY);
        }
    }

    pub(super) fn purge_by(&mut self, id: LaneId, at: Nanos) {
        let lane = &mut self.lanes[id];
        let at = (at.max(lane.no_purge_before)).min(lane.purge_at.unwrap_or(Nanos::MAX));
        lane.purge_at = Some(at);
        self.set_timer(id, at);
    }

    /// The time that the lane asked for has come: for its pace, or for a purge.
    pub(crate) fn on_timer(&mut self, id: LaneId, now: Nanos) {
        let Some(lane) = self.lanes.get_mut(id) else {
            return;
        };
        lane.timer = None;
        match lane.purge_at {
            Some(at) if at <= now => self.purge(id, now),
            Some(at) => self.set_timer(id, at),
            None => {}
        }
        self.review(id, now);
    }

    /// Frees the room of aborted tasks, for a task that needs it.
    pub(super) fn purge_aborted(&mut self, now: Nanos) {
        for id in self.with_aborts.clone() {
            if self.lanes[id].no_purge_before <= now {
                self.purge(id, now);
            }
        }
    }

    /// Purges every ready run, whatever holds it.
    pub(crate) fn purge_all(&mut self, reason: Reason, now: Nanos) {
        for id in self.ids() {
            self.purge_if(id, |_| Some(reason), now);
        }
    }

    fn purge(&mut self, id: LaneId, now: Nanos) {
        let mut next_deadline = None;
        let judge = |run: &Run<J>| {
            let verdict = run.verdict(now);
            let deadline = run.deadline().filter(|_| verdict.is_none());
            next_deadline = deadline.into_iter().chain(next_deadline).min();
            verdict
        };
        self.purge_if(id, judge, now);
        self.with_aborts.remove(&id);
        let lane = &mut self.lanes[id];
        let pause = lane.queues.len().saturating_sub(SHORT_QUEUE) as Nanos * PAUSE_PER_RUN;
        (lane.purge_at, lane.no_purge_before) = (None, now + pause);
        if let Some(deadline) = next_deadline {
            self.purge_by(id, deadline.max(now + PURGE_DELAY));
        }
    }

    fn purge_if(
        &mut self,
        id: LaneId,
        mut judge: impl FnMut(&Run<J>) -> Option<Reason>,
        now: Nanos,
    ) {
        let mut dead = Vec::new();
        for queue in self.lanes[id].queues.iter_mut() {
            for part in [&mut queue.woken, &mut queue.fresh] {
                for _ in 0..part.len() {
                    let Some(run) = part.pop_front() else { break };
                    match judge(&run) {
                        Some(reason) => dead.push((run, reason)),
                        None => part.push_back(run),
                    }
                }
            }
            queue.tidy();
        }
        for (run, reason) in dead {
            let start = self.cancel(id, run, reason);
            self.purged.push(start);
        }
        self.review(id, now);
        self.offer_room(id);
    }

    /// Takes a task that has not started from the lane's longest queue, to make room for another.
    pub(super) fn displace(
        &mut self,
        id: LaneId,
        oldest: bool,
        reason: Reason,
        now: Nanos,
    ) -> Option<Start<J>> {
        let queues = &mut self.lanes[id].queues;
        let fresh = &mut queues.get_or_add(queues.longest().held_kind).fresh;
        let run = match oldest {
            true => fresh.pop_front(),
            false => fresh.pop_back(),
        };
        let start = self.cancel(id, run?, reason);
        self.review(id, now);
        Some(start)
    }
}
