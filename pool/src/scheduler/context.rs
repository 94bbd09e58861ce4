//! A thread's state while it serves a pool, and the timing of each run.

use std::cell::Cell;
use std::sync::Arc;

use super::Shared;
use super::job::{Job, Run};
use super::queues::Local;
use super::signals::{Urgency, Wakeups};
use crate::clock::{self, Nanos};
use crate::lane::{Ending, LaneId, Ticket, UNNAMED};
use crate::task::{Label, Origin, Outcome, Progress, Reason, TaskReport, TaskTimes};
use crate::{events, unwind};

scoped_tls::scoped_thread_local!(static CONTEXT: Context);

/// A worker has one for life. Any other thread has one while it cancels or runs a task itself.
pub(crate) struct Context {
    pub(crate) shared: Arc<Shared>,
    pub(super) local: Option<Local>,
    /// Whether the thread is inside a task that has not ended.
    pub(super) in_task: Cell<bool>,
    ticket: Cell<Option<Ticket>>,
    verdict: Cell<Option<Reason>>,
    wait: Cell<Nanos>,
    is_late: Cell<bool>,
    /// The start of the current run, or the end of the last: one clock read serves as both.
    pub(super) now: Cell<Nanos>,
    reported_failure: Cell<bool>,
    pub(super) must_retire: Cell<bool>,
}

impl Context {
    pub(super) fn new(shared: &Arc<Shared>, local: Option<Local>) -> Self {
        Self {
            shared: Arc::clone(shared),
            local,
            in_task: Cell::new(false),
            ticket: Cell::new(None),
            verdict: Cell::new(None),
            wait: Cell::new(0),
            is_late: Cell::new(false),
            now: Cell::new(clock::now()),
            reported_failure: Cell::new(false),
            must_retire: Cell::new(false),
        }
    }

    pub(super) fn enter<T>(&self, code: impl FnOnce() -> T) -> T {
        CONTEXT.set(self, code)
    }

    /// For code that only ever runs inside [`Self::serve`].
    #[inline]
    pub(super) fn with<T>(code: impl FnOnce(&Self) -> T) -> T {
        CONTEXT.with(code)
    }

    #[inline]
    pub(crate) fn current<T>(code: impl FnOnce(Option<&Self>) -> T) -> T {
        if CONTEXT.is_set() {
            CONTEXT.with(|context| code(Some(context)))
        } else {
            code(None)
        }
    }

    /// Like [`Self::current`], but another pool's threads count as outsiders.
    #[inline]
    pub(crate) fn of<T>(shared: &Shared, code: impl FnOnce(Option<&Self>) -> T) -> T {
        Self::current(|context| {
            code(context.filter(|context| std::ptr::eq(&*context.shared, shared)))
        })
    }

    /// Runs or cancels a run on the calling thread, as an outsider would.
    pub(super) fn serve_here(
        shared: &Arc<Shared>,
        run: Run,
        ticket: Option<Ticket>,
        verdict: Option<Reason>,
    ) {
        let context = Self::new(shared, None);
        context.enter(|| context.serve(run, ticket, verdict));
        shared.progress.notify(usize::MAX);
    }

    /// The lane of the task that the thread is in.
    pub(crate) fn lane(&self) -> Option<LaneId> {
        self.ticket
            .get()
            .filter(|_| self.in_task.get())
            .map(|ticket| ticket.lane)
    }

    #[inline]
    pub(super) fn verdict(&self) -> Option<Reason> {
        self.verdict.get()
    }

    pub(crate) fn report_failure(&self) {
        self.reported_failure.set(true);
    }

    /// False if the thread is not a worker.
    pub(crate) fn retire(&self) -> bool {
        self.must_retire.set(true);
        self.local.is_some()
    }

    /// The thread is about to block, so a run that it kept for itself needs another worker.
    pub(crate) fn will_block(&self) {
        if self
            .local
            .as_ref()
            .is_some_and(|local| !local.deque.is_empty())
        {
            self.shared.announce(Urgency::Now);
        }
    }

    #[inline]
    pub(super) fn serve(&self, run: Run, ticket: Option<Ticket>, verdict: Option<Reason>) {
        let Run { ready_at, job } = run;
        if ready_at > self.now.get() {
            self.now.set(clock::now());
        }
        let (shared, now) = (&*self.shared, self.now.get());
        let verdict = verdict
            .or_else(|| ticket?.verdict)
            .or_else(|| job.verdict())
            .or_else(|| shared.is_cancelling().then_some(Reason::Shutdown));
        let wait = now.saturating_sub(ready_at);
        let due_at = ticket.map_or(ready_at, |ticket| ready_at.max(ticket.released_at));
        let is_late = verdict.is_none() && now.saturating_sub(due_at) > shared.wait_target();
        self.ticket.set(ticket);
        self.verdict.set(verdict);
        self.wait.set(wait);
        self.is_late.set(is_late);
        self.reported_failure.set(false);
        self.in_task.set(true);
        if let (Some(local), None) = (&self.local, verdict) {
            let lane = ticket.map_or(UNNAMED, |ticket| ticket.lane);
            local
                .meter
                .begin_run(now, wait, is_late, job.origin(), lane);
        }
        match job {
            Job::Poll(runnable) => _ = runnable.run(),
            Job::Call(origin, mut closure) => {
                let outcome = match (closure.consume(verdict.is_none()), verdict) {
                    (_, Some(reason)) => Outcome::Cancelled(reason),
                    (true, None) => Outcome::Completed,
                    (false, None) => Outcome::Panicked,
                };
                self.end_run(&origin, &mut Progress::new(ready_at), Some(outcome));
            }
        }
    }

    /// Records the current run. A task's handle resolves only after this.
    pub(super) fn end_run(
        &self,
        origin: &Origin,
        progress: &mut Progress,
        outcome: Option<Outcome>,
    ) {
        let shared = &*self.shared;
        let now = clock::now();
        let started_at = self.now.replace(now);
        let time = self
            .verdict
            .get()
            .is_none()
            .then(|| now.saturating_sub(started_at));
        progress.has_failed |= self.reported_failure.get();
        let sample = progress.add(self.wait.get(), time, outcome, now);
        if let (Some(local), Some(time)) = (&self.local, time) {
            local.meter.end_run(time, origin);
            local.note_run(time);
        }
        if let Some(times) = sample.task
            && (!shared.hooks.on_task_end.is_empty() || times.outcome != Outcome::Completed)
        {
            self.report(origin, times);
        }
        self.in_task.set(false);
        if let Some(ticket) = self.ticket.get() {
            let (was_late, reported_failure) = (self.is_late.get(), progress.has_failed);
            self.shared.lanes().finish(
                ticket,
                Ending {
                    sample: &sample,
                    was_late,
                    reported_failure,
                },
                now,
            );
        }
        // Last, because this is what lets `wait_idle` return.
        match &self.local {
            Some(local) => shared.ledger.record(&local.meter, &sample),
            None => shared.ledger.record_directly(&sample),
        }
    }

    #[inline(never)]
    fn report(&self, origin: &Origin, times: TaskTimes) {
        let shared = &self.shared;
        if times.outcome == Outcome::Cancelled(Reason::Deadline) && self.lane().is_none() {
            shared.ledger.turn_away();
        }
        let lane = self.lane().and_then(|lane| shared.lanes().name(lane));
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
