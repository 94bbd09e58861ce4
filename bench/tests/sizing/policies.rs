//! The other policies, built in and users' own.

use littlepool::queueing::Mms;
use littlepool::sizing::{Little, Observation, Policy, WaitProbability};
use littlepool_bench::load::{Kind, Load, Scenario, Work};
use littlepool_bench::outcome::Outcome;
use littlepool_bench::sim::{self, Contender, Machine};

use crate::{SETTINGS, at_once, mean_workers, ms, seconds, sleeps};

fn play(load: Load, policy: impl Policy) -> Outcome {
    sim::run(
        load,
        Contender::Sized(Some(Box::new(policy))),
        SETTINGS,
        Machine::new(2.0),
    )
}

/// It keeps 20 workers busy.
fn steady() -> Load {
    Load::open(sleeps(1_000.0, ms(20), 0..30))
}

#[test]
fn little_keeps_the_offered_load_and_its_headroom() {
    let workers = mean_workers(&play(steady(), Little::new().headroom(1.0)), 10..29);
    assert!((39.0..42.0).contains(&workers), "{workers}");
}

#[test]
fn wait_probability_keeps_the_fewest_workers_under_its_threshold() {
    let is_enough =
        |&size: &usize| Mms::new(1_000.0, 50.0, size).unwrap().wait_probability() <= 1e-4;
    let fewest = (21..).find(is_enough).unwrap() as f64;
    let run = play(steady(), WaitProbability::new().threshold(1e-4));
    let workers = mean_workers(&run, 10..29);
    assert!((workers - fewest).abs() <= 1.5, "{workers} for {fewest}");
}

#[test]
fn a_policy_that_asks_for_too_few_does_not_cost_the_target() {
    let runs = [
        play(steady(), Little::new().headroom(0.0)),
        play(steady(), WaitProbability::new()),
        play(steady(), |_: &Observation| 0),
    ];
    for run in runs {
        assert!(run.wait_p99 <= SETTINGS.target(), "{:?}", run.wait_p99);
    }
}

#[test]
fn every_policy_sits_under_the_guards() {
    fn assert_guarded<P: Policy>(policy: impl Fn() -> P) {
        let load = |kind| Scenario::new(kind, 2.0, 1).load();
        assert!(play(load(Kind::Cpu), policy()).peak_workers <= 4);
        assert!(play(load(Kind::Bottleneck), policy()).peak_in(seconds(5..8)) <= 20);
    }
    assert_guarded(Little::new);
    assert_guarded(WaitProbability::new);
    assert_guarded(|| |seen: &Observation| 4 * seen.running());
}

#[test]
fn a_policy_cannot_put_a_crowd_on_a_backlog_that_no_worker_has_tried() {
    let sleeper = at_once(1, ms(0), Work::Sleep(ms(100)));
    let batch = at_once(1_000, ms(0), Work::Compute(ms(3)));
    let run = play(Load::open(sleeper.chain(batch)), |_: &Observation| 500);
    let peak = run.peak_in(seconds(0..1));
    assert!(peak <= 10, "{peak}");
}

#[test]
fn a_policy_that_panics_is_replaced_by_the_default() {
    let run = play(steady(), |_: &Observation| panic!("in the policy"));
    assert_eq!(run.worker_seconds, crate::play(steady()).worker_seconds);
}
