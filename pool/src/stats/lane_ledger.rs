//! A lane's statistics, which stay small until the lane has done real work.

use super::distribution::Precision;
use super::recorder::Recorder;
use super::totals::ByReason;
use super::{Moments, Totals};
use crate::clock::Nanos;
use crate::task::{Reason, Sample};

/// Samples kept raw. A lane that never has more never pays for histograms.
const BATCH: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct LaneLedger {
    accepted: Moments,
    running: Moments,
    finished_time: u128,
    runs_over_target: u64,
    turned_away: u64,
    recent: Vec<Sample>,
    recorder: Option<Box<Recorder>>,
    rejected: Option<Box<ByReason>>,
}

impl LaneLedger {
    pub(crate) fn accept(&mut self, at: Nanos) {
        self.accepted.add(at);
    }

    pub(crate) fn reject(&mut self, reason: Reason) {
        self.rejected.get_or_insert_default().add(reason);
    }

    pub(crate) fn turn_away(&mut self) {
        self.turned_away += 1;
    }

    pub(crate) fn begin_run(&mut self, at: Nanos) {
        self.running.add(at);
    }

    /// Ends what [`Self::begin_run`] began at `began_at`.
    pub(crate) fn end_run(&mut self, began_at: Nanos) {
        self.running = self.running.since(Moments {
            count: 1,
            sum: began_at.into(),
        });
    }

    /// Counts a run that a worker served, as opposed to its submitter.
    pub(crate) fn add_worker_time(&mut self, time: Nanos, was_late: bool) {
        self.finished_time += u128::from(time);
        self.runs_over_target += u64::from(was_late);
    }

    pub(crate) fn record(&mut self, sample: &Sample) {
        if self.recent.len() == BATCH {
            let recorder = self
                .recorder
                .get_or_insert_with(|| Box::new(Recorder::new(Precision::Coarse)));
            self.recent
                .drain(..)
                .for_each(|sample| recorder.add(&sample));
        }
        self.recent.push(*sample);
    }

    pub(crate) fn into_totals(self, now: Nanos) -> Totals {
        let mut recorder = self
            .recorder
            .map_or_else(|| Recorder::new(Precision::Coarse), |boxed| *boxed);
        self.recent.iter().for_each(|sample| recorder.add(sample));
        let records = recorder.into_records();
        Totals {
            accepted: self.accepted.count,
            rejected: self.rejected.map_or_else(ByReason::default, |boxed| *boxed),
            runs_over_target: self.runs_over_target,
            turned_away: self.turned_away,
            task_time: Totals::task_time(self.accepted, &records, now),
            busy_time: self.finished_time + self.running.age(now),
            records,
        }
    }
}
