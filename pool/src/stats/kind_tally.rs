//! What the entries of one kind add up to.

use std::collections::VecDeque;
use std::time::Duration;

use super::distribution::{Distribution, DistributionBuilder, Precision};
use super::encoding::{Entry, Sink};
use super::meter::RunInProgress;
use super::sums::Moments;
use crate::clock::Nanos;
use crate::kind::ByKind;
use crate::sizing::reading::CpuUse;
use crate::task::{Marks, Outcome, RunTimes};

/// What is left of the earlier samples' weight in the recent share of CPU after each new one.
const CPU_MEMORY: f64 = 15.0 / 16.0;

/// The latest long runs that are kept for sizing, which reads them many times a second.
const MOST_LONG_RUNS: usize = 512;

/// The counts of a kind, or of the whole pool. Runs are those on workers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// Children that workers put in their own deques. The lanes count the other tasks.
    pub(super) accepted: Moments,
    /// Those children, and the woken futures that went the same way.
    queued: u64,
    /// Runs that left a queue to be cancelled.
    dropped: u64,
    pub runs_finished: u64,
    pub runs_over_target: u64,
    pub wait_time: u128,
    pub finished_time: u128,
    pub(super) hook_time: u128,
    /// The runs in progress, by when they started. A reader adds these from the meters.
    pub running: Moments,
    pub(super) ended: u64,
    pub completed: u64,
    pub panicked: u64,
    pub failed: u64,
    pub cpu: CpuSamples,
}

/// Each pair is the sampled runs' time on a core, and their whole time.
#[derive(Clone, Copy, Default)]
pub(crate) struct CpuSamples {
    count: u64,
    total: [f64; 2],
    recent: [f64; 2],
}

/// The part of a kind's figures that a reader moves out of the shards.
#[derive(Default)]
pub(crate) struct KindCounts {
    pub counts: Counts,
    /// When each started, and its length.
    pub long_runs: VecDeque<(Nanos, Nanos)>,
}

#[derive(Clone)]
pub(crate) struct KindTimes {
    pub queue_wait: Distribution,
    pub service_time: Distribution,
}

pub(super) struct KindTally {
    pub unread: KindCounts,
    pub queue_wait: DistributionBuilder,
    pub service_time: DistributionBuilder,
}

impl Default for KindTally {
    fn default() -> Self {
        Self {
            unread: KindCounts::default(),
            queue_wait: DistributionBuilder::new(Precision::Coarse),
            service_time: DistributionBuilder::new(Precision::Coarse),
        }
    }
}

impl Default for KindTimes {
    fn default() -> Self {
        Self {
            queue_wait: Distribution::new(Precision::Coarse),
            service_time: Distribution::new(Precision::Coarse),
        }
    }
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

impl Counts {
    pub(crate) fn add_in_progress(&mut self, run: &RunInProgress) {
        self.running.add(run.started_at);
        self.wait_time += u128::from(run.wait);
        self.runs_over_target += u64::from(run.is_late);
    }

    /// The ready runs, wherever they are. The counts are read one by one, so it may be a few out.
    pub(crate) fn backlog(&self, queued_by_lanes: u64) -> usize {
        let left = self.runs_finished + self.running.count + self.dropped;
        (self.queued + queued_by_lanes).saturating_sub(left) as usize
    }

    /// The time in runs, those in progress included.
    pub(crate) fn run_time(&self, now: Nanos) -> u128 {
        self.finished_time + self.running.age(now)
    }

    pub(super) fn append(&mut self, later: &Self) {
        self.accepted += later.accepted;
        self.queued += later.queued;
        self.dropped += later.dropped;
        self.runs_finished += later.runs_finished;
        self.runs_over_target += later.runs_over_target;
        self.wait_time += later.wait_time;
        self.finished_time += later.finished_time;
        self.hook_time += later.hook_time;
        self.ended += later.ended;
        self.completed += later.completed;
        self.panicked += later.panicked;
        self.failed += later.failed;
        self.cpu.append(&later.cpu);
    }

    #[inline(always)]
    pub(super) fn add_run(&mut self, run: RunTimes, marks: Marks) {
        if !marks.was_never_queued {
            self.runs_finished += 1;
            self.runs_over_target += u64::from(marks.is_late);
            self.wait_time += u128::from(run.wait);
            self.finished_time += u128::from(run.time);
        }
    }

    #[inline(always)]
    fn add_end(&mut self, outcome: Outcome, marks: Marks) {
        self.ended += 1;
        self.completed += u64::from(outcome == Outcome::Completed);
        self.panicked += u64::from(outcome == Outcome::Panicked);
        self.failed += u64::from(marks.has_failed || outcome == Outcome::Panicked);
    }
}

impl KindCounts {
    pub(super) fn append(&mut self, later: Self) {
        self.counts.append(&later.counts);
        later
            .long_runs
            .into_iter()
            .for_each(|run| self.add_long_run(run));
    }

    fn add_long_run(&mut self, run: (Nanos, Nanos)) {
        if self.long_runs.len() == MOST_LONG_RUNS {
            self.long_runs.pop_front();
        }
        self.long_runs.push_back(run);
    }
}

impl Sink for ByKind<KindTally> {
    #[inline(always)]
    fn add(&mut self, entry: Entry, marks: Marks) {
        let tally = self.change(marks.kind);
        let counts = &mut tally.unread.counts;
        match entry {
            Entry::Accepted { at } => {
                counts.accepted.add(at);
                counts.queued += 1;
            }
            Entry::Woken => counts.queued += 1,
            Entry::Dropped => counts.dropped += u64::from(!marks.was_never_queued),
            Entry::Hooks { time } => counts.hook_time += u128::from(time),
            Entry::LongRun { started_at, time } => tally.unread.add_long_run((started_at, time)),
            Entry::Cpu { on_core, time } => {
                let sample = [on_core as f64, time as f64];
                counts.cpu.append(&CpuSamples {
                    count: 1,
                    total: sample,
                    recent: sample,
                });
            }
            Entry::Run(run) => counts.add_run(run, marks),
            Entry::WholeTask { run, .. } => {
                counts.add_run(run, marks);
                counts.add_end(Outcome::Completed, marks);
                tally.queue_wait.record(run.wait);
                tally.service_time.record(run.time);
            }
            Entry::Task(task) => {
                counts.add_end(task.outcome, marks);
                tally.queue_wait.record(task.queue_wait);
                task.service_time
                    .inspect(|&time| tally.service_time.record(time));
            }
        }
    }
}
