mod faults;
mod logs;
mod playing;
mod stated;

use std::io::{self, Read};
use std::time::Duration;

use clap::Parser;

use super::{Options, Trace};

#[derive(Parser)]
struct Flags {
    file: String,
    #[command(flatten)]
    options: Options,
}

fn read(bytes: impl Read, flags: &str) -> anyhow::Result<Trace> {
    let words = ["test", "file"].into_iter().chain(flags.split_whitespace());
    Trace::read(bytes, &Flags::try_parse_from(words)?.options)
}

fn trace(text: &str, flags: &str) -> Trace {
    read(text.as_bytes(), flags).unwrap_or_else(|error| panic!("{text:?}: {error:#}"))
}

fn times(text: &str, flags: &str) -> Vec<f64> {
    trace(text, flags)
        .rows
        .iter()
        .map(|row| row.at.as_secs_f64())
        .collect()
}

#[track_caller]
fn assert_refused(text: &str, flags: &str, cause: &str) {
    let message = format!("{:#}", read(text.as_bytes(), flags).expect_err(text));
    assert!(message.contains(cause), "{text:?} gave {message:?}");
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let flags = "--time at --time-unit s --duration took --duration-unit s";
    let clean = trace("at,took\n1,0.5\n2.5,1.25\n1200,2\n", flags);
    assert_eq!(clean.rows[1].at, Duration::from_millis(1_500));
    assert_eq!(clean.rows[1].duration, Some(Duration::from_millis(1_250)));
    for saved in [
        "\u{feff}at,took\r\n1,0.5\r\n2.5,1.25\r\n1200,2",
        "at,took\r1,0.5\r2.5,1.25\r1200,2\r",
        "AT ;Took\n1;0,5\n2,5;1,25\n1.200;2\n;\n",
        "took\tat\n0.5\t1\n\n \n1.25\t2.5\n2\t1,200\n",
        "Requests, \"May\nat,2024-05-01\n\nat, took,\n1, \"0.5\",\n2.5, 1.25,\n1.2e3, 2,\n",
        "# at,took\n1,0.5\n2.5,1.25\n1200,2\n",
        "Requests at noon\nat took\n1 0.5\n2.5 1.25\n1200 2\n",
        "sep=|\nat|took\n2.5|1250ms\n1|0.5 s\n1200|00:00:02\n",
        "at,took,note\n1,0.5,\"two\nlines\"\n# restarted\nat,took,note\n2.5,1.25,\n1200,2\n",
        "{\"at\":1,\"took\":0.5}\n\n{\"Took\":\"1.25\",\"AT\":2.5}\n{\"at\":1200,\"took\":2,\"x\":[]}",
    ] {
        assert_eq!(trace(saved, flags).rows, clean.rows, "{saved:?}");
    }
    let utf16 = "\u{feff}at\ttook\n1\t0.5\n2.5\t1.25\n1200\t2\n".encode_utf16();
    let bytes: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(&bytes[..], flags).unwrap(), clean);
}

#[test]
fn dates_are_read_in_their_common_spellings() {
    for (first, second) in [
        ("2024-01-31 23:59:00.5000000", "2024-02-01T00:00:00.5"),
        ("2024-01-31T23:59:00Z", "2024-02-01T01:00:00+01:00"),
        ("2024-01-31 23:59:00 UTC", "2024-02-01 01:00:00 +0100"),
        ("2024/01/31 23:59", "2024/02/01"),
        ("31.01.2024 23:59:00", "1.2.2024 0:00:00"),
        ("31/01/2024 23:59", "01/02/2024 00:00"),
        ("1/31/2024 11:59:00 PM", "2/1/2024 12:00:00 AM"),
        ("31 Jan 2024 23:59:00,250", "1 February 2024 00:00:00,250"),
        (
            "31/Jan/2024:23:59:00 +0000",
            "Thu, 01 Feb 2024 00:00:00 GMT",
        ),
        ("Jan 31, 2024 11:59 pm", "Feb 1, 2024, 00:00"),
        ("09:59:30", "10:00:30"),
    ] {
        assert_eq!(
            times(&format!("t;x\n{first}\n{second}\n"), "--time t"),
            [0.0, 60.0],
            "{first}"
        );
    }
}

#[test]
fn a_later_row_settles_whether_the_day_comes_first() {
    let day = 86_400.0;
    assert_eq!(
        times("t\n01/02/2023\n02/02/2023\n13/02/2023\n", "--time t"),
        [0.0, day, 12.0 * day]
    );
    assert_eq!(
        times("t\n01/02/2023\n01/03/2023\n01/14/2023\n", "--time t"),
        [0.0, day, 12.0 * day]
    );
    assert_refused(
        "t\n13/01/2023\n01/14/2023\n",
        "--time t",
        "same way as the one on line 2",
    );
}

#[test]
fn what_is_ambiguous_is_refused_until_an_option_settles_it() {
    let dates = "t\n01/01/2023\n02/01/2023\n";
    assert_refused(
        dates,
        "--time t",
        "line 3: \"02/01/2023\" could have the day or the month",
    );
    assert_eq!(
        times(dates, "--time t --time-format %d/%m/%Y"),
        [0.0, 86_400.0]
    );

    let numbers = "t;x\n0\n1.250\n";
    let flags = "--time t --time-unit s";
    assert_refused(numbers, flags, "line 3: \"1.250\" has a mark");
    assert_eq!(times(numbers, "--time t --decimal point"), [0.0, 1.25]);
    assert_eq!(
        times(numbers, &format!("{flags} --decimal comma")),
        [0.0, 1_250.0]
    );
    assert_eq!(times("t,x\n0\n1.250\n", "--time t"), [0.0, 1.25]);

    assert_refused("t\n45293.25\n45293.5\n", "--time t", "or d for UNIT");
    assert_eq!(
        times("t\n45293.25\n45293.5\n", "--time t --time-unit d"),
        [0.0, 21_600.0]
    );
    assert_refused("t\n1700000000000\n", "--time t", "--time-unit ms");
    assert_refused("t\n20240131\n", "--time t", "--time-format %Y%m%d");
    assert_refused("t\n01/02/03\n", "--time t", "--time-format");
    assert_refused("t\n23:59:59\n00:00:01\n", "--time t", "next day");
}

#[test]
fn a_flag_or_the_columns_name_gives_the_unit_of_times() {
    for name in ["t", "ITEMS", "t_min"] {
        let (text, flags) = (format!("{name}\n0\n1500\n"), format!("--time {name}"));
        assert_refused(&text, &flags, "--time-unit UNIT");
    }
    assert_eq!(times("t\n0\n1500\n", "--time t --time-unit ms"), [0.0, 1.5]);
    for (name, seconds) in [
        ("t_ms", 1.5),
        ("t(ms)", 1.5),
        ("startMs", 1.5),
        ("minute", 90_000.0),
    ] {
        assert_eq!(
            times(&format!("{name}\n0\n1500\n"), &format!("--time {name}")),
            [0.0, seconds]
        );
    }
    let nested = "{\"r\":{\"t\":1700000000000000000}}\n{\"r\":{\"t\":1700000000000250000}}";
    assert_eq!(times(nested, "--time r.t --time-unit ns"), [0.0, 0.00025]);
}

#[test]
fn a_missing_interval_is_idle_and_noted() {
    let counts = trace(
        "t,n\n0,5.0\n61,0\n120,\"1,200\"\n180,1\n360,2\n",
        "--time t --time-unit s --count n",
    );
    let rows: Vec<_> = counts
        .rows
        .iter()
        .map(|row| (row.length.as_secs(), row.count))
        .collect();
    assert_eq!(rows, [(61, 5), (59, 0), (60, 1_200), (60, 1), (60, 2)]);
    assert_eq!(counts.span(), Duration::from_secs(420));
    assert_eq!(
        counts.notes,
        ["intervals of 60 s that have no row are played as idle: 2"]
    );
    assert_refused("t,n\n0,5\n", "--time t --count n", "--interval");
    assert_eq!(
        trace("t,n\n0,5\n", "--time t --count n --interval 1m")
            .span()
            .as_secs(),
        60
    );
}

#[test]
fn counts_read_as_requests_get_a_note() {
    let rows: String = (0..20)
        .map(|minute| format!("{},7\n", minute * 60))
        .collect();
    assert!(trace(&format!("t,n\n{rows}"), "--time t --time-unit s").notes[0].contains("--count"));
}

#[test]
fn a_wrong_file_is_refused_with_its_line_and_cause() {
    for (text, cause) in [
        ("", "empty"),
        ("t,n,d\n", "no rows"),
        ("PK\u{3}\u{4}\0\0", "not text"),
        (
            "Title\n\nwhen,n,d\n1,1,1\n",
            "there is no column \"t\"; the columns are \"when\", \"n\", \"d\"",
        ),
        ("t,t,n,d\n1,1,1,1\n", "columns 1 and 2 are both named"),
        (
            "t,n,d\r\n\r\n1,1,1\r\n\r\nsoon,1,1\r\n",
            "line 5: \"soon\" in column \"t\" is not a time",
        ),
        ("t,n,d\n2023-02-30,1,1\n", "line 2: \"2023-02-30\""),
        (
            "t,n,d\n1,1,1\n2024-01-01,1,1\n",
            "the first row has a number",
        ),
        ("t,n,d\nNaN,1,1\n", "not a time"),
        ("t,n,d\n1,-1,1\n", "is negative"),
        ("t,n,d\n1,1.5,1\n", "not a whole number"),
        ("t,n,d\n1,1e18,1\n", "past the limit"),
        ("t,n,d\n1,9e9,1\n2,9e9,1\n", "add up to more"),
        ("t,n,d\n1,0,1\n2,0,1\n", "every count is zero"),
        ("t,n,d\n1,1,inf\n", "not a duration"),
        ("t,n,d\n1,1,1e300\n", "too long"),
        (
            "t,n,d\n-1e308,1,1\n1e308,1,1\n",
            "lines 2 and 3 are further apart",
        ),
        ("t,n,d\n1,1\n", "line 2: column \"d\" has no value"),
        ("t,n,d\n1,1,0,5\n", "line 2: the row has 4 cells"),
        (
            "t,n,d,x\n1,1,1,\n2,1,1,\"a\n3,1,1,\n",
            "line 3: a quote is never closed",
        ),
        ("[{\"t\":1}]", "one JSON document"),
        (
            "{\"t\":1,\"n\":1,\"d\":1}\n{\"t\":2,\"n\":1}\n",
            "line 2: column \"d\" has no value; --where 'd!='",
        ),
        (
            "{\"t\":1,\"n\":1,\"d\":null}\n",
            "line 1: column \"d\" has no value; --where 'd!=null'",
        ),
        (
            "{\"t\":1,\"n\":1,\"d\":1}\n{\"t\":",
            "is not a JSON object: EOF",
        ),
    ] {
        let flags = "--time t --time-unit s --count n --duration d --duration-unit s";
        assert_refused(text, flags, cause);
    }
    assert_refused("a,b\n1,2\n", "", "--time b  which has \"2\"");
}

#[test]
fn an_endless_line_is_refused() {
    let error = read(b"t\n".chain(io::repeat(b'1')), "--time t").unwrap_err();
    assert!(
        error
            .to_string()
            .contains("line 2 is longer than the limit"),
        "{error}"
    );
}

#[test]
fn mangled_files_never_panic() {
    let samples = [
        "t;n;d\n1/2/2024 10:00;1.200;0,5\n13/2/2024;3;2ms\n",
        "{\"t\":1,\"n\":2,\"d\":3}\n",
        "t\tn\td\n1\t\"2\t3\n4\t5\"\t6\n",
        "a - - [01/May/2024:10:00:00 +0200] \"GET /\" 200 5 t=1 n=2 d=0/3\n",
    ];
    let alphabet = b"0123456789,;.:/-e\"\n\r\t {}\0\xc2\xa0\xff";
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..2_000 {
        let mut bytes = samples[round % samples.len()].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            bytes.insert(
                random.usize(..bytes.len()),
                alphabet[random.usize(..alphabet.len())],
            );
        }
        let flags = "--time t --time-unit s --count n --duration d --duration-unit s --interval 1s";
        if let Ok(trace) = read(&bytes[..], flags) {
            assert!(trace.rows.is_sorted_by_key(|row| row.at) && trace.tasks() > 0);
        }
    }
}

#[track_caller]
fn assert_noted(text: &str, flags: &str, note: &str) {
    let notes = trace(text, flags).notes;
    assert!(
        notes.iter().any(|one| one.contains(note)),
        "{text:?} gave {notes:?}"
    );
}

/// Each task's arrival and length, in milliseconds.
fn tasks(text: &str, flags: &str) -> Vec<(u128, u128)> {
    let millis = |time: Duration| (time.as_micros() + 500) / 1_000;
    let rows = trace(text, flags).rows.into_iter();
    rows.map(|row| (millis(row.at), millis(row.duration.unwrap_or_default())))
        .collect()
}
