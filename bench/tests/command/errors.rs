use std::fs::File;
use std::net::TcpListener;

use crate::{Desk, assert_failed};

#[test]
fn a_bad_flag_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (flags, cause) in [
        ("--speed 0", "above zero"),
        ("--speed NaN", "above zero"),
        ("--speed -2", "above zero"),
        ("--speed 1e-9", "raise --speed"),
        ("--scale 1e15", "lower --scale"),
        ("--scale 1e-9", "no task is left"),
        ("--service 20", "with its unit"),
        ("--service 40years", "tasks would last"),
        ("--service 1s --duration took_ms", "cannot be used with"),
        ("--target 0", "longer than zero"),
        ("--policy fixed:0", "from 1 to 10,000"),
        ("--policy fixed:many", "from 1 to 10,000"),
        ("--policy erlong", "fixed:N"),
        ("--workers 0", "rising range"),
        ("--workers 9..3", "rising range"),
        ("--from 1h", "the trace lasts 1.99 s"),
        ("--count hits", "the columns are \"at_ms\", \"took_ms\""),
        (
            "--report nowhere/r.html",
            "cannot write the report to nowhere/r.html",
        ),
        ("--report ./requests.csv", "would overwrite the trace"),
    ] {
        for command in ["replay", "simulate"] {
            desk.assert_refused(
                &format!("{command} requests.csv --time at_ms {flags}"),
                cause,
            );
        }
    }
    for (line, cause) in [
        ("replay missing.csv --time t", "cannot read missing.csv"),
        (
            "replay counts.csv --time when --count hits --scale 1e6",
            "for a live run",
        ),
        ("simulate step --speed 2", "do not apply to a scenario"),
        ("simulate step --scale 1e9", "--scale must be from"),
        ("simulate step --cores 1e9", "--cores must be from"),
        ("plan --rate -5 --service 1s", "above zero"),
        ("plan --rate 1e15 --service 1d", "offered load"),
        (
            "plan --daily-requests 9 --node-capacity 1 --peak-time 20",
            "such as 0.8 or 80%",
        ),
        ("demo --listen 9000", "a host and a port"),
    ] {
        desk.assert_refused(line, cause);
    }
}

#[test]
fn a_failed_run_leaves_an_earlier_report_alone() {
    let desk = Desk::new();
    desk.write("r.html", "earlier");
    desk.assert_refused(
        "simulate counts.csv --time nope --report r.html",
        "no column",
    );
    assert_eq!(desk.read("r.html"), "earlier");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let desk = Desk::new();
    let sparse = File::create(desk.0.path().join("huge.csv")).unwrap();
    sparse
        .set_len(littlepool_bench::trace::MAX_BYTES + 1)
        .unwrap();
    desk.assert_refused("simulate huge.csv --time t", "larger than the limit");
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    Desk::new().assert_refused(&format!("demo --listen {address}"), &address);
}

#[test]
fn a_closed_pipe_is_an_error_and_not_a_panic() {
    let desk = Desk::new();
    for line in [
        "demo",
        "plan --rate 5 --service 1s",
        "simulate nested --compare --json",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(line).stdout(writer).output().unwrap();
        assert_failed(&output, "cannot write to standard output");
    }
}

#[test]
fn a_pool_too_small_for_nested_tasks_fails_and_does_not_hang() {
    Desk::new().assert_refused("replay nested --workers 1", "deadlock");
}
