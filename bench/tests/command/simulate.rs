use serde_json::Value;

use crate::{Desk, number};

const COUNTS: &str = "simulate counts.csv --time when --count hits --service 200ms";

fn policies(result: &Value) -> Vec<&str> {
    let all = result["policies"].as_array().unwrap();
    all.iter()
        .map(|run| run["policy"].as_str().unwrap())
        .collect()
}

#[test]
fn the_chosen_policy_is_at_the_top_level_and_the_rest_are_nested() {
    let result = Desk::new().json(&format!("{COUNTS} --policy little"));
    let expected = [
        "little",
        "erlang",
        "wait-probability",
        "predictive",
        "fixed-mean",
        "fixed-peak",
        "on-demand",
    ];
    assert_eq!(policies(&result), expected);
    for key in ["tasks", "wait_p99_ms", "mean_workers", "peak_workers"] {
        assert_eq!(number(&result, key), number(&result["policies"][0], key));
    }
    assert!(
        result["policies"]
            .as_array()
            .unwrap()
            .iter()
            .all(|run| run["tasks"] == 6_000)
    );
    let (at_mean, at_peak) = (&result["policies"][4], &result["policies"][5]);
    assert!(number(at_mean, "wait_p99_ms") > 100.0);
    assert!(number(&result, "worker_seconds") < number(at_peak, "worker_seconds"));
}

#[test]
fn a_seed_decides_the_result() {
    let run = |seed| Desk::new().json(&format!("{COUNTS} --seed {seed} --compare"));
    assert_eq!(run(7), run(7));
    assert_ne!(run(7)["mean_workers"], run(8)["mean_workers"]);
}

#[test]
fn durations_from_a_column_are_played_exactly() {
    // Every 10 ms a task of 12 ms: on one worker, each waits 2 ms longer than the last.
    let flags = "--time at_ms --duration took_ms --length-scale 3 --workers 1 --compare";
    let result = Desk::new().json(&format!("simulate requests.csv {flags}"));
    assert!(
        (number(&result, "wait_mean_ms") - 199.0).abs() < 0.01,
        "{result}"
    );
}

#[test]
fn part_of_a_trace_can_be_played_scaled_or_scored() {
    let tasks = |flags| {
        number(
            &Desk::new().json(&format!("{COUNTS} {flags} --compare")),
            "tasks",
        )
    };
    assert_eq!(tasks("--from 1m --until 2m"), 4_500.0);
    assert_eq!(tasks("--scale 0.1"), 600.0);
    assert_eq!(tasks("--score-last 0.333333"), 500.0);
}

#[test]
fn a_scenario_is_named_by_a_flag_or_in_place_of_a_file() {
    let desk = Desk::new();
    let result = desk.json("simulate --scenario nested --compare on-demand");
    assert_eq!(result, desk.json("simulate nested --compare on-demand"));
    assert_eq!(policies(&result), ["erlang", "on-demand"]);
    assert_eq!(result["tasks"], 400);
}

#[test]
fn slow_starting_workers_make_tasks_wait() {
    let longest = |flags| {
        number(
            &Desk::new().json(&format!("{COUNTS} {flags} --compare")),
            "wait_max_ms",
        )
    };
    assert!(longest("") < 100.0 && longest("--warmup 2s") > 1_000.0);
}

#[test]
fn the_report_is_one_file_in_which_a_name_stays_text() {
    let desk = Desk::new();
    desk.write("&lt;b&gt;.csv", &desk.read("counts.csv"));
    desk.text(
        "simulate &lt;b&gt;.csv --time when --count hits --compare fixed-peak --report r.html",
    );
    let page = desk.read("r.html");
    assert!(page.contains("<h1>&amp;lt;b&amp;gt;.csv</h1>"));
    for part in [
        "<h2>erlang",
        "<h2>fixed-peak",
        "Tasks a second",
        "Workers",
        "p99 wait",
    ] {
        assert!(page.contains(part), "{part}");
    }
    assert_eq!(page.matches("<svg").count(), 3);
    assert!(
        !["<script", "src=", "href=", "url("]
            .iter()
            .any(|outside| page.contains(outside))
    );
}

#[test]
fn a_single_instant_task_can_be_plotted() {
    let desk = Desk::new();
    desk.write("one.csv", "t\n0\n");
    assert_eq!(
        desk.json("simulate one.csv --time t --service 0 --report r.svg")["tasks"],
        1
    );
    assert!(desk.read("r.svg").starts_with("<svg"));
}
