//! The raw timings of runs and tasks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::Outcome;
use crate::clock::Nanos;
use crate::kind::KindId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RunTimes {
    pub wait: Nanos,
    pub time: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TaskTimes {
    pub outcome: Outcome,
    pub queue_wait: Nanos,
    /// `None` if the task never started.
    pub service_time: Option<Nanos>,
    pub sojourn: Nanos,
    pub ended_at: Nanos,
}

impl TaskTimes {
    pub(crate) fn accepted_at(&self) -> Nanos {
        self.ended_at.saturating_sub(self.sojourn)
    }
}

/// What one trip through a queue adds to the statistics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sample {
    /// `None` if the task was cancelled instead of run.
    pub run: Option<RunTimes>,
    /// `None` if the task is a future that is not done.
    pub task: Option<TaskTimes>,
}

/// What a sample tells its kind's statistics, besides its times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Marks {
    pub kind: KindId,
    /// The run started later than the wait target.
    pub is_late: bool,
    /// The task has reported a failure.
    pub has_failed: bool,
    /// Its submitter ran it.
    pub was_never_queued: bool,
}

impl Marks {
    #[inline]
    pub(crate) fn of(kind: KindId) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }
}

impl Sample {
    /// The run and its end, if they say everything: the task completed in its only run.
    #[inline(always)]
    pub(crate) fn as_whole_task(&self) -> Option<(RunTimes, Nanos)> {
        let (run, task) = (self.run?, self.task.as_ref()?);
        let is_whole = task.outcome == Outcome::Completed
            && task.queue_wait == run.wait
            && task.service_time == Some(run.time)
            && task.sojourn == run.wait + run.time;
        is_whole.then_some((run, task.ended_at))
    }
}

/// An unfinished task's times so far.
#[derive(Debug)]
pub(crate) struct Progress {
    accepted_at: Nanos,
    queue_wait: Nanos,
    service_time: Option<Nanos>,
    /// One of its runs reported a failure.
    pub has_failed: bool,
}

impl Progress {
    #[inline]
    pub(crate) fn new(accepted_at: Nanos) -> Self {
        Self {
            accepted_at,
            queue_wait: 0,
            service_time: None,
            has_failed: false,
        }
    }

    /// Adds a wait, and the run that followed it if there was one.
    #[inline]
    pub(crate) fn add(
        &mut self,
        wait: Nanos,
        time: Option<Nanos>,
        outcome: Option<Outcome>,
        now: Nanos,
    ) -> Sample {
        self.queue_wait += wait;
        if let Some(time) = time {
            self.service_time = Some(self.service_time.unwrap_or(0) + time);
        }
        Sample {
            run: time.map(|time| RunTimes { wait, time }),
            task: outcome.map(|outcome| TaskTimes {
                outcome,
                queue_wait: self.queue_wait,
                service_time: self.service_time,
                sojourn: now.saturating_sub(self.accepted_at),
                ended_at: now,
            }),
        }
    }
}

/// A future's [`Progress`] between its runs. Only the thread that has the run touches it.
#[derive(Default)]
pub(crate) struct SavedProgress {
    accepted_at: Nanos,
    queue_wait: AtomicU64,
    service_time: AtomicU64,
    has_failed: AtomicBool,
}

impl SavedProgress {
    /// For a future that is in its first run.
    pub(crate) fn new(accepted_at: Nanos) -> Self {
        Self {
            accepted_at,
            ..Self::default()
        }
    }

    #[inline]
    pub(crate) fn load(&self) -> Progress {
        Progress {
            accepted_at: self.accepted_at,
            queue_wait: self.queue_wait.load(Relaxed),
            service_time: Some(self.service_time.load(Relaxed)),
            has_failed: self.has_failed.load(Relaxed),
        }
    }

    #[inline]
    pub(crate) fn store(&self, progress: &Progress) {
        self.queue_wait.store(progress.queue_wait, Relaxed);
        self.service_time
            .store(progress.service_time.unwrap_or(0), Relaxed);
        self.has_failed.store(progress.has_failed, Relaxed);
    }
}
