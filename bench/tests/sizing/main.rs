//! The pool's real sizing code, on virtual time.

mod limits;
mod policies;
mod reference;
mod simulator;
mod slow_start;
mod sweep;
mod table;

use std::ops::Range;
use std::time::Duration;

use littlepool::unstable::Settings;
use littlepool_bench::load::{Arrival, Load, Work, exponential, poisson};
use littlepool_bench::outcome::Outcome;
use littlepool_bench::sim::{self, Contender, Machine};

const SETTINGS: Settings = Settings::DEFAULT.with_target(ms(5));

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn seconds(span: Range<u64>) -> Range<Duration> {
    Duration::from_secs(span.start)..Duration::from_secs(span.end)
}

/// Poisson arrivals of exponential sleeps.
fn sleeps(rate: f64, mean: Duration, span: Range<u64>) -> impl Iterator<Item = Arrival> + Send {
    let seed = span.start + 1;
    poisson(rate, seconds(span), seed, move |rng| {
        Work::Sleep(exponential(rng, mean))
    })
}

fn at_once(count: usize, at: Duration, work: Work) -> impl Iterator<Item = Arrival> + Send {
    std::iter::repeat_n(Arrival { at, work }, count)
}

/// The default pool on two cores.
fn play(load: Load) -> Outcome {
    sim::run(load, Contender::Sized(None), SETTINGS, Machine::new(2.0))
}

fn mean_workers(run: &Outcome, span: Range<u64>) -> f64 {
    run.mean_of(seconds(span), |point| point.workers)
}
