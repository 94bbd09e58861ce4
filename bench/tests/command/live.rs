//! These assert counts and lower bounds on time, which hold however busy the machine is.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::{Desk, number};

const REQUESTS: &str = "replay requests.csv --time at_ms --speed 20";

#[test]
fn replay_runs_every_task_and_grows_for_them() {
    let desk = Desk::new();
    for policy in ["erlang", "on-demand"] {
        let result = desk.json(&format!(
            "{REQUESTS} --service 30ms --policy {policy} --report r.html"
        ));
        assert_eq!(result["tasks"], 200);
        assert!(number(&result, "peak_workers") > 2.0, "{result}");
        assert!(number(&result, "mean_workers") <= number(&result, "peak_workers"));
        let page = desk.read("r.html");
        assert!(
            page.contains(&format!("<h2>{policy}")) && page.contains("<h2>fixed-best (simulated)")
        );
        assert!(
            number(&result["baseline"], "wait_p99_ms") <= 10.01,
            "{result}"
        );
    }
}

#[test]
fn waits_and_threads_are_measured_on_a_fixed_pool() {
    // All at once, 200 tasks of 2 ms on two workers: the 198th waits for 98 others.
    let flags = "--time at_ms --duration took_ms --speed 1e6 --length-scale 5e5 --workers 2";
    let result = Desk::new().json(&format!("replay requests.csv {flags}"));
    assert_eq!([&result["tasks"], &result["peak_workers"]], [200, 2]);
    let since_due = number(&result, "wait_p99_ms") + number(&result, "submitted_late_p99_ms");
    assert!(since_due >= 190.0, "{result}");
}

#[test]
fn warmup_delays_the_first_task_of_an_empty_pool() {
    let result = Desk::new().json(&format!("{REQUESTS} --workers 0..64 --warmup 300ms"));
    assert!(number(&result, "wait_max_ms") >= 299.0, "{result}");
}

#[test]
fn bench_gives_each_bar_beside_its_figure_and_fails_on_a_miss() {
    let output = Desk::new().command("bench nested --json").output().unwrap();
    let results: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let row = &results["scenarios"][0];
    assert_eq!(
        [&row["littlepool"]["tasks"], &row["tokio"]["tasks"]],
        [400, 400]
    );
    assert_eq!(
        [&row["bars"][0]["measured"], &row["bars"][0]["bar"]],
        [400.0, 400.0]
    );
    assert_eq!(row["holds"], output.status.success());
}

#[test]
fn with_no_command_the_demo_names_the_overloaded_kind_and_serves_metrics() {
    let desk = Desk::new();
    // The overload comes again every 20 s, so a busy machine has many chances.
    let mut command = desk.command("--length 5m");
    let mut demo = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let address =
        lines.find_map(|line| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned()));
    let held = lines.find(|line| line.contains("query_db is held by a dependency"));

    let mut metrics = String::new();
    let scraped = TcpStream::connect(address.unwrap_or_default()).and_then(|mut server| {
        server
            .write_all(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        server.read_to_string(&mut metrics)
    });
    demo.kill().unwrap();
    demo.wait().unwrap();

    assert!(held.is_some());
    scraped.unwrap();
    assert!(metrics.contains("littlepool_workers{"), "{metrics}");
    assert!(metrics.contains(r#"kind="query_db""#), "{metrics}");
}

#[test]
fn the_demo_takes_its_flags_and_ends_with_each_kinds_result() {
    let flags = "demo --listen 127.0.0.1:0 --target 30s --length 2s";
    let output = Desk::new().command(flags).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && text.contains("within 30 s"));

    let starting = |start| text.lines().filter(move |line| line.starts_with(start));
    let first_second = starting(" 1 s").next().unwrap();
    assert!(first_second.contains(" ms"), "{text}");
    assert_eq!([" 2 s", " 3 s"].map(|s| starting(s).count()), [1, 0]);
    for kind in ["fetch_page", "resize_image", "query_db"] {
        let result = starting(kind).next().unwrap();
        assert!(
            result.contains("work.rs:") && result.contains("within target"),
            "{text}"
        );
    }
}
