//! The demo's output. Every figure and every finding in it is the pool's own.

use std::collections::BTreeMap;
use std::time::Duration;

use littlepool::diagnosis::{Cause, Finding};
use littlepool::stats::KindStats;
use littlepool::{Pool, Stats};

use super::work::KINDS;
use crate::figures::{self, number};

/// A line for each second, and then a summary.
pub struct Table<'a> {
    pool: &'a Pool,
    /// As of the last line.
    stats: Stats,
    kinds: Vec<KindStats>,
    /// Each kind that a line reported, with the deepest of its causes.
    causes: BTreeMap<usize, Cause>,
}

impl<'a> Table<'a> {
    pub fn new(pool: &'a Pool) -> Self {
        Self {
            pool,
            stats: pool.stats(),
            kinds: Vec::new(),
            causes: BTreeMap::new(),
        }
    }

    pub fn heading() -> String {
        let names = columns(["time", "tasks/s", "workers"], KINDS, "");
        format!("{:24}{:-^35}\n{names}", "", " mean wait ")
    }

    /// The figures since the last row.
    pub fn row(&mut self, time: Duration, findings: &[Finding]) -> String {
        let (stats, kinds) = (self.pool.stats(), self.pool.kinds());
        let totals = [
            format!("{} s", time.as_secs()),
            format!("{:.0}", stats.since(&self.stats).arrival_rate()),
            stats.workers().to_string(),
        ];
        let waits = KINDS.map(|name| {
            let (before, now) = (waits(&self.kinds, name), waits(&kinds, name));
            match now.0 - before.0 {
                0 => "-".to_owned(),
                tasks => {
                    let mean = now.1.saturating_sub(before.1).div_f64(tasks as f64);
                    format!("{:.1} ms", figures::millis(mean))
                }
            }
        });
        let mut held = Vec::new();
        for finding in findings {
            let kind = kinds.iter().find(|kind| Some(kind.id()) == finding.kind());
            let name = kind.map_or("the pool", KindStats::name);
            held.push(format!("{name} is {}", state(finding.cause())));
            if let Some(kind) = kind {
                let cause = self.causes.entry(kind.id()).or_insert(finding.cause());
                *cause = finding.cause().min(*cause);
            }
        }
        (self.stats, self.kinds) = (stats, kinds);
        columns(
            totals.each_ref().map(String::as_str),
            waits.each_ref().map(String::as_str),
            &held.join("; "),
        )
    }

    /// Each kind over the whole run, and then the pool.
    pub fn summary(&self) -> String {
        let mut kinds = self.pool.kinds();
        kinds.sort_by_key(|kind| kind.location().line());
        let heading = ["kind", "spawned at", "result", "tasks", "p99 wait"].map(str::to_owned);
        let rows = kinds.iter().map(|kind| {
            vec![
                kind.name().to_owned(),
                format!("{}:{}", kind.location().file(), kind.location().line()),
                self.result(kind),
                figures::count(kind.completed()),
                figures::time(kind.queue_wait().quantile(0.99)),
            ]
        });
        let rows: Vec<_> = std::iter::once(heading.to_vec()).chain(rows).collect();
        let whole = self.pool.stats().since_start();
        format!(
            "{}\n\nThe pool had {} workers on average.\n\
             Little's law: λ = {}/s and W = {} give λW = {}. L, measured separately, was {}.",
            figures::table(&rows, 3),
            number(whole.mean_workers()),
            number(whole.arrival_rate()),
            figures::time(whole.mean_sojourn()),
            number(whole.arrival_rate() * whole.mean_sojourn().as_secs_f64()),
            number(whole.mean_in_system()),
        )
    }

    fn result(&self, kind: &KindStats) -> String {
        let is_within_target = 100 * kind.runs_over_target() <= kind.runs();
        let result = match self.causes.get(&kind.id()) {
            _ if is_within_target => "within target",
            Some(&cause) => state(cause),
            None => state(Cause::Late),
        };
        result.to_owned()
    }
}

/// How many of a kind's tasks have ended, and their summed wait.
fn waits(kinds: &[KindStats], name: &str) -> (u64, Duration) {
    let kind = kinds.iter().find(|kind| kind.name() == name);
    kind.map(|kind| (kind.queue_wait().count(), kind.queue_wait().sum()))
        .unwrap_or_default()
}

fn state(cause: Cause) -> &'static str {
    match cause {
        Cause::Cpu => "held by the CPU",
        Cause::Downstream => "held by a dependency",
        Cause::Maximum => "held by the pool's maximum",
        Cause::SlowStart => "slow to start workers",
        Cause::StartFailure => "unable to start workers",
        other => other.as_str(),
    }
}

fn columns([time, rate, workers]: [&str; 3], [a, b, c]: [&str; 3], held: &str) -> String {
    let line = format!("{time:>4} {rate:>8} {workers:>8} {a:>11} {b:>13} {c:>10}  {held}");
    line.trim_end().to_owned()
}
