//! Kinds in the series, in the JSON and on the page.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use littlepool::{Pool, report_failure};
use littlepool_metrics::{Options, render, serve};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::{Value, json};

use crate::support::*;

/// Gives the line that spawns.
fn load_user(pool: &Pool, is_found: bool) -> u32 {
    let query = move || {
        report_failure(if is_found {
            Ok(())
        } else {
            Err("no such user")
        })
    };
    let (task, line) = (pool.spawn_blocking(query), line!());
    assert_eq!(task.join().unwrap().is_ok(), is_found);
    line
}

fn run(pool: &Pool, kind: &str) {
    pool.task().kind(kind).spawn_blocking(|| ()).join().unwrap();
}

#[test]
fn a_kind_is_labelled_by_its_name_and_only_its_info_has_the_line() {
    let (pool, began) = (registered(named("profiled")), Instant::now());
    let [line, ..] = [true, true, false].map(|is_found| load_user(&pool, is_found));
    let text = render();
    let of = |name: &str, more: &str| {
        let series = format!(r#"kind_{name}{{pool="profiled",kind="load_user"{more}}}"#);
        value_in(&text, &series)
    };
    assert_eq!(of("tasks_completed_total", ""), Some(3.0));
    assert_eq!(of("tasks_failed_total", ""), Some(1.0));
    assert_eq!(of("runs_total", ""), Some(3.0));
    assert_eq!(of("limit", r#",limit="downstream""#), Some(0.0));
    assert_eq!(of("queue_wait_seconds_bucket", r#",le="50""#), Some(3.0));
    let service_time = pool.kinds()[0].service_time().sum().as_secs_f64();
    assert_eq!(of("service_time_seconds_sum", ""), Some(service_time));
    // Another test's scrape may have timed a run just past its end, and a counter never falls.
    let busy = of("busy_seconds_total", "").unwrap();
    assert!((service_time..=began.elapsed().as_secs_f64()).contains(&busy));

    let location = format!(r#",location="{}:{line}""#, file!());
    assert_eq!(of("info", &location), Some(1.0));
    assert_eq!(
        text.matches(&format!("profiled\",kind=\"load_user\"{location}"))
            .count(),
        1
    );
}

#[test]
fn namesakes_get_the_same_labels_in_whatever_order_they_come() {
    fn twin(pool: &Pool, is_first: bool) -> littlepool::JoinHandle<u8> {
        if is_first {
            pool.spawn_blocking(|| 1)
        } else {
            pool.spawn_blocking(|| 2)
        }
    }
    for (name, order) in [("forwards", [true, false]), ("backwards", [false, true])] {
        let pool = registered(named(name));
        let completed = || {
            ["twin", "twin#2"].map(|kind| {
                let series =
                    format!(r#"kind_tasks_completed_total{{pool="{name}",kind="{kind}"}}"#);
                value(&series).unwrap_or(0.0)
            })
        };
        for is_first in order {
            twin(&pool, is_first).join().unwrap();
            completed();
        }
        let [first, second] = completed();
        assert_eq!(first + second, 2.0);
        twin(&pool, false).join().unwrap();
        assert_eq!(completed(), [first, second + 1.0], "{name}");
    }
}

#[test]
fn kinds_beyond_the_cap_are_added_up_and_one_at_a_limit_is_never_among_them() {
    let pool = named("many kinds").workers(1..=2).build().unwrap();
    Options::new().max_kind_labels(3).register(&pool);
    (0..3_000).for_each(|number| drop(pool.task().kind(number.to_string()).spawn(async {})));
    pool.wait_idle();
    let text = render();
    let completed = text.lines().filter_map(|line| {
        let rest =
            line.strip_prefix(r#"littlepool_kind_tasks_completed_total{pool="many kinds""#)?;
        rest.rsplit(' ').next()?.parse::<u32>().ok()
    });
    assert_eq!(Vec::from_iter(completed), [1, 1, 1, 2_997]);

    let latecomer = || pool.task().kind("2000");
    let _release = [occupy(latecomer()), occupy(latecomer())];
    latecomer().spawn_blocking(|| ());
    let stalled = r#"kind_limit{pool="many kinds",kind="2000",limit="stalled"}"#;
    eventually(stalled, || value(stalled) == Some(1.0));
    assert_eq!(
        value(r#"unlabelled_kinds{pool="many kinds"}"#),
        Some(2_045.0)
    );
}

#[test]
fn names_that_look_like_labels_keep_series_of_their_own() {
    let pool = registered(named("look-alikes"));
    pool.task().kind("load_user#2").spawn_blocking(|| ());
    load_user(&pool, true);
    let names = AWKWARD_NAMES.into_iter().chain(["load_user", "(other)"]);
    names.for_each(|name| run(&pool, name));
    let text = render();
    let is_queued = |line: &&str| line.starts_with(r#"littlepool_kind_queued{pool="look-alikes""#);
    let series = text.lines().filter(is_queued);
    let labels = series.filter_map(|line| Some(line.rsplit_once(' ')?.0));
    assert_eq!(BTreeSet::from_iter(labels).len(), AWKWARD_NAMES.len() + 4);
    assert!(!text.contains("\nforged_series"));
}

#[test]
fn the_apps_recorder_gets_kinds() {
    in_own_process(|| {
        let recorder = PrometheusBuilder::new().install_recorder().unwrap();
        let expect = |series: &str, value| {
            eventually(series, || {
                value_in(&recorder.render(), series) == Some(value)
            });
        };
        let pool = registered(named("db"));
        let line = load_user(&pool, false);
        expect(
            r#"kind_tasks_failed_total{pool="db",kind="load_user"}"#,
            1.0,
        );
        expect(r#"kind_limit{pool="db",kind="load_user",limit="cpu"}"#, 0.0);
        let place = format!("{}:{line}", file!());
        let info = format!(r#"kind_info{{pool="db",kind="load_user",location="{place}"}}"#);
        expect(&info, 1.0);
        drop(pool);
        expect(&info, 0.0);
    });
}

#[test]
fn the_page_says_which_kind_is_in_trouble() {
    in_own_process(|| {
        let pool = registered(named("db").workers(1..=2));
        let address = serve(ANY_PORT).unwrap().local_addr();
        let line = load_user(&pool, true);
        let page = get(address, "/");
        assert!(page.contains(&format!("kinds.rs:{line}</code>")), "{page}");

        let hung = || pool.task().kind("<i>hung</i>");
        let _release = [occupy(hung()), occupy(hung())];
        hung().spawn_blocking(|| ());
        let sentence = format!(
            "<code><bdi>&lt;i&gt;hung&lt;/i&gt;</bdi></code> ({}:{}) is stalled",
            file!(),
            line!() - 6
        );
        eventually(&sentence, || get(address, "/").contains(&sentence));
        assert_eq!(value(r#"finding{pool="db",cause="stalled"}"#), Some(1.0));
        let of_kind = r#"kind_finding{pool="db",kind="<i>hung</i>",cause="stalled"}"#;
        assert_eq!(value(of_kind), Some(1.0));
        let text = pool.stats().to_string();
        assert!(text.contains("\ndiagnosis     `<i>hung</i>` ("), "{text}");
    });
}

#[test]
fn a_backlog_that_a_lanes_limits_hold_shows_even_if_the_lane_has_no_series() {
    let pool = named("throttled").build().unwrap();
    Options::new().max_lane_labels(0).register(&pool);
    let lane = pool.lane("reports").max_running(1).build().unwrap();
    let release = occupy(lane.task());
    lane.spawn_blocking(|| ());
    let age = || value(r#"oldest_throttled_age_seconds{pool="throttled"}"#).unwrap();
    eventually("the backlog's age", || age() > 0.1);
    assert!(lane.stats().oldest_throttled_age() > Duration::from_millis(100));
    let other = pool.lane("other").build().unwrap();
    assert_eq!(other.stats().oldest_throttled_age(), Duration::ZERO);

    drop(release);
    pool.wait_idle();
    assert_eq!(age(), 0.0);
}

#[test]
fn the_json_has_a_key_for_every_series() {
    in_own_process(|| {
        let pool = registered(named("say \"db\"").workers(2..=2));
        let address = serve(ANY_PORT).unwrap().local_addr();
        let line = load_user(&pool, false);
        let _lanes = AWKWARD_NAMES.map(|name| pool.lane(name).build().unwrap());
        let response = exchange(address, b"GET /metrics.json HTTP/1.0\r\n\r\n");
        assert!(response.contains("content-type: application/json"));
        let all: Value = get(address, "/metrics.json").parse().unwrap();
        assert_eq!(all["version"], 1);
        let pool = &all["pools"][0];
        let (kind, lanes) = (&pool["by_kind"][0], pool["by_lane"].as_array().unwrap());
        assert_eq!(pool["name"], "say \"db\"");
        assert_eq!(pool["workers"], json!(2));
        assert_eq!(pool["wait_target_seconds"], 0.01);
        assert_eq!(pool["limit"]["cpu"], 0);
        assert_eq!(pool["sojourn_seconds"]["count"], 1);
        assert_eq!(kind["name"], "load_user");
        assert_eq!(kind["tasks_failed_total"], 1);
        assert_eq!(kind["info"], json!({ format!("{}:{line}", file!()): 1 }));
        for name in AWKWARD_NAMES {
            assert!(lanes.iter().any(|lane| lane["name"] == name), "{name}");
        }

        let text = get(address, "/metrics");
        for line in text.lines() {
            let Some(family) = line.strip_prefix("# TYPE littlepool_") else {
                continue;
            };
            let name = family.split(' ').next().unwrap();
            let value = match name.split_once('_') {
                Some(("kind", key)) => &kind[key],
                Some(("lane", key)) => &lanes[0][key],
                _ => &pool[name],
            };
            assert!(!value.is_null(), "{name}");
        }
    });
}
