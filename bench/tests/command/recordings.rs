//! Reading what `Pool::record` writes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{Desk, number};

/// The format is kept compatible, so this file never changes and must always read the same.
const VERSION_1: &str = include_str!("version_1.csv");
const RESIZE: &str = "=resize, \"big\"";

fn simulate(text: &str, flags: &str) -> Value {
    let desk = Desk::new();
    desk.write("trace.csv", text);
    desk.json(&format!(
        "simulate trace.csv --policy fixed:4 {flags} --compare"
    ))
}

fn assert_refused(text: &str, flags: &str, cause: &str) {
    let desk = Desk::new();
    desk.write("trace.csv", text);
    desk.assert_refused(&format!("simulate trace.csv {flags}"), cause);
}

/// A quick reading, without the search for headroom.
fn read(text: &str) -> anyhow::Result<littlepool_bench::trace::Trace> {
    littlepool_bench::trace::Trace::read(text.as_bytes(), &Default::default())
}

#[test]
fn a_location_cannot_send_control_codes_to_the_terminal() {
    let trace = read(&VERSION_1.replace("src/db.rs", "\u{1b}[2J")).unwrap();
    assert_eq!(trace.kinds[0].location.as_deref(), Some(r"\u{1b}[2J:41"));
}

#[test]
fn a_stored_recording_of_version_1_opens_whole() {
    let result = simulate(VERSION_1, "");
    assert_eq!([&result["cores"], &result["target_ms"]], [3.5, 25.0]);
    let figures = |kind: &Value| {
        let rounded = |key| (number(kind, key) * 1e3).round() / 1e3;
        json!([
            kind["name"],
            kind["location"],
            kind["tasks"],
            rounded("mean_length_ms"),
            rounded("cpu_share")
        ])
    };
    let kinds: Value = result["kinds"]
        .as_array()
        .unwrap()
        .iter()
        .map(figures)
        .collect();
    assert_eq!(
        kinds,
        json!([
            ["load_user", "src/db.rs:41", 3, 20.0, 0.1],
            [RESIZE, "src/image.rs:7", 3, 5.0, 1.0]
        ])
    );
    for note in [
        "2 tasks were dropped",
        "4 tasks were rejected",
        "lanes' shares",
    ] {
        assert!(result["notes"].to_string().contains(note), "{result}");
    }
    let pool = read(VERSION_1).unwrap().pool.unwrap();
    assert_eq!((pool.min_workers, pool.max_workers), (Some(2), Some(64)));
    assert_eq!(pool.keep_alive, Some(Duration::from_secs(2)));
    assert_eq!(pool.worker_start, Some(Duration::from_micros(90)));
    assert!(!pool.is_eager && !result["notes"].to_string().contains("does not know"));
}

#[test]
fn flags_come_before_the_recorded_settings_and_pick_rows() {
    let result = simulate(VERSION_1, "--cores 8 --target 1ms --where lane=007");
    assert_eq!([&result["cores"], &result["target_ms"]], [8.0, 1.0]);
    assert_eq!(result["tasks"], 1);
    assert_eq!(result["kinds"][0]["name"], RESIZE);
    assert_refused(VERSION_1, "--where lane=nobody", "no row is left");
    assert_refused(VERSION_1, "--duration wait_us", "pass --time");
}

#[test]
fn a_file_cut_at_any_byte_has_the_tasks_of_its_whole_rows() {
    let first_task_ends = VERSION_1.find("kind,100000").unwrap();
    for end in first_task_ends..VERSION_1.len() - "stopped\n".len() - 6 {
        let cut = &VERSION_1[..end];
        let whole_rows = &VERSION_1[..=VERSION_1[..=end].rfind('\n').unwrap()];
        let expected = read(&format!("{whole_rows}end,2000000,,,,,,stopped\n")).unwrap();
        // A power cut can leave zeros. Near the start, they mark a file as not text.
        let zeros = "\0".repeat(if end < 512 { 0 } else { 40 });
        for text in [cut.to_owned(), format!("{cut}{zeros}")] {
            let trace = read(&text).unwrap_or_else(|error| panic!("{error:#}: {text:?}"));
            // Zeros in place of a line's end cost that row.
            assert!(
                (0..=1).contains(&(expected.tasks() - trace.tasks())),
                "{text:?}"
            );
            assert!(
                trace.tasks() == expected.tasks() || text.ends_with('\0'),
                "{text:?}"
            );
            let is_known = |row: &littlepool_bench::trace::Row| {
                expected
                    .rows
                    .iter()
                    .any(|it| (it.at, it.duration) == (row.at, row.duration))
            };
            assert!(trace.rows.iter().all(is_known), "{text:?}");
        }
    }
    assert!(read(&VERSION_1[..first_task_ends]).unwrap().notes[0].contains("cut short"));
}

#[test]
fn a_spreadsheets_changes_make_no_difference() {
    let expected = read(VERSION_1).unwrap();
    let (header, rows) = VERSION_1.split_once('\n').unwrap();
    let mut sorted: Vec<_> = rows.lines().collect();
    sorted.sort_unstable();
    for text in [
        format!(
            "Monday's peak,,,,,,,\n,,,,,,,\n{}\n{rows}",
            header.to_uppercase()
        ),
        format!("{header}\r\n{}", sorted.join("\r\n,,,,,,,\r\n")),
        VERSION_1.replace(',', ";").replace("resize; ", "resize, "),
        VERSION_1
            .replace("1001000", "\"1,001,000\"")
            .replace("25000", "\"25,000\""),
        VERSION_1.replace("20000000", "2.00E+07").replace("'=", "="),
    ] {
        assert_eq!(read(&text).unwrap(), expected, "{text}");
    }
}

#[test]
fn later_additions_are_passed_over_and_a_later_version_is_refused() {
    let wider = VERSION_1.replace(",value\n", ",value,colour\nweather,5,,,,,,fine,blue\n");
    let trace = read(&wider).unwrap();
    assert_eq!(trace.rows, read(VERSION_1).unwrap().rows);
    assert!(trace.notes.concat().contains("\"weather\" on line 2"));
    assert_refused(&VERSION_1.replace(",,1\n", ",,2\n"), "", "version \"2\"");
}

#[test]
fn a_task_without_cpu_time_has_its_kinds_share() {
    let trace = read(&VERSION_1.replace("10000000,1000000,", "10000000,,")).unwrap();
    let share = trace.rows.last().unwrap().cpu_share;
    assert!((share - 5.04 / 90.0).abs() < 1e-6, "{share}");
}

#[test]
fn a_kind_that_never_finished_is_named() {
    let hung = VERSION_1.replace("\nend,", "\nunfinished,1050000,hung,,,,,40\nend,");
    let notes = read(&hung).unwrap().notes.concat();
    assert!(
        notes.contains("\"hung\" had tasks and finished none"),
        "{notes}"
    );
}

#[test]
fn a_bad_cell_is_named_with_its_line() {
    for (good, bad, cause) in [
        (
            "20000000",
            "soon",
            "line 14: \"soon\" in column \"service_ns\" is not a whole number",
        ),
        ("20000000", "-5", "is negative"),
        (
            "task,1000,",
            "task,,",
            "line 14: \"\" in column \"time_us\"",
        ),
        ("task,1000,", "task,1e300,", "past the limit"),
        ("3500", "0", "line 5: millicores is \"0\""),
        (",cpu_ns", ",cpu", "no column \"cpu_ns\""),
        (
            "workers,0,,,,,,2\nkind",
            "unfinished,1040000,load_user,,,,,99999999999\nkind",
            "passes the limit",
        ),
    ] {
        assert_refused(&VERSION_1.replacen(good, bad, 1), "", cause);
    }
    let empty = &VERSION_1[..VERSION_1.find("kind,50000").unwrap()];
    assert_refused(empty, "", "no task both arrived and ended");
}

#[test]
fn a_live_pools_recording_is_simulated_and_replayed() {
    let desk = Desk::new();
    let pool = littlepool::Pool::builder().workers(2..=9).build().unwrap();
    let path = desk.0.path().join("live.csv");
    let recording = pool.record(path, Duration::MAX, u64::MAX).unwrap();
    for kind in ["<b>", "a,\"b\"", "+1"].repeat(20) {
        let nap = || std::thread::sleep(Duration::from_millis(1));
        pool.task().kind(kind).spawn_blocking(nap).join().unwrap();
    }
    recording.stop().unwrap();

    let result = desk.json("simulate live.csv --report r.html");
    let kinds = result["kinds"].as_array().unwrap();
    for name in ["<b>", "a,\"b\"", "+1"] {
        let kind = kinds.iter().find(|kind| kind["name"] == name).unwrap();
        assert_eq!(kind["tasks"], 20);
        assert!(number(kind, "mean_length_ms") >= 0.99, "{kind}");
    }
    let page = desk.read("r.html");
    assert!(
        page.contains("<td>&lt;b&gt;</td>") && !page.contains("<b>") && page.contains("2 to 9")
    );
    assert_eq!(desk.json("replay live.csv")["tasks"], 60);
}
