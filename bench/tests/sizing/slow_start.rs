//! Workers that take long to start, with and without a forecast.

use std::f64::consts::TAU;
use std::time::Duration;

use littlepool::sizing::Predictive;
use littlepool::unstable::Settings;
use littlepool_bench::load::{Load, Work};
use littlepool_bench::outcome::Outcome;
use littlepool_bench::sim::{self, Contender, Machine};

use crate::{SETTINGS, at_once, mean_workers, ms, sleeps};

fn play(load: Load, contender: Contender, keep_alive: Option<Duration>) -> Outcome {
    let machine = Machine {
        warmup: ms(1_000),
        ..Machine::new(2.0)
    };
    sim::run(
        load,
        contender,
        Settings {
            keep_alive,
            ..SETTINGS
        },
        machine,
    )
}

/// It needs 28 workers for ten seconds, and then a few.
fn rush() -> Load {
    Load::open(sleeps(1_000.0, ms(20), 0..10).chain(sleeps(20.0, ms(20), 10..40)))
}

#[test]
fn workers_that_are_on_their_way_are_not_ordered_again() {
    // A thousand runs queue before the first of them is ready.
    let run = play(rush(), Contender::Sized(None), None);
    assert!(run.peak_workers <= 3 * 28, "{}", run.peak_workers);
    assert!(run.wait_max <= ms(1_500), "{:?}", run.wait_max);
}

#[test]
fn one_worker_seen_asleep_does_not_order_a_crowd_for_work_that_also_computes() {
    for warmup in [6, 20, 200, 1_000] {
        let (compute, sleep) = (ms(1), ms(9));
        let backlog = at_once(12_000, Duration::ZERO, Work::Both { compute, sleep });
        let machine = Machine {
            warmup: ms(warmup),
            ..Machine::new(2.0)
        };
        let run = sim::run(
            Load::open(backlog),
            Contender::Sized(None),
            SETTINGS,
            machine,
        );
        assert!(run.peak_workers <= 80, "{warmup} ms: {}", run.peak_workers);
        assert!(mean_workers(&run, 3..5) >= 18.0, "{warmup} ms");
    }
}

#[test]
fn a_burst_that_blocks_has_its_workers_within_two_start_up_times() {
    let burst = at_once(300, Duration::ZERO, Work::Sleep(ms(10_000)));
    let run = play(Load::open(burst), Contender::Sized(None), None);
    assert!(run.wait_max <= ms(2_500), "{:?}", run.wait_max);
}

#[test]
fn a_chance_lull_in_finishes_does_not_order_a_crowd() {
    let run = play(
        Load::open(sleeps(400.0, ms(100), 0..3_000)),
        Contender::Sized(None),
        None,
    );
    let peak = run.peak_in(crate::seconds(20..3_000));
    assert!(peak <= 85, "{peak} workers for a load that needs 53");
}

#[test]
fn slow_starters_are_kept_longer_unless_keep_alive_says_otherwise() {
    let after_the_rush = |run: &Outcome| mean_workers(run, 12..14);
    let slow = play(rush(), Contender::Sized(None), None);
    assert!(after_the_rush(&slow) >= 25.0 && mean_workers(&slow, 20..39) <= 6.0);
    assert!(after_the_rush(&crate::play(rush())) <= 6.0);
    assert!(after_the_rush(&play(rush(), Contender::Sized(None), Some(ms(100)))) <= 6.0);
    let patient = play(rush(), Contender::Sized(None), Some(ms(20_000)));
    assert!(mean_workers(&patient, 25..29) >= 25.0 && mean_workers(&patient, 32..39) <= 6.0);
}

#[test]
fn a_forecast_has_workers_ready_for_a_cycle() {
    let cycle = || {
        let rate = |second| 300.0 + 250.0 * (TAU * second as f64 / 12.0).sin();
        let arrivals =
            (0..900).flat_map(move |second| sleeps(rate(second), ms(100), second..second + 1));
        Load {
            scored_from: ms(600_000),
            ..Load::open(arrivals)
        }
    };
    let reactive = play(cycle(), Contender::Sized(None), None);
    let predictive = play(
        cycle(),
        Contender::Sized(Some(Box::new(Predictive::new()))),
        None,
    );
    assert!(
        2 * predictive.missed <= reactive.missed,
        "{} and {}",
        predictive.missed,
        reactive.missed
    );
    assert!(predictive.worker_seconds <= 1.2 * reactive.worker_seconds);
}
