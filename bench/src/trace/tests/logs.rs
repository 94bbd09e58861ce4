//! The files of nginx, Apache, JMeter and k6.

use super::*;

/// A task of 2.5 s that starts at 10:00:00, and one of 40 ms that ends or starts at 10:00:01.
const FROM_ENDS: [(u128, u128); 2] = [(0, 2_500), (460, 40)];
const FROM_STARTS: [(u128, u128); 2] = [(0, 2_500), (1_000, 40)];

fn request(second: u8, end: &str) -> String {
    format!(
        "192.0.2.1 - - [01/May/2024:10:00:0{second} +0200] \"GET /{second}?q=1 HTTP/1.1\" 200 2 {end}\n"
    )
}

#[test]
fn nginx_stamps_the_end_of_a_request() {
    for end in [
        r#""-" "curl/8.5.0" @"#,
        r#""-" "a \x22quoted\x22 agent 1.234" "198.51.100.1, 192.0.2.9" "@""#,
        r#""https://a.example/?rt=9" "-" uct="0.001" rt=@ urt="0.002, 0.003""#,
        "request_time=@",
    ] {
        let log = request(1, &end.replace('@', "0.040")) + &request(3, &end.replace('@', "2.500"));
        assert_eq!(tasks(&log, ""), FROM_ENDS, "{end}");
        assert_eq!(tasks(&log, "--stamp start"), [(0, 40), (2_000, 2_500)]);
    }
    let json = r#"{"msec":"1714557601.000","status":200,"request_time":0.040}
        {"msec":"1714557603.000","status":200,"request_time":2.500}"#;
    let tsv = "time_iso8601\trequest_time\n2024-05-01T10:00:01+02:00\t0.040\n2024-05-01T10:00:03+02:00\t2.500";
    assert_eq!([tasks(json, ""), tasks(tsv, "")], [FROM_ENDS; 2]);
}

#[test]
fn apache_stamps_the_start_of_a_request() {
    for (short, long, flags) in [
        (
            r#""-" "a \"quoted\" \\ agent [x] 7" 40000"#,
            r#""-" "-" 2500000"#,
            "--duration-unit us",
        ),
        (
            "0/40000",
            "2/2500000",
            "--duration extra1.2 --duration-unit us",
        ),
        ("40", "2500", "--duration-unit ms"),
        (
            "144 132 40000",
            "144 132 2500000",
            "--duration extra3 --duration-unit us",
        ),
    ] {
        let log = request(1, short) + &request(0, long);
        assert_eq!(tasks(&log, flags), FROM_STARTS, "{short}");
        assert_refused(&log, "", "--duration-unit UNIT");
    }
}

#[test]
fn a_log_without_lengths_leaves_them_to_the_service_time() {
    for end in ["", r#""-" "curl/8.5.0""#] {
        let log = request(0, end) + &request(2, end);
        assert_eq!(trace(&log, "").rows[1].duration, None);
        assert_noted(&log, "", "--service");
    }
}

#[test]
fn a_log_may_have_any_client_and_any_request() {
    let log = r#"Web server, 1 May

shop.example:443 client.example - jo e [01/May/2024:10:00:00 +0200] "GET /a\"b HTTP/1.1" 200 -
# rotated
2001:db8::1 - - [01/May/2024:08:00:01 +0000] "\x16\x03\x01" 400 157
unix: - - [2024-05-01T10:00:02+02:00] "" 400 0
192.0.2.1 - - [01/May/2024:10:00:03 +0200] "-" 408 -"#;
    assert_eq!(times(log, ""), [0.0, 1.0, 2.0, 3.0]);
    assert_noted(log, "", "up to line 1 is taken as a title");
    assert_eq!(times(log, "--where status!=400"), [0.0, 3.0]);

    let log = request(0, "") + &request(1, "") + &request(5, "");
    assert_eq!(
        times(&log, "--where method=GET --where path!=/1"),
        [0.0, 5.0]
    );
    assert_refused(
        &log,
        "--where verb=GET",
        r#"the columns are "time", "method", "path""#,
    );
    assert_refused(
        &(log + "192.0.2.1 - - [01/May"),
        "",
        "line 4: \"192.0.2.1 - - [01/May\" is not a request",
    );
}

#[test]
fn a_table_that_quotes_a_log_is_still_a_table() {
    let text = format!("t\tmessage\n5\t{}9\t{}", request(0, ""), request(1, ""));
    assert_eq!(times(&text, "--time t --time-unit s"), [0.0, 4.0]);
}

#[test]
fn a_file_that_is_not_understood_is_told_what_is() {
    for text in [
        "2024/05/01 10:00:00 [error] 7#7: *1 open() failed, client: 192.0.2.1, server: a\n",
        "May  1 10:00:00 web sshd[412]: Accepted publickey for jo\n",
        "[Wed May 01 10:00:00.123456 2024] [core:notice] [pid 1] AH00094: Command line\n",
        "<?xml version=\"1.0\"?>\n<testResults version=\"1.2\">\n",
        "1714557600000,120,Home,200,OK\n",
        "1.5\n2.5\n",
        "server started\nserver stopped\n",
        "\u{1f}\u{8b}\u{8}\0\0",
    ] {
        assert_refused(text, "", "CSV or TSV with a header");
    }
}

#[test]
fn jmeter_counts_milliseconds_and_its_transactions_are_not_requests() {
    let results = |start: &str, later: &str| {
        format!(
            "timeStamp,elapsed,label,responseMessage,Latency\n{later},40,Pay,OK,30\n{start},2500,Home,OK,2000\n\
         {start},2540,Checkout,\"Number of samples in transaction : 2, number of failing samples : 0\",0\n"
        )
    };
    let text = results("1714557600000", "1714557601000");
    assert_eq!(tasks(&text, ""), FROM_STARTS);
    assert_eq!(
        tasks(&text, "--duration latency"),
        [(0, 2_000), (1_000, 30)]
    );
    assert_eq!(tasks(&text, "--where label=Checkout"), [(0, 2_540)]);
    assert_noted(&text, "", "rows left out: 1");
    let dated = results("2024/05/01 10:00:00.250", "2024/05/01 10:00:01.250");
    assert_eq!(tasks(&dated, ""), FROM_STARTS);
}

#[test]
fn a_file_that_only_resembles_jmeters_keeps_its_seconds() {
    let text = "timestamp,elapsed,label\n0,2.5,a\n1.0,0.04,b\n";
    assert_eq!(
        tasks(text, "--time timestamp --duration elapsed"),
        FROM_STARTS
    );
}

#[test]
fn k6_has_many_rows_for_a_request_and_stamps_its_end() {
    let csv = |one: &str, three: &str| {
        format!(
            "metric_name,timestamp,metric_value,name\nhttp_reqs,{one},1.000000,a\nhttp_req_duration,{one},40.000000,a\n\
         vus,{one},1.000000,\nhttp_req_duration,{three},2500.000000,b\niteration_duration,{three},2600.000000,\n"
        )
    };
    for zeros in ["", "000", "000000", "000000000"] {
        let text = csv(&format!("1714557601{zeros}"), &format!("1714557603{zeros}"));
        assert_eq!(tasks(&text, ""), FROM_ENDS);
    }
    let text = csv("2024-05-01T10:00:01Z", "2024-05-01T10:00:03Z");
    assert_eq!(
        tasks(&text, "--time timestamp --duration metric_value"),
        FROM_ENDS
    );
    assert_eq!(tasks(&text, "--where name=a"), [(0, 40)]);
    assert_eq!(
        tasks(&text, "--where metric_name=iteration_duration"),
        [(0, 2_600)]
    );

    let json = r#"{"type":"Metric","data":{"name":"http_req_duration"},"metric":"http_req_duration"}
        {"metric":"http_req_duration","type":"Point","data":{"time":"2024-05-01T10:00:01Z","value":40}}
        {"metric":"vus","type":"Point","data":{"time":"2024-05-01T10:00:02Z","value":1}}
        {"metric":"http_req_duration","type":"Point","data":{"time":"2024-05-01T10:00:03Z","value":2500}}"#;
    assert_eq!(tasks(json, ""), FROM_ENDS);
}

#[test]
fn apaches_whole_seconds_are_not_taken_for_microseconds() {
    let log = request(0, "2") + &request(1, "0");
    assert_refused(&log, "", "--duration-unit");
    assert_eq!(tasks(&log, "--duration-unit s"), [(0, 2_000), (1_000, 0)]);
}

#[test]
fn a_tools_file_is_known_after_a_spreadsheet_has_restyled_it() {
    let text = "Requests\n\nMsec;Request Time\n1.714.557.601,0;0,04\n1.714.557.603,0;2,5\n";
    assert_eq!(tasks(text, ""), FROM_ENDS);
    assert_eq!(times("a_b,A B\n1.0,1\n2.0,5\n", "--time a_b"), [0.0, 1.0]);
}
