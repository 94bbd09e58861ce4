//! Adds samples up with as few histogram updates as will do.

use super::distribution::{DistributionBuilder, Precision};
use super::encoding::{Entry, Sink};
use super::records::Records;
use super::sums::{ByReason, Moments};
use crate::task::{Marks, Outcome};

#[derive(Clone)]
pub(super) struct Recorder {
    /// Most tasks complete in their only run, whose times are then the task's too. Those are
    /// recorded once, and added to both the runs' and the tasks' histograms when read.
    whole_tasks: Times,
    other_runs: Times,
    other_tasks: Times,
    sojourn: DistributionBuilder,
    completed: u64,
    panicked: u64,
    cancelled: ByReason,
    ended: Moments,
}

#[derive(Clone)]
struct Times {
    wait: DistributionBuilder,
    time: DistributionBuilder,
}

impl Recorder {
    pub(super) fn new(precision: Precision) -> Self {
        let times = || Times {
            wait: DistributionBuilder::new(precision),
            time: DistributionBuilder::new(precision),
        };
        Self {
            whole_tasks: times(),
            other_runs: times(),
            other_tasks: times(),
            sojourn: DistributionBuilder::new(precision),
            completed: 0,
            panicked: 0,
            cancelled: ByReason::default(),
            ended: Moments::default(),
        }
    }

    pub(super) fn add_to(&self, records: &mut Records) {
        for runs in [&self.whole_tasks, &self.other_runs] {
            runs.wait.add_to(&mut records.run_wait);
            runs.time.add_to(&mut records.run_time);
        }
        for tasks in [&self.whole_tasks, &self.other_tasks] {
            tasks.wait.add_to(&mut records.queue_wait);
            tasks.time.add_to(&mut records.service_time);
        }
        self.sojourn.add_to(&mut records.sojourn);
        records.completed += self.completed;
        records.panicked += self.panicked;
        records.cancelled.merge(&self.cancelled);
        records.ended += self.ended;
    }
}

impl Sink for Recorder {
    #[inline(always)]
    fn add(&mut self, entry: Entry, _: Marks) {
        match entry {
            Entry::Run(run) => {
                self.other_runs.wait.record(run.wait);
                self.other_runs.time.record(run.time);
            }
            Entry::WholeTask { run, ended_at } => {
                self.whole_tasks.wait.record(run.wait);
                self.whole_tasks.time.record(run.time);
                self.sojourn.record(run.wait + run.time);
                self.ended.add(ended_at);
                self.completed += 1;
            }
            Entry::Task(task) => {
                self.other_tasks.wait.record(task.queue_wait);
                (task.service_time).inspect(|&time| self.other_tasks.time.record(time));
                self.sojourn.record(task.sojourn);
                self.ended.add(task.ended_at);
                match task.outcome {
                    Outcome::Completed => self.completed += 1,
                    Outcome::Panicked => self.panicked += 1,
                    Outcome::Cancelled(reason) => self.cancelled.add(reason),
                }
            }
            _ => {}
        }
    }
}
