//! What the file or the user states is used, and the rest is asked.

use super::*;

fn log(end: &str) -> String {
    format!("::1 - - [14/Mar/2030:09:00:00 +0000] \"GET /items HTTP/1.1\" 200 512 {end}\n")
}

#[test]
fn a_log_needs_no_flag_if_one_field_states_its_length() {
    for (end, millis) in [
        ("59.766 ms", 60),
        ("- 1500 µs", 2),
        (
            r#""-" "-" 1000 "shop@file" "http://192.0.2.9:80" 400ms"#,
            400,
        ),
        ("0.5977", 598),
        ("bytes=7 duration_ms=40", 40),
        ("took=1m30s", 90_000),
    ] {
        assert_eq!(tasks(&log(end), ""), [(0, millis)], "{end}");
    }
}

#[test]
fn other_numbers_in_a_log_get_one_error_with_their_values_and_flags() {
    for (end, answer) in [
        (
            r#""-" "curl/8.5" 380"#,
            "--duration extra3 --duration-unit UNIT  which has \"380\"",
        ),
        (
            "59.766",
            "--duration extra1 --duration-unit UNIT  which has \"59.766\"",
        ),
        (
            "0 512 60 59",
            "--duration extra3 --duration-unit UNIT  which has \"60\"",
        ),
        (
            "431 0.040 [web-80] 0.001",
            "--duration extra4 --duration-unit UNIT",
        ),
        ("0.25 40ms", "--duration extra2  "),
        ("40ms 35ms", "--duration extra1  "),
        ("timeout=30s", "--duration timeout  "),
        ("ratio=0.5", "--duration ratio --duration-unit UNIT"),
    ] {
        assert_refused(&log(end), "", answer);
        assert_refused(&log(end), "", "--service TIME");
    }
}

#[test]
fn a_tables_lengths_are_read_or_asked_for_and_never_passed_over() {
    assert_eq!(
        tasks("t,Latency (ms),size\n0,40,9\n", "--time t"),
        [(0, 40)]
    );
    assert_refused(
        "t,latency\n0,40\n",
        "--time t",
        "--duration latency --duration-unit",
    );
    assert_refused("t,rt_ms\n0,40\n", "--time t", "--duration rt_ms");
    assert_eq!(tasks("t,size\n0,40\n", "--time t"), [(0, 0)]);
}

#[test]
fn a_number_without_a_unit_is_seconds_only_if_it_is_a_small_fraction() {
    let flags = "--time t --duration d";
    assert_eq!(
        tasks("t,d\n0.5,0.25\n1,2\n", flags),
        [(0, 250), (500, 2_000)]
    );
    for lengths in ["1", "59.766", "12000000000", "\"1,200\""] {
        assert_refused(&format!("t,d\n0,{lengths}\n"), flags, "--duration-unit");
    }
    assert_refused("t,d\n0.5,0.25\n900.5,2\n", flags, "--time-unit");
    for flag in ["--time-unit", "--duration-unit"] {
        assert_refused("t,d\n0,100\n600,140\n", flags, flag);
    }
    // The first rows do not show that a unit is needed.
    let late = format!("t,d\n{}0,7\n", "0,0\n".repeat(40_000));
    assert_refused(&late, flags, "line 40002: \"7\" in column \"d\"");
}

#[test]
fn any_field_of_any_log_can_be_named() {
    let expected = [(0, 109), (1_500, 20)];
    let haproxy = "Feb  6 12:14:14 lb haproxy[1]: 10.0.1.2:3 [06/Feb/2009:12:14:14.655] in a/b 10/0/109 200\n\
        Feb  6 12:14:16 lb haproxy[1]: 10.0.1.2:3 [06/Feb/2009:12:14:16.155] in a/b 10/0/20 200\n";
    let flags = "--time field7 --duration field10.3 --duration-unit ms";
    assert_eq!(tasks(haproxy, flags), expected);
    assert_refused(haproxy, "", "--time field7 ");
    let plain = "2024-05-01 10:00:00,000 INFO served in 109 ms\n2024-05-01 10:00:01,500 INFO served in 20 ms\n";
    assert_eq!(tasks(plain, "--time field1,field2"), expected);
    let pairs =
        "ts=2024-05-01T10:00:00Z msg=\"a, b\" took=109ms\nts=2024-05-01T10:00:01.5Z took=20ms\n";
    assert_eq!(tasks(pairs, "--time ts"), expected);
}

#[test]
fn a_header_may_be_in_a_comment_and_a_time_in_two_columns() {
    let header =
        "#Version: 1.0\n#Date: 2030-03-14 09:00:00\n#Fields: date time cs-method time-taken\n";
    let rows = "2030-03-14 23:59:59 GET 60\n2030-03-15 00:00:01 GET 60\n";
    let expected = [(0, 60), (2_000, 60)];
    for rows in [rows.to_owned(), rows.replace(' ', "\t")] {
        let text = format!("{header}{rows}{header}");
        assert_eq!(tasks(&text, "--duration-unit ms"), expected);
        assert_refused(&text, "", "--duration time-taken --duration-unit");
        let changed = format!("{text}#Fields: date time time-taken sc-status\n");
        assert_refused(
            &changed,
            "--duration-unit ms",
            "line 9: the file declares other fields",
        );
    }
    let iis = format!("#Software: Microsoft Internet Information Services 10.0\n{header}{rows}");
    assert_eq!(tasks(&iis, ""), expected);

    let zeek = "#separator \\x09\n#fields\tts\tduration\n#types\ttime\tinterval\n\
        1900000000.0\t0.06\n1900000002.0\t0.06\n#close\t2030\n";
    assert_eq!(tasks(zeek, ""), expected);
    let table = "Day;Clock;ms\n14.03.2030;23:59:59;60\n15.03.2030;00:00:01;60\n";
    assert_eq!(tasks(table, "--time day,clock --duration ms"), expected);
}

#[test]
fn jmeters_sub_results_are_part_of_their_request() {
    let header = "timeStamp,elapsed,label,threadName\n";
    let mut rows = [
        "1735732800000,100,Login,a\n",
        "1735732800000,40,Login-0,a\n",
        "1735732800040,60,Login-1,a\n",
        "1735732800050,10,Login-1-0,a\n",
        "1735732800010,20,Login-2,b\n",
        "1735732800500,30,Login-2,a\n",
    ];
    for _ in 0..2 {
        let text = header.to_owned() + &rows.concat();
        assert_eq!(tasks(&text, ""), [(0, 100), (10, 20), (500, 30)]);
        assert_noted(&text, "", "left out: 3");
        rows.reverse();
    }
}

#[test]
fn a_rate_is_not_a_count() {
    for (name, tasks) in [
        ("sum(rate(hits[1m]))", 4_515),
        ("RPS", 4_515),
        ("hits/min", 75),
    ] {
        let text = format!("t_s,{name}\n0,100\n15,100.5\n30,100.5\n");
        assert_eq!(
            trace(&text, &format!("--time t_s --rate {name}")).tasks(),
            tasks
        );
        assert_refused(&text, &format!("--time t_s --count {name}"), "pass --rate");
    }
    assert_eq!(
        trace("t_s,moderate\n0,1\n9,1\n", "--time t_s --count moderate").tasks(),
        2
    );
}

#[test]
fn one_json_document_is_told_how_to_become_json_lines() {
    for text in [
        "{\n \"log\": {\n  \"entries\": []\n }\n}\n",
        r#"{"log":{"entries":[{"time":1}]}}"#,
        "[\n {\"t\": 1}\n]",
    ] {
        assert_refused(text, "", "one JSON document");
        assert_refused(text, "", "jq -c");
    }
}
