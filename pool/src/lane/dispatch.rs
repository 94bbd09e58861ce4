//! A run's way through its lane: queued, taken by a worker, and finished.

use std::collections::VecDeque;
use std::time::Duration;

use super::seats::Seat;
use super::{LaneId, Lanes, Queued, UNNAMED};
use crate::admission;
use crate::clock::Nanos;
use crate::task::{Outcome, Reason, Sample};

/// Goes with a run that has left its lane's queue, and comes back to [`Lanes::finish`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    pub lane: LaneId,
    /// When it took one of the lane's running slots, if a worker has it.
    pub(super) began_at: Option<Nanos>,
    /// When the worker must give back the runs that were lent with it.
    pub(super) loan_due_at: Option<Nanos>,
    /// When the lane's own limits last stopped holding it.
    pub released_at: Nanos,
    /// It is to be cancelled instead of run.
    pub verdict: Option<Reason>,
}

impl Ticket {
    pub(super) fn off_worker(lane: LaneId, verdict: Option<Reason>) -> Self {
        Self {
            lane,
            began_at: None,
            loan_due_at: None,
            released_at: 0,
            verdict,
        }
    }
}

/// How a ticket's run went.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub sample: Sample,
    pub was_late: bool,
    pub reported_failure: bool,
}

impl<T: Queued> Lanes<T> {
    /// Queues a task that [`Self::admit`] let in.
    pub(crate) fn push_fresh(&mut self, id: LaneId, run: T, now: Nanos) {
        let lane = &mut self.lanes[id];
        lane.fresh.push_back(run);
        lane.usage.unstarted += 1;
        self.usage.unstarted += 1;
        self.queued += 1;
        // Behind another unstarted task it changes nothing else.
        if lane.backlog_index.is_none() {
            lane.backlog_index = Some(self.backlogged.len());
            self.backlogged.push(id);
            self.review(id, now);
        }
    }

    pub(crate) fn push_woken(&mut self, id: LaneId, run: T, now: Nanos) {
        self.lanes[id].woken.push_back(run);
        self.queued += 1;
        self.review(id, now);
    }

    /// The run that a free worker should take.
    pub(crate) fn pop(&mut self, now: Nanos) -> Option<(T, Ticket)> {
        self.release_due(now);
        let (id, takes_fresh) = loop {
            let id = self.contest.choose(now)?;
            self.recall_for(id, now);
            let lane = &self.lanes[id];
            let fresh = lane.fresh.front().filter(|_| self.next_start(id) <= now);
            match (fresh, lane.woken.front()) {
                (Some(fresh), Some(woken)) => break (id, fresh.ready_at() <= woken.ready_at()),
                (Some(_), None) => break (id, true),
                (None, Some(_)) => break (id, false),
                // Another lane has used the pool's pace since this one entered the contest.
                (None, None) => self.review(id, now),
            }
        };
        let (run, verdict) = if takes_fresh {
            let run = self.take_fresh(id, true)?;
            let verdict = self.start_or_shed(id, &run, now);
            (run, verdict)
        } else {
            (self.take_woken(id)?, None)
        };
        let lane = &mut self.lanes[id];
        lane.running += 1;
        lane.note(|ledger| ledger.begin_run(now));
        let ticket = Ticket {
            lane: id,
            began_at: Some(now),
            loan_due_at: None,
            released_at: lane.released_at,
            verdict,
        };
        self.contest.begin_run(id, now);
        self.review(id, now);
        Some((run, ticket))
    }

    /// A loan that came with the ticket must have been recalled.
    pub(crate) fn finish(&mut self, ticket: Ticket, ending: &Ending, now: Nanos) {
        if let Some(began_at) = ticket.began_at {
            let time = ending.sample.run.map_or(0, |run| run.time);
            self.free_slot(ticket.lane, began_at, time, now);
        }
        self.count_ending(&ticket, ending);
        if ending.sample.task.is_some() {
            self.offer_room(ticket.lane);
        }
        self.review(ticket.lane, now);
    }

    pub(super) fn free_slot(&mut self, id: LaneId, began_at: Nanos, time: Nanos, now: Nanos) {
        let lane = &mut self.lanes[id];
        lane.running -= 1;
        lane.note(|ledger| ledger.end_run(began_at));
        self.contest.end_run(id, time, now);
    }

    pub(super) fn count_ending(&mut self, ticket: &Ticket, ending: &Ending) {
        let (lane, sample) = (&mut self.lanes[ticket.lane], &ending.sample);
        lane.note(|ledger| ledger.record(sample));
        if let Some(run) = sample.run {
            lane.mean_run = if lane.mean_run == 0 {
                run.time
            } else {
                lane.mean_run - lane.mean_run / 16 + run.time / 16
            };
            if ticket.began_at.is_some() {
                lane.note(|ledger| ledger.add_worker_time(run.time, ending.was_late));
            }
        }
        let Some(task) = &sample.task else {
            return;
        };
        let accepted_at = task.ended_at.saturating_sub(task.sojourn);
        lane.usage.in_flight -= 1;
        lane.used_at = lane.used_at.max(task.ended_at);
        self.usage.in_flight -= 1;
        if let Some(breaker) = &mut lane.breaker {
            let ending = match task.outcome {
                Outcome::Cancelled(_) => admission::Ending::Cancelled,
                Outcome::Completed if !ending.reported_failure => admission::Ending::Succeeded,
                _ => admission::Ending::Failed,
            };
            let [now, accepted_at, service] =
                [task.ended_at, accepted_at, task.service_time.unwrap_or(0)]
                    .map(Duration::from_nanos);
            breaker.record(now, accepted_at, service, ending);
        }
        let was_too_late = matches!(
            task.outcome,
            Outcome::Cancelled(Reason::Deadline | Reason::StandingQueue)
        );
        if was_too_late && ticket.released_at <= accepted_at {
            self.note_shortage(ticket.lane);
        }
    }

    /// Takes every queued run, to be cancelled, whatever holds it.
    pub(crate) fn take_all(&mut self, reason: Reason, now: Nanos) -> Vec<(T, Ticket)> {
        let mut runs = Vec::with_capacity(self.queued);
        for id in self.ids() {
            while let Some(run) = self.take_woken(id).or_else(|| self.take_fresh(id, true)) {
                runs.push((run, Ticket::off_worker(id, Some(reason))));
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
    ) -> Option<(T, Ticket)> {
        let run = self.take_fresh(id, oldest)?;
        self.review(id, now);
        Some((run, Ticket::off_worker(id, Some(reason))))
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

    /// The runs that free workers could start now: the only ones that are a reason to grow.
    pub(crate) fn startable(&self, now: Nanos) -> usize {
        let startable = |id: LaneId| {
            let lane = &self.lanes[id];
            let fresh = match self.next_start(id) {
                0 => lane.fresh.len(),
                paced => lane.fresh.len().min((paced <= now).into()),
            };
            (fresh + lane.woken.len()).min(lane.free_slots())
        };
        self.contest.contenders().map(startable).sum()
    }

    /// Brings a lane's place in the contest, its seat and its timer into line with its state.
    pub(super) fn review(&mut self, id: LaneId, now: Nanos) {
        self.review_one(id, now);
        while let Some(next) = self.seats.call_next() {
            self.lanes[next].seat = Seat::Since(now);
            self.review_one(next, now);
        }
    }

    fn review_one(&mut self, id: LaneId, now: Nanos) {
        let next_start = self.next_start(id);
        let lane = &mut self.lanes[id];
        let queued = lane.queued();
        let timer = Some(next_start).filter(|&at| at > now && !lane.fresh.is_empty());
        let has_startable = !lane.woken.is_empty() || (queued > 0 && timer.is_none());
        let is_seated = id == UNNAMED
            || self
                .seats
                .update(id, &mut lane.seat, has_startable, lane.running, now);
        let contends = has_startable && is_seated && lane.free_slots() > 0;
        if std::mem::replace(&mut lane.is_held, queued > 0 && !contends) {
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
        self.contest.set_contending(id, contends, now);
    }

    fn next_start(&self, id: LaneId) -> Nanos {
        self.lanes[id]
            .usage
            .next_start()
            .max(self.usage.next_start())
    }

    fn start_or_shed(&mut self, id: LaneId, run: &T, now: Nanos) -> Option<Reason> {
        let lane = &mut self.lanes[id];
        if let Some(codel) = &mut lane.codel {
            let [at, waited] = [now, now.saturating_sub(run.ready_at())].map(Duration::from_nanos);
            let sheds = codel.should_shed(at, waited);
            if lane.fresh.is_empty() {
                codel.emptied();
            }
            if sheds {
                return Some(Reason::StandingQueue);
            }
        }
        for limiter in lane.usage.limiter.iter_mut().chain(&mut self.usage.limiter) {
            limiter.started(Duration::from_nanos(now), run.start_cost()?);
        }
        None
    }

    fn take_fresh(&mut self, id: LaneId, oldest: bool) -> Option<T> {
        let lane = &mut self.lanes[id];
        let run = if oldest {
            lane.fresh.pop_front()
        } else {
            lane.fresh.pop_back()
        }?;
        give_back_memory(&mut lane.fresh);
        lane.usage.unstarted -= 1;
        self.usage.unstarted -= 1;
        self.queued -= 1;
        if let Some(index) = lane.backlog_index.take_if(|_| lane.fresh.is_empty()) {
            self.backlogged.swap_remove(index);
            if let Some(&moved) = self.backlogged.get(index) {
                self.lanes[moved].backlog_index = Some(index);
            }
        }
        self.offer_room(id);
        Some(run)
    }

    fn take_woken(&mut self, id: LaneId) -> Option<T> {
        let woken = &mut self.lanes[id].woken;
        let run = woken.pop_front()?;
        give_back_memory(woken);
        self.queued -= 1;
        Some(run)
    }
}

fn give_back_memory<T>(queue: &mut VecDeque<T>) {
    const KEPT: usize = 1024;
    if queue.is_empty() && queue.capacity() > KEPT {
        queue.shrink_to(KEPT);
    }
}
