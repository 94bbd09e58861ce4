//! A pool's statistics: every worker's meter, and the one set of histograms that they drain into.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use slab::Slab;

use super::distribution::Precision;
use super::meter::CurrentRun;
use super::recorder::Recorder;
use super::ring::Fill;
use super::totals::ByReason;
use super::{Meter, Moments, RunCounts, Totals};
use crate::clock::{self, Nanos};
use crate::sync::Mutex;
use crate::task::{Reason, Sample};

pub(crate) struct Ledger {
    /// Locked before `books`, never after. Serving workers do not take it.
    meters: Mutex<Meters>,
    books: CachePadded<parking_lot::Mutex<Books>>,
    mean_run: AtomicU64,
    rejected: Mutex<ByReason>,
    turned_away: AtomicU64,
}

#[derive(Default)]
struct Meters {
    live: Slab<Arc<Meter>>,
    retired_runs: RunCounts,
    retired_accepted: Moments,
}

struct Books {
    recorder: Recorder,
    /// The count and total time of the runs that `mean_run` has forgotten.
    forgotten: (u64, Nanos),
}

impl Ledger {
    pub(crate) fn new() -> Self {
        let books = Books {
            recorder: Recorder::new(Precision::Fine),
            forgotten: (0, 0),
        };
        Self {
            meters: Mutex::new(Meters::default()),
            books: CachePadded::new(parking_lot::Mutex::new(books)),
            mean_run: AtomicU64::new(0),
            rejected: Mutex::default(),
            turned_away: AtomicU64::new(0),
        }
    }

    /// Returns the key for [`Self::retire`].
    pub(crate) fn enrol(&self, meter: Arc<Meter>) -> usize {
        self.meters.lock().live.insert(meter)
    }

    pub(crate) fn retire(&self, key: usize) {
        let mut meters = self.meters.lock();
        let meter = meters.live.remove(key);
        meter.ring.drain_into(&mut self.books.lock().recorder);
        meters.retired_runs += meter.run_counts();
        meters.retired_accepted += meter.accepted();
    }

    /// Recorder a sample of the worker that owns `meter`.
    #[inline(always)]
    pub(crate) fn record(&self, meter: &Meter, sample: Sample) {
        match meter.ring.push(&sample) {
            Fill::Low => {}
            Fill::High => self.try_drain(meter),
            Fill::Full => self.drain(meter, &mut self.books.lock()),
        }
    }

    /// Recorder a sample from a thread that is not a worker.
    #[inline(never)]
    pub(crate) fn record_directly(&self, sample: Sample) {
        self.books.lock().recorder.add(&sample);
    }

    #[inline(never)]
    pub(crate) fn try_drain(&self, meter: &Meter) {
        if let Some(mut books) = self.books.try_lock() {
            self.drain(meter, &mut books);
        }
    }

    #[inline(never)]
    fn drain(&self, meter: &Meter, books: &mut Books) {
        /// The mean keeps at least this many runs and this much time in mind, and at most twice.
        const MEMORY: (u64, Nanos) = (32, 50_000_000);

        meter.ring.drain_into(&mut books.recorder);
        let (all, forgotten) = (books.recorder.runs(), &mut books.forgotten);
        let count = all.0 - forgotten.0;
        let time = all.1.wrapping_sub(forgotten.1);
        self.mean_run
            .store(time.checked_div(count).unwrap_or(0), Relaxed);
        if count > 2 * MEMORY.0 && time > 2 * MEMORY.1 {
            *forgotten = (forgotten.0 + count / 2, forgotten.1.wrapping_add(time / 2));
        }
    }

    /// The mean length of recent runs; zero until there are some.
    pub(crate) fn mean_run(&self) -> Nanos {
        self.mean_run.load(Relaxed)
    }

    pub(crate) fn reject(&self, reason: Reason) {
        self.rejected.lock().add(reason);
    }

    /// Counts a task that more workers could have served.
    pub(crate) fn turn_away(&self) {
        self.turned_away.fetch_add(1, Relaxed);
    }

    pub(crate) fn turned_away(&self) -> u64 {
        self.turned_away.load(Relaxed)
    }

    pub(crate) fn run_counts(&self) -> RunCounts {
        self.meters.lock().run_counts()
    }

    pub(crate) fn current_runs(&self) -> Vec<CurrentRun> {
        self.meters
            .lock()
            .live
            .iter()
            .filter_map(|(_, meter)| meter.current_run())
            .collect()
    }

    /// The runs in progress that started before a moment, in one lane or in any.
    pub(crate) fn count_runs(&self, started_before: Nanos, lane: Option<usize>) -> usize {
        self.meters
            .lock()
            .live
            .iter()
            .filter(|(_, meter)| meter.is_in_run(started_before, lane))
            .count()
    }

    /// Tasks accepted and not done with. Zero means that at some moment in the call there were none,
    /// because ends are read before acceptances, and a task is accepted before it ends.
    pub(crate) fn unfinished(&self, accepted_from_outside: impl FnOnce() -> Moments) -> u64 {
        let meters = self.meters.lock();
        let ended = self.read_records(&meters, Recorder::tasks_ended);
        let handing_over = meters
            .live
            .iter()
            .filter(|(_, meter)| meter.is_polling())
            .count();
        (meters.accepted().count + accepted_from_outside().count - ended).max(handing_over as u64)
    }

    /// Everything so far, the runs in progress, and the time that both are true of.
    pub(crate) fn totals(
        &self,
        accepted_from_outside: impl FnOnce() -> Moments,
    ) -> (Totals, usize, Nanos) {
        let meters = self.meters.lock();
        let recorder = self.read_records(&meters, Recorder::clone);
        let mut accepted = meters.accepted();
        accepted += accepted_from_outside();
        let runs = meters.run_counts();
        let now = clock::now();
        let records = recorder.into_records();
        let totals = Totals {
            accepted: accepted.count,
            rejected: *self.rejected.lock(),
            runs_over_target: runs.over_target,
            turned_away: self.turned_away(),
            task_time: Totals::task_time(accepted, &records, now),
            busy_time: runs.finished_time + runs.running.age(now),
            records,
        };
        (totals, runs.running.count as usize, now)
    }

    fn read_records<T>(&self, meters: &Meters, read: impl FnOnce(&Recorder) -> T) -> T {
        // The lock is let go between steps, so that no worker waits for more than one of them.
        for (_, meter) in meters
            .live
            .iter()
            .filter(|(_, meter)| !meter.ring.is_empty())
        {
            self.drain(meter, &mut self.books.lock());
        }
        read(&self.books.lock().recorder)
    }
}

impl Meters {
    fn accepted(&self) -> Moments {
        let mut sum = self.retired_accepted;
        self.live
            .iter()
            .for_each(|(_, meter)| sum += meter.accepted());
        sum
    }

    fn run_counts(&self) -> RunCounts {
        let mut sum = self.retired_runs;
        self.live
            .iter()
            .for_each(|(_, meter)| sum += meter.run_counts());
        sum
    }
}
