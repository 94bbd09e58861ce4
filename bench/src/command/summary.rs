//! One run's figures, as JSON and as a row of a table.

use serde::Serialize;

use super::results::Run;
use crate::figures::{self, millis, number, percent};
use crate::outcome::Outcome;

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    policy: String,
    tasks: u64,
    tasks_over_target: u64,
    wait_mean_ms: f64,
    wait_p50_ms: f64,
    wait_p99_ms: f64,
    wait_p999_ms: f64,
    wait_max_ms: f64,
    mean_workers: f64,
    peak_workers: usize,
    worker_seconds: f64,
    elapsed_seconds: f64,
    under_provisioned_seconds: f64,
    over_provisioned_seconds: f64,
    resizes: u64,
    thread_starts: u64,
    limits: Vec<&'static str>,
}

const COLUMNS: [&str; 12] = [
    "tasks", "p50 ms", "p99 ms", "max ms", "missed", "workers", "peak", "worker-s", "under",
    "over", "resizes", "limits",
];

/// What the less obvious columns mean.
pub const LEGEND: &str = "p50, p99, max: queue wait. missed: tasks that waited longer than the target. \
workers: the mean.\nunder, over: the share of time with too few workers for the target, or well more than it needs.";

impl Summary {
    pub fn new(policy: &str, outcome: &Outcome) -> Self {
        Self {
            policy: policy.to_owned(),
            tasks: outcome.tasks,
            tasks_over_target: outcome.missed,
            wait_mean_ms: millis(outcome.wait_mean),
            wait_p50_ms: millis(outcome.wait_p50),
            wait_p99_ms: millis(outcome.wait_p99),
            wait_p999_ms: millis(outcome.wait_p999),
            wait_max_ms: millis(outcome.wait_max),
            mean_workers: outcome.mean_workers,
            peak_workers: outcome.peak_workers,
            worker_seconds: outcome.worker_seconds,
            elapsed_seconds: outcome.elapsed.as_secs_f64(),
            under_provisioned_seconds: outcome.under_provisioned.as_secs_f64(),
            over_provisioned_seconds: outcome.over_provisioned.as_secs_f64(),
            resizes: outcome.resizes,
            thread_starts: outcome.thread_starts,
            limits: outcome.limits.iter().map(|limit| limit.as_str()).collect(),
        }
    }

    pub fn of_all(runs: &[Run]) -> Vec<Self> {
        runs.iter()
            .map(|run| Self::new(&run.name, &run.outcome))
            .collect()
    }

    /// A header that starts with `corner`, and a row for each run.
    pub fn rows<'a>(corner: &str, runs: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<String>> {
        let header = [corner]
            .into_iter()
            .chain(COLUMNS)
            .map(str::to_owned)
            .collect();
        [header]
            .into_iter()
            .chain(runs.into_iter().map(Self::row))
            .collect()
    }

    fn row(&self) -> Vec<String> {
        let of_the_time = |seconds: f64| percent(seconds / self.elapsed_seconds.max(1e-9));
        vec![
            self.policy.clone(),
            figures::count(self.tasks),
            number(self.wait_p50_ms),
            number(self.wait_p99_ms),
            number(self.wait_max_ms),
            percent(self.tasks_over_target as f64 / self.tasks.max(1) as f64),
            number(self.mean_workers),
            self.peak_workers.to_string(),
            number(self.worker_seconds),
            of_the_time(self.under_provisioned_seconds),
            of_the_time(self.over_provisioned_seconds),
            figures::count(self.resizes),
            if self.limits.is_empty() {
                "-".to_owned()
            } else {
                self.limits.join(",")
            },
        ]
    }
}
