//! Records a default pool, asks `littlepool simulate` for twice the load, and then runs that load.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use littlepool::Pool;
use serde_json::Value;

use crate::run::Call;

const LENGTH: Duration = Duration::from_secs(15);
const TOLERANCE: f64 = 0.2;
/// `resize` computes, `fetch` sleeps, and `query` calls the dependency.
const KINDS: [&str; 3] = ["resize", "fetch", "query"];
const RESIZE: Duration = Duration::from_millis(3);
static RESIZE_ROUNDS: LazyLock<f64> = LazyLock::new(|| rounds_in(RESIZE));
const FETCH: Duration = Duration::from_millis(20);
const FETCH_RATE: f64 = 300.0;

/// The recorded load, as shares of the cores and of the dependency's capacity.
struct Case {
    name: &'static str,
    cpu: f64,
    calls: f64,
    /// A recording cannot show the size of a dependency that was not saturated.
    needs_slots: bool,
}

const fn case(name: &'static str, cpu: f64, calls: f64, needs_slots: bool) -> Case {
    Case {
        name,
        cpu,
        calls,
        needs_slots,
    }
}

const CASES: [Case; 4] = [
    case("calm", 0.1, 0.2, false),
    case("cpu", 0.6, 0.1, false),
    case("saturates", 0.1, 0.7, true),
    case("saturated", 0.1, 1.3, false),
];

struct Figures {
    workers: f64,
    throughputs: [f64; 3],
    /// The first finding's kind and cause.
    finding: String,
}

/// The dependency serves `capacity` calls a second, and `slots` at once.
pub struct Dependency<'a> {
    pub call: &'a Call,
    pub capacity: f64,
    pub slots: usize,
}

/// Runs the cases that are `named`, or all, and fails if a prediction is wrong.
pub fn run(dependency: &Dependency, folder: &Path, named: &[String]) -> Result<()> {
    println!("| Case | Figure | Predicted | Live | Error |\n|---|---|---:|---:|---:|");
    let is_wanted = |case: &&Case| named.is_empty() || named.iter().any(|name| name == case.name);
    let mut is_right = true;
    for case @ Case { name, .. } in CASES.iter().filter(is_wanted) {
        let path = folder.join(format!("{name}.csv"));
        play(case, dependency, 1.0, Some(&path))?;
        let mut answer = simulate(&path, None)?;
        if case.needs_slots && of_kind(&answer, "query")?["slots"].is_null() {
            answer = simulate(&path, Some(dependency.slots))?;
        }
        let predicted = prediction(&answer)?;
        let live = play(case, dependency, 2.0, None)?;
        let rates = (0..KINDS.len()).map(|kind| {
            let what = format!("`{}` a second", KINDS[kind]);
            (what, predicted.throughputs[kind], live.throughputs[kind])
        });
        for (what, predicted, live) in
            rates.chain([("Workers".into(), predicted.workers, live.workers)])
        {
            let error = predicted / live - 1.0;
            is_right &= error.abs() <= TOLERANCE;
            println!(
                "| {name} | {what} | {predicted:.1} | {live:.1} | {:+.0}% |",
                100.0 * error
            );
        }
        is_right &= predicted.finding == live.finding;
        println!(
            "| {name} | First finding | {} | {} | |",
            predicted.finding, live.finding
        );
    }
    ensure!(is_right, "a figure is over 20% out, or a finding differs");
    Ok(())
}

fn play(case: &Case, dependency: &Dependency, scale: f64, trace: Option<&Path>) -> Result<Figures> {
    let cores = std::thread::available_parallelism()?.get() as f64;
    let rates = [
        case.cpu * cores / RESIZE.as_secs_f64(),
        FETCH_RATE,
        case.calls * dependency.capacity,
    ];
    let (rounds, total) = (*RESIZE_ROUNDS, rates.iter().sum::<f64>());
    let pool = Pool::new();
    let recording = trace
        .map(|path| pool.record(path, Duration::MAX, u64::MAX))
        .transpose()?;
    let (mut rng, start, mut due) = (
        fastrand::Rng::with_seed(scale.to_bits()),
        Instant::now(),
        Duration::ZERO,
    );
    while due < LENGTH {
        due += Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / (scale * total));
        sleep(due.saturating_sub(start.elapsed()));
        let draw = rng.f64() * total;
        let kind = usize::from(draw > rates[0]) + usize::from(draw > rates[0] + rates[1]);
        let (size, call) = (0.5 + rng.f64(), Arc::clone(dependency.call));
        pool.task().kind(KINDS[kind]).execute(move || match kind {
            0 => churn((size * rounds) as u64),
            1 => sleep(FETCH.mul_f64(size)),
            _ => drop(call()),
        })?;
    }
    let (kinds, seconds) = (pool.kinds(), start.elapsed().as_secs_f64());
    let completed = |name| {
        kinds
            .iter()
            .find(|kind| kind.name() == name)
            .map_or(0, |it| it.completed())
    };
    let finding = pool.diagnosis().first().map(|finding| {
        let kind = kinds.iter().find(|kind| Some(kind.id()) == finding.kind());
        describe(kind.map(|kind| kind.name()), finding.cause().as_str())
    });
    let figures = Figures {
        workers: pool.stats().since_start().mean_workers(),
        throughputs: KINDS.map(|name| completed(name) as f64 / seconds),
        finding: finding.unwrap_or("none".to_owned()),
    };
    recording.map(|recording| recording.stop()).transpose()?;
    pool.shutdown_timeout(Duration::ZERO);
    // The runs in progress must leave the dependency before the next load.
    while !pool.running_tasks().is_empty() {
        sleep(FETCH);
    }
    Ok(figures)
}

fn simulate(trace: &Path, slots: Option<usize>) -> Result<Value> {
    let output = Command::new("littlepool")
        .arg("simulate")
        .arg(trace)
        .args(["--scale", "2", "--json", "--compare"])
        .args(slots.map(|slots| format!("--slots=query={slots}")))
        .output()
        .context("cannot run littlepool; install it with `cargo install --path bench`")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn of_kind<'a>(answer: &'a Value, name: &str) -> Result<&'a Value> {
    let kinds = answer["kinds"].as_array().context("no kinds")?;
    let kind = kinds.iter().find(|kind| kind["name"] == name);
    kind.with_context(|| format!("no kind `{name}`"))
}

fn prediction(answer: &Value) -> Result<Figures> {
    let throughput = |name| of_kind(answer, name).ok()?["throughput"].as_f64();
    let first = &answer["findings"][0];
    let finding = first["cause"]
        .as_str()
        .map(|cause| describe(first["kind"].as_str(), cause));
    Ok(Figures {
        workers: answer["workers_under_load"]
            .as_f64()
            .context("no workers")?,
        throughputs: KINDS.map(|name| throughput(name).unwrap_or(0.0)),
        finding: finding.unwrap_or("none".to_owned()),
    })
}

fn describe(kind: Option<&str>, cause: &str) -> String {
    format!("`{}`: {cause}", kind.unwrap_or("the pool"))
}

/// The fastest of many short trials is one that nothing interrupted.
fn rounds_in(time: Duration) -> f64 {
    const ROUNDS: u64 = 100_000;
    let trial = |_| {
        let start = Instant::now();
        churn(ROUNDS);
        ROUNDS as f64 * time.div_duration_f64(start.elapsed())
    };
    (0..40).map(trial).fold(0.0, f64::max)
}

/// Each round needs the last one's result, so a busy sibling hyperthread hardly slows it.
fn churn(rounds: u64) {
    let mix = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    black_box((0..black_box(rounds)).fold(black_box(1), mix));
}
