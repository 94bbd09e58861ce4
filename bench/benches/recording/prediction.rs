//! Records three kinds live, predicts twice their load, and then runs twice their load.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use littlepool::Pool;
use littlepool_bench::live::{LiveDependency, compute};
use littlepool_bench::load::{Dependency, Work, exponential, poisson};
use serde_json::Value;

const LENGTH: Duration = Duration::from_secs(12);
const MS: Duration = Duration::from_millis(1);
const KINDS: [&str; 3] = ["resize", "fetch", "query"];

/// `resize` computes, `fetch` sleeps 20 ms 300 times a second, and `query` calls a dependency.
struct Case {
    name: &'static str,
    /// The share of the cores that `resize` uses in the recording.
    cpu: f64,
    /// The share of the dependency's slots that `query` uses in it.
    calls: f64,
    flags: &'static [&'static str],
}

const SLOTS: usize = 8;
const CASES: [Case; 4] = [
    Case {
        name: "Nothing gives out",
        cpu: 0.12,
        calls: 0.25,
        flags: &[],
    },
    Case {
        name: "The CPU gives out",
        cpu: 0.62,
        calls: 0.25,
        flags: &[],
    },
    Case {
        name: "The dependency was saturated",
        cpu: 0.12,
        calls: 1.25,
        flags: &[],
    },
    Case {
        name: "It gives out; `--slots query=8`",
        cpu: 0.12,
        calls: 0.75,
        flags: &["--slots", "query=8"],
    },
];

struct Figures {
    workers: f64,
    throughputs: [f64; 3],
    limits: [BTreeSet<String>; 3],
}

pub fn run() -> Result<()> {
    println!("| At twice the load | Figure | Predicted | Live | Error |\n|---|---|---:|---:|---:|");
    let folder = tempfile::tempdir()?;
    for (number, case) in CASES.iter().enumerate() {
        let path = folder.path().join(format!("{number}.csv"));
        play(case, 1.0, Some(&path))?;
        let (predicted, live) = (predict(case, &path)?, play(case, 2.0, None)?);
        let mut title = case.name;
        let mut row = |what: &str, predicted: f64, live: f64| {
            let (title, error) = (std::mem::take(&mut title), 100.0 * (predicted / live - 1.0));
            let mark = if error.abs() > 20.0 { "**" } else { "" };
            println!(
                "| {title} | {what} | {predicted:.1} | {live:.1} | {mark}{error:+.0}%{mark} |"
            );
        };
        row("Workers", predicted.workers, live.workers);
        for (index, kind) in KINDS.into_iter().enumerate() {
            row(
                &format!("`{kind}` a second"),
                predicted.throughputs[index],
                live.throughputs[index],
            );
        }
        let verdict = if predicted.limits == live.limits {
            "same"
        } else {
            "**differ**"
        };
        println!(
            "| | Limits | {} | {} | {verdict} |",
            predicted.limits(),
            live.limits()
        );
    }
    Ok(())
}

impl Figures {
    fn limits(&self) -> String {
        let of_kinds = KINDS.iter().zip(&self.limits);
        let named = of_kinds.flat_map(|(kind, limits)| {
            limits.iter().map(move |limit| format!("`{kind}`: {limit}"))
        });
        named
            .reduce(|all, next| format!("{all}, {next}"))
            .unwrap_or("none".to_owned())
    }
}

fn play(case: &Case, scale: f64, trace: Option<&Path>) -> Result<Figures> {
    let cores = std::thread::available_parallelism()?.get() as f64;
    let kind = |index: usize, busy: f64, mean: Duration, work: fn(Duration) -> Work| {
        let (rate, seed) = (
            scale * busy / mean.as_secs_f64(),
            index as u64 + scale.to_bits(),
        );
        let draw = move |rng: &mut _| work(mean / 2 + exponential(rng, mean / 2));
        poisson(rate, Duration::ZERO..LENGTH, seed, draw).map(move |arrival| (index, arrival))
    };
    let mut arrivals: Vec<_> = (kind(0, case.cpu * cores, 3 * MS, Work::Compute))
        .chain(kind(1, 6.0, 20 * MS, Work::Sleep))
        .chain(kind(
            2,
            case.calls * SLOTS as f64,
            10 * MS,
            Work::Dependency,
        ))
        .collect();
    arrivals.sort_by_key(|(_, arrival)| arrival.at);

    let pool = Pool::new();
    let dependency = Arc::new(LiveDependency::new(&Dependency::default()));
    dependency.set_slots(SLOTS);
    let recording = trace
        .map(|path| pool.record(path, Duration::MAX, u64::MAX))
        .transpose()?;
    let place = |name: &str| {
        KINDS
            .iter()
            .position(|kind| *kind == name)
            .context("an unknown kind")
    };
    let (start, mut looked_at) = (Instant::now(), Duration::ZERO);
    let mut limits: [BTreeSet<_>; 3] = Default::default();
    for (index, arrival) in arrivals {
        sleep(arrival.at.saturating_sub(start.elapsed()));
        let dependency = Arc::clone(&dependency);
        pool.task()
            .kind(KINDS[index])
            .execute(move || match arrival.work {
                Work::Compute(time) => compute(time),
                Work::Dependency(time) => dependency.call(time),
                work => sleep(work.length()),
            })?;
        if arrival.at - looked_at > 50 * MS {
            looked_at = arrival.at;
            for kind in pool.kinds() {
                limits[place(kind.name())?].extend(kind.limit().map(|limit| limit.to_string()));
            }
        }
    }
    let mut throughputs = [0.0; 3];
    for kind in pool.kinds() {
        throughputs[place(kind.name())?] = kind.completed() as f64 / start.elapsed().as_secs_f64();
    }
    let workers = pool.stats().since_start().mean_workers();
    recording.map(|recording| recording.stop()).transpose()?;
    pool.shutdown_timeout(Duration::ZERO);
    Ok(Figures {
        workers,
        throughputs,
        limits,
    })
}

fn predict(case: &Case, trace: &Path) -> Result<Figures> {
    let output = Command::new(env!("CARGO_BIN_EXE_littlepool"))
        .arg("simulate")
        .arg(trace)
        .args(["--scale", "2", "--compare", "--json"])
        .args(case.flags)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let result: Value = serde_json::from_slice(&output.stdout)?;
    let kinds = result["kinds"].as_array().context("no kinds")?;
    let kinds = KINDS.map(|name| {
        kinds
            .iter()
            .find(|kind| kind["name"] == name)
            .unwrap_or(&Value::Null)
    });
    Ok(Figures {
        workers: result["workers_under_load"]
            .as_f64()
            .context("no workers")?,
        throughputs: kinds.map(|kind| kind["throughput"].as_f64().unwrap_or(0.0)),
        limits: kinds
            .map(|kind| serde_json::from_value(kind["limits"].clone()).unwrap_or_default()),
    })
}
