//! Serving one run: deciding whether it starts, timing it, and recording it.

use std::collections::VecDeque;
use std::sync::Arc;

use async_task::Runnable;

use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::lane::{Cancellation, Charge, Ending, LocalQueue, Start};
use crate::task::{
    Call, Header, Job, Label, Marks, Origin, Outcome, Progress, Reason, Run, TaskReport, TaskTimes,
};
use crate::{events, unwind};

/// After a longer run the clock is read again, so that the next is not charged for what lay between.
const QUICK_RUN: Nanos = 5_000;

impl Context {
    /// Runs or cancels a run on the calling thread, as an outsider would.
    pub(super) fn serve_here(shared: &Arc<Shared>, start: Start) {
        let context = Self::new(shared, None);
        context.run.was_never_queued.set(start.verdict.is_none());
        context.enter(|| context.serve_first(start));
        shared.shutdown.note_progress();
    }

    pub(super) fn cancel_here(shared: &Arc<Shared>, task: Cancellation) {
        let context = Self::new(shared, None);
        context.run.has_freed_room.set(task.has_freed_room);
        context.enter(|| context.serve_first(task.start));
        shared.shutdown.note_progress();
    }

    /// A displaced task's destructor may displace another. That one waits here, not on the stack.
    pub(super) fn cancel_displaced(shared: &Arc<Shared>, displaced: Start) {
        if let Some(context) = Self::of(shared)
            && let Some(waiting) = context.displaced.borrow_mut().as_mut()
        {
            return waiting.push_back(displaced);
        }
        let context = Self::new(shared, None);
        context.displaced.replace(Some(VecDeque::new()));
        let waiting = std::iter::from_fn(|| context.displaced.borrow_mut().as_mut()?.pop_front());
        for start in std::iter::once(displaced).chain(waiting) {
            context.enter(|| context.serve_first(start));
        }
        shared.shutdown.note_progress();
    }

    /// Serves a run that came straight from the lanes.
    #[inline(never)]
    pub(super) fn serve_first(&self, Start { run, lane, verdict }: Start) {
        self.run.lane.set(lane);
        self.run.was_quick.set(false);
        self.serve(run, verdict);
    }

    #[inline(always)]
    pub(super) fn serve(&self, mut run: Run, verdict: Option<Reason>) {
        let ready_at = run.ready_at;
        match run.job {
            Job::Poll(runnable) => self.poll(runnable, ready_at, verdict),
            Job::Call(ref mut call) => {
                let overdue = || call.origin.is_overdue().then_some(Reason::Deadline);
                let verdict =
                    self.begin_run(ready_at, &call.origin, call.kind, verdict.or_else(overdue));
                match verdict {
                    Some(reason) => self.cancel_call(call, reason),
                    None if call.consume(true) => {
                        self.end_run(&call.origin, None, Some(Outcome::Completed));
                    }
                    None => self.end_any_run(&call.origin, None, Some(Outcome::Panicked)),
                }
            }
        }
    }

    #[inline(never)]
    fn cancel_call(&self, call: &mut Call, reason: Reason) {
        self.wrap_up(|| _ = call.consume(false));
        self.end_any_run(&call.origin, None, Some(Outcome::Cancelled(reason)));
    }

    fn wrap_up(&self, code: impl FnOnce()) {
        match &self.local {
            Some(local) => local.meter().wrap_up(code),
            None => code(),
        }
    }

    #[inline(always)]
    pub(super) fn poll(
        &self,
        runnable: Runnable<Header>,
        ready_at: Nanos,
        verdict: Option<Reason>,
    ) {
        // async-task marks a future that nothing can wake or join any more.
        let lost = runnable.is_cancelled().then_some(Reason::Shutdown);
        let header = runnable.metadata();
        let verdict = verdict.or_else(|| header.verdict()).or(lost);
        self.begin_run(ready_at, &header.origin, header.kind, verdict);
        let meter = self.local.as_ref().map(|local| local.meter());
        meter.inspect(|meter| meter.set_polling(true));
        runnable.run();
        crate::task::Ambient::release_runtime();
        meter.inspect(|meter| meter.set_polling(false));
    }

    /// Returns why the run must be cancelled, if it must.
    #[inline(always)]
    fn begin_run(
        &self,
        ready_at: Nanos,
        origin: &Origin,
        kind: KindId,
        verdict: Option<Reason>,
    ) -> Option<Reason> {
        let (shared, run) = (&*self.shared, &self.run);
        let verdict =
            verdict.or_else(|| shared.shutdown.is_cancelling().then_some(Reason::Shutdown));
        if self.local.is_some() && verdict.is_none() && shared.kind_flags.take_cpu_sample(kind) {
            self.cpu_sampler.begin_sample();
            run.was_quick.set(false);
        }
        if !run.was_quick.get() || ready_at > self.now.get() {
            self.now.set(clock::now());
        }
        run.is_open.set(true);
        run.kind.set(kind);
        run.verdict.set(verdict);
        run.ready_at.set(ready_at);
        run.has_failed.set(false);
        if let (Some(local), None) = (&self.local, verdict) {
            let (now, due_at) = (self.now.get(), ready_at.max(run.released_at.get()));
            let is_late = now.saturating_sub(due_at) > shared.settings.wait_target();
            run.is_late.set(is_late);
            let marks = Marks {
                is_late,
                ..Marks::of(kind)
            };
            (local.meter()).begin_run(now, now.saturating_sub(ready_at), marks, origin);
        } else if let Some(local) = &self.local {
            (local.meter()).begin_cancellation(self.now.get(), kind, origin);
        }
        verdict
    }

    /// Records a joinable task's run. Its handle resolves only after this.
    pub(super) fn end_poll(&self, header: &Header, outcome: Outcome) {
        // The common case gets code of its own, which has no use for most of a sample.
        if outcome == Outcome::Completed
            && header.suspension.get().is_none()
            && !header.is_unlimited
        {
            self.end_run(&header.origin, None, Some(Outcome::Completed));
        } else {
            self.end_any_run(&header.origin, Some(header), Some(outcome));
        }
    }

    /// Records a run after which the future is pending.
    pub(super) fn end_pending_poll(&self, header: &Header) {
        self.end_run(&header.origin, Some(header), None);
    }

    #[inline(never)]
    fn end_any_run(&self, origin: &Origin, header: Option<&Header>, outcome: Option<Outcome>) {
        self.end_run(origin, header, outcome);
    }

    #[inline(always)]
    fn end_run(&self, origin: &Origin, header: Option<&Header>, outcome: Option<Outcome>) {
        let (shared, run, now) = (&*self.shared, &self.run, clock::now());
        let (ready_at, started_at) = (run.ready_at.get(), self.now.replace(now));
        let has_run = outcome.is_none_or(|outcome| !matches!(outcome, Outcome::Cancelled(_)));
        let time = has_run.then(|| now.saturating_sub(started_at));
        let saved = header.and_then(|header| Some(&header.suspension.get()?.progress));
        let mut progress = saved.map_or_else(|| Progress::new(ready_at), |saved| saved.load());
        progress.has_failed |= run.has_failed.get();
        let sample = progress.add(started_at.saturating_sub(ready_at), time, outcome, now);
        saved.inspect(|saved| saved.store(&progress));
        run.was_quick.set(time.is_some_and(|time| time < QUICK_RUN));
        if let (Some(local), Some(time)) = (&self.local, time) {
            if time >= QUICK_RUN || self.cpu_sampler.is_sampling() {
                self.sample_cpu(local, time);
            }
            local.meter().end_run(time, now);
        }
        let marks = Marks {
            kind: run.kind.get(),
            is_late: run.is_late.get(),
            has_failed: progress.has_failed,
            was_never_queued: run.was_never_queued.get(),
        };
        if let Some(times) = sample.task
            && (!shared.hooks.on_task_end.is_empty() || times.outcome == Outcome::Panicked)
        {
            self.report(origin, times);
        }
        run.is_open.set(false);
        if self.local.is_none() {
            self.shared.lanes().record(run.lane.get(), sample, marks);
        }
        if let Some(times) = sample.task {
            if !header.is_some_and(|header| header.is_unlimited) {
                self.count_end(times, progress.has_failed);
            } else if self.local.as_ref().is_none_or(LocalQueue::has_breaker) {
                self.finish_in_lanes(times, progress.has_failed, Charge::Exempt);
            }
        }
        // Last, because this is what lets `wait_idle` return.
        match &self.local {
            Some(local) => shared.ledger.record(local.meter(), &sample, marks),
            None => shared
                .ledger
                .record_directly(sample, marks, || self.shared.lanes().name(run.lane.get())),
        }
    }

    #[inline(never)]
    fn sample_cpu(&self, local: &LocalQueue, time: Nanos) {
        let (shared, kind) = (&*self.shared, self.run.kind.get());
        if let Some(on_core) = self.cpu_sampler.end_run(&shared.kind_flags, kind, time) {
            shared.ledger.record_cpu(local.meter(), kind, on_core, time);
            self.run.was_quick.set(false);
        }
    }

    /// Frees a task's room in its lane.
    #[inline(always)]
    fn count_end(&self, times: TaskTimes, has_failed: bool) {
        let has_succeeded = times.outcome == Outcome::Completed && !has_failed;
        let is_covered = |local: &&LocalQueue| {
            local.has_lease()
                && !times.outcome.is_too_late()
                && local.is_routine(has_succeeded, times.service_time.unwrap_or(0))
        };
        match self.local.as_ref().filter(is_covered) {
            Some(local) if local.count_end() => {}
            Some(_) => self.report_counts(),
            None if self.run.has_freed_room.get() => {
                self.finish_in_lanes(times, has_failed, Charge::Freed)
            }
            None => self.finish_in_lanes(times, has_failed, Charge::Held),
        }
    }

    /// Tells the lanes what the worker counted just as its lease was revoked.
    #[cold]
    pub(super) fn report_counts(&self) {
        if let Some(local) = &self.local {
            self.shared.lanes().report(local, clock::now());
        }
    }

    #[inline(never)]
    fn finish_in_lanes(&self, times: TaskTimes, reported_failure: bool, charge: Charge) {
        let ending = Ending {
            charge,
            kind: self.run.kind.get(),
            times,
            reported_failure,
            released_at: self.run.released_at.get(),
        };
        (self.shared).change_lanes(|lanes| lanes.finish(self.run.lane.get(), &ending));
    }

    #[inline(never)]
    fn report(&self, origin: &Origin, times: TaskTimes) {
        let shared = &self.shared;
        let lane = match self.local {
            Some(_) => self.lane_key().map(|key| Arc::clone(&key.name)),
            None => shared.lanes().name(self.run.lane.get()),
        };
        let label = Label {
            name: origin.name().cloned(),
            lane,
            location: origin.location,
        };
        let report = TaskReport { label, times };
        self.wrap_up(|| {
            if times.outcome == Outcome::Panicked {
                events::task_panicked(&shared.name, &report);
            }
            for hook in &shared.hooks.on_task_end {
                unwind::contain(|| hook(&report));
            }
        });
        // The hooks' time is the worker's, but no task's.
        if let Some(local) = &self.local {
            (local.meter()).add_busy_time(clock::now().saturating_sub(times.ended_at));
        }
        self.run.was_quick.set(false);
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Pool;
    use crate::lane::DEFAULT_LANE;

    #[test]
    fn a_clock_that_steps_back_gives_no_wait_and_no_growth() {
        let pool = Pool::builder()
            .wait_target(Duration::from_secs(60))
            .build()
            .unwrap();
        let ready_at = clock::now() + 3_600_000_000_000;
        let job = Job::Call(Call::new(
            || (),
            Origin::here(),
            pool.shared()
                .kinds
                .named("early", std::panic::Location::caller()),
        ));
        pool.shared().change_lanes(|lanes| {
            lanes.admit(DEFAULT_LANE, &crate::lane::Request::plain(), ready_at);
            lanes.push(DEFAULT_LANE, Run { ready_at, job });
        });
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
