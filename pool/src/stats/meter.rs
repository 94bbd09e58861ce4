//! What one worker publishes about itself. Only that worker writes, so nothing here contends.

use std::ops::AddAssign;
use std::panic::Location;
use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;
use parking_lot::Mutex;

use super::ring::Ring;
use super::{Moments, Recorders};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{self, AtomicBool, AtomicU64, AtomicUsize, fence};
use crate::task::{LaneId, Marks, Origin};

/// Workers' runs, summed. The figures are read one by one, so they may be a run apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunCounts {
    pub finished: u64,
    pub over_target: u64,
    pub wait_time: u128,
    pub finished_time: u128,
    /// The runs in progress, by when they started.
    pub running: Moments,
}

impl AddAssign for RunCounts {
    fn add_assign(&mut self, other: Self) {
        self.finished += other.finished;
        self.over_target += other.over_target;
        self.wait_time += other.wait_time;
        self.finished_time += other.finished_time;
        self.running += other.running;
    }
}

/// The run that a worker is in.
pub(crate) struct CurrentRun {
    pub started_at: Nanos,
    pub location: &'static Location<'static>,
    pub lane: LaneId,
    pub kind: KindId,
    pub thread_id: u32,
    pub name: Option<Arc<str>>,
}

/// A worker that a task's hook, destructor or joiner's waker keeps busy outside any run.
pub(crate) struct WrapUp {
    pub run: CurrentRun,
    pub kind: KindId,
    pub thread_id: u32,
}

/// What sizing needs to know of that run, which takes no lock to read.
pub(crate) struct RunInProgress {
    pub kind: KindId,
    pub started_at: Nanos,
    pub wait: Nanos,
    pub is_late: bool,
    pub thread_id: u32,
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Meter {
    /// Zero between runs.
    started_at: AtomicU64,
    wait: AtomicU64,
    /// Twice the kind, and odd if the run was late.
    marks: AtomicUsize,
    /// Outlasts the run: until its hooks have returned and its handle has resolved, or the unwanted
    /// output has been dropped. That part, or a cancellation, is its *wrap-up*.
    is_polling: AtomicBool,
    wrap_up_began_at: AtomicU64,
    has_name: AtomicBool,
    finished: AtomicU64,
    finished_time: AtomicU64,
    wait_time: WideCounter,
    over_target: AtomicU64,
    location: AtomicCell<Option<&'static Location<'static>>>,
    pub(super) lane: AtomicUsize,
    name: Mutex<Option<Arc<str>>>,
    /// Twice the count, and odd while `accepted_at` is being changed.
    accepted: AtomicU64,
    accepted_at: WideCounter,
    pub(super) thread_id: u32,
    /// Locked to drain the ring. It holds the recorders of the lane whose samples are in it.
    pub(super) lane_recorders: Mutex<Option<Arc<Recorders>>>,
    pub(super) ring: Ring,
}

impl Meter {
    /// Out of line, so that its size is not in the worker's stack frame for life.
    #[inline(never)]
    pub(crate) fn new(thread_id: u32) -> Arc<Self> {
        let mut meter = Arc::<Self>::default();
        Arc::get_mut(&mut meter).expect("it is new").thread_id = thread_id;
        meter
    }

    /// Counts a task that this worker's run spawned.
    #[inline]
    pub(crate) fn accept(&self, at: Nanos) {
        let sequence = self.accepted.load(Relaxed);
        self.accepted.store(sequence + 1, Relaxed);
        fence(Release);
        self.accepted_at.add(at);
        self.accepted.store(sequence + 2, Release);
    }

    #[inline(always)]
    pub(crate) fn begin_run(&self, now: Nanos, wait: Nanos, marks: Marks, origin: &Origin) {
        self.wait_time.add(wait);
        add(&self.over_target, marks.is_late.into());
        self.wait.store(wait, Release);
        self.describe(marks, origin);
        self.started_at.store(now, Release);
    }

    /// The worker is to drop a task instead of running it.
    pub(crate) fn begin_cancellation(&self, now: Nanos, kind: KindId, origin: &Origin) {
        self.describe(Marks::of(kind), origin);
        self.wrap_up_began_at.store(now, Relaxed);
    }

    #[inline(always)]
    fn describe(&self, marks: Marks, origin: &Origin) {
        (self.marks).store(
            2 * usize::from(marks.kind) + usize::from(marks.is_late),
            Release,
        );
        self.location.store(Some(origin.location));
        if origin.name().is_some() || self.has_name.load(Relaxed) {
            self.set_name(origin.name());
        }
    }

    #[inline(always)]
    pub(crate) fn end_run(&self, time: Nanos, now: Nanos) {
        self.wrap_up_began_at.store(now, Relaxed);
        self.started_at.store(0, Release);
        self.add_busy_time(time);
        self.finished
            .store(self.finished.load(Relaxed) + 1, Release);
    }

    #[inline(always)]
    pub(crate) fn add_busy_time(&self, time: Nanos) {
        self.finished_time
            .store(self.finished_time.load(Relaxed) + time, Release);
    }

    #[inline(never)]
    fn set_name(&self, name: Option<&Arc<str>>) {
        self.has_name.store(name.is_some(), Relaxed);
        *self.name.lock() = name.cloned();
    }

    /// Runs users' code that is part of a wrap-up.
    pub(crate) fn wrap_up(&self, code: impl FnOnce()) {
        let was_polling = self.is_polling.load(Relaxed);
        self.set_polling(true);
        code();
        self.set_polling(was_polling);
    }

    /// The wrap-up that the worker is in, if it began before a moment.
    pub(crate) fn slow_wrap_up(&self, began_before: Nanos) -> Option<WrapUp> {
        let is_wrapping_up = self.is_polling() && self.started_at.load(Acquire) == 0;
        let started_at = self.wrap_up_began_at.load(Relaxed);
        (is_wrapping_up && started_at < began_before).then_some(())?;
        Some(WrapUp {
            run: self.labelled(started_at)?,
            kind: (self.marks.load(Acquire) / 2) as KindId,
            thread_id: self.thread_id,
        })
    }

    #[inline]
    pub(crate) fn set_polling(&self, is_polling: bool) {
        self.is_polling.store(is_polling, Release);
    }

    pub(super) fn is_polling(&self) -> bool {
        self.is_polling.load(Acquire)
    }

    pub(crate) fn is_in_run(&self, started_before: Nanos) -> bool {
        (1..started_before).contains(&self.started_at.load(Acquire))
    }

    pub(crate) fn accepted(&self) -> Moments {
        loop {
            let sequence = self.accepted.load(Acquire);
            let sum = self.accepted_at.get();
            fence(Acquire);
            if sequence.is_multiple_of(2) && self.accepted.load(Relaxed) == sequence {
                return Moments {
                    count: sequence / 2,
                    sum,
                };
            }
            sync::yield_now();
        }
    }

    pub(crate) fn run_counts(&self) -> RunCounts {
        // In this order a run that is just ending may be missed, but is never counted twice.
        let finished = self.finished.load(Acquire);
        let finished_time = self.finished_time.load(Acquire).into();
        let started_at = self.started_at.load(Acquire);
        RunCounts {
            finished,
            over_target: self.over_target.load(Relaxed),
            wait_time: self.wait_time.get(),
            finished_time,
            running: Moments {
                count: (started_at != 0).into(),
                sum: started_at.into(),
            },
        }
    }

    /// `None` as for [`Self::current_run`].
    pub(crate) fn run_in_progress(&self) -> Option<RunInProgress> {
        let started_at = Some(self.started_at.load(Acquire)).filter(|&at| at != 0)?;
        let marks = self.marks.load(Acquire);
        let run = RunInProgress {
            kind: (marks / 2) as KindId,
            started_at,
            wait: self.wait.load(Acquire),
            is_late: marks % 2 == 1,
            thread_id: self.thread_id,
        };
        (self.started_at.load(Acquire) == started_at).then_some(run)
    }

    /// `None` between runs, and for a run so short that it ended while it was being read.
    pub(super) fn current_run(&self) -> Option<CurrentRun> {
        let started_at = Some(self.started_at.load(Acquire)).filter(|&at| at != 0)?;
        let run = self.labelled(started_at)?;
        (self.started_at.load(Acquire) == started_at).then_some(run)
    }

    fn labelled(&self, started_at: Nanos) -> Option<CurrentRun> {
        Some(CurrentRun {
            started_at,
            location: self.location.load()?,
            lane: self.lane.load(Acquire),
            kind: (self.marks.load(Acquire) / 2) as KindId,
            thread_id: self.thread_id,
            name: self.name.lock().clone(),
        })
    }
}

#[inline]
fn add(counter: &AtomicU64, amount: u64) {
    counter.store(counter.load(Relaxed) + amount, Relaxed);
}

/// A sum of times, which soon outgrows one word.
#[derive(Default)]
struct WideCounter {
    low: AtomicU64,
    high: AtomicU64,
}

impl WideCounter {
    #[inline]
    fn add(&self, amount: u64) {
        let (low, carried) = self.low.load(Relaxed).overflowing_add(amount);
        self.low.store(low, Relaxed);
        if carried {
            add(&self.high, 1);
        }
    }

    fn get(&self) -> u128 {
        u128::from(self.high.load(Relaxed)) << 64 | u128::from(self.low.load(Relaxed))
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_sum_of_acceptance_times_outgrows_one_word() {
        let meter = Meter::new(0);
        (0..3).for_each(|_| meter.accept(u64::MAX));
        assert_eq!(
            meter.accepted(),
            Moments {
                count: 3,
                sum: 3 * u128::from(u64::MAX)
            }
        );
    }
}
