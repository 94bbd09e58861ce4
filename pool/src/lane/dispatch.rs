//! Giving workers slices: which lane each serves next, and with which runs.

use std::sync::Arc;
use std::time::Duration;

use super::active::Activity;
use super::{DEFAULT_LANE, LaneId, Lanes, LocalQueue};
use crate::admission;
use crate::clock::Nanos;
use crate::stats::Recorders;
use crate::task::{Outcome, Reason, Run, Sample, TaskTimes};

/// The longest that a worker serves a lane, if its runs end, before the fair choice is made again.
pub(crate) const SLICE_TIME: Nanos = 1_000_000;

/// A worker's turn in one lane. Its runs are in the worker's local queue.
pub(crate) struct Slice {
    pub lane: LaneId,
    pub lane_name: Option<Arc<str>>,
    pub began_at: Nanos,
    /// When the lane's own limits last stopped holding it back.
    pub released_at: Nanos,
    pub recorders: Option<Arc<Recorders>>,
    /// The run to begin with, unless the worker still had some.
    pub first: Option<Start>,
}

/// A run that has left its lane, and no longer counts as unstarted.
pub(crate) struct Start {
    pub run: Run,
    pub lane: LaneId,
    /// It is to be cancelled instead of run.
    pub verdict: Option<Reason>,
}

/// A task's end that the lanes are told of at once.
pub(crate) struct Ending {
    pub times: TaskTimes,
    pub reported_failure: bool,
    /// As in its [`Slice`].
    pub released_at: Nanos,
}

impl Lanes {
    /// Queues a task that [`Self::admit`] let in.
    pub(crate) fn push_fresh(&mut self, id: LaneId, run: Run) {
        let now = run.ready_at;
        self.lanes[id].fresh.push_back(run);
        self.queued += 1;
        self.open_inbox(id, now);
        self.review(id, now);
    }

    pub(crate) fn push_woken(&mut self, id: LaneId, run: Run) {
        let now = run.ready_at;
        self.lanes[id].woken.push_back(run);
        self.queued += 1;
        self.review(id, now);
    }

    /// Ends the worker's slice and begins its next, if any lane has a run for it.
    pub(crate) fn next_slice(&mut self, local: &LocalQueue, now: Nanos) -> Option<Slice> {
        let had_lease = local.has_lease();
        let last = self.end_slice(local, now);
        self.release_due(now);
        let (id, first) = loop {
            let chosen = self.fair.choose(now);
            if let Some(last) = last.filter(|_| !local.is_empty()) {
                // A shedding rule sees only the lane's queue.
                if chosen == Some(last) && had_lease && self.lanes[last].codel.is_none() {
                    self.reclaim_stalled(last, now);
                    break (last, None);
                }
                self.reclaim(local.id, now);
            }
            let id = chosen?;
            self.reclaim_stalled(id, now);
            match self.pop_first(id, now).or_else(|| self.steal(id, local)) {
                Some(first) => break (id, Some(first)),
                None => self.review(id, now),
            }
        };
        let worker = &mut self.workers[local.id];
        (worker.lane, worker.slice_began_at) = (id, now);
        self.lanes[id].workers.insert(local.id);
        self.fair.begin_slice(id, now);
        self.grant_lease(local, now);
        if first.is_some() || !local.has_batch() {
            self.fill(id, local, usize::from(first.is_some()), now);
        } else {
            self.review(id, now);
        }
        let (lane_name, lane) = (self.name(id), &mut self.lanes[id]);
        Some(Slice {
            lane: id,
            lane_name,
            began_at: now,
            released_at: lane.released_at,
            recorders: lane.note(|ledger| Arc::clone(&ledger.recorders)),
            first,
        })
    }

    /// Within a slice, gives a worker that has runs of its own a batch from its lane's queue, so
    /// that those do not starve. False if the slice should end instead.
    pub(crate) fn top_up(&mut self, local: &LocalQueue, now: Nanos) -> bool {
        let id = self.workers[local.id].lane;
        let goes_on = self.lanes[id].codel.is_none() && !self.fair.is_outranked(id);
        if goes_on {
            self.fill(id, local, 0, now);
        }
        goes_on
    }

    /// Returns the lane that the worker served. Its local queue is left as it is.
    pub(super) fn end_slice(&mut self, local: &LocalQueue, now: Nanos) -> Option<LaneId> {
        let id = local.terms.take().lane?;
        self.end_lease(local.id, now);
        self.lanes[id].workers.remove(&local.id);
        let length = now.saturating_sub(self.workers[local.id].slice_began_at);
        self.fair.end_slice(id, length, now);
        self.unlist_if_empty(local.id);
        self.review(id, now);
        Some(id)
    }

    /// Completes the worker's batch, of which it has `taken` runs already.
    fn fill(&mut self, id: LaneId, local: &LocalQueue, taken: usize, now: Nanos) {
        let lane = &self.lanes[id];
        let batch = if local.has_lease() {
            lane.run_times.batch()
        } else {
            1
        } - taken;
        if lane.fresh.len() <= batch {
            self.empty_inbox(id, now);
        }
        let lane = &mut self.lanes[id];
        let runs = if lane.woken.is_empty() && !lane.usage.is_paced() && !self.usage.is_paced() {
            let runs = lane.fresh.pop_many(batch, |run| local.fifo.push(run));
            self.queued -= runs;
            runs
        } else {
            let runs = std::iter::from_fn(|| self.pop(id, now)).take(batch);
            runs.map(|run| local.fifo.push(run)).count()
        };
        let has_batch = runs + taken > 0;
        local
            .batch_left
            .set(if has_batch { local.fifo.len() } else { 0 });
        let lane = &mut self.lanes[id];
        if lane.fresh.is_empty() {
            lane.codel.iter_mut().for_each(|codel| codel.emptied());
            self.close_inbox(id, now);
        }
        if local.is_empty() {
            self.review(id, now);
        } else {
            self.list(local, now);
        }
    }

    /// The lane's oldest run that may start.
    fn pop(&mut self, id: LaneId, now: Nanos) -> Option<Run> {
        let takes_fresh = self.is_fresh_next(id, now);
        let lane = &mut self.lanes[id];
        let run = if takes_fresh {
            &mut lane.fresh
        } else {
            &mut lane.woken
        }
        .pop_front()?;
        self.queued -= 1;
        if takes_fresh && (lane.usage.is_paced() || self.usage.is_paced()) {
            self.charge_pace(id, &run, now);
        }
        Some(run)
    }

    fn is_fresh_next(&self, id: LaneId, now: Nanos) -> bool {
        let lane = &self.lanes[id];
        let is_older = |fresh| lane.woken.oldest().is_none_or(|woken| fresh <= woken);
        lane.fresh.oldest().is_some_and(is_older) && self.next_start(id) <= now
    }

    fn charge_pace(&mut self, id: LaneId, run: &Run, now: Nanos) {
        let Some(cost) = run.start_cost() else { return };
        for limiter in (self.lanes[id].usage.limiter.iter_mut()).chain(&mut self.usage.limiter) {
            limiter.started(Duration::from_nanos(now), cost);
        }
    }

    /// Like [`Self::pop`], for the run on which the shedding rule decides.
    fn pop_first(&mut self, id: LaneId, now: Nanos) -> Option<Start> {
        if self.is_fresh_next(id, now)
            && let lane = &mut self.lanes[id]
            && let (Some(codel), Some(ready_at)) = (&mut lane.codel, lane.fresh.oldest())
        {
            let [at, waited] = [now, now.saturating_sub(ready_at)].map(Duration::from_nanos);
            if codel.should_shed(at, waited) {
                let run = lane.fresh.pop_front()?;
                self.queued -= 1;
                return Some(self.start(id, run, Some(Reason::StandingQueue)));
            }
        }
        self.pop(id, now).map(|run| self.start(id, run, None))
    }

    fn steal(&mut self, id: LaneId, thief: &LocalQueue) -> Option<Start> {
        loop {
            let victim = self.lanes[id].next_victim()?;
            let most = self.lanes[id].run_times.batch();
            let stolen = self.workers[victim].remote.steal(thief, most);
            self.unlist_if_empty(victim);
            if let Some(run) = stolen {
                return Some(self.start(id, run, None));
            }
        }
    }

    /// Looks at one worker, and takes back its runs if a long one keeps it from them. Otherwise
    /// they would wait for as long as the lane's queue gave the others no reason to steal.
    fn reclaim_stalled(&mut self, id: LaneId, now: Nanos) {
        let lane = &mut self.lanes[id];
        let worker = lane.next_victim().filter(|it| lane.workers.contains(it));
        if let Some(worker) = worker
            && now.saturating_sub(self.workers[worker].slice_began_at) > 2 * SLICE_TIME
        {
            self.reclaim(worker, now);
        }
    }

    fn start(&mut self, lane: LaneId, run: Run, verdict: Option<Reason>) -> Start {
        if run.is_fresh() {
            self.count_out(lane, 1, 0);
        }
        Start { run, lane, verdict }
    }

    /// Frees the room of tasks that have started, and of tasks that have ended.
    pub(super) fn count_out(&mut self, id: LaneId, started: isize, ended: isize) {
        for usage in [&mut self.lanes[id].usage, &mut self.usage] {
            usage.unstarted -= started;
            usage.in_flight -= ended;
        }
        self.offer_room(id);
    }

    /// Counts a task's end that no lease covers.
    pub(crate) fn finish(&mut self, id: LaneId, ending: &Ending) {
        let task = &ending.times;
        let (now, accepted_at) = (task.ended_at, task.ended_at.saturating_sub(task.sojourn));
        if self.lanes[id].breaker.is_some() {
            // The breaker must have heard of the successes before it judges a failure.
            self.revoke(id, now);
        }
        let lane = &mut self.lanes[id];
        lane.used_at = lane.used_at.max(now);
        if let Some(breaker) = &mut lane.breaker {
            let ending = match task.outcome {
                Outcome::Cancelled(_) => admission::Ending::Cancelled,
                Outcome::Completed if !ending.reported_failure => admission::Ending::Succeeded,
                _ => admission::Ending::Failed,
            };
            let [now, accepted_at, service] =
                [now, accepted_at, task.service_time.unwrap_or(0)].map(Duration::from_nanos);
            breaker.record(now, accepted_at, service, ending);
        }
        if task.outcome.is_too_late() && ending.released_at <= accepted_at {
            self.note_shortage(id);
        }
        self.count_out(id, 0, 1);
        self.victims.note_change(id);
    }

    /// Adds the sample of a thread that is not a worker to the lane's statistics.
    pub(crate) fn record(&mut self, id: LaneId, sample: Sample) {
        self.lanes[id].note(|ledger| ledger.recorders.add_sample(&sample));
    }

    /// Takes every ready run, to be cancelled, whatever holds it.
    pub(crate) fn take_all(&mut self, reason: Reason, now: Nanos) -> Vec<Start> {
        self.revoke_all(now);
        let mut runs = Vec::with_capacity(self.queued);
        for id in self.ids() {
            for worker in self.lanes[id].stealable.clone() {
                self.reclaim(worker, now);
            }
            while let lane = &mut self.lanes[id]
                && let Some(run) = lane.woken.pop_front().or_else(|| lane.fresh.pop_front())
            {
                self.queued -= 1;
                runs.push(self.start(id, run, Some(reason)));
            }
            self.review(id, now);
        }
        runs
    }

    pub(super) fn evict(
        &mut self,
        id: LaneId,
        oldest: bool,
        reason: Reason,
        now: Nanos,
    ) -> Option<Start> {
        let fresh = &mut self.lanes[id].fresh;
        let run = if oldest {
            fresh.pop_front()
        } else {
            fresh.pop_back()
        }?;
        self.queued -= 1;
        let start = self.start(id, run, Some(reason));
        self.review(id, now);
        Some(start)
    }

    /// Lets in the lanes whose pace has come round, and says when the next one's does.
    pub(crate) fn release_due(&mut self, now: Nanos) -> Option<Nanos> {
        loop {
            let &(at, id) = self.timers.first()?;
            if at > now {
                return Some(at);
            }
            self.review(id, now);
        }
    }

    /// Brings all that follows from a lane's queues and workers into line with them.
    pub(super) fn review(&mut self, id: LaneId, now: Nanos) {
        self.review_one(id, now);
        while let Some(next) = self.active.admit_next() {
            self.lanes[next].activity = Activity::ActiveSince(now);
            self.review_one(next, now);
        }
    }

    fn review_one(&mut self, id: LaneId, now: Nanos) {
        let next_start = self.next_start(id);
        let lane = &mut self.lanes[id];
        let timer = Some(next_start).filter(|&at| at > now && !lane.fresh.is_empty());
        let due = lane.woken.len()
            + match next_start {
                0 => lane.fresh.len(),
                paced => lane.fresh.len().min((paced <= now).into()),
            };
        let has_due = due > 0 || !lane.stealable.is_empty();
        let is_active = id == DEFAULT_LANE
            || (self.active).update(id, &mut lane.activity, has_due, lane.workers.len(), now);
        let is_waiting = has_due && is_active && lane.free_slots() > 0;
        let startable = if is_waiting {
            due.min(lane.free_slots())
        } else {
            0
        };
        self.startable =
            self.startable + startable - std::mem::replace(&mut lane.startable, startable);
        let is_throttled = !is_waiting && (has_due || timer.is_some());
        if std::mem::replace(&mut lane.is_throttled, is_throttled) {
            lane.released_at = now;
        }
        if lane.timer != timer {
            if let Some(old) = std::mem::replace(&mut lane.timer, timer) {
                self.timers.remove(&(old, id));
            }
            if let Some(at) = timer {
                self.notices.timer_moved |=
                    self.timers.first().is_none_or(|&(first, _)| at < first);
                self.timers.insert((at, id));
            }
        }
        self.fair.set_waiting(id, is_waiting, now);
        self.victims.note_change(id);
    }

    #[inline]
    fn next_start(&self, id: LaneId) -> Nanos {
        (self.lanes[id].usage.next_start()).max(self.usage.next_start())
    }
}
