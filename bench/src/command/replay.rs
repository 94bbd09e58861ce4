//! `littlepool replay`: a load on a live pool.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::metrics;
use super::policy::{PolicyName, PoolArgs};
use super::results::{Detail, ResultArgs, progress_bar};
use super::run::Run;
use super::scenario::cores;
use super::simulation::Simulation;
use super::source::{Source, SourceArgs};
use super::summary::Summary;
use crate::figures::{self, millis};
use crate::live::{self, Executor, MAX_BACKLOG};
use crate::load::{Dependency, Load};
use crate::sim::Machine;
use crate::{flags, output};

/// More tasks a second than one thread can submit on time.
const MAX_RATE: f64 = 500_000.0;
/// A run longer than this may well be a mistake.
const LONG_RUN: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    pool: PoolArgs,
    #[command(flatten)]
    results: ResultArgs,
    /// Serve the pool's metrics and live page here during the run
    #[arg(long, value_name = "ADDR", value_parser = flags::address)]
    listen: Option<SocketAddr>,
}

pub fn run(args: &Args) -> Result<()> {
    args.results.check(args.source.file.as_deref())?;
    let mut source = args.source.open(cores())?;
    let load = live_load(&mut source)?;
    check_pace(&source)?;
    let settings = args.pool.settings(&source);
    let simulation = Simulation::new(&source, settings, Machine::new(cores()));
    let contender = simulation.contender(args.pool.policy);
    let executor = Executor::new(
        contender,
        settings,
        args.pool.warmup(&source).unwrap_or_default(),
    )?;
    if let Some(address) = args.listen {
        let pool = executor
            .pool()
            .context("--listen needs a littlepool, and on-demand is tokio")?;
        output::aside(metrics::serve(pool, address)?);
    }

    // A batch has no length in time to measure progress by.
    let is_batch = source.span.is_zero();
    let bar = progress_bar(if is_batch {
        source.tasks
    } else {
        source.span.as_millis() as u64
    })?;
    let played = live::play(load, executor, |now| {
        bar.set_position(if is_batch {
            now.finished
        } else {
            now.elapsed.as_millis() as u64
        });
        bar.set_message(format!(
            "{:>10} tasks {:>4} workers",
            figures::count(now.finished),
            now.workers
        ));
        Ok(())
    })?;
    drop(bar);

    let is_complete = source.is_finished_by(&played.outcome);
    let mut runs = vec![Run::new(args.pool.policy, played.outcome, is_complete)];
    if args.results.needs_baseline() && args.pool.policy != PolicyName::FixedBest {
        // Playing it live would take as long again, and the search for its size many times that.
        let best = PolicyName::FixedBest;
        match simulation.play(best) {
            Ok(run) => runs.push(Run {
                name: format!("{best} (simulated)"),
                ..run
            }),
            Err(error) => output::aside(format_args!("note: {best} is left out: {error}")),
        }
    }
    let detail = Detail::Live {
        submitted_late_p99_ms: millis(played.late_p99),
        baseline: runs.get(1).map(Summary::of),
    };
    args.results.publish(&source, &args.pool, &runs, &detail)
}

/// A live run has one kind of task and one dependency.
fn live_load(source: &mut Source) -> Result<Load> {
    let mut load = source.load();
    let parts = source.mix().map_or(&[][..], |mix| &mix.parts);
    let mut dependencies = parts.iter().filter_map(|part| part.kind.dependency);
    if let Some(first) = dependencies.next() {
        ensure!(
            dependencies.all(|other| other == first),
            "the kinds call several dependencies, and a live run has one; \
             pick kinds with --where, or use `littlepool simulate`"
        );
        load.dependency = Dependency::with_slots(first.slots);
    }
    if parts.len() > 1 {
        source.note(
            "a live run submits all tasks as one kind, so the pool cannot hold one apart; `littlepool simulate` can"
                .to_owned(),
        );
    }
    Ok(load)
}

fn check_pace(source: &Source) -> Result<()> {
    let (tasks, span) = (figures::count(source.tasks), figures::time(source.span));
    ensure!(
        source.tasks <= MAX_BACKLOG as u64
            || source.tasks as f64 <= MAX_RATE * source.span.as_secs_f64(),
        "{tasks} tasks in {span} is past the limit of {} a second for a live run; \
         lower --speed or --scale, or use `littlepool simulate`",
        figures::number(MAX_RATE)
    );
    if source.span > LONG_RUN {
        output::aside(format_args!(
            "note: this will take {span}; --speed or --until shortens it"
        ));
    }
    Ok(())
}
