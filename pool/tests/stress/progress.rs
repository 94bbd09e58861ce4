//! Prints how far a run has come, and checks that a long one's memory stays flat.

use std::time::Instant;

use crate::procfs;

const REPORTS: u64 = 10;

/// From this many tasks on, a run's first half has met the largest loads. Its second half may then
/// raise the peak of resident memory only by what the allocator's luck explains.
const LONG_RUN: u64 = 10_000_000;
const MOST_GROWTH_KIB: u64 = 16 << 10;

pub struct Progress {
    goal: u64,
    began: Instant,
    reports: u64,
    peak_at_half: Option<u64>,
}

impl Progress {
    pub fn toward(goal: u64) -> Self {
        Self {
            goal,
            began: Instant::now(),
            reports: 0,
            peak_at_half: None,
        }
    }

    pub fn note(&mut self, tasks: u64, pools: u64) {
        if tasks * REPORTS / self.goal <= self.reports {
            return;
        }
        self.reports = tasks * REPORTS / self.goal;
        let [resident, peak, threads] =
            ["VmRSS", "VmHWM", "Threads"].map(|name| procfs::status(name).unwrap_or(0));
        println!(
            "{tasks} tasks, {pools} pools, {:.0?}: {resident} KiB resident (peak {peak}), {threads} threads",
            self.began.elapsed()
        );
        if self.goal >= LONG_RUN && self.reports >= REPORTS / 2 {
            let growth = peak - *self.peak_at_half.get_or_insert(peak);
            assert!(growth <= MOST_GROWTH_KIB, "memory grew by {growth} KiB");
        }
    }
}
