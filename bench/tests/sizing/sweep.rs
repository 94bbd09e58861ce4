//! Random loads, on seeds that the sizing was not tuned on.

use littlepool_bench::load::Verdict;
use littlepool_bench::sweep::{Healthy, Tally};

fn missed(bars: Vec<Verdict>) -> Vec<&'static str> {
    let missed = bars.iter().filter(|bar| !bar.holds());
    missed
        .inspect(|bar| println!("{bar}"))
        .map(|bar| bar.what)
        .collect()
}

#[test]
fn healthy_loads_hold_the_target_on_few_workers() {
    assert_eq!(missed(Tally::healthy(5_000..5_200).bars()), [""; 0]);
}

#[test]
fn saturated_dependencies_are_found_and_held() {
    let tally = Tally::saturated(5_000..5_100);
    // Until enough calls finish, some overloads look like healthy long tasks, which come first.
    assert_eq!(
        missed(tally.bars()),
        ["p95 peak workers in a first overload"]
    );
}

#[test]
fn healthy_kinds_hold_the_target_beside_troubled_ones() {
    assert_eq!(missed(Tally::mixes(5_000..5_060).bars()), [""; 0]);
}

#[test]
fn a_lull_is_no_baseline_for_the_load_that_follows_it() {
    let on_and_off = Healthy::draw(144).score().unwrap();
    assert!(on_and_off.wait <= 1.0, "{on_and_off:?}");
}
