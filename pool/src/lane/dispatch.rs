//! A run's way through the lanes: [`Lanes::push`], [`Lanes::take`] and [`Lanes::finish`].

use std::time::Duration;

use super::lanes::{Lanes, Start};
use super::state::DEFAULT_LANE;
use crate::admission;
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::{Charge, LaneId, Marks, Outcome, Queued, Reason, Run, Sample, TaskTimes};

/// The end of a run that is not direct.
pub(crate) struct Ending<'a> {
    pub sample: &'a Sample,
    pub marks: Marks,
    pub charge: Charge,
    /// The time of the task-end hooks.
    pub hook_time: Nanos,
}

impl<J: Queued> Lanes<J> {
    /// Queues an admitted task, or a woken future.
    ///
    /// A run goes first if it shares a hold with `parent`, the kind of the closure that spawned
    /// it. That closure may block on it, and behind more such closures it would never start.
    #[inline]
    pub(crate) fn push(&mut self, id: LaneId, run: Run<J>, parent: Option<KindId>) {
        let (now, kind) = (run.ready_at, run.kind);
        let goes_first = parent.is_some_and(|parent| self.holds.share_a_hold(parent, kind));
        self.insert(id, run, goes_first, now);
        self.kind_admissions.change(kind).queued += 1;
        self.review(id, now);
    }

    /// Whether a task of this kind would be direct, and behind a backlog that workers already know
    /// of. Such a task needs no check, and changes nothing but counts.
    #[inline]
    pub(crate) fn has_direct_backlog(&self, kind: KindId) -> bool {
        !(self.is_closed || self.has_pool_limits)
            && self.lanes[DEFAULT_LANE].queues.free.due > 0
            && self.holds.held(kind).is_none()
    }

    /// Admits and pushes such a task, with the effect that a review would have.
    #[inline(always)]
    pub(crate) fn join_direct_backlog(&mut self, run: Run<J>) {
        self.admissions.accepted.add(run.ready_at);
        self.kind_admissions.change(run.kind).queued += 1;
        let lane = &mut self.lanes[DEFAULT_LANE];
        lane.queues.free.fresh.push_back(run);
        let of_lane = [
            &mut lane.queues.free.due,
            &mut lane.due,
            &mut lane.usage.unstarted,
        ];
        let of_pool = [
            &mut self.free_due,
            &mut self.due,
            &mut self.usage.unstarted,
            &mut self.queued,
        ];
        of_lane
            .into_iter()
            .chain(of_pool)
            .for_each(|count| *count += 1);
    }

    /// Queues runs that were in workers' deques. Those that are older than the backlog go first.
    pub(crate) fn put_back(&mut self, mut runs: Vec<Run<J>>, now: Nanos) {
        if runs.is_empty() {
            return;
        }
        runs.sort_by_key(|run| run.ready_at);
        let queues = self.lanes[DEFAULT_LANE].queues.iter();
        let front = queues.filter_map(|queue| queue.oldest(true)).min();
        let newer = runs.split_off(runs.partition_point(|run| Some(run.ready_at) <= front));
        let older = runs.into_iter().rev().map(|run| (run, true));
        for (run, goes_first) in older.chain(newer.into_iter().map(|run| (run, false))) {
            if run.job.is_aborted() {
                self.note_abort(DEFAULT_LANE, now);
            }
            self.insert(DEFAULT_LANE, run, goes_first, now);
        }
        self.review(DEFAULT_LANE, now);
    }

    #[inline]
    fn insert(&mut self, id: LaneId, mut run: Run<J>, goes_first: bool, now: Nanos) {
        if run.is_fresh && run.charge == Charge::None && self.is_limited(id) {
            run.charge = self.charge(id);
        }
        if let Some(deadline) = run.deadline() {
            self.purge_by(id, deadline.max(now));
        }
        let queue = self.lanes[id].queues.get_or_add(self.holds.held(run.kind));
        match goes_first {
            true => queue.part(run.is_fresh).push_front(run),
            false => queue.part(run.is_fresh).push_back(run),
        }
        self.queued += 1;
    }

    /// Gives a task a place under `max_in_flight`.
    #[inline]
    pub(super) fn charge(&mut self, id: LaneId) -> Charge {
        self.lanes[id].usage.in_flight += 1;
        self.usage.in_flight += 1;
        Charge::Held
    }

    /// Gives a worker that has no place the run that should start next, and a place for it.
    pub(crate) fn take(&mut self, worker: usize, now: Nanos) -> Option<Start<J>> {
        loop {
            let (id, held_kind) = self.choose(now)?;
            let Some(start) = self.pop(id, held_kind, now) else {
                // Another lane's start has moved the pool's pace.
                self.review(id, now);
                continue;
            };
            self.enter(worker, id, Some(start.run.kind), now);
            self.review(id, now);
            self.offer_room(id);
            return Some(start);
        }
    }

    /// Takes more runs of the default lane's free kinds, if they are direct.
    pub(crate) fn take_batch(&mut self, batch: &mut Vec<Run<J>>, now: Nanos) {
        let lane = &mut self.lanes[DEFAULT_LANE];
        let (queue, before) = (&mut lane.queues.free, batch.len());
        let more = lane.run_times.batch() - 1;
        if more == 0 || queue.len() == 0 || self.has_pool_limits {
            return;
        }
        batch.extend(std::iter::from_fn(|| queue.pop(true, now)).take(more));
        queue.tidy();
        self.queued -= batch.len() - before;
        self.review(DEFAULT_LANE, now);
    }

    /// The lane and the queue that go next.
    fn choose(&mut self, now: Nanos) -> Option<(LaneId, Option<KindId>)> {
        let free = self.fair.choose(now);
        if self.holds.kinds.is_empty() {
            return free.zip(Some(None));
        }
        let oldest = |lanes: &Self, id, held_kind| {
            let queue = lanes.lanes[id].queues.get(held_kind)?;
            queue.oldest(lanes.next_start(id) <= now)
        };
        // A kind that hangs has many runs in progress, so it cannot take every place that it shares.
        let held = self.holds.startable_kinds().map(|(kind, state)| {
            let ready_at = state
                .fair
                .first()
                .and_then(|id| oldest(self, id, Some(kind)));
            let goes_last = state.goes_last && state.running > 0;
            (goes_last, state.running, ready_at, kind)
        });
        let Some((goes_last, _, ready_at, kind)) = held.min() else {
            return free.zip(Some(None));
        };
        match free {
            Some(id) if goes_last || oldest(self, id, None) < ready_at => Some((id, None)),
            _ => Some((
                self.holds.kinds.get_mut(&kind)?.fair.choose(now)?,
                Some(kind),
            )),
        }
    }

    fn pop(&mut self, id: LaneId, held_kind: Option<KindId>, now: Nanos) -> Option<Start<J>> {
        let may_start_fresh = self.next_start(id) <= now;
        let lane = &mut self.lanes[id];
        let queue = lane.queues.get_or_add(held_kind);
        let run = queue.pop(may_start_fresh, now)?;
        let is_shed = queue.should_shed(&run, now);
        queue.tidy();
        if is_shed {
            return Some(self.cancel(id, run, Reason::StandingQueue));
        }
        let is_paced = lane.usage.is_paced() || self.usage.is_paced();
        if is_paced && run.is_fresh && run.verdict(now).is_none() {
            for limiter in (lane.usage.limiter.iter_mut()).chain(&mut self.usage.limiter) {
                limiter.started(Duration::from_nanos(now), run.job.cost());
            }
        }
        self.queued -= 1;
        Some(Start {
            run,
            lane: id,
            released_at: lane.released_at,
            verdict: None,
        })
    }

    /// Counts out a run that has been removed from its queue, and frees its room at once.
    ///
    /// The caller must review the lane.
    pub(super) fn cancel(&mut self, id: LaneId, mut run: Run<J>, reason: Reason) -> Start<J> {
        let released_at = self.lanes[id].released_at;
        let is_displaced = matches!(reason, Reason::QueueFull | Reason::InFlightLimit);
        if is_displaced || Outcome::Cancelled(reason).is_too_late() && released_at <= run.ready_at {
            self.note_shortage(id, run.kind);
        }
        if run.charge == Charge::Held {
            run.charge = Charge::Freed;
            self.lanes[id].usage.in_flight -= 1;
            self.usage.in_flight -= 1;
        }
        self.queued -= 1;
        Start {
            run,
            lane: id,
            released_at,
            verdict: Some(reason),
        }
    }

    /// Counts a lost task as load, unless the lane's own limits are what it was short of.
    pub(super) fn note_shortage(&mut self, id: LaneId, kind: KindId) {
        if self.lanes[id].due > 0 {
            self.kind_admissions.change(kind).turned_away += 1;
            self.admissions.turned_away += 1;
            if let Some(ledger) = self.lanes[id].ledger() {
                ledger.admissions.turned_away += 1;
            }
        }
    }

    /// Records a run in its lane's statistics. If its task has ended, that frees its room.
    pub(crate) fn finish(&mut self, id: LaneId, ending: &Ending<'_>) {
        let lane = &mut self.lanes[id];
        if let Some(ledger) = lane.ledger() {
            ledger.record(ending.sample, ending.marks, ending.hook_time);
        }
        let Some(task) = &ending.sample.task else {
            return;
        };
        lane.used_at = lane.used_at.max(task.ended_at);
        if let Some(breaker) = &mut lane.breaker {
            tell_breaker(breaker, task, ending);
        }
        let is_late = task.outcome.is_too_late() && lane.released_at <= task.accepted_at();
        if is_late && ending.charge != Charge::Freed {
            self.note_shortage(id, ending.marks.kind);
        }
        if ending.charge == Charge::Held {
            self.lanes[id].usage.in_flight -= 1;
            self.usage.in_flight -= 1;
            self.victims.note_change(id);
            self.offer_room(id);
        }
    }
}

fn tell_breaker(breaker: &mut admission::Breaker, task: &TaskTimes, ending: &Ending<'_>) {
    let how = match task.outcome {
        Outcome::Cancelled(_) => admission::Ending::Cancelled,
        Outcome::Completed if !ending.marks.has_failed => admission::Ending::Succeeded,
        _ => admission::Ending::Failed,
    };
    // A child that passed the limits is not one of the probes, though its failure is its parent's.
    if ending.charge != Charge::None || breaker.is_closed() || how == admission::Ending::Failed {
        let times = [
            task.ended_at,
            task.accepted_at(),
            task.service_time.unwrap_or(0),
        ];
        let [now, accepted_at, service_time] = times.map(Duration::from_nanos);
        breaker.record(now, accepted_at, service_time, how);
    }
}
