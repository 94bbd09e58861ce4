//! `littlepool simulate`: a load on virtual time, under each policy.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::headroom::Headroom;
use super::kind_summary::KindSummary;
use super::policy::{PolicyName, PolicyParser, PoolArgs};
use super::results::{Detail, ResultArgs, progress_bar};
use super::scenario::cores;
use super::simulation::Simulation;
use super::source::{Source, SourceArgs};
use super::summary::Summary;
use crate::load::Load;
use crate::sim::{Contender, Machine, Member};
use crate::{figures, flags, output};

/// Simulating more tasks than this is a wait worth announcing.
const MANY_TASKS: u64 = 100_000_000;
/// Without a warm-up, a forecaster learns ten steps for each second of the load, however sparse.
const LONGEST_TO_FORECAST: Duration = Duration::from_secs(6 * 3_600);
const MAX_CORES: f64 = 4_096.0;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    pool: PoolArgs,
    /// The policies to show beside --policy; with no name, none [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', num_args = 0..=1, value_parser = PolicyParser)]
    compare: Option<Vec<PolicyName>>,
    /// The cores of the simulated machine, which may be fractional [default: this machine's, or as recorded]
    #[arg(long, value_name = "N", value_parser = flags::positive_number)]
    cores: Option<f64>,
    #[command(flatten)]
    results: ResultArgs,
}

pub fn run(args: &Args) -> Result<()> {
    args.results.check(args.source.file.as_deref())?;
    let mut machine = Machine::new(args.cores.unwrap_or_else(cores));
    ensure!(
        (0.1..=MAX_CORES).contains(&machine.cores),
        "--cores must be from 0.1 to {MAX_CORES}"
    );
    let mut source = args.source.open(machine.cores)?;
    if let (None, Some(cores)) = (args.cores, source.recorded().and_then(|pool| pool.cores)) {
        machine.cores = cores.min(MAX_CORES);
    }
    machine.warmup += args.pool.warmup(&source).unwrap_or_default();
    let settings = args.pool.settings(&source);
    let others = args.others(&mut source);

    let simulation = Simulation::new(&source, settings, machine);
    let advise =
        |error| anyhow!("{error}; lower --scale, --speed or --warmup, or allow more workers");
    let chosen = simulation.prepare(args.pool.policy).map_err(advise)?;
    // A fixed pool keeps its size as the load is varied.
    let lasting = match chosen {
        Contender::Fixed(size) => PolicyName::Fixed(size),
        _ => args.pool.policy,
    };

    let all_tasks = source.tasks * (1 + others.len() as u64);
    if all_tasks > MANY_TASKS {
        output::aside(format_args!(
            "note: simulating {} tasks in all will take a while; \
             --until, --scale or --compare shortens it",
            figures::count(all_tasks)
        ));
    }
    let bar = progress_bar(all_tasks)?;
    let play = |policy, contender| simulation.run(policy, contender, tracked(&source, &bar));
    let compare = |&policy: &PolicyName| {
        let run = simulation
            .prepare(policy)
            .and_then(|contender| play(policy, contender));
        run.map_err(|error| format!("{policy} is left out: {error}"))
    };
    let (first, rest): (_, Vec<_>) = rayon::join(
        || play(args.pool.policy, chosen).map(|run| (run, Headroom::of(&simulation, lasting))),
        || others.par_iter().map(compare).collect(),
    );
    drop(bar);

    let (first, headroom) = first.map_err(advise)?;
    let mut runs = vec![first];
    for run in rest {
        match run {
            Ok(run) => runs.push(run),
            Err(note) => source.note(note),
        }
    }
    for run in runs.iter().filter(|run| !run.is_complete) {
        source.note(format!(
            "some tasks never finish under {}, and its figures leave them out",
            run.name
        ));
    }
    let detail = Detail::Simulated {
        cores: machine.cores,
        policies: runs.iter().map(Summary::of).collect(),
        kinds: (source.mix())
            .map(|mix| KindSummary::of_all(mix, &runs[0].kinds))
            .unwrap_or_default(),
        workers_under_load: source.mix().filter(|mix| !mix.span.is_zero()).map(|mix| {
            runs[0].outcome.total_until(mix.span, |point| point.workers) / mix.span.as_secs_f64()
        }),
        headroom,
    };
    args.results.publish(&source, &args.pool, &runs, &detail)
}

impl Args {
    /// The policies to show beside the chosen one.
    fn others(&self, source: &mut Source) -> BTreeSet<PolicyName> {
        let named = self.compare.as_deref().unwrap_or(&PolicyName::NAMED);
        let mut others: BTreeSet<_> = named.iter().copied().collect();
        others.extend(
            self.results
                .needs_baseline()
                .then_some(PolicyName::FixedBest),
        );
        others.remove(&self.pool.policy);
        let is_forecast_wanted = self.compare.is_some() || self.pool.warmup.is_some();
        if !is_forecast_wanted
            && source.span > LONGEST_TO_FORECAST
            && others.remove(&PolicyName::Predictive)
        {
            source.note(
                "predictive is left out, since it is slow on a long load and helps only with --warmup; \
                 --compare predictive runs it".to_owned(),
            );
        }
        others
    }
}

fn tracked(source: &Source, bar: &ProgressBar) -> Vec<Member> {
    const BATCH: u64 = 1 << 16;
    let track = |member: Member| {
        let load = member.load;
        let (bar, mut tasks) = (bar.clone(), 0);
        let arrivals = Box::new(load.arrivals.inspect(move |_| {
            tasks += 1;
            if tasks % BATCH == 0 {
                bar.inc(BATCH);
            }
        }));
        let load = Load { arrivals, ..load };
        Member { load, ..member }
    };
    source.members().into_iter().map(track).collect()
}
