//! `littlepool bench`: the scenarios on live pools, each figure beside its expected value.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::scenario::{Scaling, cores};
use super::summary::Summary;
use crate::figures::{self, millis};
use crate::live::{self, Executor, Played};
use crate::load::{Kind, Scenario, Verdict};
use crate::outcome::Outcome;
use crate::sim::Contender;
use crate::{flags, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The scenarios to play [default: all, which takes a few minutes]
    #[arg(value_name = "SCENARIO", value_delimiter = ',')]
    scenarios: Vec<Kind>,
    /// The time within which 99% of tasks should start [default: 5ms]
    #[arg(long, value_name = "TIME", value_parser = flags::positive_time)]
    target: Option<Duration>,
    #[command(flatten)]
    scaling: Scaling,
    /// Leave out tokio's spawn_blocking
    #[arg(long)]
    no_tokio: bool,
    /// Size without Linux's view of which threads are blocked, as on other systems
    #[arg(long)]
    no_thread_signals: bool,
    /// Instead, simulate this many random loads of each family (reference, healthy, saturated, mixed), from --seed on
    #[arg(long, value_name = "LOADS", value_parser = clap::value_parser!(u64).range(1..=1_000_000),
          conflicts_with_all = ["scenarios", "target", "no_tokio", "no_thread_signals"])]
    sweep: Option<u64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Results {
    cores: f64,
    scenarios: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    scenario: String,
    littlepool: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokio: Option<Summary>,
    erlang_size: Option<f64>,
    submitted_late_p99_ms: f64,
    holds: bool,
    bars: Vec<Verdict>,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(loads) = args.sweep {
        let first = args.scaling.scenario(Kind::Steady, 1.0, None)?.seed;
        return super::sweep::run(first..first.saturating_add(loads), args.json);
    }
    littlepool::unstable::use_thread_signals(!args.no_thread_signals);
    let kinds = if args.scenarios.is_empty() {
        Kind::all()
    } else {
        &args.scenarios
    };
    let mut results = Results {
        cores: cores(),
        scenarios: Vec::new(),
    };
    for &kind in kinds {
        let row = Row::measure(
            &args.scaling.scenario(kind, results.cores, args.target)?,
            args,
        )?;
        if !args.json {
            output::line(row.describe())?;
        }
        results.scenarios.push(row);
    }
    if args.json {
        output::json(&results)?;
    }
    let missed = results.scenarios.iter().filter(|row| !row.holds);
    let missed: Vec<&str> = missed.map(|row| row.scenario.as_str()).collect();
    ensure!(
        missed.is_empty(),
        "a figure is worse than expected in {}",
        missed.join(", ")
    );
    Ok(())
}

fn play(scenario: &Scenario, contender: Contender) -> Result<Played> {
    let executor = Executor::new(contender, scenario.settings(), scenario.start_hook())?;
    live::play(scenario.load(), executor, |_| Ok(()))
}

fn judge(scenario: &Scenario, run: &Outcome, args: &Args) -> Result<Vec<Verdict>> {
    if args.no_thread_signals && scenario.kind == Kind::Cpu {
        let measured = run.peak_in(run.finished / 2..Duration::MAX) as f64;
        let bar = 4.0 * scenario.cores.ceil();
        return Ok(vec![Verdict {
            what: "settled workers",
            measured,
            bar,
            at_most: true,
        }]);
    }
    let mut failure = None;
    let bars = scenario.judge(run, &mut |size| {
        let played = play(scenario, Contender::Fixed(size)).map_err(|error| failure = Some(error));
        played.map(|played| played.outcome).unwrap_or_default()
    });
    failure.map_or(Ok(bars), Err)
}

impl Row {
    fn measure(scenario: &Scenario, args: &Args) -> Result<Self> {
        let played = play(scenario, Contender::Sized(None))?;
        let bars = judge(scenario, &played.outcome, args)?;
        let tokio = (!args.no_tokio)
            .then(|| play(scenario, Contender::OnDemand))
            .transpose()?;
        Ok(Self {
            scenario: scenario.kind.name(),
            littlepool: Summary::new("littlepool", &played.outcome),
            tokio: tokio.map(|played| Summary::new("tokio", &played.outcome)),
            erlang_size: scenario.erlang_size(),
            submitted_late_p99_ms: millis(played.late_p99),
            holds: bars.iter().all(Verdict::holds),
            bars,
        })
    }

    fn describe(&self) -> String {
        let pools = [Some(&self.littlepool), self.tokio.as_ref()];
        let mut lines = vec![figures::table(
            &Summary::rows(&self.scenario, pools.into_iter().flatten()),
            1,
        )];
        lines.extend(self.bars.iter().map(Verdict::marked));
        let size = self
            .erlang_size
            .map(|size| format!("Erlang size {}; ", figures::short(size)));
        let late = figures::number(self.submitted_late_p99_ms);
        lines.push(format!(
            "  {}99% of tasks were submitted within {late} ms of their time\n",
            size.unwrap_or_default()
        ));
        lines.join("\n")
    }
}
