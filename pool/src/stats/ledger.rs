//! A pool's statistics: every worker's meter, and the histograms that they drain into.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use slab::Slab;

use super::encoding::{encode, encode_cpu, encode_ready};
use super::meter::CurrentRun;
use super::recorder::Recorder;
use super::recorders::{Detail, Subject};
use super::ring::{Ring, Writer};
use super::tap::TapSlot;
use super::totals::ByReason;
use super::{KindTally, Meter, Moments, Recorders, RunCounts, RunInProgress, Totals, WrapUp};
use crate::clock::{self, Nanos};
use crate::kind::{ByKind, KindId};
use crate::sync::Mutex;
use crate::task::{LaneId, Marks, Reason, Sample};

pub(crate) struct Ledger {
    /// Serving workers do not take it.
    meters: Mutex<Meters>,
    recorders: CachePadded<Recorders>,
    pub tap: TapSlot,
}

#[derive(Default)]
struct Meters {
    live: Slab<Arc<Meter>>,
    retired_runs: RunCounts,
    retired_accepted: Moments,
}

/// What is counted where tasks are admitted. Workers count their tasks' children themselves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Admissions {
    pub accepted: Moments,
    rejected: ByReason,
    /// Tasks refused or shed that more workers could have served.
    pub turned_away: u64,
}

impl Admissions {
    pub(crate) fn reject(&mut self, reason: Reason) {
        self.rejected.add(reason);
    }
}

impl Ledger {
    pub(crate) fn new() -> Self {
        Self {
            meters: Mutex::default(),
            recorders: CachePadded::new(Recorders::new(Subject::Pool)),
            tap: TapSlot::default(),
        }
    }

    /// Returns the key for [`Self::retire`].
    pub(crate) fn enrol(&self, meter: Arc<Meter>) -> usize {
        self.meters.lock().live.insert(meter)
    }

    pub(crate) fn retire(&self, key: usize) {
        let mut meters = self.meters.lock();
        let meter = meters.live.remove(key);
        self.drain(&meter);
        meters.retired_runs += meter.run_counts();
        meters.retired_accepted += meter.accepted();
    }

    /// Records a sample of the worker that owns `meter`.
    #[inline(always)]
    pub(crate) fn record(&self, meter: &Meter, sample: &Sample, marks: Marks) {
        self.write(
            meter,
            #[inline(always)]
            |ring| encode(sample, marks, |word| ring.put(word)),
        );
    }

    /// Records a run that the worker is about to put in its own queue.
    #[inline(always)]
    pub(crate) fn record_ready(&self, meter: &Meter, kind: KindId) {
        self.write(meter, |ring| encode_ready(kind, |word| ring.put(word)));
    }

    pub(crate) fn record_cpu(&self, meter: &Meter, kind: KindId, on_core: Nanos, time: Nanos) {
        self.write(meter, |ring| {
            encode_cpu(kind, on_core, time, |word| ring.put(word))
        });
    }

    #[inline(always)]
    fn write(&self, meter: &Meter, write: impl FnOnce(&mut Writer<'_>)) {
        if meter.ring.push(write) {
            self.drain_then(meter, Ring::rewind);
        }
    }

    /// Records a sample from a thread that is not a worker.
    #[inline(never)]
    pub(crate) fn record_directly(
        &self,
        sample: Sample,
        marks: Marks,
        lane: impl FnOnce() -> Option<Arc<str>>,
    ) {
        self.tap.copy_sample(&sample, marks, lane);
        self.recorders.add_sample(&sample, marks);
    }

    /// Moves a worker's samples to the pool's histograms, and to its lane's.
    pub(crate) fn drain(&self, meter: &Meter) {
        if !meter.ring.is_empty() {
            self.drain_then(meter, |_| ());
        }
    }

    pub(crate) fn drain_all(&self) {
        self.meters
            .lock()
            .iter()
            .for_each(|meter| self.drain(meter));
    }

    #[inline(never)]
    fn drain_then(&self, meter: &Meter, then: fn(&Ring)) {
        let (lane, thread) = (meter.lane_recorders.lock(), meter.thread_id as usize);
        meter.ring.drain(|words| {
            let words = || words.iter().map(|word| word.load(Relaxed));
            self.recorders.add(words(), thread);
            lane.iter().for_each(|lane| lane.add(words(), thread));
            self.tap.copy(words(), || lane.as_ref()?.lane.clone());
        });
        then(&meter.ring);
    }

    /// The worker's next runs are this lane's. A lane with no recorders has only the pool's figures.
    pub(crate) fn set_lane(&self, meter: &Meter, lane: LaneId, recorders: Option<Arc<Recorders>>) {
        if recorders.is_some() || meter.lane.load(Relaxed) != lane {
            self.drain(meter);
            meter.lane.store(lane, Relaxed);
            *meter.lane_recorders.lock() = recorders;
        }
    }

    pub(crate) fn run_counts(&self) -> RunCounts {
        self.meters.lock().run_counts()
    }

    pub(crate) fn current_runs(&self) -> Vec<CurrentRun> {
        let meters = self.meters.lock();
        meters.iter().filter_map(Meter::current_run).collect()
    }

    pub(crate) fn runs_in_progress(&self) -> Vec<RunInProgress> {
        let meters = self.meters.lock();
        meters.iter().filter_map(Meter::run_in_progress).collect()
    }

    pub(crate) fn slow_wrap_ups(&self, began_before: Nanos) -> Vec<WrapUp> {
        let meters = self.meters.lock();
        (meters.iter().filter_map(|it| it.slow_wrap_up(began_before))).collect()
    }

    /// Looks at each kind's tally, and at the runs that are not in one yet. A run that is just
    /// ending may be in neither, but is never in both.
    pub(crate) fn read_kinds<T>(
        &self,
        detail: Detail,
        read: impl FnOnce(&mut ByKind<KindTally>, Vec<RunInProgress>) -> T,
    ) -> T {
        let meters = self.meters.lock();
        meters.iter().for_each(|meter| self.drain(meter));
        self.recorders.read_kinds(detail, |tallies| {
            let in_progress = meters.iter().filter_map(Meter::run_in_progress);
            read(tallies, in_progress.collect())
        })
    }

    /// The runs in progress that started before a moment.
    pub(crate) fn count_runs(&self, started_before: Nanos) -> usize {
        let meters = self.meters.lock();
        let is_older = |meter: &&Meter| meter.is_in_run(started_before);
        meters.iter().filter(is_older).count()
    }

    /// Tasks accepted and not done with. Zero means that at some moment in the call there were none,
    /// because ends are read before acceptances, and a task is accepted before it ends.
    pub(crate) fn unfinished(&self, admissions: impl FnOnce() -> Admissions) -> u64 {
        let meters = self.meters.lock();
        let ended = self.read_records(&meters, Recorder::tasks_ended);
        let handing_over = meters.iter().filter(|meter| meter.is_polling()).count();
        (meters.accepted().count + admissions().accepted.count - ended).max(handing_over as u64)
    }

    /// Everything so far, the runs in progress, and the time that both are true of.
    pub(crate) fn totals(&self, admissions: impl FnOnce() -> Admissions) -> (Totals, usize, Nanos) {
        let meters = self.meters.lock();
        let recorder = self.read_records(&meters, Recorder::clone);
        let (mut accepted, admissions) = (meters.accepted(), admissions());
        accepted += admissions.accepted;
        let runs = meters.run_counts();
        let now = clock::now();
        let records = recorder.into_records();
        let totals = Totals {
            accepted: accepted.count,
            rejected: admissions.rejected,
            runs_over_target: runs.over_target,
            turned_away: admissions.turned_away,
            task_time: Totals::task_time(accepted, &records, now),
            busy_time: runs.finished_time + runs.running.age(now),
            records,
        };
        (totals, runs.running.count as usize, now)
    }

    fn read_records<T>(&self, meters: &Meters, read: impl FnOnce(&Recorder) -> T) -> T {
        meters.iter().for_each(|meter| self.drain(meter));
        self.recorders.read(read)
    }
}

impl Meters {
    fn iter(&self) -> impl Iterator<Item = &Meter> {
        self.live.iter().map(|(_, meter)| &**meter)
    }

    fn accepted(&self) -> Moments {
        let mut sum = self.retired_accepted;
        self.iter().for_each(|meter| sum += meter.accepted());
        sum
    }

    fn run_counts(&self) -> RunCounts {
        let mut sum = self.retired_runs;
        self.iter().for_each(|meter| sum += meter.run_counts());
        sum
    }
}
