//! What one worker publishes about itself: the run that it is in, and its ring of samples.
//!
//! Only that worker writes. A reader loads `started_at` before and after the other fields, and
//! discards them if it has changed.

use std::panic::Location;
use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;

use super::ring::Ring;
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicU64, Mutex};
use crate::task::{LaneId, Origin};

/// A run in progress.
#[derive(Clone, Copy)]
pub(crate) struct RunInProgress {
    pub kind: KindId,
    pub lane: LaneId,
    pub started_at: Nanos,
    pub wait: Nanos,
    pub is_late: bool,
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Meter {
    /// Zero between runs.
    started_at: AtomicU64,
    wait: AtomicU64,
    /// The lane, the kind, and whether the run was late.
    marks: AtomicU64,
    /// Outlasts the run: until its hooks have returned and its handle has resolved, or the unwanted
    /// output has been dropped. That part, or a cancellation, is its *wrap-up*.
    is_serving: AtomicBool,
    wrap_up_began_at: AtomicU64,
    location: AtomicCell<Option<&'static Location<'static>>>,
    has_name: AtomicBool,
    name: Mutex<Option<Arc<str>>>,
    /// The worker's number in the lanes, and the system's id of its thread.
    pub(crate) worker: usize,
    pub(crate) thread_id: u32,
    pub(super) ring: Ring,
}

impl Meter {
    /// Out of line, so that its size is not in the worker's stack frame for life.
    #[inline(never)]
    pub(crate) fn new(worker: usize, thread_id: u32) -> Arc<Self> {
        let mut meter = Arc::<Self>::default();
        let new = Arc::get_mut(&mut meter).expect("it is new");
        (new.worker, new.thread_id) = (worker, thread_id);
        meter
    }

    /// A run that will only be cancelled is all wrap-up.
    #[inline(always)]
    pub(crate) fn begin(&self, run: RunInProgress, origin: &Origin, will_run: bool) {
        let marks = (run.lane as u64) << 32 | u64::from(run.kind) << 1 | u64::from(run.is_late);
        self.marks.store(marks, Release);
        self.wait.store(run.wait, Release);
        self.location.store(Some(origin.location));
        if origin.name().is_some() || self.has_name.load(Relaxed) {
            self.set_name(origin.name());
        }
        match will_run {
            true => self.started_at.store(run.started_at, Release),
            false => self.wrap_up_began_at.store(run.started_at, Relaxed),
        }
        self.is_serving.store(true, Release);
    }

    #[inline(always)]
    pub(crate) fn end_run(&self, now: Nanos) {
        self.wrap_up_began_at.store(now, Relaxed);
        self.started_at.store(0, Release);
    }

    #[inline(always)]
    pub(crate) fn end_wrap_up(&self) {
        self.is_serving.store(false, Release);
    }

    #[inline(never)]
    fn set_name(&self, name: Option<&Arc<str>>) {
        self.has_name.store(name.is_some(), Relaxed);
        *self.name.lock() = name.cloned();
    }

    pub(super) fn is_serving(&self) -> bool {
        self.is_serving.load(Acquire)
    }

    /// `None` between runs, and for a run so short that it ended while it was being read.
    pub(crate) fn run_in_progress(&self) -> Option<RunInProgress> {
        let started_at = Some(self.started_at.load(Acquire)).filter(|&at| at != 0)?;
        let run = self.describe(started_at);
        (self.started_at.load(Acquire) == started_at).then_some(run)
    }

    /// The wrap-up that the worker is in, if it began before a moment.
    pub(crate) fn slow_wrap_up(&self, began_before: Nanos) -> Option<RunInProgress> {
        let is_wrapping_up = self.is_serving() && self.started_at.load(Acquire) == 0;
        let began_at = self.wrap_up_began_at.load(Relaxed);
        (is_wrapping_up && began_at < began_before).then(|| self.describe(began_at))
    }

    /// Whether one run, or its wrap-up, has kept the worker since before a moment.
    pub(crate) fn is_stalled(&self, since: Nanos) -> bool {
        (1..since).contains(&self.started_at.load(Acquire)) || self.slow_wrap_up(since).is_some()
    }

    /// The name and the location of the latest run's task.
    pub(crate) fn label(&self) -> Option<(Option<Arc<str>>, &'static Location<'static>)> {
        Some((self.name.lock().clone(), self.location.load()?))
    }

    fn describe(&self, started_at: Nanos) -> RunInProgress {
        let marks = self.marks.load(Acquire);
        RunInProgress {
            kind: (marks >> 1) as KindId,
            lane: (marks >> 32) as LaneId,
            started_at,
            wait: self.wait.load(Acquire),
            is_late: marks % 2 == 1,
        }
    }
}
