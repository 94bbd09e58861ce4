//! How long the runs of a lane, or of a held kind, have lately been.

use crate::clock::Nanos;

/// A batch should take about this long. Then runs of up to 100 µs take a tenth of a lock at most.
const BATCH_TIME: Nanos = 2_000_000;

/// More would make a worker's deque grow and shrink again for each batch.
const LARGEST_BATCH: Nanos = 64;

/// After a rest this long, earlier runs say nothing of the next ones.
const STALE_AFTER: Nanos = 100_000_000;

pub(super) struct RunTimes {
    /// It rises at once and falls slowly.
    cautious: Nanos,
    runs: u64,
    time: Nanos,
    /// The runs and their time since the lane was last idle.
    spell: (u64, Nanos),
    served_at: Nanos,
}

impl Default for RunTimes {
    fn default() -> Self {
        Self {
            cautious: BATCH_TIME,
            runs: 0,
            time: 0,
            spell: (0, 0),
            served_at: 0,
        }
    }
}

impl RunTimes {
    pub(super) fn add(&mut self, runs: u64, time: Nanos, now: Nanos) {
        /// The mean keeps at least this many runs and this much time in mind.
        const MEMORY: (u64, Nanos) = (32, 50_000_000);

        let Some(mean) = time.checked_div(runs) else {
            return;
        };
        self.cautious = mean.min(BATCH_TIME).max(self.cautious * 8 / (8 + runs));
        self.served_at = now;
        (self.runs, self.time) = (self.runs + runs, self.time.saturating_add(time));
        self.spell = (self.spell.0 + runs, self.spell.1.saturating_add(time));
        if self.runs > 2 * MEMORY.0 && self.time > 2 * MEMORY.1 {
            (self.runs, self.time) = (self.runs / 2, self.time / 2);
        }
    }

    /// Zero until there are some.
    pub(super) fn mean(&self) -> Nanos {
        self.time.checked_div(self.runs).unwrap_or(0)
    }

    /// Work has come to an idle lane.
    pub(super) fn begin_spell(&mut self, now: Nanos) {
        self.spell = (0, 0);
        if now.saturating_sub(self.served_at) > STALE_AFTER {
            (self.runs, self.time) = (0, 0);
        }
    }

    /// The mean, unless the present spell of work has been quicker. A task is refused on this.
    pub(super) fn least_mean(&self) -> Nanos {
        let (runs, time) = self.spell;
        self.mean()
            .min(time.checked_div(runs).unwrap_or(Nanos::MAX))
    }

    pub(super) fn batch(&self) -> usize {
        (BATCH_TIME / self.cautious.max(1)).clamp(1, LARGEST_BATCH) as usize
    }
}
