//! Accuracy on public count series, which are credited in docs/forecasting.md.

use littlepool::forecast::{Auto, Lstm};

use crate::ratio;

const TAXI: &str = "nab_nyc_taxi.csv";

fn counts(file: &str) -> Vec<f64> {
    let path = format!("{}/../../shared/traces/{file}", env!("CARGO_MANIFEST_DIR"));
    let table = std::fs::read_to_string(&path).expect(&path);
    let count = |line: &str| line.split_once(',')?.1.trim().parse().ok();
    table
        .lines()
        .skip(1)
        .map(|line| count(line).expect(line))
        .collect()
}

#[track_caller]
fn assert_auto_within(file: &str, horizon: usize, bar: f64) {
    let ratio = ratio(Auto::new(horizon), &counts(file), horizon);
    assert!(ratio <= bar, "{file}, {horizon} ahead: {ratio}");
}

#[test]
#[ignore = "reads a series from outside the repository"]
fn auto_keeps_up_on_the_world_cup_one_step_ahead() {
    assert_auto_within("worldcup98_per_minute.csv", 1, 1.05);
}

#[test]
#[ignore = "reads a series from outside the repository"]
fn auto_keeps_up_on_the_world_cup_ten_steps_ahead() {
    assert_auto_within("worldcup98_per_minute.csv", 10, 1.05);
}

#[test]
#[ignore = "reads a series from outside the repository"]
fn auto_keeps_up_on_a_noisy_load_balancer() {
    assert_auto_within("nab_elb_request_count.csv", 1, 1.05);
    assert_auto_within("nab_elb_request_count.csv", 10, 1.05);
}

#[test]
#[ignore = "reads a series from outside the repository"]
fn auto_wins_on_taxi_rides() {
    assert_auto_within(TAXI, 1, 0.65);
    assert_auto_within(TAXI, 10, 0.45);
}

#[test]
#[ignore = "reads a series from outside the repository"]
fn the_lstm_alone_wins_on_taxi_rides_whatever_its_seed() {
    let series = counts(TAXI);
    for seed in 0..3 {
        let ratio = ratio(Lstm::with_seed(10, seed), &series, 10);
        assert!(ratio <= 0.45, "seed {seed}: {ratio}");
    }
}
