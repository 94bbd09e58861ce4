//! Reading the lanes, with whatever inboxes and workers hold.

use std::sync::Arc;
use std::time::Duration;

use super::{LaneId, Lanes};
use crate::clock::Nanos;
use crate::kind::ByKind;
use crate::stats::{Admissions, LaneLedger, Meter};

/// The ready runs of a pool.
pub(crate) struct Backlog {
    pub queued: usize,
    /// Those that the lanes' own limits let start: the only ones that are a reason to grow.
    pub due: usize,
    /// Those of them that no hold keeps back.
    pub startable: usize,
}

/// What the lanes count of one kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct KindAdmissions {
    /// Runs that entered an inbox or a lane's queue as they became ready.
    pub queued: u64,
    pub turned_away: u64,
}

/// One lane's figures, copied out so that histograms are built without the lock.
pub(crate) struct LaneFigures {
    pub ledger: LaneLedger,
    pub born: (Nanos, Duration),
    pub queued: usize,
    pub oldest_ready_at: Option<Nanos>,
    /// The meters of the workers that serve it.
    pub meters: Vec<Arc<Meter>>,
}

impl Lanes {
    /// Whether a free worker may find a run. It is true in error only until one has looked.
    pub(crate) fn has_startable(&self) -> bool {
        self.fair.has_waiting() || self.holds.has_startable()
    }

    /// Whether such a run is in a lane's queue, as opposed to a worker's.
    pub(crate) fn has_startable_in_lanes(&self) -> bool {
        self.startable > 0 || self.holds.has_startable()
    }

    pub(crate) fn admissions(&mut self, now: Nanos) -> Admissions {
        self.close_inboxes(now);
        self.admissions
    }

    pub(crate) fn kind_admissions(&mut self, now: Nanos) -> &mut ByKind<KindAdmissions> {
        self.close_inboxes(now);
        &mut self.kind_admissions
    }

    pub(crate) fn backlog(&mut self, now: Nanos) -> Backlog {
        self.close_inboxes(now);
        let listed = |(_, worker): (_, &super::lease::WorkerState)| {
            let lane = self.lanes.get(worker.lane)?;
            (!lane.stealable.is_empty()).then_some(worker.lane)
        };
        let mut ids: Vec<_> = self.workers.iter().filter_map(listed).collect();
        ids.sort_unstable();
        ids.dedup();
        let (mut queued, mut startable) = (0, 0);
        for id in ids {
            let (local, lane) = (self.count_local_runs(id, now), &self.lanes[id]);
            queued += local;
            if self.fair.is_waiting(id) {
                startable += local.min(lane.free_slots() - lane.startable - lane.held_back);
            }
        }
        let waiting = self.holds.all.iter().filter(|hold| hold.fair.has_waiting());
        let room: usize = waiting.map(|hold| hold.room().min(self.held_back)).sum();
        Backlog {
            queued: queued + self.queued,
            due: startable + self.startable + self.held_back,
            startable: startable + self.startable + room.min(self.held_back),
        }
    }

    pub(crate) fn figures(&mut self, id: LaneId, now: Nanos) -> LaneFigures {
        self.close_inbox(id, now);
        let workers = self.lanes[id].workers.clone();
        workers.iter().for_each(|&worker| self.settle(worker, now));
        let (local, lane) = (self.count_local_runs(id, now), &self.lanes[id]);
        let meter = |worker| Arc::clone(&self.workers[worker].remote.meter);
        LaneFigures {
            ledger: lane.ledger.as_deref().cloned().unwrap_or_default(),
            born: lane.born,
            queued: lane.queues.len() + local,
            oldest_ready_at: lane
                .queues
                .iter()
                .filter_map(|(_, queue)| queue.oldest(true))
                .min(),
            meters: workers.into_iter().map(meter).collect(),
        }
    }

    /// Among the lanes whose own limits keep runs from starting: one of them, or all.
    pub(crate) fn oldest_throttled_at(&self, only: Option<LaneId>) -> Option<Nanos> {
        let oldest = |lane: &super::state::LaneState| {
            let is_throttled = lane.queues.len() > lane.startable + lane.held_back;
            let queues = is_throttled.then(|| lane.queues.iter())?;
            queues.filter_map(|(_, queue)| queue.oldest(true)).min()
        };
        match only {
            Some(id) => oldest(&self.lanes[id]),
            None => self.lanes.iter().filter_map(|(_, it)| oldest(it)).min(),
        }
    }

    /// Unlists the empty queues on the way, and reviews the lane.
    fn count_local_runs(&mut self, id: LaneId, now: Nanos) -> usize {
        let mut runs = 0;
        for worker in self.lanes[id].stealable.clone() {
            self.unlist_if_empty(worker);
            runs += self.workers[worker].remote.len();
        }
        self.review(id, now);
        runs
    }
}
