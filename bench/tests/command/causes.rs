//! The conclusion names the right kind and cause, and only remedies that help.

use serde_json::Value;

use crate::made_up::{Recording, kind};
use crate::{Desk, number};

const NO_LIMIT: [usize; 2] = [999; 2];
const EAGER: &str = "eager,0,,,,,,1\n";

#[track_caller]
fn assert_says(result: &Value, words: &str) {
    let conclusion = result["conclusion"].as_str().unwrap();
    assert!(
        conclusion.contains(words),
        "{words:?} is not in {conclusion:?}"
    );
}

/// The diagnosis and the search for headroom must agree.
#[track_caller]
fn assert_blames(result: &Value, kind: &str, cause: &str) {
    let (first, headroom) = (&result["findings"][0], &result["headroom"]);
    assert_eq!(
        [&first["kind"], &first["cause"]],
        [kind, cause],
        "{result:#}"
    );
    assert_eq!(
        [&headroom["kind"], &headroom["limit"]],
        [kind, cause],
        "{result:#}"
    );
    assert_says(result, first["summary"].as_str().unwrap());
}

#[test]
fn a_saturated_dependency_is_blamed_with_its_size_whatever_the_pool() {
    let recording = || Recording::healthy().add(&["query"], 150.0, 25, 0, NO_LIMIT);
    for (settings, flags) in [
        ("", ""),
        (EAGER, ""),
        ("", "--workers 1..30"),
        ("", "--workers 40"),
        ("", "--policy on-demand"),
        ("", "--policy fixed:2000"),
    ] {
        let result = recording()
            .with(settings)
            .ask(&format!("--slots query=6 --scale 2 {flags}"));
        assert_blames(&result, "query", "downstream");
        assert_says(&result, "more workers finish no more than 6 do");
        assert_says(&result, "its dependency serves only 6 at once");
    }
}

#[test]
fn no_pool_size_is_recommended_where_something_is_saturated() {
    let calls = |rate, millis| Recording::new().add(&["query"], rate, millis, 0, NO_LIMIT);
    let computation = Recording::new().add(&["resize"], 220.0, 10, 1, NO_LIMIT);
    for (recording, flags, size, remedy) in [
        (calls(260.0, 25), "--slots 6", 6.0, "A larger dependency"),
        (
            calls(40.0, 2_000),
            "--slots 50",
            50.0,
            "A larger dependency",
        ),
        (computation, "", 2.0, "More cores"),
    ] {
        let result = recording.compare(flags, "fixed-best,fixed:3000");
        assert_says(&result, "No pool size helps");
        assert_says(&result, remedy);
        let [_, best, huge] = &result["policies"].as_array().unwrap()[..] else {
            panic!("{result:#}");
        };
        assert_eq!(number(best, "peak_workers"), size);
        assert!(
            huge["tasks_over_target"] == 0 && huge["holds"] == false,
            "{huge}"
        );
    }
    assert_says(
        &Desk::new().json("simulate crowd --compare fixed-best"),
        "serves only 10 at once",
    );
}

#[test]
fn a_busy_dependency_is_not_a_saturated_one() {
    for (rate, millis, slots) in [(200.0, 25, 6), (300.0, 2, 1), (3.0, 2_000, 10)] {
        let recording = Recording::new().add(&["query"], rate, millis, 0, NO_LIMIT);
        let result = recording.ask(&format!("--slots {slots} --policy on-demand"));
        assert_eq!(result["holds"], true, "{result:#}");
    }
}

#[test]
fn a_kind_that_misses_comes_first_even_if_the_total_holds() {
    let recording = Recording::new().add(&["fetch"], 900.0, 2, 0, NO_LIMIT);
    let recording = recording.add(&["report"], 5.0, 400, 0, NO_LIMIT);
    let result = recording.with("max_running,0,report,,,,,3\n").ask("");
    assert!(number(&result, "tasks_over_target") < number(&result, "tasks") / 100.0);
    let conclusion = result["conclusion"].as_str().unwrap();
    assert!(
        conclusion.starts_with("`report` misses the 10 ms target"),
        "{conclusion}"
    );
    assert_blames(&result, "report", "kind_limit");
    assert!(result["holds"] == false && kind(&result, "fetch")["cause"].is_null());
}

#[test]
fn a_recorded_fixed_pool_runs_out_of_workers() {
    let recording = Recording::new().add(&["fetch"], 300.0, 20, 0, NO_LIMIT);
    let recording = recording.add(&["resize"], 150.0, 4, 1, NO_LIMIT);
    let recording = recording.with("min_workers,0,,,,,,12\nmax_workers,0,,,,,,12\n");
    let result = recording.compare("--scale 2", "fixed-best");
    assert_blames(&result, "fetch", "maximum");
    assert_says(
        &result,
        "The cause is the pool's size, which is at most 12.",
    );
    assert_says(&result, "The smallest fixed pool that holds it");
}

#[test]
fn workers_that_are_slow_to_start_are_the_cause() {
    let result = Desk::new().json("simulate step --warmup 500ms --compare");
    assert_eq!(result["findings"][0]["cause"], "slow_start");
}

#[test]
fn every_policy_and_every_terse_column_has_a_line_that_explains_it() {
    let desk = Desk::new();
    let text = desk.text("simulate steady --scale 0.1 --report r.html");
    let page = desk.read("r.html");
    for term in [
        "worker-seconds",
        "too few",
        "too many",
        "late",
        "erlang",
        "little",
        "fixed-best",
    ] {
        assert!(text.contains(&format!("\n  {term}  ")), "{term}: {text}");
        assert!(page.contains(&format!("<dt>{term}</dt><dd>")), "{term}");
    }
}
