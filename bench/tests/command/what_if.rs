//! Questions about kinds, on traces whose answers are known.

use std::time::Duration;

use littlepool_bench::trace::{Playback, Trace};
use serde_json::{Value, json};

use crate::made_up::{Recording, kind};
use crate::{Desk, number};

#[track_caller]
fn assert_near(object: &Value, key: &str, expected: f64, tolerance: f64) {
    let error = number(object, key) / expected - 1.0;
    assert!(
        error.abs() <= tolerance,
        "{key} is not {expected}: {object}"
    );
}

#[test]
fn computation_is_limited_by_the_cores_and_more_cores_help() {
    let recording = Recording::healthy().add(&["resize"], 600.0, 2, 1, [999; 2]);
    let doubled = recording.ask("--scale 2");
    assert_near(kind(&doubled, "resize"), "throughput", 1_000.0, 0.05);
    assert_eq!(kind(&doubled, "resize")["limits"], json!(["cpu"]));
    assert_near(kind(&doubled, "fetch"), "throughput", 200.0, 0.1);
    assert_eq!(kind(&doubled, "fetch")["limits"], json!([]));

    let headroom = &doubled["headroom"];
    assert_eq!([&headroom["kind"], &headroom["limit"]], ["resize", "cpu"]);
    assert_near(headroom, "capacity_scale", 2.0 / 1.2, 0.05);
    assert!(
        (0.8..2.0 / 1.2).contains(&number(headroom, "scale")),
        "{headroom}"
    );
    assert_eq!(headroom["unknown_dependencies"], json!(["fetch"]));
    let conclusion = doubled["conclusion"].as_str().unwrap();
    assert!(
        conclusion.contains("`resize` is the first to miss it, because the CPU is saturated"),
        "{conclusion}"
    );
    assert!(
        conclusion.contains("cannot tell when a dependency of `fetch`"),
        "{conclusion}"
    );

    for relief in ["--cores 8", "--length resize=500us"] {
        let result = recording.ask(&format!("--scale 2 {relief}"));
        assert_near(kind(&result, "resize"), "throughput", 1_200.0, 0.05);
        assert_near(&result["headroom"], "capacity_scale", 8.0 / 1.2, 0.05);
    }
}

#[test]
fn a_saturated_dependency_is_measured_and_its_backlog_counts_as_load() {
    let recording = Recording::healthy()
        .add(&["query"], 600.0, 25, 0, [13, 10])
        .with("limit,2000000,query,,,,,downstream\n");
    let result = recording.ask("");
    let query = kind(&result, "query");
    assert_eq!(
        (&query["slots"], &query["cause"]),
        (&json!(10), &json!("downstream"))
    );
    assert_near(query, "arrival_rate", 600.0, 0.05);
    assert_near(query, "throughput", 400.0, 0.07);
    assert_near(query, "mean_length_ms", 25.0, 0.05);
    let headroom = &result["headroom"];
    assert_eq!(
        [&headroom["kind"], &headroom["limit"]],
        ["query", "downstream"]
    );
    assert_near(headroom, "scale", 400.0 / 600.0, 0.15);

    let wider = recording.ask("--slots query=20");
    assert_near(kind(&wider, "query"), "throughput", 600.0, 0.05);
    assert_near(&wider["headroom"], "capacity_scale", 800.0 / 600.0, 0.05);
}

#[test]
fn calls_that_a_lock_starved_add_neither_work_nor_computation() {
    // Each began beside few others, slept for 5 s, and was given its kind's share of CPU.
    let starved = |call| format!("task,{call},query,,0,5000000000,2000000000,completed\n");
    let result = Recording::healthy()
        .add(&["query"], 600.0, 25, 0, [13, 10])
        .with(&String::from_iter((0..40).map(starved)))
        .with("limit,2000000,query,,,,,downstream\n")
        .ask("");
    let query = kind(&result, "query");
    assert_eq!(query["cause"], "downstream");
    assert_near(query, "throughput", 400.0, 0.1);
}

/// One lock. It serves 200 calls a second to a crowd for 4 s, and then 1,000 to the two callers of a cap.
fn lock_that_a_crowd_slowed() -> Recording {
    let crowded = (0..800u64).map(|call| (5_000 * call, 400_000));
    let held = (0..16_000).map(|call| (4_000_000 + 1_000 * call, 1_000 + 900 * (call % 2)));
    let row = |(call, (start, time)): (u64, (u64, u64))| {
        let at = 500 * call;
        let (wait, service, on_core) = (start - at, 1_000 * time, 200_000);
        format!("task,{at},query,,{wait},{service},{on_core},completed\n")
    };
    Recording::new()
        .with(&String::from_iter((0..).zip(crowded.chain(held)).map(row)))
        .with("limit,500000,query,,,,,downstream\n")
}

#[test]
fn a_lock_has_one_slot_and_its_mean_rate_whenever_a_crowd_slowed_it() {
    let result = lock_that_a_crowd_slowed().ask("--scale 4");
    let query = kind(&result, "query");
    assert_eq!(query["slots"], 1);
    assert_near(query, "throughput", 840.0, 0.2);
    let conclusion = result["conclusion"].as_str().unwrap();
    assert!(conclusion.contains("No pool size helps"), "{conclusion}");
}

#[test]
fn more_of_a_recording_has_every_copy_and_its_full_rate_from_the_start() {
    let trace = Trace::read(Recording::healthy().0.as_bytes(), &Default::default()).unwrap();
    let schedule = trace.clone().schedule(&Playback {
        window: Duration::ZERO..Duration::MAX,
        speed: 1.0,
        scale: 20.0,
        length_scale: 1.0,
        service: Duration::ZERO,
        seed: 1,
    });
    let times: Vec<_> = schedule.load().arrivals.map(|task| task.at).collect();
    assert_eq!(times.len() as u64, 20 * trace.tasks());
    assert!(times.is_sorted() && schedule.span() < Duration::from_millis(20_100));
    let early = times.partition_point(|at| at.as_millis() < 250);
    assert!((350..650).contains(&early), "{early} of 500");
}

#[test]
fn kinds_that_were_held_together_share_a_dependency() {
    let limits =
        "limit,0,read,,,,,downstream\nlimit,0,write,,,,,downstream\nheld_with,0,write,,,,,read\n";
    let recording = Recording::new().add(&["read", "write"], 600.0, 25, 0, [13, 10]);
    let result = recording.with(limits).ask("--slots write=5");
    for name in ["read", "write"] {
        assert_eq!(kind(&result, name)["slots"], 5);
        assert_near(kind(&result, name), "throughput", 100.0, 0.15);
    }
}

#[test]
fn slots_that_the_recording_cannot_tell_come_from_the_flag() {
    let busy = Recording::new().add(&["query"], 360.0, 25, 0, [999, 10]);
    let blind = busy.ask("--workers 1..40");
    assert_eq!(blind["headroom"]["unknown_dependencies"], json!(["query"]));
    assert_eq!(blind["headroom"]["limit"], "maximum");
    assert!(number(kind(&blind, "query"), "mean_length_ms") > 30.0);
    // The calls' waits for a slot are taken out of their lengths.
    let told = busy.ask("--slots query=10 --scale 2");
    assert_near(kind(&told, "query"), "throughput", 400.0, 0.1);

    // These never waited, so fewer slots than they used must not shorten them.
    let cut = Recording::healthy().ask("--slots fetch=1");
    assert_near(kind(&cut, "fetch"), "throughput", 50.0, 0.1);
}

#[test]
fn flags_describe_the_kinds_of_any_trace() {
    let desk = Desk::new();
    let rows: String = (0..4_000)
        .map(|row| format!("{},{},10\n", 5 * row, ["/a", "/b"][row % 2]))
        .collect();
    desk.write("log.csv", &format!("t_ms,path,d_ms\n{rows}"));
    let log = "simulate log.csv --time t_ms --duration d_ms --cores 1";
    let result = desk.json(&format!(
        "{log} --kind path --cpu /a=50% --slots /b=1 --length /B=20ms --compare"
    ));
    assert_near(kind(&result, "/a"), "cpu_share", 0.5, 1e-6);
    assert_near(kind(&result, "/b"), "throughput", 50.0, 0.02);
    assert_eq!(
        [&result["headroom"]["kind"], &result["headroom"]["limit"]],
        ["/b", "downstream"]
    );

    let result = desk.json(&format!("{log} --cpu 1 --length 10ms --compare"));
    assert_near(kind(&result, "all"), "throughput", 100.0, 0.1);
    assert!(desk.json(&format!("{log} --compare"))["kinds"].is_null());

    desk.assert_refused(
        &format!("{log} --kind path --cpu /c=1"),
        "the kinds are \"/a\", \"/b\"",
    );
    desk.assert_refused(&format!("{log} --slots 0"), "from 1 to");
    desk.assert_refused(&format!("{log} --cpu 120%"), "from 0 to 1");
    desk.assert_refused("simulate steady --slots 3", "do not apply to a scenario");
    let result = desk.json(&format!("{log} --kind t_ms --policy fixed:8 --compare"));
    assert_eq!(
        (result["kinds"].as_array().unwrap().len(), &result["tasks"]),
        (32, &json!(4_000))
    );
}

#[test]
fn a_queue_that_a_dependency_causes_is_refused_at_the_limit() {
    let desk = Desk::new();
    desk.write("rush.csv", "t,n\n0,4200000\n");
    let rush = "simulate rush.csv --time t --count n --interval 1h --service 100ms --slots 1";
    desk.assert_refused(
        &format!("{rush} --policy fixed:400 --compare"),
        "limit of 4,000,000 queued tasks",
    );
}
