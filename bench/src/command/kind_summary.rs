//! Each kind's figures under one policy, as JSON and as a table.

use std::time::Duration;

use serde::Serialize;

use super::mix::{Mix, Part};
use super::run::KindRun;
use crate::figures::{millis, number, percent};

const COLUMNS: [&str; 9] = [
    "kind",
    "offered/s",
    "served/s",
    "length ms",
    "CPU",
    "slots",
    "p99 ms",
    "late",
    "target",
];

/// What the less obvious columns mean.
pub const LEGEND: [(&str, &str); 3] = [
    (
        "offered, served",
        "The tasks that arrive, and those that finish, while the load lasts",
    ),
    (
        "length, CPU",
        "A task's mean length when nothing delays it, and the part that computes",
    ),
    (
        "slots",
        "The calls that the kind's dependency serves at once, if that is known",
    ),
];

#[derive(Debug, Serialize)]
pub struct KindSummary {
    name: String,
    location: Option<String>,
    tasks: u64,
    tasks_over_target: u64,
    arrival_rate: f64,
    throughput: f64,
    mean_length_ms: f64,
    cpu_share: f64,
    slots: Option<usize>,
    wait_p99_ms: f64,
    limits: Vec<&'static str>,
    /// `None` if it holds the target.
    cause: Option<&'static str>,
}

impl KindSummary {
    /// The rates are those of the time over which tasks arrive, or for a batch of the whole run.
    pub fn of_all(mix: &Mix, runs: &[KindRun]) -> Vec<Self> {
        let summary = |(Part { kind, demand, .. }, run): (&Part, &KindRun)| {
            let outcome = &run.outcome;
            let span = if mix.span.is_zero() {
                outcome.finished
            } else {
                mix.span
            };
            let (tasks, work) = (demand.tasks as f64, demand.on_core + demand.blocked);
            let seconds = span.max(Duration::from_nanos(1)).as_secs_f64();
            Self {
                name: kind.name.clone(),
                location: kind.location.clone(),
                tasks: outcome.tasks,
                tasks_over_target: outcome.missed,
                arrival_rate: tasks / seconds,
                throughput: outcome.total_until(span, |point| point.throughput) / seconds,
                mean_length_ms: 1e3 * work / tasks.max(1.0),
                cpu_share: demand.on_core / work.max(1e-9),
                slots: kind.dependency.map(|it| it.slots),
                wait_p99_ms: millis(outcome.wait_p99),
                limits: outcome.limits.iter().map(|limit| limit.as_str()).collect(),
                cause: run.misses().then(|| run.root().0.as_str()),
            }
        };
        mix.parts.iter().zip(runs).map(summary).collect()
    }

    /// A header and a row for each kind; nothing, if there is none.
    pub fn rows(kinds: &[Self]) -> Vec<Vec<String>> {
        let header = (!kinds.is_empty()).then(|| COLUMNS.map(str::to_owned).to_vec());
        header
            .into_iter()
            .chain(kinds.iter().map(Self::row))
            .collect()
    }

    fn row(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            number(self.arrival_rate),
            number(self.throughput),
            number(self.mean_length_ms),
            percent(self.cpu_share),
            self.slots.map_or("-".to_owned(), |slots| slots.to_string()),
            number(self.wait_p99_ms),
            percent(self.tasks_over_target as f64 / self.tasks.max(1) as f64),
            match self.cause {
                None => "holds".to_owned(),
                Some("late") => "misses".to_owned(),
                Some(cause) => format!("misses: {cause}"),
            },
        ]
    }
}
