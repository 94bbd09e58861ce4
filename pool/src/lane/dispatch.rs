//! Giving workers slices: which lane each serves next, and with which runs.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::active::Activity;
use super::holds::HeldChoice;
use super::{DEFAULT_LANE, LaneId, LaneKey, Lanes, LocalQueue};
use crate::admission;
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::stats::Recorders;
use crate::task::{Marks, Outcome, Reason, Run, Sample, TaskTimes};

/// The longest that a worker serves a lane, if its runs end, before the fair choice is made again.
pub(crate) const SLICE_TIME: Nanos = 1_000_000;

/// A worker's turn in one lane. Its runs are in the worker's local queue.
pub(crate) struct Slice {
    pub lane: LaneId,
    /// `None` for the default lane.
    pub lane_key: Option<Weak<LaneKey>>,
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

/// A run that the pool took from its queue, for another thread than a worker to cancel.
pub(crate) struct Cancellation {
    pub start: Start,
    pub has_freed_room: bool,
    /// Keeps the lane until then.
    pub(super) _lane: Arc<LaneKey>,
}

/// What a task that ends has of its lane's bounds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Charge {
    Held,
    /// It gave up its room when it left the queue.
    Freed,
    /// It was part of work that had been admitted, and never had any.
    Exempt,
}

/// A task's end that the lanes are told of at once.
pub(crate) struct Ending {
    pub charge: Charge,
    pub kind: KindId,
    pub times: TaskTimes,
    pub reported_failure: bool,
    /// As in its [`Slice`].
    pub released_at: Nanos,
}

impl Lanes {
    /// Queues a task that [`Self::admit`] let in, or a woken future.
    pub(crate) fn push(&mut self, id: LaneId, run: Run) {
        self.push_from(None, id, run);
    }

    /// A child goes first if its parent has a place in the same hold. The parent may block on it,
    /// and behind a backlog of more such parents it would never start.
    pub(crate) fn push_from(&mut self, parent: Option<&LocalQueue>, id: LaneId, run: Run) {
        let (now, kind) = (run.ready_at, run.kind());
        let parents_hold = parent.and_then(|it| self.holds.hold_of(self.workers[it.id].held?));
        let opens_inbox = run.is_fresh() && self.holds.hold_of(kind).is_none();
        if parents_hold.is_some() && parents_hold == self.holds.hold_of(kind) {
            self.lanes[id].queues.push_front(run, &self.holds);
        } else {
            self.lanes[id].queues.push(run, &self.holds);
        }
        self.queued += 1;
        self.kind_admissions.change(kind).queued += 1;
        if opens_inbox {
            self.open_inbox(id, now);
        }
        self.review(id, now);
    }

    /// Ends the worker's slice and begins its next, if any lane has a run for it.
    pub(crate) fn next_slice(&mut self, local: &LocalQueue, now: Nanos) -> Option<Slice> {
        let had_lease = local.has_lease();
        let last = self.end_slice(local, now);
        self.release_due(now);
        let (id, held, first) = loop {
            let free = self.fair.choose(now);
            let held = self.choose_held_before(free, now);
            if let Some(last) = last.filter(|_| !local.is_empty()) {
                // A shedding rule sees only the lane's queue.
                let may_keep = had_lease && self.lanes[last].queues.free.codel.is_none();
                if free == Some(last) && held.is_none() && may_keep {
                    self.reclaim_stalled(last, now);
                    break (last, None, None);
                }
                self.reclaim(local.id, now);
            }
            let (id, held) = held
                .map(|it| (it.lane, Some(it.kind)))
                .or(free.zip(Some(None)))?;
            self.reclaim_stalled(id, now);
            match self.pop_first(id, held, now) {
                Some(first) => break (id, held, Some(first)),
                None if held.is_none()
                    && let Some(first) = self.steal(id, local) =>
                {
                    break (id, None, Some(first));
                }
                None => self.review(id, now),
            }
        };
        let worker = &mut self.workers[local.id];
        (worker.lane, worker.slice_began_at) = (id, now);
        self.lanes[id].workers.insert(local.id);
        self.serving += 1;
        self.join_share(local.id, held, now);
        self.grant_lease(local, now);
        if let Some(kind) = held {
            let queues = &mut self.lanes[id].queues;
            queues.charge(kind, self.holds.mean_run_time(kind));
            queues.get_mut(held).note_if_dry();
            self.review(id, now);
        } else if first.is_some() || !local.has_batch() {
            self.fill(id, local, usize::from(first.is_some()), now);
        } else {
            self.review(id, now);
        }
        let lane = &mut self.lanes[id];
        Some(Slice {
            lane: id,
            lane_key: (id != DEFAULT_LANE).then(|| Arc::downgrade(&lane.key)),
            began_at: now,
            released_at: lane.released_at,
            recorders: lane.note(|ledger| Arc::clone(&ledger.recorders)),
            first,
        })
    }

    /// The held run to start, unless the lane chosen for the free kinds has an older one.
    fn choose_held_before(&mut self, free: Option<LaneId>, now: Nanos) -> Option<HeldChoice> {
        let held = self.choose_held(now)?;
        let oldest_free = free.and_then(|id| {
            self.reclaim_stalled(id, now);
            self.lanes[id]
                .queues
                .free
                .oldest(self.next_start(id) <= now)
        });
        oldest_free
            .is_none_or(|free| held.ready_at <= free)
            .then_some(held)
    }

    /// Within a slice, gives a worker that has runs of its own a batch from its lane's queue, so
    /// that those do not starve. False if the slice should end instead.
    pub(crate) fn top_up(&mut self, local: &LocalQueue, now: Nanos) -> bool {
        let id = self.workers[local.id].lane;
        let goes_on = self.lanes[id].queues.free.codel.is_none() && !self.fair.is_outranked(id);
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
        self.lanes[id].run_times.note_service(now);
        self.serving -= 1;
        let length = now.saturating_sub(self.workers[local.id].slice_began_at);
        self.leave_share(local.id, length, now);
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
        if lane.queues.free.fresh.len() <= batch {
            self.empty_inbox(id, now);
        }
        let lane = &mut self.lanes[id];
        let runs = if lane.queues.free.woken.is_empty()
            && !lane.usage.is_paced()
            && !self.usage.is_paced()
        {
            let runs = lane
                .queues
                .free
                .pop_many_fresh(batch, |run| local.fifo.push(run));
            self.queued -= runs;
            runs
        } else {
            let runs = std::iter::from_fn(|| self.pop(id, None, now)).take(batch);
            runs.map(|run| local.fifo.push(run)).count()
        };
        let has_batch = runs + taken > 0;
        local
            .batch_left
            .set(if has_batch { local.fifo.len() } else { 0 });
        let queue = &mut self.lanes[id].queues.free;
        queue.note_if_dry();
        if queue.fresh.is_empty() {
            self.close_inbox(id, now);
        }
        if local.is_empty() {
            self.review(id, now);
        } else {
            self.list(local, now);
        }
    }

    /// The queue's oldest run that may start.
    fn pop(&mut self, id: LaneId, held: Option<KindId>, now: Nanos) -> Option<Run> {
        let takes_fresh = self.is_fresh_next(id, held, now);
        let lane = &mut self.lanes[id];
        let run = lane.queues.get_mut(held).pop(takes_fresh, now)?;
        self.queued -= 1;
        if takes_fresh && (lane.usage.is_paced() || self.usage.is_paced()) {
            self.charge_pace(id, &run, now);
        }
        Some(run)
    }

    fn is_fresh_next(&mut self, id: LaneId, held: Option<KindId>, now: Nanos) -> bool {
        self.lanes[id].queues.get_mut(held).is_fresh_next(now) && self.next_start(id) <= now
    }

    fn charge_pace(&mut self, id: LaneId, run: &Run, now: Nanos) {
        let Some(cost) = run.start_cost() else { return };
        for limiter in (self.lanes[id].usage.limiter.iter_mut()).chain(&mut self.usage.limiter) {
            limiter.started(Duration::from_nanos(now), cost);
        }
    }

    /// Like [`Self::pop`], for the run on which the shedding rule decides.
    fn pop_first(&mut self, id: LaneId, held: Option<KindId>, now: Nanos) -> Option<Start> {
        if self.is_fresh_next(id, held, now)
            && let queue = self.lanes[id].queues.get_mut(held)
            && queue.should_shed(now)
        {
            let run = queue.fresh.pop_front()?;
            self.queued -= 1;
            return Some(self.start(id, run, Some(Reason::StandingQueue)));
        }
        self.pop(id, held, now).map(|run| self.start(id, run, None))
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

    pub(super) fn start(&mut self, lane: LaneId, run: Run, verdict: Option<Reason>) -> Start {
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
        let (task, charge) = (&ending.times, ending.charge);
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
            // An exempt task is not one of the probes, though its failure is its parent's.
            if charge != Charge::Exempt
                || breaker.is_closed()
                || matches!(ending, admission::Ending::Failed)
            {
                breaker.record(now, accepted_at, service, ending);
            }
        }
        if charge != Charge::Held {
            return;
        }
        if task.outcome.is_too_late() && ending.released_at <= accepted_at {
            self.note_shortage(id, ending.kind);
        }
        self.count_out(id, 0, 1);
        self.victims.note_change(id);
    }

    /// Adds the sample of a thread that is not a worker to the lane's statistics.
    pub(crate) fn record(&mut self, id: LaneId, sample: Sample, marks: Marks) {
        self.lanes[id].note(|ledger| ledger.recorders.add_sample(&sample, marks));
    }

    /// Takes every ready run, to be cancelled, whatever holds it.
    pub(crate) fn take_all(&mut self, reason: Reason, now: Nanos) -> Vec<Cancellation> {
        self.recall_runs(now);
        let mut starts = Vec::with_capacity(std::mem::take(&mut self.queued));
        for id in self.ids() {
            let queues = self.lanes[id].queues.iter_mut();
            let parts = queues.flat_map(|queue| [&mut queue.woken, &mut queue.fresh]);
            for mut part in parts.map(std::mem::take).collect::<Vec<_>>() {
                let runs = std::iter::from_fn(|| part.pop_front());
                starts.extend(runs.map(|run| Cancellation {
                    start: self.start(id, run, Some(reason)),
                    has_freed_room: false,
                    _lane: Arc::clone(&self.lanes[id].key),
                }));
            }
            self.review(id, now);
        }
        starts
    }

    /// Takes a task that has not started from the lane's longest queue.
    pub(super) fn evict(
        &mut self,
        id: LaneId,
        oldest: bool,
        reason: Reason,
        now: Nanos,
    ) -> Option<Start> {
        let queues = &mut self.lanes[id].queues;
        let fresh = &mut queues.get_mut(queues.longest().0).fresh;
        let run = if oldest {
            fresh.pop_front()
        } else {
            fresh.pop_back()
        }?;
        self.queued -= 1;
        self.note_shortage(id, run.kind());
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
        let timer = Some(next_start).filter(|&at| at > now && lane.queues.has_fresh());
        let free_due = lane.queues.free.due(next_start, now);
        let due: usize = lane
            .queues
            .iter()
            .map(|(_, it)| it.due(next_start, now))
            .sum();
        let has_due = due > 0 || !lane.stealable.is_empty();
        let is_active = id == DEFAULT_LANE
            || (self.active).update(id, &mut lane.activity, has_due, lane.workers.len(), now);
        let slots = if is_active { lane.free_slots() } else { 0 };
        lane.is_waiting = has_due && slots > 0;
        let has_free_waiting = slots > 0 && (free_due > 0 || !lane.stealable.is_empty());
        let startable = free_due.min(slots);
        let held_back = due.min(slots) - startable;
        self.startable =
            self.startable + startable - std::mem::replace(&mut lane.startable, startable);
        self.held_back =
            self.held_back + held_back - std::mem::replace(&mut lane.held_back, held_back);
        let is_throttled = !lane.is_waiting && (has_due || timer.is_some());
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
        self.fair.set_waiting(id, has_free_waiting, now);
        if !self.holds.all.is_empty() {
            self.review_holds(id, slots > 0, now);
        }
        self.victims.note_change(id);
    }

    #[inline]
    pub(super) fn next_start(&self, id: LaneId) -> Nanos {
        (self.lanes[id].usage.next_start()).max(self.usage.next_start())
    }
}
