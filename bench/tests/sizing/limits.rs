//! Bursts, the guards, and the limit that the pool names.

use std::time::Duration;

use littlepool::sizing::Limit;
use littlepool_bench::load::{Dependency, Kind, Load, Scenario, Work, poisson};
use littlepool_bench::sim::{self, Contender, Machine};

use crate::{SETTINGS, at_once, mean_workers, ms, play, seconds, sleeps};

#[test]
fn tasks_that_block_for_seconds_get_one_worker_each_within_a_few_targets() {
    for earlier_rate in [0.0, 100.0] {
        let blockers = at_once(50, ms(3_000), Work::Sleep(ms(5_000)));
        let run = play(Load::open(
            sleeps(earlier_rate, ms(1), 0..3).chain(blockers),
        ));
        assert!(run.wait_max <= 3 * SETTINGS.target(), "{:?}", run.wait_max);
        assert_eq!(run.peak_workers, 50);
    }
}

#[test]
fn a_trickle_does_not_keep_a_bursts_workers() {
    let burst = at_once(300, Duration::ZERO, Work::Sleep(ms(100)));
    let run = play(Load::open(burst.chain(sleeps(20.0, ms(1), 1..10))));
    assert!(run.peak_workers > 200);
    assert!(
        mean_workers(&run, 3..9) < 2.5,
        "{}",
        mean_workers(&run, 3..9)
    );
}

#[test]
fn lasting_cpu_overload_settles_near_the_cores_even_under_a_quota() {
    for cores in [0.5, 1.0, 1.5, 8.0] {
        let overload = poisson(1_000.0 * cores, seconds(0..6), 1, |_| Work::Compute(ms(2)));
        let run = sim::run(
            Load::open(overload),
            Contender::Sized(None),
            SETTINGS,
            Machine::new(cores),
        );
        assert_eq!(run.peak_in(seconds(1..6)) as f64, cores.ceil());
        assert_eq!(run.limits, [Limit::Cpu]);
    }
}

#[test]
fn a_backlog_of_computation_gets_every_core_long_before_it_is_late() {
    let settings = SETTINGS.with_target(ms(1_000));
    let play = |work| {
        let load = Load::open(at_once(400, Duration::ZERO, work));
        sim::run(load, Contender::Sized(None), settings, Machine::new(8.0))
    };
    let run = play(Work::Compute(ms(1)));
    assert_eq!(run.peak_workers, 8);
    assert!(run.finished <= ms(400 / 8 + 5), "{:?}", run.finished);
    assert_eq!(play(Work::Sleep(ms(1))).peak_workers, 1);
}

#[test]
fn a_pool_that_was_cpu_bound_grows_once_its_work_blocks() {
    let overload = at_once(700, Duration::ZERO, Work::Compute(ms(3)));
    let run = play(Load {
        scored_from: ms(1_500),
        ..Load::open(overload.chain(sleeps(1_000.0, ms(100), 1..6)))
    });
    assert!(run.wait_p99 <= SETTINGS.target(), "{:?}", run.wait_p99);
}

#[test]
fn without_thread_signals_a_cpu_bound_batch_still_settles() {
    for cores in [1.0, 2.0, 8.0] {
        let machine = Machine {
            thread_signals: false,
            ..Machine::new(cores)
        };
        let load = Scenario::new(Kind::Cpu, cores, 1).load();
        let run = sim::run(load, Contender::Sized(None), SETTINGS, machine);
        let settled = run.peak_in(run.finished / 2..Duration::MAX);
        assert!(
            (cores..=4.0 * cores).contains(&(settled as f64)),
            "{cores}: {settled}"
        );
    }
}

#[test]
fn a_dependency_that_saturates_by_slowing_down_is_found() {
    let calls = |time, span| poisson(500.0, seconds(span), 1, move |_| Work::Dependency(ms(time)));
    let run = play(Load {
        dependency: Dependency::with_slots(10),
        ..Load::open(calls(5, 0..5).chain(calls(40, 5..30)))
    });
    assert!(
        run.peak_in(seconds(25..30)) <= 20,
        "{}",
        run.peak_in(seconds(25..30))
    );
    assert!(run.mean_of(seconds(25..30), |point| point.throughput) >= 0.93 * 250.0);
    assert!(run.limits.contains(&Limit::Downstream));
}

#[test]
fn runs_that_become_longer_are_hardly_ever_taken_for_a_saturated_dependency() {
    let is_held_back = |&seed: &u64| {
        let scenario = Scenario::new(Kind::Slowdown, 2.0, seed);
        !play(scenario.load()).limits.is_empty()
    };
    assert_eq!((1..=100).filter(is_held_back).count(), 0);
}

#[test]
fn a_pool_that_is_too_small_says_so_and_whether_anything_finishes() {
    let settings = SETTINGS.with_workers(1, 8);
    let limits = |load| sim::run(load, Contender::Sized(None), settings, Machine::new(2.0)).limits;
    assert_eq!(
        limits(Load::open(sleeps(1_000.0, ms(20), 0..2))),
        [Limit::Maximum]
    );
    let stuck = at_once(9, Duration::ZERO, Work::Sleep(ms(10_000)));
    assert_eq!(limits(Load::open(stuck)), [Limit::Maximum, Limit::Stalled]);
}

#[test]
fn a_fixed_pool_has_no_guards() {
    let settings = SETTINGS.with_workers(100, 100);
    for kind in [Kind::Cpu, Kind::Bottleneck] {
        let load = Scenario::new(kind, 2.0, 1).load();
        let run = sim::run(load, Contender::Sized(None), settings, Machine::new(2.0));
        assert_eq!((run.resizes, run.limits), (0, vec![Limit::Maximum]));
    }
}

#[test]
fn a_fixed_pool_with_a_backlog_is_looked_at_seldom() {
    let settings = SETTINGS.with_workers(2, 2);
    let load = Load::open(at_once(200, ms(0), Work::Sleep(ms(20))));
    let run = sim::run(load, Contender::Sized(None), settings, Machine::new(2.0));
    let looks = run.mean_of(seconds(1..2), |point| point.wake_rate);
    assert!((1.0..500.0).contains(&looks), "{looks} a second");
}
