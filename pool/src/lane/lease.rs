//! Handing out budgets and leases, settling them, and taking them back.
//!
//! Both are given only far from the limits, and are revoked before a task is refused, dropped or
//! made to wait. So limits are exact. Near one, every start and end is reported as it happens.

use std::sync::Arc;
use std::time::Duration;

use super::dispatch::SLICE_TIME;
use super::local::{LocalQueue, Remote, Terms};
use super::queue::CHUNK_RUNS;
use super::usage::Budget;
use super::{DEFAULT_LANE, LaneId, Lanes, WorkerId};
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::stats::{Meter, Moments, RunCounts};

const WORKER_BUDGET: usize = 1024;

/// A budget takes at most this part of what a limit has left, so that others can have one too.
const BUDGET_SHARE: usize = 4;

/// What the lanes know of one worker.
pub(super) struct WorkerState {
    pub remote: Arc<Remote>,
    /// The lane that it serves, or last served.
    pub lane: LaneId,
    pub slice_began_at: Nanos,
    /// The kind whose run its slice is for, if that is held.
    pub held: Option<KindId>,
    budget: Budget,
    /// Its counters as they were when last settled.
    tasks: (u64, u64),
    accepted: Moments,
    runs: RunCounts,
}

impl WorkerState {
    pub(super) fn running_kind(&self) -> Option<KindId> {
        self.remote.meter.run_in_progress().map(|run| run.kind)
    }
}

impl Lanes {
    pub(crate) fn add_worker(&mut self, meter: Arc<Meter>) -> LocalQueue {
        let local = LocalQueue::new(self.workers.vacant_key(), meter);
        self.workers.insert(WorkerState {
            remote: Arc::clone(&local.remote),
            lane: DEFAULT_LANE,
            slice_began_at: 0,
            held: None,
            budget: Budget::default(),
            tasks: (0, 0),
            accepted: Moments::default(),
            runs: RunCounts::default(),
        });
        local
    }

    /// Its runs go back to their lane.
    pub(crate) fn remove_worker(&mut self, local: &LocalQueue, now: Nanos) {
        self.end_slice(local, now);
        self.reclaim(local.id, now);
        self.workers.remove(local.id);
    }

    /// Notes that a worker's queue has runs that others may steal.
    pub(crate) fn list(&mut self, local: &LocalQueue, now: Nanos) {
        let id = self.workers[local.id].lane;
        local.remote.listing.set();
        self.lanes[id].stealable.insert(local.id);
        self.review(id, now);
    }

    /// Gives a worker whose budget is spent a new one, if the limits allow.
    pub(crate) fn renew_lease(&mut self, local: &LocalQueue, now: Nanos) {
        let finished = self.workers[local.id].runs.finished;
        self.end_lease(local.id, now);
        // One run has spent a whole budget. So many siblings keep better in the lane's queue.
        if self.workers[local.id].runs.finished == finished && local.children() > CHUNK_RUNS {
            self.reclaim(local.id, now);
        }
        self.grant_lease(local, now);
    }

    /// Sets the worker's terms, with a lease if the limits allow one.
    pub(super) fn grant_lease(&mut self, local: &LocalQueue, now: Nanos) {
        let id = self.workers[local.id].lane;
        let (room, lane) = (self.spare_room(id), &mut self.lanes[id]);
        let breaker = lane.breaker.as_mut();
        let routine_time = breaker.map(|breaker| breaker.routine_time(Duration::from_nanos(now)));
        let is_shedding = lane
            .queues
            .free
            .codel
            .as_ref()
            .is_some_and(|codel| !codel.is_clear());
        let is_held = self.workers[local.id].held.is_some();
        let mut bounds = (lane.settings.limits.bounds()).chain(self.sharing.limits.bounds());
        let mut terms = Terms {
            lane: Some(id),
            budget_expires_at: 0,
            is_bounded: bounds.next().is_some(),
            is_limited: lane.settings.limits.is_any_set() || self.sharing.limits.is_any_set(),
            has_breaker: routine_time.is_some(),
            routine_time: routine_time.flatten().map(clock::nanos),
        };
        if room > 0 && routine_time != Some(None) && !is_shedding && !is_held {
            // A paced lane's children must wait in its queue.
            let is_paced = lane.usage.is_paced() || self.usage.is_paced();
            lane.leases.insert(local.id);
            let budget = self.reserve(id, if is_paced { 0 } else { room.min(WORKER_BUDGET) }, now);
            self.workers[local.id].budget = budget;
            local.remote.lease.grant(budget.tasks);
            terms.budget_expires_at = budget.expires_at;
        } else if !local.is_empty() {
            // A bound finds the tasks to drop only in the lane's queue, or by revoking a lease.
            self.reclaim(local.id, now);
        }
        local.terms.set(terms);
    }

    /// Opens the inbox of a lane that has a backlog and no budget, if the limits allow.
    pub(super) fn open_inbox(&mut self, id: LaneId, now: Nanos) {
        let room = self.spare_room(id).min(CHUNK_RUNS);
        if room > 0 && !self.is_closed {
            let budget = self.reserve(id, room, now);
            self.swap_inbox_budget(id, budget, now);
        }
    }

    /// Moves the inbox's runs to the lane's queue. The caller must review the lane.
    pub(super) fn close_inbox(&mut self, id: LaneId, now: Nanos) {
        if self.lanes[id].inbox_budget.tasks > 0 {
            self.swap_inbox_budget(id, Budget::default(), now);
        }
    }

    /// The same, but submitters can go on, with a new budget.
    pub(super) fn empty_inbox(&mut self, id: LaneId, now: Nanos) {
        if self.lanes[id].inbox_budget.tasks > 0 {
            let budget = self.reserve(id, self.spare_room(id).min(CHUNK_RUNS), now);
            self.swap_inbox_budget(id, budget, now);
        }
    }

    /// Makes the pool's queues and its count of accepted tasks complete.
    pub(super) fn close_inboxes(&mut self, now: Nanos) {
        for id in std::mem::take(&mut self.with_budgets) {
            self.close_inbox(id, now);
            self.review(id, now);
            if !self.lanes[id].leases.is_empty() {
                self.with_budgets.insert(id);
            }
        }
    }

    /// Makes a lane's counts exact and puts all its runs in its queue. Its cost is in proportion
    /// to the leases granted since the last call, so it is constant for each of them.
    pub(super) fn revoke(&mut self, id: LaneId, now: Nanos) {
        self.close_inbox(id, now);
        while let Some(&worker) = self.lanes[id].leases.first() {
            self.end_lease(worker, now);
            self.reclaim(worker, now);
        }
        self.review(id, now);
    }

    pub(super) fn revoke_all(&mut self, now: Nanos) {
        while let Some(id) = self.with_budgets.pop_first() {
            self.revoke(id, now);
        }
    }

    /// Brings every ready run to its lane's queue.
    pub(super) fn recall_runs(&mut self, now: Nanos) {
        self.revoke_all(now);
        for id in self.ids() {
            for worker in self.lanes[id].stealable.clone() {
                self.reclaim(worker, now);
            }
        }
    }

    pub(super) fn end_lease(&mut self, worker: WorkerId, now: Nanos) {
        let state = &mut self.workers[worker];
        let id = state.lane;
        if self.lanes[id].leases.remove(&worker) {
            let (budget, left) = (
                std::mem::take(&mut state.budget),
                state.remote.lease.revoke(),
            );
            self.release(id, budget, budget.tasks - left, now);
        }
        self.settle(worker, now);
    }

    /// Tells the lanes what a worker without a lease has just counted.
    pub(crate) fn report(&mut self, local: &LocalQueue, now: Nanos) {
        self.settle(local.id, now);
    }

    /// Adds what a worker has counted since the last time to its lane.
    pub(super) fn settle(&mut self, worker: WorkerId, now: Nanos) {
        let state = &mut self.workers[worker];
        let (id, Remote { lease, meter, .. }) = (state.lane, &*state.remote);
        let (tasks, runs, accepted) = (lease.counts(), meter.run_counts(), meter.accepted());
        let (started, ended) = (tasks.0 - state.tasks.0, tasks.1 - state.tasks.1);
        let run_time = runs.finished_time - state.runs.finished_time;
        let lane = &mut self.lanes[id];
        let held = state.held.and_then(|kind| self.holds.kinds.get_mut(&kind));
        let run_times = held.map_or(&mut lane.run_times, |kind| &mut kind.run_times);
        run_times.add(runs.finished - state.runs.finished, run_time as Nanos);
        lane.note(|ledger| {
            ledger.accepted += accepted.since(state.accepted);
            ledger.finished_time += run_time;
            ledger.runs_over_target += runs.over_target - state.runs.over_target;
        });
        (state.tasks, state.runs, state.accepted) = (tasks, runs, accepted);
        if let Some(breaker) = &mut lane.breaker {
            breaker.record_successes(Duration::from_nanos(now), ended);
        }
        if started + ended > 0 {
            lane.used_at = now;
            self.count_out(id, started as isize, ended as isize);
        }
    }

    /// Moves a worker's runs back to their lane's queue, as near their place in line as is cheap.
    pub(super) fn reclaim(&mut self, worker: WorkerId, now: Nanos) {
        let state = &self.workers[worker];
        let (id, runs) = (state.lane, state.remote.take_all());
        if !runs.is_empty() {
            self.queued += runs.len();
            self.lanes[id].queues.put_back(runs, &self.holds);
        }
        if self.lanes.contains(id) {
            self.unlist_if_empty(worker);
            self.review(id, now);
        }
    }

    /// The caller must review the lane.
    pub(super) fn unlist_if_empty(&mut self, worker: WorkerId) {
        let WorkerState { remote, lane, .. } = &self.workers[worker];
        if remote.listing.clear_if(|| remote.is_empty()) {
            self.lanes[*lane].stealable.remove(&worker);
        }
    }

    /// The largest budget that the bounds allow. Zero if counts must not lag.
    fn spare_room(&self, id: LaneId) -> usize {
        let lane = &self.lanes[id];
        let room = (lane.usage.room_left(&lane.settings.limits))
            .min(self.usage.room_left(&self.sharing.limits));
        if room < BUDGET_SHARE || lane.usage.has_waiters() || self.usage.has_waiters() {
            return 0;
        }
        room / BUDGET_SHARE
    }

    /// Keeps room under every limit for up to `tasks`.
    fn reserve(&mut self, id: LaneId, mut tasks: usize, now: Nanos) -> Budget {
        self.with_budgets.insert(id);
        let (lane, pool) = (&mut self.lanes[id], &mut self.usage);
        let is_tripped = lane.breaker.as_ref().is_some_and(|it| !it.is_closed());
        if lane.is_removed || lane.settings.switched_off || is_tripped {
            tasks = 0;
        }
        for usage in [&mut lane.usage, &mut *pool] {
            while tasks > 0 && !usage.affords((tasks * BUDGET_SHARE) as u64, now) {
                tasks /= BUDGET_SHARE;
            }
        }
        lane.usage.reserved += tasks;
        pool.reserved += tasks;
        // A rate limit is charged when the budget comes back, so it must be spent soon or not at all.
        let expires_at = match lane.usage.limiter.is_some() || pool.limiter.is_some() {
            _ if tasks == 0 => 0,
            true => now + SLICE_TIME,
            false => Nanos::MAX,
        };
        Budget { tasks, expires_at }
    }

    /// Ends a reservation, of which `spent` tasks were accepted.
    fn release(&mut self, id: LaneId, budget: Budget, spent: usize, now: Nanos) {
        for usage in [&mut self.lanes[id].usage, &mut self.usage] {
            usage.reserved -= budget.tasks;
            usage.accept(spent, spent as u64, now.min(budget.expires_at));
        }
        self.victims.note_change(id);
    }

    fn swap_inbox_budget(&mut self, id: LaneId, budget: Budget, now: Nanos) {
        let lane = &mut self.lanes[id];
        let accepted = lane.key.inbox.empty_into(
            &mut lane.queues.free.fresh,
            &mut self.kind_admissions,
            budget,
        );
        let old = std::mem::replace(&mut lane.inbox_budget, budget);
        lane.note(|ledger| ledger.accepted += accepted);
        self.admissions.accepted += accepted;
        self.queued += accepted.count as usize;
        self.release(id, old, accepted.count as usize, now);
    }
}
