//! A kind's cumulative figures, in a form that can be added and subtracted.

use std::time::Duration;

use littlepool::stats::KindStats;

use crate::histogram::{Histogram, Times};

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub completed: u64,
    pub failed: u64,
    pub runs: u64,
    pub runs_over_target: u64,
    pub busy_time: Duration,
    pub queue_wait: Histogram,
    pub service_time: Histogram,
}

impl Counts {
    /// Brings these up to the kind's.
    pub(super) fn advance(&mut self, kind: &KindStats) {
        (self.completed, self.failed, self.runs) = (kind.completed(), kind.failed(), kind.runs());
        // A reading can miss a run that is just ending, and the next must not count it again.
        self.runs_over_target = self.runs_over_target.max(kind.runs_over_target());
        self.busy_time = self.busy_time.max(kind.busy_time());
        if self.queue_wait.count() != kind.queue_wait().count() {
            self.queue_wait = Histogram::of(kind.queue_wait());
            self.service_time = Histogram::of(kind.service_time());
        }
    }

    /// Adds what happened between two states of other counts.
    pub(super) fn add_change(&mut self, before: &Self, now: &Self) {
        self.completed += now.completed.saturating_sub(before.completed);
        self.failed += now.failed.saturating_sub(before.failed);
        self.runs += now.runs.saturating_sub(before.runs);
        self.runs_over_target += now.runs_over_target.saturating_sub(before.runs_over_target);
        self.busy_time += now.busy_time.saturating_sub(before.busy_time);
        (self.queue_wait).add_change(&before.queue_wait, &now.queue_wait);
        (self.service_time).add_change(&before.service_time, &now.service_time);
    }

    /// The share of runs that started late. A run is late from its start, and counted at its end.
    #[cfg(feature = "server")]
    pub(crate) fn late_share(&self) -> f64 {
        self.runs_over_target as f64 / self.runs.max(self.runs_over_target).max(1) as f64
    }
}
