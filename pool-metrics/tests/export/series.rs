//! A pool's series.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use littlepool::admission::CircuitBreaker;
use littlepool::{Lane, Overflow, Pool};
use littlepool_metrics::{Options, register, render};

use crate::replica::Forecasting;
use crate::support::*;

#[test]
fn every_outcome_is_counted_under_its_reason() {
    let pool = registered(
        named("outcomes")
            .workers(1..=1)
            .queue_capacity(2, Overflow::Reject),
    );
    let release = occupy(pool.task());
    pool.spawn_blocking(|| panic!("on purpose"));
    let aborted = pool.spawn_blocking(|| ());
    assert!(pool.execute(|| ()).is_err());
    aborted.abort();
    drop(release);
    pool.wait_idle();

    let text = render();
    for (series, count) in [
        (r#"tasks_accepted_total{pool="outcomes"}"#, 3.0),
        (r#"tasks_completed_total{pool="outcomes"}"#, 1.0),
        (r#"tasks_panicked_total{pool="outcomes"}"#, 1.0),
        (
            r#"tasks_cancelled_total{pool="outcomes",reason="aborted"}"#,
            1.0,
        ),
        (
            r#"tasks_rejected_total{pool="outcomes",reason="queue_full"}"#,
            1.0,
        ),
        (
            r#"tasks_rejected_total{pool="outcomes",reason="deadline"}"#,
            0.0,
        ),
        (r#"sojourn_seconds_count{pool="outcomes"}"#, 3.0),
    ] {
        assert_eq!(value_in(&text, series), Some(count), "{series}");
    }
}

#[test]
fn a_histogram_puts_a_time_in_its_bucket_in_seconds() {
    let pool = registered(named("buckets"));
    pool.spawn_blocking(|| sleep(Duration::from_millis(27)))
        .join()
        .unwrap();
    let (text, took) = (render(), pool.stats().service_time().sum().as_secs_f64());

    assert_eq!(
        value_in(&text, r#"service_time_seconds_sum{pool="buckets"}"#),
        Some(took)
    );
    let prefix = r#"littlepool_service_time_seconds_bucket{pool="buckets",le=""#;
    let buckets = text
        .lines()
        .filter_map(|line| line.strip_prefix(prefix)?.split_once("\"} "));
    let buckets: Vec<(f64, &str)> = buckets
        .map(|(le, count)| (le.parse().unwrap(), count))
        .collect();
    assert_eq!(buckets.last(), Some(&(f64::INFINITY, "1")));
    for (bound, count) in buckets
        .into_iter()
        .filter(|(bound, _)| (bound / took - 1.0).abs() > 0.01)
    {
        assert_eq!(
            count,
            if bound > took { "1" } else { "0" },
            "{took} s under {bound}"
        );
    }
}

#[test]
fn a_stalled_pool_shows_though_it_records_no_waits() {
    let pool = registered(
        named("stalled")
            .workers(1..=2)
            .stuck_after(Duration::from_millis(20)),
    );
    let _release = [occupy(pool.task()), occupy(pool.task())];
    pool.execute(|| ()).unwrap();
    eventually("the stall", || {
        let text = render();
        let at = |series| value_in(&text, series).unwrap();
        at(r#"stuck{pool="stalled"}"#) == 2.0
            && at(r#"oldest_ready_age_seconds{pool="stalled"}"#) > 0.1
            && at(r#"limit{pool="stalled",limit="stalled"}"#)
                + at(r#"limit{pool="stalled",limit="maximum"}"#)
                == 1.0
            && at(r#"wanted_workers{pool="stalled"}"#) > 2.0
    });
    assert_eq!(
        value(r#"run_wait_seconds_count{pool="stalled"}"#),
        Some(0.0)
    );
    assert_eq!(value(r#"max_workers{pool="stalled"}"#), Some(2.0));
    assert_eq!(value(r#"wait_target_seconds{pool="stalled"}"#), Some(0.01));
}

#[test]
fn a_registration_does_not_keep_a_pool_alive_and_its_series_go_with_it() {
    let pool = registered(named("dropped"));
    pool.lane("kept by name")
        .build()
        .unwrap()
        .spawn_blocking(|| ())
        .join()
        .unwrap();
    assert!(render().contains(r#"{pool="dropped",lane="kept by name"}"#));
    let weak = pool.downgrade();
    drop(pool);
    eventually("the pool's end", || {
        weak.upgrade().is_none() && !render().contains(r#"pool="dropped""#)
    });
}

#[test]
fn the_global_pool_is_exported_once_it_is_in_use_and_never_twice() {
    in_own_process(|| {
        assert_eq!(render(), "");
        let address = littlepool_metrics::serve(ANY_PORT).unwrap().local_addr();
        assert!(get(address, "/").contains("global pool is not in use"));
        assert!(littlepool::try_global().is_none());

        littlepool::spawn_blocking(|| ()).join().unwrap();
        let completed = r#"tasks_completed_total{pool="global"}"#;
        assert_eq!(value_in(&get(address, "/metrics"), completed), Some(1.0));
        assert!(get(address, "/").contains("<h1>global</h1>"));

        Options::new().alerts(false).register(littlepool::global());
        assert_eq!(value(r#"alerts_enabled{pool="global"}"#), Some(0.0));
        assert_eq!(render().matches("\nlittlepool_workers{").count(), 1);
    });
}

#[test]
fn pools_with_one_name_keep_apart() {
    let (first, second) = (registered(named("twin")), registered(named("twin")));
    second.spawn_blocking(|| ()).join().unwrap();
    assert_eq!(value(r#"tasks_accepted_total{pool="twin"}"#), Some(0.0));
    assert_eq!(value(r#"tasks_accepted_total{pool="twin#2"}"#), Some(1.0));

    drop(first);
    eventually("the first's end", || {
        value(r#"workers{pool="twin"}"#).is_none()
    });
    assert_eq!(value(r#"tasks_accepted_total{pool="twin#2"}"#), Some(1.0));
}

#[test]
fn registering_again_only_replaces_the_options() {
    let pool = registered(named("batch"));
    assert_eq!(value(r#"alerts_enabled{pool="batch"}"#), Some(1.0));
    Options::new().alerts(false).register(&pool.clone());
    assert_eq!(value(r#"alerts_enabled{pool="batch"}"#), Some(0.0));
    assert!(!render().contains("batch#2"));
}

#[test]
fn a_forecast_is_exported_with_its_error_and_model() {
    let (_pool, _lane) = pool_with_every_series("forecasting");
    assert_eq!(value(r#"forecast_rate{pool="forecasting"}"#), Some(120.0));
    assert_eq!(value(r#"forecast_error{pool="forecasting"}"#), Some(7.5));
    assert_eq!(
        value(r#"forecast_model{pool="forecasting",model="fixed"}"#),
        Some(1.0)
    );
    assert_eq!(
        value(r#"lane_breaker{pool="forecasting",lane="guarded",state="closed"}"#),
        Some(1.0)
    );
    assert_eq!(
        value(r#"lane_switched_off{pool="forecasting",lane="guarded"}"#),
        Some(1.0)
    );
}

#[test]
fn names_stay_text_in_labels() {
    let pool = registered(named("say \"\\n\"\n"));
    let _lanes = AWKWARD_NAMES.map(|name| pool.lane(name).build().unwrap());
    let text = render();
    assert!(!text.contains("\nforged_series"));
    for lane in [
        r#"a\"} 1\nforged_series 1"#,
        r"a\\b",
        r"a\\\\b",
        r#"ends\\\"\\"#,
    ] {
        let series = format!(r#"lane_queued{{pool="say \"\\n\"\n",lane="{lane}"}}"#);
        assert_eq!(value_in(&text, &series), Some(0.0), "{series}");
    }
}

#[test]
fn the_manual_lists_exactly_the_series_that_exist() {
    let (pool, _lane) = pool_with_every_series("documented");
    let lane = pool.lane("closed").build().unwrap();
    lane.switch_off();
    let mut text = String::new();
    eventually("a finding for a kind and for a lane", || {
        pool.spawn_blocking(panic_quietly);
        (0..10).for_each(|_| drop(lane.execute(|| ())));
        text = render();
        text.contains("_kind_finding{") && text.contains("_lane_finding{")
    });
    let exported = text
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE littlepool_")?.split(' ').next());
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/metrics.md"))
            .unwrap();
    let rows = manual.lines().filter(|it| it.starts_with("| `littlepool_"));
    let names = rows.flat_map(|row| row.split("`littlepool_").skip(1));
    let listed = names.filter_map(|rest| rest.split(['`', '{']).next());
    assert_eq!(listed.collect::<BTreeSet<_>>(), exported.collect());
}

/// The file is what the release printed for such a pool, without the values. It only grows.
#[test]
fn every_released_series_keeps_its_type_its_labels_and_its_buckets() {
    let (_pool, _lane) = pool_with_every_series("released");
    let text = render();
    let without_value = |line| match str::rsplit_once(line, "} ") {
        Some((series, _)) => format!("{series}}}"),
        None => line.to_owned(),
    };
    let exported: BTreeSet<_> = text.lines().map(without_value).collect();
    let released = include_str!("released.txt").lines();
    let lost: Vec<_> = released.filter(|&it| !exported.contains(it)).collect();
    assert!(lost.is_empty(), "{lost:#?}");
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_text() {
    let (pool, _lane) = pool_with_every_series("linted");
    let _lanes = AWKWARD_NAMES.map(|name| pool.lane(name).build().unwrap());
    let _twin = registered(named("linted"));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(render().as_bytes()).unwrap();
    file.rewind().unwrap();
    assert_eq!(
        succeed(
            Command::new("promtool")
                .args(["check", "metrics"])
                .stdin(file)
        ),
        ""
    );
}

fn pool_with_every_series(name: &str) -> (Pool, Lane) {
    let pool = named(name).policy(Forecasting).build().unwrap();
    register(&pool);
    let lane = pool
        .lane("guarded")
        .circuit_breaker(CircuitBreaker::new())
        .build()
        .unwrap();
    lane.spawn(std::future::pending::<()>()).abort();
    pool.spawn_blocking(|| ()).join().unwrap();
    lane.switch_off();
    assert!(lane.execute(|| ()).is_err());
    pool.wait_idle();
    eventually("a forecast", || pool.stats().forecast().is_some());
    (pool, lane)
}
