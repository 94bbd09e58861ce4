//! Adds samples up with as few histogram updates as will do.

use super::distribution::{Distribution, Precision};
use super::encoding::{Entry, Sink};
use super::records::Records;
use crate::clock::Nanos;
use crate::task::{Marks, Outcome, RunTimes, TaskTimes};

/// Most tasks complete in their only run, whose times are then the task's too. Those are recorded
/// once, and added to both the runs' and the tasks' histograms when read.
#[derive(Clone)]
pub(super) struct Recorder {
    only_run_wait: Distribution,
    only_run_time: Distribution,
    other_run_wait: Distribution,
    other_run_time: Distribution,
    records: Records,
}

impl Recorder {
    pub(super) fn new(precision: Precision) -> Self {
        Self {
            only_run_wait: Distribution::new(precision),
            only_run_time: Distribution::new(precision),
            other_run_wait: Distribution::new(precision),
            other_run_time: Distribution::new(precision),
            records: Records::new(precision),
        }
    }

    #[inline]
    fn add_whole_task(&mut self, run: RunTimes, ended_at: Nanos) {
        self.only_run_wait.record(run.wait);
        self.only_run_time.record(run.time);
        self.records.sojourn.record(run.wait + run.time);
        self.records.ended.add(ended_at);
        self.records.completed += 1;
    }

    #[inline]
    pub(super) fn add_run(&mut self, run: RunTimes) {
        self.other_run_wait.record(run.wait);
        self.other_run_time.record(run.time);
    }

    pub(super) fn add_task(&mut self, task: &TaskTimes) {
        let records = &mut self.records;
        records.queue_wait.record(task.queue_wait);
        if let Some(time) = task.service_time {
            records.service_time.record(time);
        }
        records.sojourn.record(task.sojourn);
        records.ended.add(task.ended_at);
        match task.outcome {
            Outcome::Completed => records.completed += 1,
            Outcome::Panicked => records.panicked += 1,
            Outcome::Cancelled(reason) => records.cancelled.add(reason),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.only_run_wait.add(&other.only_run_wait);
        self.only_run_time.add(&other.only_run_time);
        self.other_run_wait.add(&other.other_run_wait);
        self.other_run_time.add(&other.other_run_time);
        self.records.merge(&other.records);
    }

    pub(super) fn into_records(self) -> Records {
        let (mut records, only_run_time) = (self.records, self.only_run_time);
        records.run_wait = self.other_run_wait;
        records.run_time = self.other_run_time;
        records.run_wait.add(&self.only_run_wait);
        records.queue_wait.add(&self.only_run_wait);
        records.run_time.add(&only_run_time);
        records.service_time.add(&only_run_time);
        records
    }
}

impl Sink for Recorder {
    #[inline(always)]
    fn add(&mut self, entry: Entry, _: Marks) {
        match entry {
            Entry::Run(run) => self.add_run(run),
            Entry::WholeTask { run, ended_at } => self.add_whole_task(run, ended_at),
            Entry::Task(task) => self.add_task(&task),
            _ => {}
        }
    }
}
