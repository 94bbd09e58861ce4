//! How long the runs of a lane, or of a held kind, have lately been.

use crate::clock::Nanos;

/// A batch should take about this long: many tiny runs, or one slow one.
const BATCH_TIME: Nanos = 25_000;
/// More would make a worker's deque grow and shrink again for each batch.
const LARGEST_BATCH: Nanos = 64;

pub(super) struct RunTimes {
    /// It rises at once and falls slowly.
    cautious: Nanos,
    runs: u64,
    time: Nanos,
}

impl Default for RunTimes {
    fn default() -> Self {
        Self {
            cautious: BATCH_TIME,
            runs: 0,
            time: 0,
        }
    }
}

impl RunTimes {
    pub(super) fn add(&mut self, runs: u64, time: Nanos) {
        /// The mean keeps at least this many runs and this much time in mind.
        const MEMORY: (u64, Nanos) = (32, 50_000_000);

        if let Some(mean) = time.checked_div(runs) {
            self.cautious = mean.min(4 * BATCH_TIME).max(self.cautious * 8 / (8 + runs));
        }
        (self.runs, self.time) = (self.runs + runs, self.time.saturating_add(time));
        if self.runs > 2 * MEMORY.0 && self.time > 2 * MEMORY.1 {
            (self.runs, self.time) = (self.runs / 2, self.time / 2);
        }
    }

    /// Zero until there are some.
    pub(super) fn mean(&self) -> Nanos {
        self.time.checked_div(self.runs).unwrap_or(0)
    }

    pub(super) fn batch(&self) -> usize {
        (BATCH_TIME / self.cautious.max(1)).clamp(1, LARGEST_BATCH) as usize
    }
}
