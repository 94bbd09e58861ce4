//! Serving one run: deciding whether it starts, timing it, and recording it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::job::{Job, Run};
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::lane::{Ending, Ticket, UNNAMED};
use crate::task::{
    Label, Origin, Outcome, Progress, Reason, Sample, SavedProgress, TaskReport, TaskTimes,
};
use crate::{events, unwind};

impl Context {
    /// Runs or cancels a run on the calling thread, as an outsider would.
    pub(super) fn serve_here(
        shared: &Arc<Shared>,
        run: Run,
        ticket: Option<Ticket>,
        verdict: Option<Reason>,
    ) {
        let context = Self::new(shared, None);
        context.run.ticket.set(ticket);
        context.enter(|| context.serve(run, verdict));
        shared.progress.notify(usize::MAX);
    }

    /// A displaced task's destructor may displace another. That one waits here, not on the stack.
    pub(super) fn cancel_displaced(shared: &Arc<Shared>, displaced: (Run, Ticket)) {
        if let Some(context) = Self::of(shared)
            && let Some(waiting) = context.displaced.borrow_mut().as_mut()
        {
            return waiting.push_back(displaced);
        }
        let context = Self::new(shared, None);
        context.displaced.replace(Some(VecDeque::new()));
        let waiting = std::iter::from_fn(|| context.displaced.borrow_mut().as_mut()?.pop_front());
        for (run, ticket) in std::iter::once(displaced).chain(waiting) {
            context.run.ticket.set(Some(ticket));
            context.enter(|| context.serve(run, None));
        }
        shared.progress.notify(usize::MAX);
    }

    /// A run from a lane has its ticket in place already.
    #[inline(always)]
    pub(super) fn serve(&self, run: Run, verdict: Option<Reason>) {
        let Run { ready_at, job } = run;
        match job {
            Job::Poll(runnable) => {
                // async-task marks a future that nothing can wake or join any more.
                let is_lost = runnable.is_cancelled();
                let header = runnable.metadata();
                let verdict = verdict
                    .or_else(|| header.verdict())
                    .or(is_lost.then_some(Reason::Shutdown));
                self.begin_run(ready_at, &header.origin, verdict);
                let meter = self.local.as_ref().map(|local| &local.meter);
                meter.inspect(|meter| meter.set_polling(true));
                runnable.run();
                meter.inspect(|meter| meter.set_polling(false));
            }
            Job::Call(origin, mut closure) => {
                self.begin_run(
                    ready_at,
                    &origin,
                    verdict.or_else(|| origin.is_overdue().then_some(Reason::Deadline)),
                );
                let verdict = self.run.verdict.get();
                let outcome = match (closure.consume(verdict.is_none()), verdict) {
                    (_, Some(reason)) => Outcome::Cancelled(reason),
                    (true, None) => Outcome::Completed,
                    (false, None) => Outcome::Panicked,
                };
                self.end_run_inline(&origin, None, Some(outcome));
            }
        }
    }

    #[inline(always)]
    fn begin_run(&self, ready_at: Nanos, origin: &Origin, mut verdict: Option<Reason>) {
        if ready_at > self.now.get() {
            self.now.set(clock::now());
        }
        let (shared, run, now) = (&*self.shared, &self.run, self.now.get());
        let (mut due_at, mut lane) = (ready_at, UNNAMED);
        if let Some(ticket) = run.ticket.get() {
            (due_at, lane, verdict) = (
                ready_at.max(ticket.released_at),
                ticket.lane,
                verdict.or(ticket.verdict),
            );
        }
        let verdict = verdict.or_else(|| shared.is_cancelling().then_some(Reason::Shutdown));
        let is_late = verdict.is_none() && now.saturating_sub(due_at) > shared.wait_target();
        run.is_open.set(true);
        run.verdict.set(verdict);
        run.ready_at.set(ready_at);
        run.is_late.set(is_late);
        run.has_failed.set(false);
        if let (Some(local), None) = (&self.local, verdict) {
            local
                .meter
                .begin_run(now, now.saturating_sub(ready_at), is_late, origin, lane);
        }
    }

    /// Records the current run. A task's handle resolves only after this.
    ///
    /// `saved` holds the earlier runs of a future that has been pending.
    pub(super) fn end_run(
        &self,
        origin: &Origin,
        saved: Option<&SavedProgress>,
        outcome: Option<Outcome>,
    ) {
        // The two common cases get code of their own, which has no use for most of a sample.
        match (saved, outcome) {
            (None, Some(Outcome::Completed)) => {
                self.end_run_inline(origin, None, Some(Outcome::Completed))
            }
            (Some(saved), None) => self.end_run_inline(origin, Some(saved), None),
            _ => self.end_run_inline(origin, saved, outcome),
        }
    }

    #[inline(always)]
    fn end_run_inline(
        &self,
        origin: &Origin,
        saved: Option<&SavedProgress>,
        outcome: Option<Outcome>,
    ) {
        let (shared, run, now) = (&*self.shared, &self.run, clock::now());
        let (ready_at, started_at) = (run.ready_at.get(), self.now.replace(now));
        let time = run
            .verdict
            .get()
            .is_none()
            .then(|| now.saturating_sub(started_at));
        let mut progress = saved.map_or_else(|| Progress::new(ready_at), SavedProgress::load);
        progress.has_failed |= run.has_failed.get();
        let sample = progress.add(started_at.saturating_sub(ready_at), time, outcome, now);
        if let Some(saved) = saved {
            saved.store(&progress);
        }
        if let (Some(local), Some(time)) = (&self.local, time) {
            local.meter.end_run(time, origin);
            local.note_run(time);
        }
        if let Some(times) = sample.task
            && (!shared.hooks.on_task_end.is_empty() || times.outcome != Outcome::Completed)
        {
            self.report(origin, times);
        }
        run.is_open.set(false);
        if let Some(ticket) = run.ticket.get() {
            self.leave_lane(ticket, sample, progress.has_failed);
        }
        // Last, because this is what lets `wait_idle` return.
        match &self.local {
            Some(local) => shared.ledger.record(&local.meter, sample),
            None => shared.ledger.record_directly(sample),
        }
    }

    #[inline(never)]
    fn leave_lane(&self, ticket: Ticket, sample: Sample, reported_failure: bool) {
        self.run.ticket.set(None);
        self.has_left_lane.set(true);
        let ending = Ending {
            sample,
            was_late: self.run.is_late.get(),
            reported_failure,
        };
        let (hand, now) = (self.local.as_ref().map(|local| &local.hand), self.now.get());
        if !self.must_retire.get() && hand.is_some_and(|hand| hand.defer(&ticket, &ending, now)) {
            return self.deferred.set(Some(ticket));
        }
        let mut lanes = self.shared.lanes_with_loans_out();
        hand.inspect(|hand| lanes.recall_from(hand));
        lanes.finish(ticket, &ending, now);
    }

    #[inline(never)]
    fn report(&self, origin: &Origin, times: TaskTimes) {
        let shared = &self.shared;
        if times.outcome == Outcome::Cancelled(Reason::Deadline) && self.lane().is_none() {
            shared.ledger.turn_away();
        }
        let lane = self
            .lane()
            .and_then(|lane| shared.lanes_with_loans_out().name(lane));
        let report = TaskReport {
            label: Label {
                name: origin.name().cloned(),
                lane,
                location: origin.location,
            },
            times,
        };
        if times.outcome == Outcome::Panicked {
            events::task_panicked(&shared.name, &report);
        }
        for hook in &shared.hooks.on_task_end {
            unwind::contain(|| hook(&report));
        }
        // The hook's time is not the next run's.
        self.now.set(clock::now());
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use std::time::Duration;

    use super::super::job::Closure;
    use super::*;
    use crate::Pool;
    use crate::scheduler::signals::{Urgency, Wakeups};
    use crate::task::Ambient;

    #[test]
    fn a_clock_that_steps_back_gives_no_wait_and_no_growth() {
        let pool = Pool::builder()
            .wait_target(Duration::from_secs(60))
            .build()
            .unwrap();
        let shared = pool.shared();
        let ready_at = clock::now() + 3_600_000_000_000;
        assert!(shared.door.enter(ready_at, false));
        let job = Job::Call(Origin::here(), Closure::new(|| (), Ambient::capture()));
        shared.queues.injector.push(Run { ready_at, job });
        shared.announce(Urgency::Now);
        pool.wait_idle();
        let stats = pool.stats();
        assert_eq!(
            (stats.completed(), stats.queue_wait().max()),
            (1, Duration::ZERO)
        );
        assert_eq!(
            (stats.sojourn().max(), stats.task_time()),
            (Duration::ZERO, Duration::ZERO)
        );
        assert_eq!((stats.runs_over_target(), stats.workers()), (0, 1));
    }
}
