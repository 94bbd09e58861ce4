//! Serving one run: deciding whether it starts, timing it, and recording it.
//!
//! Every task ends in [`Context::finish`], whether it completed, panicked or was cancelled, and on
//! whichever thread.

use std::collections::VecDeque;
use std::sync::Arc;

use super::context::Context;
use super::deque::Deque;
use super::shared::Shared;
use crate::clock::{self, Nanos};
use crate::lane::{DEFAULT_LANE, Ending, Start};
use crate::stats::{Entry, RunInProgress};
use crate::task::{
    Ambient, Charge, Job, Label, Marks, Origin, Outcome, Progress, Reason, Run, Sample,
    SavedProgress, TaskReport, TaskTimes,
};
use crate::threads::UserCode;
use crate::{events, unwind};

/// After a longer run the clock is read again, so that the next is not charged for what lay between.
const QUICK_RUN: Nanos = 5_000;

/// Sizing is told when each run of this length started. A shorter one waited for no dependency.
const LONG_RUN: Nanos = 100_000;

/// Runs or cancels a run on the calling thread, as an outsider would.
pub(super) fn serve_here(shared: &Arc<Shared>, start: Start) {
    let context = Context::new(shared, None);
    context.run.was_never_queued.set(start.verdict.is_none());
    context.enter(|| context.serve_start(start));
    shared.note_progress();
}

/// Cancels a task that the caller's new task has displaced.
pub(super) fn cancel_displaced(shared: &Arc<Shared>, displaced: Start) {
    // Its destructor may displace another. That one waits here, not on the stack.
    if let Some(context) = Context::of(shared)
        && let Some(waiting) = context.displaced.borrow_mut().as_mut()
    {
        return waiting.push_back(displaced);
    }
    let context = Context::new(shared, None);
    context.displaced.replace(Some(VecDeque::new()));
    let waiting = std::iter::from_fn(|| context.displaced.borrow_mut().as_mut()?.pop_front());
    for start in std::iter::once(displaced).chain(waiting) {
        context.enter(|| context.serve_start(start));
    }
    shared.note_progress();
}

/// Cancels the tasks that the lanes have purged, on threads that can afford to hang.
pub(crate) fn cancel_purged(shared: &Arc<Shared>) {
    let purged = std::mem::take(&mut shared.lanes().purged);
    for start in purged {
        let location = start.run.job.origin().location;
        shared.offload_from(location, UserCode::Destructor, |it| serve_here(it, start));
    }
}

impl Context {
    /// Serves a run that came straight from the lanes.
    #[inline(never)]
    pub(super) fn serve_start(&self, start: Start) {
        self.run.lane.set(start.lane);
        self.run.released_at.set(start.released_at);
        self.run.was_quick.set(false);
        self.serve(start.run, start.verdict);
    }

    #[inline(always)]
    pub(super) fn serve(&self, mut run: Run, verdict: Option<Reason>) {
        let verdict = self.begin(&run, verdict);
        match run.job {
            // The future that wraps the task reads the verdict, and calls `finish`.
            Job::Poll(runnable) => {
                runnable.run();
                Ambient::release_runtime();
            }
            Job::Call(ref mut call) => match (call.consume(verdict.is_none()), verdict) {
                (true, None) => self.finish(&call.origin, None, Some(Outcome::Completed)),
                (_, Some(reason)) => {
                    self.finish_rare(&call.origin, None, Outcome::Cancelled(reason))
                }
                (false, None) => self.finish_rare(&call.origin, None, Outcome::Panicked),
            },
        }
        if let Some(deque) = &self.deque {
            deque.meter().end_wrap_up();
        }
    }

    /// Returns why the run must be cancelled, if it must.
    #[inline(always)]
    fn begin(&self, new: &Run, verdict: Option<Reason>) -> Option<Reason> {
        let (shared, run) = (&*self.shared, &self.run);
        if self.deque.is_some() && shared.kind_flags.take_cpu_sample(new.kind) {
            self.cpu_sampler.begin_sample();
            run.was_quick.set(false);
        }
        if !run.was_quick.get() || new.ready_at > self.now.get() {
            self.now.set(clock::now());
        }
        let now = self.now.get();
        // async-task marks a future that nothing can wake or join any more.
        let is_lost = matches!(&new.job, Job::Poll(runnable) if runnable.is_cancelled());
        let verdict = (verdict.or_else(|| new.verdict(now)))
            .or_else(|| (is_lost || shared.is_cancelling()).then_some(Reason::Shutdown));
        let is_late = now.saturating_sub(new.ready_at.max(run.released_at.get()))
            > shared.settings.wait_target();

        run.is_open.set(true);
        run.is_future.set(false);
        run.kind.set(new.kind);
        run.charge.set(new.charge);
        run.verdict.set(verdict);
        run.ready_at.set(new.ready_at);
        run.is_late.set(is_late);
        run.has_failed.set(false);
        if let Some(deque) = &self.deque {
            let in_progress = RunInProgress {
                kind: new.kind,
                lane: run.lane.get(),
                started_at: now,
                wait: now.saturating_sub(new.ready_at),
                is_late,
            };
            (deque.meter()).begin(in_progress, new.job.origin(), verdict.is_none());
        }
        verdict
    }

    /// [`Self::finish`] out of line, which leaves the common cases code of their own.
    #[inline(never)]
    pub(super) fn finish_rare(
        &self,
        origin: &Origin,
        saved: Option<&SavedProgress>,
        outcome: Outcome,
    ) {
        self.finish(origin, saved, Some(outcome));
    }

    /// Records the end of a run, and of its task if there is an outcome. A handle resolves only after this.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        origin: &Origin,
        saved: Option<&SavedProgress>,
        outcome: Option<Outcome>,
    ) {
        let (shared, run, now) = (&*self.shared, &self.run, clock::now());
        let (ready_at, started_at) = (run.ready_at.get(), self.now.replace(now));
        let has_run =
            outcome.is_none_or(|it| it == Outcome::Completed) || run.verdict.get().is_none();
        let time = has_run.then(|| now.saturating_sub(started_at));

        let mut progress = saved.map_or_else(|| Progress::new(ready_at), SavedProgress::load);
        progress.has_failed |= run.has_failed.get();
        let sample = progress.add(started_at.saturating_sub(ready_at), time, outcome, now);
        saved.inspect(|saved| saved.store(&progress));
        let marks = Marks {
            kind: run.kind.get(),
            is_late: run.is_late.get(),
            has_failed: progress.has_failed,
            was_never_queued: run.was_never_queued.get(),
        };

        run.was_quick.set(time.is_some_and(|time| time < QUICK_RUN));
        if let Some(deque) = &self.deque {
            if !run.was_quick.get() || self.cpu_sampler.is_sampling() {
                self.note_length(deque, started_at, time);
            }
            deque.meter().end_run(now);
        }
        let mut hook_time = 0;
        if let Some(times) = sample.task
            && (!shared.hooks.on_task_end.is_empty() || times.outcome == Outcome::Panicked)
        {
            hook_time = self.report(origin, times);
        }
        run.is_open.set(false);

        let frees_room =
            outcome.is_some_and(|it| run.charge.get() == Charge::Held || it.is_too_late());
        match &self.deque {
            Some(deque) if run.lane.get() == DEFAULT_LANE && !frees_room => {
                shared.ledger.record(deque.meter(), &sample, marks);
            }
            _ => self.finish_in_lanes(sample, marks, hook_time),
        }
    }

    #[inline(never)]
    fn finish_in_lanes(&self, sample: Sample, marks: Marks, hook_time: Nanos) {
        let (ledger, lane) = (&self.shared.ledger, self.run.lane.get());
        let ending = Ending {
            sample: &sample,
            marks,
            charge: self.run.charge.get(),
            hook_time,
        };
        let mut lanes = self.shared.lanes();
        let name = ledger.tap.is_attached().then(|| lanes.name(lane)).flatten();
        lanes.finish(lane, &ending);
        drop(lanes);

        // Last, because this is what lets `wait_idle` return.
        match &self.deque {
            Some(deque) if name.is_none() => ledger.record(deque.meter(), &sample, marks),
            deque => {
                deque.iter().for_each(|deque| ledger.drain(deque.meter()));
                ledger.record_directly(&sample, marks, name);
            }
        }
    }

    /// Gives sizing what it studies of a run that was long, or was timed on the CPU clock.
    #[inline(never)]
    fn note_length(&self, deque: &Deque, started_at: Nanos, time: Option<Nanos>) {
        let (shared, kind) = (&*self.shared, self.run.kind.get());
        let on_core = self
            .cpu_sampler
            .end_run(&shared.kind_flags, kind, time.unwrap_or(0));
        let Some(time) = time else { return };
        if let Some(on_core) = on_core {
            shared
                .ledger
                .note(deque.meter(), kind, Entry::Cpu { on_core, time });
            self.run.was_quick.set(false);
        }
        if time >= LONG_RUN {
            shared
                .ledger
                .note(deque.meter(), kind, Entry::LongRun { started_at, time });
        }
    }

    /// Tells the hooks and the log of a task's end. Returns the worker's time in that, which is no task's.
    #[inline(never)]
    fn report(&self, origin: &Origin, times: TaskTimes) -> Nanos {
        let (shared, lane) = (&self.shared, self.run.lane.get());
        let label = Label {
            name: origin.name().cloned(),
            lane: (lane != DEFAULT_LANE)
                .then(|| shared.lanes().name(lane))
                .flatten(),
            location: origin.location,
        };
        let report = TaskReport { label, times };
        if times.outcome == Outcome::Panicked {
            events::task_panicked(&shared.name, &report);
        }
        for hook in &shared.hooks.on_task_end {
            unwind::contain(|| hook(&report));
        }
        self.run.was_quick.set(false);
        let Some(deque) = &self.deque else { return 0 };
        let time = clock::now().saturating_sub(times.ended_at);
        shared
            .ledger
            .note(deque.meter(), self.run.kind.get(), Entry::Hooks { time });
        time
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Pool;
    use crate::lane::Request;
    use crate::task::Call;

    #[test]
    fn a_clock_that_steps_back_gives_no_wait_and_no_growth() {
        let pool = Pool::builder()
            .wait_target(Duration::from_secs(60))
            .build()
            .unwrap();
        let ready_at = clock::now() + 3_600_000_000_000;
        let run = Run {
            ready_at,
            kind: pool
                .shared()
                .kinds
                .named("early", std::panic::Location::caller()),
            is_fresh: true,
            charge: Charge::None,
            job: Job::Call(Call::new(|| (), Origin::here())),
        };
        let mut lanes = pool.shared().lanes();
        lanes.admit(DEFAULT_LANE, &Request::plain(), ready_at);
        lanes.push(DEFAULT_LANE, run, None);
        drop(lanes);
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
