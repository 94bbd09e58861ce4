//! Lanes' series, and the cap on them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use littlepool::Pool;
use littlepool_metrics::{Options, render};

use crate::support::*;

fn capped(name: &str, labels: usize) -> Pool {
    let pool = named(name).build().unwrap();
    Options::new().max_lane_labels(labels).register(&pool);
    pool
}

fn labelled(pool: &str) -> BTreeSet<String> {
    let prefix = format!(r#"littlepool_lane_queued{{pool="{pool}",lane=""#);
    render()
        .lines()
        .filter_map(|line| Some(line.strip_prefix(&prefix)?.split_once('"')?.0.to_owned()))
        .collect()
}

#[test]
fn a_lane_keeps_its_label_until_it_goes() {
    let pool = capped("sticky", 2);
    let [x, _y] = ["x", "y"].map(|name| pool.lane(name).build().unwrap());
    assert_eq!(labelled("sticky"), ["x", "y"].map(String::from).into());

    let _a = pool.lane("a").build().unwrap();
    assert_eq!(labelled("sticky"), ["x", "y"].map(String::from).into());
    assert_eq!(value(r#"lanes{pool="sticky"}"#), Some(3.0));
    assert_eq!(value(r#"unlabelled_lanes{pool="sticky"}"#), Some(1.0));

    x.remove();
    assert_eq!(labelled("sticky"), ["a", "y"].map(String::from).into());
}

#[test]
fn a_running_lane_comes_before_unused_ones() {
    let pool = capped("busy", 3);
    let lanes: Vec<_> = (0..100)
        .map(|n| pool.lane(n.to_string()).build().unwrap())
        .collect();
    assert_eq!(labelled("busy").len(), 3);
    let _release = occupy(lanes[99].task());
    let labelled = labelled("busy");
    assert!(
        labelled.contains("99") && labelled.len() == 3,
        "{labelled:?}"
    );
}

#[test]
fn the_cap_may_be_anything() {
    let pool = capped("any cap", usize::MAX);
    let _lanes: Vec<_> = (0..60)
        .map(|n| pool.lane(n.to_string()).build().unwrap())
        .collect();
    assert_eq!(labelled("any cap").len(), 60);
    let _release = occupy(pool.lane("0").build().unwrap().task());
    Options::new().max_lane_labels(0).register(&pool);
    assert_eq!(labelled("any cap").len(), 0);
    assert_eq!(value(r#"unlabelled_lanes{pool="any cap"}"#), Some(60.0));
}

#[test]
fn no_counter_falls_as_lanes_come_and_go_under_the_cap() {
    let pool = capped("churn", 3);
    let mut random = fastrand::Rng::with_seed(7);
    let mut lanes: Vec<_> = (0..8)
        .map(|n| pool.lane(format!("first {n}")).build().unwrap())
        .collect();
    let mut highest = HashMap::new();
    for round in 0..25 {
        let replaced = random.usize(..lanes.len());
        std::mem::replace(
            &mut lanes[replaced],
            pool.lane(round.to_string()).build().unwrap(),
        )
        .remove();
        for _ in 0..20 {
            random.choice(&lanes).unwrap().execute(|| ()).unwrap();
        }
        pool.wait_idle();
        let text = render();
        let ours = text
            .lines()
            .filter(|line| line.contains(r#"{pool="churn""#));
        for line in ours.filter(|line| {
            ["_total{", "_bucket{", "_sum{", "_count{"]
                .iter()
                .any(|end| line.contains(end))
        }) {
            let (series, count) = line.rsplit_once(' ').unwrap();
            let count: f64 = count.parse().unwrap();
            assert!(
                highest.insert(series.to_owned(), count) <= Some(count),
                "{series} fell"
            );
        }
    }
    assert_eq!(
        highest[r#"littlepool_tasks_completed_total{pool="churn"}"#],
        500.0
    );
}

#[test]
#[cfg(target_os = "linux")]
fn memory_and_series_stay_bounded_through_100_000_lanes_that_nobody_scrapes() {
    in_own_process(|| {
        let pool = registered(
            named("tenants")
                .workers(1..=1)
                .lane_keep_alive(Duration::ZERO),
        );
        littlepool_metrics::serve(ANY_PORT).unwrap();
        let churn = |batches: std::ops::Range<u32>| {
            for batch in batches {
                for n in 0..500 {
                    pool.lane(format!("{batch} {n}"))
                        .build()
                        .unwrap()
                        .execute(|| ())
                        .unwrap();
                }
                pool.wait_idle();
            }
            process_status("VmRSS")
        };
        let (early_kb, late_kb) = (churn(0..40), churn(40..200));
        assert!(
            late_kb < early_kb + 16_000,
            "{early_kb} kB, then {late_kb} kB"
        );
        assert_eq!(
            value(r#"tasks_completed_total{pool="tenants"}"#),
            Some(100_000.0)
        );
        assert!(labelled("tenants").len() <= 50);
        eventually("the lanes' end", || labelled("tenants").is_empty());
    });
}
