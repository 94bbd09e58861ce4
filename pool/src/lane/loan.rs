//! Lending a worker a batch of quick runs, so that it need not lock the lanes for each.
//!
//! Lent runs still count as queued, and ended ones as unfinished, until the loan is recalled. So
//! whoever needs exact figures, or the runs themselves, recalls it first. Only a lane with no limit
//! on starting or ending lends, and it always keeps a run: it stays in the contest, and a free
//! worker comes for what a blocked one has borrowed.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Ending, LaneId, Lanes, Queued, Ticket};
use crate::clock::Nanos;

/// A loan lasts for this long at most, which is how late it can make another lane's run.
const TERM: Nanos = 25_000;
const LARGEST: usize = 32;

/// Where one worker keeps what it has borrowed.
pub(crate) struct Hand<T>(Mutex<Held<T>>);

struct Held<T> {
    runs: VecDeque<T>,
    ended: Vec<Ending>,
    activity: Activity,
}

#[derive(Clone, Copy)]
enum Activity {
    RunningSince(Nanos),
    EndedAt(Nanos),
}

pub(super) struct Loan<T> {
    hand: Arc<Hand<T>>,
    runs: usize,
    began_at: Nanos,
    /// That of the run with which it began.
    ticket: Ticket,
}

impl<T> Hand<T> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Held {
            runs: VecDeque::new(),
            ended: Vec::new(),
            activity: Activity::EndedAt(0),
        })))
    }

    /// Keeps a run's ending for later, if the loan goes on. The worker must then ask for the
    /// [next](Self::next) run; otherwise it must [finish](Lanes::finish) this one.
    #[inline]
    pub(crate) fn defer(&self, ticket: &Ticket, ending: &Ending, now: Nanos) -> bool {
        if ticket.loan_due_at.is_none_or(|due_at| now >= due_at) {
            return false;
        }
        let mut held = self.0.lock();
        let goes_on = !held.runs.is_empty();
        if goes_on {
            held.ended.push(*ending);
            held.activity = Activity::EndedAt(now);
        }
        goes_on
    }

    /// The run after `ticket`'s, unless the loan has been recalled.
    #[inline]
    pub(crate) fn next(&self, mut ticket: Ticket, now: Nanos) -> Option<(T, Ticket)> {
        let mut held = self.0.lock();
        let run = held.runs.pop_front()?;
        held.activity = Activity::RunningSince(now);
        ticket.began_at = Some(now);
        Some((run, ticket))
    }
}

impl<T: Queued> Lanes<T> {
    /// Lends the worker that has just taken `ticket`'s run some that follow it, if that is safe.
    pub(crate) fn lend(&mut self, ticket: &mut Ticket, hand: &Arc<Hand<T>>, now: Nanos) {
        let runs = self.lendable(ticket.lane);
        if runs == 0 {
            return;
        }
        let mut held = hand.0.lock();
        held.runs
            .extend(self.lanes[ticket.lane].fresh.drain(..runs));
        held.activity = Activity::RunningSince(now);
        ticket.loan_due_at = Some(now + TERM);
        self.loans.push(Loan {
            hand: Arc::clone(hand),
            runs,
            began_at: now,
            ticket: *ticket,
        });
    }

    pub(crate) fn recall_all(&mut self) {
        self.recall_if(|_| true);
    }

    pub(crate) fn recall_from(&mut self, hand: &Arc<Hand<T>>) {
        self.recall_if(|loan| Arc::ptr_eq(&loan.hand, hand));
    }

    /// Before a run is taken from this lane: recalls the loans whose workers are held up, and the
    /// lane's own if it would be left with no run.
    pub(super) fn recall_for(&mut self, id: LaneId, now: Nanos) {
        let is_running_out = self.lanes[id].fresh.len() <= 1;
        self.recall_if(|Loan { ticket, .. }| {
            ticket.loan_due_at <= Some(now) || (is_running_out && ticket.lane == id)
        });
    }

    fn lendable(&self, id: LaneId) -> usize {
        let lane = &self.lanes[id];
        let in_term = TERM.checked_div(lane.mean_run).unwrap_or(0) as usize;
        let runs = in_term.min(LARGEST).min(lane.fresh.len() / 2);
        if runs == 0 {
            return 0;
        }
        let is_free = lane.woken.is_empty()
            && lane.settings.max_running.is_none()
            && lane.breaker.is_none()
            && lane.codel.is_none()
            && self.sharing.max_active_lanes.is_none()
            && self.contest.has_top_priority(id);
        if !is_free {
            return 0;
        }
        runs.min(lane.usage.slack(&lane.settings.limits))
            .min(self.usage.slack(&self.sharing.limits))
    }

    /// Latest first, so that the runs go back in their order.
    fn recall_if(&mut self, is_wanted: impl Fn(&Loan<T>) -> bool) {
        while let Some(index) = self.loans.iter().rposition(&is_wanted) {
            let loan = self.loans.remove(index);
            self.settle(loan);
        }
    }

    fn settle(&mut self, loan: Loan<T>) {
        let Loan {
            hand,
            runs,
            began_at,
            ticket,
        } = loan;
        let held = &mut *hand.0.lock();
        let lane = &mut self.lanes[ticket.lane];
        let started = runs - held.runs.len();
        lane.usage.unstarted -= started;
        self.usage.unstarted -= started;
        self.queued -= started;
        for run in held.runs.drain(..).rev() {
            lane.fresh.push_front(run);
        }
        match held.activity {
            Activity::RunningSince(at) => lane.note(|ledger| {
                ledger.end_run(began_at);
                ledger.begin_run(at);
            }),
            Activity::EndedAt(at) => self.free_slot(ticket.lane, began_at, 0, at),
        }
        for ending in held.ended.drain(..) {
            self.count_ending(&ticket, &ending);
        }
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests;
