//! With a recorder of the app's own. A process has only one, so each test has its own process.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::Duration;

use littlepool::Pool;
use littlepool_metrics::{Options, ServeError, serve, serve_without_recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use metrics_util::MetricKindMask;

use crate::support::*;

fn install() -> PrometheusHandle {
    PrometheusBuilder::new().install_recorder().unwrap()
}

fn run_tasks(pool: &Pool, tasks: usize) {
    (0..tasks).for_each(|_| pool.spawn_blocking(|| ()).join().unwrap());
}

#[track_caller]
fn expect(recorder: &PrometheusHandle, series: &str, value: f64) {
    eventually(series, || {
        value_in(&recorder.render(), series) == Some(value)
    });
}

const COMPLETED: &str = r#"tasks_completed_total{pool="db"}"#;

#[test]
fn a_recorder_installed_after_the_pool_gets_its_whole_count() {
    in_own_process(|| {
        let pool = registered(named("db"));
        run_tasks(&pool, 5);
        std::thread::sleep(Duration::from_millis(100));
        let recorder = install();
        expect(&recorder, COMPLETED, 5.0);
        expect(&recorder, r#"alerts_enabled{pool="db"}"#, 1.0);
        let text = recorder.render();
        assert!(text.contains("# HELP littlepool_tasks_completed_total "));
        assert!(
            value_in(
                &text,
                r#"recent_sojourn_seconds{pool="db",percentile="99"}"#
            )
            .is_some()
        );
    });
}

#[test]
fn the_recorder_gets_every_series_that_a_scrape_has() {
    in_own_process(|| {
        let recorder = install();
        let pool = registered(named("db").workers(1..=1).wait_target(PATIENCE));
        let lane = pool.lane("mail").build().unwrap();
        let nap = || std::thread::sleep(Duration::from_millis(2));
        lane.spawn_blocking(nap).join().unwrap();
        // Only the histograms stand still in an idle pool.
        let series = |text: String| -> BTreeSet<String> {
            let lines = text.lines().filter(|line| line.starts_with("littlepool_"));
            let part = |line: &str| {
                let is_exact = ["_bucket{", "_sum{", "_count{"]
                    .iter()
                    .any(|it| line.contains(it));
                let name = line.rsplit_once(' ').unwrap().0;
                (if is_exact { line } else { name }).to_owned()
            };
            lines.map(part).collect()
        };
        let scraped = series(littlepool_metrics::render());
        assert!(
            scraped
                .iter()
                .any(|it| it.contains(r#"lane="mail",le="+Inf"} 1"#))
        );
        eventually("every series", || series(recorder.render()) == scraped);
    });
}

#[test]
fn a_new_lane_counts_on_from_its_namesake_and_lanes_without_end_stay_bounded() {
    in_own_process(|| {
        let recorder = install();
        let pool = named("db").build().unwrap();
        Options::new().max_lane_labels(1).register(&pool);
        let use_lane = |name: &str, tasks| {
            let lane = pool.lane(name).build().unwrap();
            (0..tasks).for_each(|_| lane.spawn_blocking(|| ()).join().unwrap());
            lane
        };
        let completed = r#"lane_tasks_completed_total{pool="db",lane="mail"}"#;
        let first = use_lane("mail", 5);
        expect(&recorder, completed, 5.0);
        first.remove();
        expect(&recorder, r#"lanes{pool="db"}"#, 0.0);
        let second = use_lane("mail", 2);
        expect(&recorder, completed, 7.0);
        second.remove();

        for number in 1..=10 {
            let lane = use_lane(&number.to_string(), 1);
            expect(&recorder, COMPLETED, 7.0 + f64::from(number));
            lane.remove();
        }
        assert!(
            recorder
                .render()
                .matches("\nlittlepool_lane_queued{")
                .count()
                <= 10
        );
    });
}

#[test]
fn the_global_pool_reaches_the_recorder_only_if_it_is_registered() {
    in_own_process(|| {
        let recorder = install();
        littlepool::spawn_blocking(|| ()).join().unwrap();
        assert!(value(r#"workers{pool="global"}"#).is_some());
        let _pool = registered(named("db"));
        expect(&recorder, COMPLETED, 0.0);
        assert!(!recorder.render().contains("global"));

        littlepool_metrics::register(littlepool::global());
        expect(&recorder, r#"tasks_completed_total{pool="global"}"#, 1.0);
    });
}

#[test]
fn a_recorder_of_metrics_0_24_gets_the_series_with_or_without_the_server() {
    in_own_process(|| {
        let recorder = prometheus_exporter_024::PrometheusBuilder::new()
            .install_recorder()
            .unwrap();
        let expect = |series, value| {
            eventually(series, || {
                value_in(&recorder.render(), series) == Some(value)
            });
        };
        let pool = registered(named("db").workers(2..=2));
        run_tasks(&pool, 5);
        expect(COMPLETED, 5.0);
        expect(r#"workers{pool="db"}"#, 2.0);
        expect(r#"limit{pool="db",limit="cpu"}"#, 0.0);
        assert!(recorder.render().contains("# HELP littlepool_workers "));

        let address = serve(ANY_PORT).unwrap().local_addr();
        run_tasks(&pool, 2);
        expect(COMPLETED, 7.0);
        assert_eq!(get(address, "/metrics").matches(COMPLETED).count(), 1);

        drop(pool);
        expect(r#"workers{pool="db"}"#, 0.0);
    });
}

#[test]
fn series_that_the_recorder_expires_come_back() {
    in_own_process(|| {
        let builder = PrometheusBuilder::new()
            .idle_timeout(MetricKindMask::ALL, Some(Duration::from_millis(1)));
        let recorder = builder.install_recorder().unwrap();
        let pool = named("db").build().unwrap();
        run_tasks(&pool, 3);
        littlepool_metrics::register(&pool);
        expect(&recorder, COMPLETED, 3.0);
        eventually("expiry", || {
            value_in(&recorder.render(), COMPLETED).is_none()
        });
        expect(&recorder, COMPLETED, 3.0);
    });
}

#[test]
fn a_dropped_pool_reads_zero_and_its_successor_counts_on() {
    in_own_process(|| {
        let recorder = install();
        let first = named("db").workers(2..=2).build().unwrap();
        run_tasks(&first, 5);
        littlepool_metrics::register(&first);
        expect(&recorder, r#"workers{pool="db"}"#, 2.0);
        drop(first);
        expect(&recorder, r#"workers{pool="db"}"#, 0.0);

        let second = registered(named("db"));
        run_tasks(&second, 2);
        expect(&recorder, COMPLETED, 7.0);
    });
}

#[test]
fn a_pool_can_be_kept_from_the_recorder() {
    in_own_process(|| {
        let recorder = install();
        let rendered = named("rendered").build().unwrap();
        Options::new().recorder(false).register(&rendered);
        let _recorded = registered(named("db"));
        expect(&recorder, COMPLETED, 0.0);
        assert!(!recorder.render().contains("rendered"));
        assert_eq!(value(r#"workers{pool="rendered"}"#), Some(1.0));
    });
}

#[test]
fn a_recorder_already_installed_is_an_error_that_frees_the_port() {
    in_own_process(|| {
        install();
        let address = TcpListener::bind(ANY_PORT).unwrap().local_addr().unwrap();
        let error = serve(address).unwrap_err();
        assert!(matches!(error, ServeError::RecorderInstalled));
        assert!(error.to_string().contains("recorder is already installed"));

        let _pool = registered(named("db"));
        serve_without_recorder(address).unwrap();
        assert_eq!(value_in(&get(address, "/metrics"), COMPLETED), Some(0.0));
    });
}

#[test]
fn a_port_in_use_is_an_error_that_installs_no_recorder() {
    in_own_process(|| {
        let taken = TcpListener::bind(ANY_PORT).unwrap();
        let address = taken.local_addr().unwrap();
        let message = serve(address).unwrap_err().to_string();
        assert!(
            message.contains(&address.to_string()) && message.contains("in use"),
            "{message}"
        );
        assert!(PrometheusBuilder::new().install_recorder().is_ok());
    });
}

#[test]
#[cfg(target_os = "linux")]
fn no_thread_is_left_once_the_last_pool_has_gone() {
    in_own_process(|| {
        let before = process_status("Threads");
        drop(registered(named("db")));
        eventually("the threads' end", || process_status("Threads") == before);

        let (recorder, _pool) = (install(), registered(named("db")));
        expect(&recorder, r#"workers{pool="db"}"#, 1.0);
    });
}
