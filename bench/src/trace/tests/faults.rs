//! Files that are easy to misread without noticing.

use super::*;

#[test]
fn in_a_tsv_a_quote_that_would_swallow_rows_or_cells_is_text() {
    let expected = [(0, 10), (1_000, 20), (2_000, 30)];
    for rows in [
        "1\t\"15 inch\t10\n2\tmouse\t20\n3\t27\"\t30\n",
        "1\t\"a\t10\n\n2\t\"b\t20\n3\t\"c\t30",
        "1\ta\t10\n2\tb\t20\n3\t\"never closed\t30\n",
        "1\t\"a\t10\"\n2\tb\t20\n3\tc\t30\n",
        // A spreadsheet does quote its cells.
        "\"1\"\t\"two\nlines\"\t10\n2\t\"a\ttab\"\t20\n3\t\"\"\"\n4\"\t30\n",
    ] {
        let text = format!("t\tquery\td_ms\n{rows}");
        assert_eq!(
            tasks(&text, "--time t --time-unit s --duration d_ms"),
            expected,
            "{rows:?}"
        );
    }
    assert_refused(
        "t\tq\n1\t\"a\n2\tb\nsoon\tc\"\n",
        "--time t --time-unit s",
        "line 4: \"soon\"",
    );
}

#[test]
fn in_a_csv_quoted_lines_that_look_like_rows_get_a_note() {
    let flags = "--time t_s --time-unit s";
    let stray = "t_s,q\n1,a\n2,\"15 inch\n3,b\n4,c\n5,27\"\n6,d\n";
    assert_noted(stray, flags, "not played: 3; if the quote on line 3");
    for text in ["t_s,q\n1,\"one,\ntwo, three\"\n", "q,t_s\n\"one\ntwo\",1\n"] {
        assert_eq!(trace(text, flags).notes, [""; 0]);
    }
}

#[test]
fn a_name_and_values_that_disagree_on_the_unit_are_never_settled_silently() {
    let seconds = "1714557600.125\n1714557610.125\n";
    assert_eq!(
        times(&format!("msec\n{seconds}"), "--time msec"),
        [0.0, 10.0]
    );
    assert_noted(&format!("msec\n{seconds}"), "--time msec", "nginx");
    assert_refused(&format!("t_ms\n{seconds}"), "--time t_ms", "--time-unit s ");
    assert_refused("t_ns\n1714557600000\n", "--time t_ns", "--time-unit ms");
    assert_refused("t_s\n1714557600000\n", "--time t_s", "--time-unit ms");

    assert_eq!(times("msec\n0\n1500\n", "--time msec"), [0.0, 1.5]);
    assert_eq!(
        times("t_ms\n1714557600000\n1714557600250\n", "--time t_ms"),
        [0.0, 0.25]
    );
}

#[test]
fn the_digits_of_a_clock_are_not_taken_for_seconds() {
    for digits in [
        "095958\n100001",
        "135958\n135959",
        "95958.5\n95959.5",
        "0959\n1000",
    ] {
        assert_refused(
            &format!("t\n{digits}\n"),
            "--time t",
            "--time-format %H%M%S",
        );
    }
    let clock = "t\n095958\n100001\n";
    assert_eq!(times(clock, "--time t --time-format %H%M%S"), [0.0, 3.0]);
    assert_eq!(times(clock, "--time t --time-unit s"), [0.0, 4_043.0]);
}

#[test]
fn only_a_coarse_clock_that_gives_rows_the_same_time_has_them_spread() {
    for (column, rows, seconds) in [
        (
            "t",
            "2024-05-01 10:00:00\n2024-05-01 10:00:00\n2024-05-01 10:01:00",
            1,
        ),
        (
            "t",
            "2024-05-01 10:00\n2024-05-01 10:00\n2024-05-01 10:01",
            60,
        ),
        ("t", "2024-05-01\n2024-05-01\n2024-05-02", 86_400),
        ("t", "1714557600\n1714557600.0\n1714557660", 1),
        ("minute", "1\n1\n2", 60),
        ("t_s", "1\n2\n3", 0),
        ("t", "1\n1\n2.5", 0),
        ("t_ms", "0\n0\n3000", 0),
        ("t", "0\n0\n0", 0),
    ] {
        let (text, flags) = (format!("{column}\n{rows}\n"), format!("--time {column}"));
        assert_eq!(trace(&text, &flags).resolution.as_secs(), seconds, "{rows}");
        assert!(
            trace(&text, &format!("{flags} --no-spread"))
                .resolution
                .is_zero()
        );
        if seconds > 0 {
            assert_noted(&text, &flags, "--no-spread");
        }
    }
}

#[test]
fn where_picks_rows_in_any_format_and_the_others_are_not_read() {
    let csv = "t,op,ok\n1,get,y\n2,Put,y\n4,get,n\nnever,note,y\n";
    let json = r#"{"t":1,"op":"get","ok":"y"}
        {"t":2,"op":"Put","ok":"y"}
        {"t":4,"op":"get","ok":"n"}
        {"op":"note"}"#;
    for text in [csv, json] {
        let times = |filters| times(text, &format!("--time t --time-unit s {filters}"));
        assert_eq!(times("--where OP=get"), [0.0, 3.0]);
        assert_eq!(times("--where op=get --where op=put"), [0.0, 1.0, 3.0]);
        assert_eq!(times("--where op!=note --where ok=y"), [0.0, 1.0]);
        assert_eq!(times("--where op=g*"), [0.0, 3.0]);
        assert_noted(
            text,
            "--time t --time-unit s --where op=get",
            "rows left out: 2",
        );
        assert_refused(
            text,
            "--time t --time-unit s --where op=post",
            r#"have "Put", "get", "note""#,
        );
    }
    assert_refused(csv, "--time t --where verb=get", "no column \"verb\"");
    assert_refused(csv, "--time t --where get", "COL=VALUE");
}

#[test]
fn a_time_may_mark_the_end_of_its_task() {
    let text = "t,d\n10s,1\n11s,5\n";
    assert_eq!(
        tasks(text, "--time t --duration d --duration-unit s --stamp end"),
        [(0, 5_000), (3_000, 1_000)]
    );
    assert_refused(text, "--time t --stamp end", "--duration");
    assert_refused(text, "--time t --duration-unit ms", "--duration");
}
