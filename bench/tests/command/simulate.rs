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
        "fixed-best",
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
fn a_scenarios_own_maximum_and_start_time_apply_unless_a_flag_changes_them() {
    let figure = |line, key| {
        number(
            &Desk::new().json(&format!("simulate {line} --compare")),
            key,
        )
    };
    assert_eq!(figure("lock --policy on-demand", "peak_workers"), 12.0);
    assert_eq!(
        figure("lock --policy on-demand --workers 1..20", "peak_workers"),
        20.0
    );
    assert!(figure("bursts --policy on-demand", "wait_max_ms") >= 2.0);
    assert!(figure("bursts --policy on-demand --warmup 0", "wait_max_ms") < 1.0);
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
fn a_pool_that_works_off_a_backlog_is_under_provisioned_throughout() {
    // Two seconds of arrivals are 20 s of work for two workers.
    let flags = "--time at_ms --service 200ms --workers 2 --compare";
    let result = Desk::new().json(&format!("simulate requests.csv {flags}"));
    let share = |key| number(&result, key) / number(&result, "elapsed_seconds");
    assert!(share("under_provisioned_seconds") > 0.9, "{result}");
    assert!(share("over_provisioned_seconds") < 0.05, "{result}");
}

#[test]
fn workers_are_surplus_when_idle_and_not_when_busy_with_long_tasks() {
    let desk = Desk::new();
    desk.write("long.csv", &format!("t,d_s\n{}", "0,60\n".repeat(20)));
    let over = |workers| {
        let flags = format!("--time t --duration d_s --workers {workers} --compare");
        number(
            &desk.json(&format!("simulate long.csv {flags}")),
            "over_provisioned_seconds",
        )
    };
    assert_eq!(over(20), 0.0);
    assert!(over(40) > 59.0);
}

#[test]
fn a_backlog_past_the_limit_is_refused_or_costs_only_its_own_policy() {
    let desk = Desk::new();
    desk.assert_refused(
        "simulate requests.csv --time at_ms --scale 1e6",
        "limit of 4,000,000 queued tasks",
    );
    desk.write("rush.csv", "t,n\n0,4200000\n");
    desk.assert_refused(
        "simulate rush.csv --time t --count n --interval 1h --workers 0..512 --warmup 2h",
        "queued tasks",
    );
    let flags = "--time t --count n --interval 20ms --service 1us --policy fixed:400";
    let result = desk.json(&format!("simulate rush.csv {flags} --compare fixed:1"));
    assert_eq!(policies(&result), ["fixed:400"]);
    assert_eq!(result["tasks"], 4_200_000);
    assert!(result["notes"].to_string().contains("fixed:1 is left out"));
}

#[test]
fn a_long_trace_gets_a_forecast_only_if_it_is_wanted() {
    let desk = Desk::new();
    desk.write("sparse.csv", "t\n0\n22000s\n");
    let run = |flags| desk.json(&format!("simulate sparse.csv --time t {flags}"));
    assert!(!policies(&run("")).contains(&"predictive"));
    assert!(
        run("")["notes"]
            .to_string()
            .contains("--compare predictive")
    );
    for flags in ["--warmup 2s", "--compare predictive"] {
        assert!(policies(&run(flags)).contains(&"predictive"));
    }
}
