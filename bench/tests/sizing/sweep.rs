//! Random loads. The sizing was tuned on these seeds; the benchmarks report others.

use littlepool_bench::load::Verdict;
use littlepool_bench::sweep::{Healthy, Saturated, Tally};

fn missed(bars: Vec<Verdict>) -> Vec<&'static str> {
    let missed = bars.iter().filter(|bar| !bar.holds());
    missed
        .inspect(|bar| println!("{bar}"))
        .map(|bar| bar.what)
        .collect()
}

#[test]
fn healthy_loads_hold_the_target_on_few_workers() {
    let tally = Tally::healthy(0..200);
    // The workers that drain a sudden queue are kept if it comes again, which can pass on-demand's.
    assert_eq!(
        missed(tally.bars()),
        ["loads with more workers than on-demand"]
    );
    assert!(
        tally
            .scores
            .iter()
            .all(|(_, score)| score.workers_to_on_demand <= 1.05)
    );
}

#[test]
fn saturated_dependencies_are_found_and_held() {
    let tally = Tally::saturated(0..60);
    // Until enough calls finish, some overloads look like healthy long tasks, which come first.
    assert_eq!(
        missed(tally.bars()),
        ["p95 peak workers in a first overload"]
    );
}

#[test]
fn healthy_kinds_hold_the_target_beside_troubled_ones() {
    assert_eq!(missed(Tally::mixes(0..60).bars()), [""; 0]);
}

fn assert_holds_the_target(seed: u64) {
    let score = Healthy::draw(seed).score().unwrap();
    assert!(score.wait <= 1.0, "{score:?}");
}

#[test]
fn a_lull_is_no_baseline_for_the_load_that_follows_it() {
    assert_holds_the_target(144);
}

#[test]
fn a_test_of_healthy_work_ends_before_it_spoils_the_percentile() {
    // Workers that were not all in use, a short baseline, workers left from before the test, and a
    // group of long tasks that begins during it.
    [1_003, 5_373, 8_073, 5_098]
        .into_iter()
        .for_each(assert_holds_the_target);
}

#[test]
fn a_rise_in_capacity_is_followed_though_throughput_hardly_shows_it() {
    let score = Saturated::draw(56).score();
    assert!(score.has_settled(), "{score:?}");
}

#[test]
fn runs_that_finish_in_waves_do_not_prolong_a_probe() {
    let score = Saturated::draw(43).score();
    assert!(score.probing_cost.unwrap() <= 0.03, "{score:?}");
}
