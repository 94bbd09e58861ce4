//! Files as servers, load generators and careless exports write them.

use serde_json::Value;

use crate::{Desk, number};

fn simulate(text: &str, flags: &str) -> Value {
    let desk = Desk::new();
    desk.write("trace", text);
    desk.json(&format!("simulate trace {flags} --compare"))
}

fn lines(count: u64, line: impl Fn(u64) -> String) -> String {
    (0..count).map(|row| line(row) + "\n").collect()
}

/// Six tasks of 40 ms that come 2 s apart.
#[track_caller]
fn assert_six_tasks(result: &Value) {
    assert_eq!(result["tasks"], 6);
    let elapsed = number(result, "elapsed_seconds");
    assert!((elapsed - 10.04).abs() < 0.001, "{result}");
}

#[test]
fn each_tools_file_needs_no_flags() {
    let request = |row: u64, end: &str| {
        let second = 2 * row;
        format!(
            r#"::1 - - [01/May/2024:10:00:{second:02} +0200] "GET / HTTP/1.1" 200 5 "-" "x" {end}"#
        )
    };
    let second = |row: u64| 1_714_557_600 + 2 * row;
    for text in [
        lines(6, |row| request(row, "0.040")),
        lines(6, |row| request(row, "40 ms")),
        "timeStamp,elapsed,label\n".to_owned()
            + &lines(6, |row| format!("{}000,40,Home", second(row))),
        "msec,request_time\n".to_owned() + &lines(6, |row| format!("{}.125,0.040", second(row))),
        "metric_name,timestamp,metric_value\n".to_owned()
            + &lines(6, |row| {
                format!("vus,{0},1\nhttp_req_duration,{0},40.000000", second(row))
            }),
    ] {
        assert_six_tasks(&simulate(&text, ""));
        assert!(number(&simulate(&text, "--service 0"), "elapsed_seconds") < 10.001);
    }
}

#[test]
fn rows_of_one_second_are_not_a_burst_unless_a_flag_says_so() {
    let rows = lines(150, |row| format!("2024-05-01 10:00:0{},20", row / 50));
    let peak = |flag| {
        let flags = format!("--time time --duration duration_ms --policy on-demand {flag}");
        let result = simulate(&format!("time,duration_ms\n{rows}"), &flags);
        number(&result, "peak_workers")
    };
    assert!(peak("") <= 8.0, "{}", peak(""));
    assert_eq!(peak("--no-spread"), 50.0);
}

#[test]
fn stray_quotes_in_a_tsv_lose_no_row() {
    let query = |row| ["\"15 inch", "mouse", "27\"", "desk", "\"open"][row as usize % 5];
    let rows = lines(1_000, |row| format!("{row}.5\t{}", query(row)));
    assert_eq!(
        simulate(&format!("time\tquery\n{rows}"), "--time time")["tasks"],
        1_000
    );
}

#[test]
#[ignore = "needs the files in ../shared/trace-faults"]
fn public_traces_that_were_misread_give_their_right_results() {
    for (file, flags, tasks, seconds) in [
        ("stray_quotes.tsv", "--time time --service 0", 6, 5.0),
        (
            "nginx_msec.csv",
            "--time msec --duration request_time",
            6,
            10.04,
        ),
        (
            "jmeter.csv",
            "--time timeStamp --time-unit ms --duration elapsed",
            6,
            10.125,
        ),
        ("jmeter.csv", "", 6, 10.125),
        ("access.log", "", 6, 10.04),
        (
            "k6.csv",
            "--time timestamp --duration metric_value",
            6,
            10.035,
        ),
        ("k6.csv", "", 6, 10.035),
        (
            "clock_digits.csv",
            "--time time --time-format %H%M%S --service 0",
            5,
            4.0,
        ),
    ] {
        let result = simulate(&shared(file), flags);
        assert_eq!(result["tasks"], tasks, "{file}");
        let elapsed = number(&result, "elapsed_seconds");
        assert!((elapsed - seconds).abs() < 0.002, "{file}: {elapsed}");
    }
}

#[test]
#[ignore = "needs the files in ../shared/trace-faults"]
fn public_traces_are_read_as_they_state_or_are_asked_about() {
    let traefik = "--time StartUTC --duration Duration";
    let rate = "--time Time --rate sum(rate(http_requests_total[1m]))";
    for (file, flags, tasks, millis) in [
        ("morgan_ms.log", "", 20, 40.0),
        ("traefik.log", "", 20, 400.0),
        ("rack.log", "", 20, 400.0),
        ("gunicorn_L.log", "", 20, 400.0),
        (
            "envoy.log",
            "--duration extra3 --duration-unit ms",
            20,
            40.0,
        ),
        (
            "traefik_slow.jsonl",
            &format!("{traefik} --duration-unit ns"),
            20,
            12e3,
        ),
        (
            "iis.log",
            "--duration time-taken --duration-unit ms",
            20,
            40.0,
        ),
        ("zeek.log", "--time ts --duration duration", 40, 40.0),
        ("jmeter_redirects.csv", "", 6, 100.0),
        ("grafana_rate.csv", rate, 60_000, 20.0),
    ] {
        let result = simulate(&shared(file), &format!("{flags} --cpu 0 --policy fixed:99"));
        assert_eq!(result["tasks"], tasks, "{file}");
        let mean = number(&result["kinds"][0], "mean_length_ms");
        assert!((mean / millis - 1.0).abs() < 0.1, "{file}: {mean}");
    }
    for (file, flags, cause) in [
        ("nginx_request_length.log", "", "--duration extra3"),
        ("envoy.log", "", "--service"),
        ("traefik_slow.jsonl", traefik, "--duration-unit"),
        (
            "grafana_rate.csv",
            &rate.replace("--rate", "--count"),
            "pass --rate",
        ),
        ("page.har", "", "one JSON document"),
    ] {
        let desk = Desk::new();
        desk.write("trace", &shared(file));
        desk.assert_refused(&format!("simulate trace {flags}"), cause);
    }
}

fn shared(file: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/trace-faults");
    std::fs::read_to_string(format!("{folder}/{file}")).unwrap()
}
