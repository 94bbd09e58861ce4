//! `littlepool simulate`: a load on virtual time, under each policy.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use indicatif::ProgressBar;

use super::policy::{PolicyName, PoolArgs};
use super::results::{Detail, ResultArgs, progress_bar};
use super::scenario::cores;
use super::source::{Source, SourceArgs};
use super::summary::Summary;
use crate::load::Load;
use crate::sim::{self, FixedSizes, Machine};
use crate::{figures, flags, output};

/// Simulating more tasks than this is a wait worth announcing.
const MANY_TASKS: u64 = 100_000_000;
const MAX_CORES: f64 = 4_096.0;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    pool: PoolArgs,
    /// The policies to show beside --policy; with no name, none [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', num_args = 0..=1, ignore_case = true)]
    compare: Option<Vec<PolicyName>>,
    /// The cores of the simulated machine [default: this machine's]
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
    machine.warmup += args.pool.warmup.unwrap_or_default();
    let mut source = args.source.open(machine.cores)?;
    let settings = args.pool.settings(source.target);
    let policies = args.policies();

    let all_tasks = source.tasks * policies.len() as u64;
    if all_tasks > MANY_TASKS {
        output::aside(format_args!(
            "note: simulating {} tasks in all will take a while; \
             --until, --scale or --compare shortens it",
            figures::count(all_tasks)
        ));
    }
    let bar = progress_bar(all_tasks)?;
    let sizes = OnceLock::new();
    let runs = map_in_parallel(&policies, |policy| {
        let contender =
            policy.contender(|| *sizes.get_or_init(|| FixedSizes::of(source.load(), settings)));
        (
            policy.name(),
            sim::run(tracked_load(&source, &bar), contender, settings, machine),
        )
    });
    drop(bar);
    for (policy, outcome) in &runs {
        source.note_unfinished(policy, outcome);
    }

    let detail = Detail::Simulated {
        cores: machine.cores,
        policies: Summary::of_all(&runs),
    };
    args.results.publish(&source, &runs, &detail)
}

impl Args {
    /// The chosen policy, then the others.
    fn policies(&self) -> Vec<PolicyName> {
        let is_compared = |policy: &PolicyName| match &self.compare {
            Some(named) => named.contains(policy),
            None => true,
        };
        let others = PolicyName::value_variants()
            .iter()
            .copied()
            .filter(is_compared);
        let chosen = self.pool.policy;
        [chosen]
            .into_iter()
            .chain(others.filter(|&other| other != chosen))
            .collect()
    }
}

fn tracked_load(source: &Source, bar: &ProgressBar) -> Load {
    const BATCH: u64 = 1 << 16;
    let (load, bar, mut tasks) = (source.load(), bar.clone(), 0);
    let arrivals = load.arrivals.inspect(move |_| {
        tasks += 1;
        if tasks % BATCH == 0 {
            bar.inc(BATCH);
        }
    });
    Load {
        arrivals: Box::new(arrivals),
        ..load
    }
}

fn map_in_parallel<T: Sync, U: Send + Sync>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let results: Vec<OnceLock<U>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 0..threads.min(items.len()) {
            scope.spawn(|| {
                let claimed = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                for index in claimed.take_while(|&index| index < items.len()) {
                    results[index].get_or_init(|| map(&items[index]));
                }
            });
        }
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}
