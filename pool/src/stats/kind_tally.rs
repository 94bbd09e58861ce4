//! What the entries of one kind add up to.

use std::time::Duration;

use super::buckets::Buckets;
use super::encoding::{Entry, Sink};
use super::{RunCounts, RunInProgress};
use crate::kind::ByKind;
use crate::sizing::reading::CpuUse;
use crate::task::{Marks, Outcome, RunTimes};

/// What is left of the earlier samples' weight in the recent share of CPU after each new one.
const CPU_MEMORY: f64 = 15.0 / 16.0;

#[derive(Clone, Default)]
pub(crate) struct KindTally {
    pub counts: KindCounts,
    pub(super) completed: u64,
    pub(super) failed: u64,
    pub(super) queue_wait: Buckets,
    pub(super) service_time: Buckets,
}

/// The part that sizing reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct KindCounts {
    /// Those on workers.
    pub runs: RunCounts,
    /// Runs that workers put in their own queues. The lanes count the others.
    queued: u64,
    /// Runs that left a queue to be cancelled.
    cancelled: u64,
    pub cpu: CpuSamples,
}

/// Each pair is the sampled runs' time on a core, and their whole time.
#[derive(Clone, Copy, Default)]
pub(crate) struct CpuSamples {
    count: u64,
    total: [f64; 2],
    recent: [f64; 2],
}

impl CpuSamples {
    pub(crate) fn recent(&self) -> Option<CpuUse> {
        let weight = (1.0 - CPU_MEMORY.powf(self.count as f64)) / (1.0 - CPU_MEMORY);
        Some(CpuUse {
            share: share(self.recent)?,
            per_run: Duration::from_nanos((self.recent[0] / weight) as u64),
        })
    }

    pub(super) fn share(&self) -> Option<f64> {
        share(self.total)
    }

    fn append(&mut self, later: &Self) {
        if later.count == 0 {
            return;
        }
        let kept = CPU_MEMORY.powf(later.count as f64);
        self.count += later.count;
        self.total = [0, 1].map(|part| self.total[part] + later.total[part]);
        self.recent = [0, 1].map(|part| kept * self.recent[part] + later.recent[part]);
    }
}

fn share([on_core, time]: [f64; 2]) -> Option<f64> {
    (time > 0.0).then(|| on_core / time)
}

impl KindCounts {
    pub(crate) fn add_in_progress(&mut self, run: &RunInProgress) {
        self.runs.running.add(run.started_at);
        self.runs.wait_time += u128::from(run.wait);
        self.runs.over_target += u64::from(run.is_late);
    }

    /// The ready runs, wherever they are. The counts are read one by one, so it may be a few out.
    pub(crate) fn backlog(&self, queued_by_lanes: u64) -> usize {
        let left = self.runs.finished + self.runs.running.count + self.cancelled;
        (self.queued + queued_by_lanes).saturating_sub(left) as usize
    }

    pub(super) fn append(&mut self, later: &Self) {
        self.runs += later.runs;
        self.queued += later.queued;
        self.cancelled += later.cancelled;
        self.cpu.append(&later.cpu);
    }

    #[inline(always)]
    fn add_run(&mut self, run: RunTimes, marks: Marks) {
        if !marks.was_never_queued {
            self.runs.finished += 1;
            self.runs.over_target += u64::from(marks.is_late);
            self.runs.wait_time += u128::from(run.wait);
            self.runs.finished_time += u128::from(run.time);
        }
    }
}

impl KindTally {
    pub(super) fn merge(&mut self, later: &Self) {
        self.counts.append(&later.counts);
        self.completed += later.completed;
        self.failed += later.failed;
        self.queue_wait.merge(&later.queue_wait);
        self.service_time.merge(&later.service_time);
    }
}

impl Sink for ByKind<KindTally> {
    #[inline(always)]
    fn add(&mut self, entry: Entry, marks: Marks) {
        let tally = self.change(marks.kind);
        match entry {
            Entry::Ready => tally.counts.queued += 1,
            Entry::Cpu { on_core, time } => {
                let sample = [on_core as f64, time as f64];
                tally.counts.cpu.append(&CpuSamples {
                    count: 1,
                    total: sample,
                    recent: sample,
                });
            }
            Entry::Run(run) => tally.counts.add_run(run, marks),
            Entry::WholeTask { run, .. } => {
                tally.counts.add_run(run, marks);
                tally.queue_wait.record(run.wait);
                tally.service_time.record(run.time);
                tally.completed += 1;
                tally.failed += u64::from(marks.has_failed);
            }
            Entry::Task(task) => {
                tally.queue_wait.record(task.queue_wait);
                if let Some(time) = task.service_time {
                    tally.service_time.record(time);
                }
                let is_cancelled = matches!(task.outcome, Outcome::Cancelled(_));
                tally.counts.cancelled += u64::from(is_cancelled && !marks.was_never_queued);
                tally.completed += u64::from(task.outcome == Outcome::Completed);
                tally.failed += u64::from(marks.has_failed || task.outcome == Outcome::Panicked);
            }
        }
    }
}
