//! Each kind's figures under one policy, as JSON and as a table.

use std::time::Duration;

use serde::Serialize;

use super::mix::{Mix, Part};
use crate::figures::{millis, number, percent};
use crate::outcome::Outcome;

const COLUMNS: [&str; 9] = [
    "kind",
    "offered/s",
    "served/s",
    "length ms",
    "CPU",
    "slots",
    "p99 ms",
    "missed",
    "limits",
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
}

impl KindSummary {
    /// The rates are those of the time over which tasks arrive, or for a batch of the whole run.
    pub fn of_all(mix: &Mix, outcomes: &[Outcome]) -> Vec<Self> {
        let summary = |(Part { kind, demand, .. }, outcome): (&Part, &Outcome)| {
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
            }
        };
        mix.parts.iter().zip(outcomes).map(summary).collect()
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
        const LONGEST_NAME: usize = 40;
        let or_dash = |text: String| {
            if text.is_empty() {
                "-".to_owned()
            } else {
                text
            }
        };
        let cut = self.name.char_indices().nth(LONGEST_NAME);
        vec![
            cut.map_or_else(
                || self.name.clone(),
                |(end, _)| format!("{}...", &self.name[..end]),
            ),
            number(self.arrival_rate),
            number(self.throughput),
            number(self.mean_length_ms),
            percent(self.cpu_share),
            or_dash(
                self.slots
                    .map(|slots| slots.to_string())
                    .unwrap_or_default(),
            ),
            number(self.wait_p99_ms),
            percent(self.tasks_over_target as f64 / self.tasks.max(1) as f64),
            or_dash(self.limits.join(",")),
        ]
    }
}
