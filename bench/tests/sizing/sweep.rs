//! Random loads. The sizing was tuned on these seeds; the benchmarks report others.

use littlepool_bench::load::Verdict;
use littlepool_bench::sweep::{Healthy, Mix, Program, Tally};

fn assert_hold(bars: Vec<Verdict>) {
    let missed = Vec::from_iter(bars.iter().filter(|bar| !bar.holds()));
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn random_programs_do_as_well_as_on_a_plain_pool() {
    assert_hold(Tally::programs(0..240).bars());
}

#[test]
fn healthy_loads_hold_the_target_on_few_workers() {
    assert_hold(Tally::healthy(0..60).bars());
}

#[test]
fn saturated_dependencies_are_found_and_held() {
    assert_hold(Tally::saturated(0..80).bars());
}

#[test]
fn healthy_kinds_hold_the_target_beside_troubled_ones() {
    assert_hold(Tally::mixes(3..30).bars());
}

#[test]
fn healthy_loads_that_resemble_a_queue_hold_the_target() {
    // Runs that start together, a few clients in a closed loop, and runs that get longer.
    for seed in [73, 115, 8_152, 30_043] {
        let score = Healthy::draw(seed).score().unwrap();
        assert!(score.wait <= 1.0, "{seed}: {score:?}");
    }
}

#[test]
fn a_barrier_is_no_queue_and_a_kind_that_has_stopped_keeps_no_workers() {
    for seed in [105_873, 102_283] {
        let score = Program::draw(seed).score();
        assert!(score.extra_wait.unwrap() <= 1.0, "{seed}: {score:?}");
    }
}

#[test]
fn kinds_that_all_get_into_trouble_at_once_leave_workers_for_the_rest() {
    let mix = Mix::draw(30_368);
    for target in [mix.target, None] {
        let score = Mix {
            target,
            room: None,
            ..mix.clone()
        }
        .score();
        assert!(
            score.healthy_waits.iter().all(|&wait| wait <= 1.0),
            "{score:?}"
        );
    }
}
