//! One run's figures, as JSON and as a row of a table.

use serde::Serialize;

use super::run::Run;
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
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<bool>,
    #[serde(skip)]
    verdict: Option<String>,
}

const COLUMNS: [&str; 11] = [
    "tasks",
    "p50 ms",
    "p99 ms",
    "max ms",
    "late",
    "workers",
    "peak",
    "worker-seconds",
    "too few",
    "too many",
    "resizes",
];

/// What the less obvious columns mean.
pub const LEGEND: [(&str, &str); 7] = [
    ("p50, p99, max", "The wait for a worker"),
    ("late", "The tasks that waited longer than the target"),
    ("workers, peak", "The pool's mean size, and its largest"),
    (
        "worker-seconds",
        "The cost: workers × the seconds for which they exist",
    ),
    ("too few", "The share of the time in which tasks were late"),
    (
        "too many",
        "The share of the time with over a quarter more workers than were needed",
    ),
    (
        "target",
        "Whether each kind starts 99% of its tasks in time with nothing saturated, or why not",
    ),
];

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
            holds: None,
            verdict: None,
        }
    }

    pub fn of(run: &Run) -> Self {
        Self {
            holds: Some(run.holds()),
            verdict: Some(run.verdict()),
            ..Self::new(&run.name, &run.outcome)
        }
    }

    /// A header that starts with `corner`, and a row for each run.
    pub fn rows<'a>(corner: &str, runs: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<String>> {
        let runs = Vec::from_iter(runs);
        let has_verdicts = runs.iter().any(|run| run.verdict.is_some());
        let last = if has_verdicts { "target" } else { "limits" };
        let header = [corner].into_iter().chain(COLUMNS).chain([last]);
        let mut rows = vec![header.map(str::to_owned).collect()];
        rows.extend(runs.into_iter().map(Self::row));
        rows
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
            match &self.verdict {
                Some(verdict) => verdict.clone(),
                None if self.limits.is_empty() => "-".to_owned(),
                None => self.limits.join(","),
            },
        ]
    }
}
