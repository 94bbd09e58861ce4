//! `littlepool demo`: a pool that follows a load up and down.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use littlepool::unstable::Settings;
use littlepool::{Pool, Stats};

use super::metrics;
use crate::figures::{self, millis, number};
use crate::live::{self, Executor};
use crate::load::{Load, Work, exponential, poisson};
use crate::sim::Contender;
use crate::{flags, output};

/// Tasks a second, in phases of equal length.
const RATES: [f64; 10] = [
    100.0, 400.0, 1_000.0, 2_000.0, 3_000.0, 3_000.0, 1_500.0, 600.0, 200.0, 50.0,
];
const SERVICE: Duration = Duration::from_millis(20);
const LINE_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to serve the metrics; port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = flags::address)]
    listen: SocketAddr,
    /// The time within which 99% of tasks should start
    #[arg(long, value_name = "TIME", default_value = "10ms", value_parser = flags::positive_time)]
    target: Duration,
    /// How long the load lasts
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = flags::positive_time)]
    length: Duration,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = Settings {
        min: 1,
        max: 512,
        wait_target: args.target,
        keep_alive: None,
    };
    let executor = Executor::new(Contender::Sized(None), settings, Duration::ZERO)?;
    let pool = executor
        .pool()
        .expect("a pool that sizes itself is a littlepool")
        .clone();
    let serving = metrics::serve(&pool, args.listen)?;
    output::line(format_args!(
        "For {}, tasks of {} on average arrive at a rate that rises and falls.\n\
         The pool is told only to start 99% of them within {}.\n{serving}\n",
        figures::time(args.length),
        figures::time(SERVICE),
        figures::time(args.target),
    ))?;
    output::line(columns(
        ["time", "λ /s", "W ms", "L", "λW", "p99 wait ms", "workers"],
        "latest resize",
    ))?;

    let (mut before, mut due) = (pool.stats(), LINE_EVERY);
    let played = live::play(load(args.length), executor, |progress| {
        if progress.elapsed >= due {
            let now = pool.stats();
            output::line(row(due, &pool, &before, &now))?;
            (before, due) = (now, due + LINE_EVERY);
        }
        Ok(())
    })?;
    let outcome = played.outcome;
    output::line(format_args!(
        "\n{} tasks; p99 wait {} against a target of {}; {} workers on average, and {} at most.",
        figures::count(outcome.tasks),
        figures::time(outcome.wait_p99),
        figures::time(args.target),
        number(outcome.mean_workers),
        outcome.peak_workers,
    ))
}

fn load(length: Duration) -> Load {
    let phase = length / RATES.len() as u32;
    let arrivals = (0..).zip(RATES).flat_map(move |(index, rate): (u32, f64)| {
        let span = phase * index..phase * (index + 1);
        poisson(rate, span, index.into(), |rng| {
            Work::Sleep(exponential(rng, SERVICE))
        })
    });
    // The extra time lets the last second have its line.
    Load {
        length: length + Duration::from_millis(100),
        ..Load::open(arrivals)
    }
}

fn row(time: Duration, pool: &Pool, before: &Stats, now: &Stats) -> String {
    let window = now.since(before);
    let (rate, sojourn) = (window.arrival_rate(), window.mean_sojourn());
    let mut resizes = pool.resizes();
    resizes.retain(|resize| (before.age()..now.age()).contains(&resize.at()));
    let resize = match &resizes[..] {
        [] => String::new(),
        [only] => only.to_string(),
        [earlier @ .., last] => format!("{last} [+{}]", earlier.len()),
    };
    let cells = [
        format!("{} s", time.as_secs()),
        format!("{rate:.0}"),
        format!("{:.1}", millis(sojourn)),
        format!("{:.1}", window.mean_in_system()),
        format!("{:.1}", rate * sojourn.as_secs_f64()),
        format!("{:.2}", millis(window.queue_wait().quantile(0.99))),
        now.workers().to_string(),
    ];
    columns(cells.each_ref().map(String::as_str), &resize)
}

fn columns(
    [time, rate, sojourn, in_system, product, wait, workers]: [&str; 7],
    resize: &str,
) -> String {
    let line = format!(
        "{time:>5} {rate:>6} {sojourn:>6} {in_system:>6} {product:>6} {wait:>12} {workers:>8}  {resize}"
    );
    line.trim_end().to_owned()
}
