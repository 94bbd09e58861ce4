//! The pool's figures, against the same events timed from outside.

use std::thread;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use littlepool::stats::Distribution;
use littlepool::{Pool, Spawner, Stats};

use crate::support::*;

#[track_caller]
fn assert_near(what: &str, measured: f64, outside: f64, tolerance: f64) {
    assert!(
        (measured / outside - 1.0).abs() <= tolerance,
        "{what}: {measured} inside, {outside} outside"
    );
}

#[track_caller]
fn assert_agrees(
    what: &str,
    measured: &Distribution,
    mut outside: Vec<f64>,
    p99_tolerance: f64,
) -> f64 {
    outside.sort_by(f64::total_cmp);
    let (count, sum) = (outside.len(), outside.iter().sum::<f64>());
    assert_eq!(measured.count(), count as u64);
    assert_near(
        what,
        measured.mean().as_secs_f64(),
        sum / count as f64,
        0.05,
    );
    assert_near(
        what,
        measured.quantile(0.99).as_secs_f64(),
        outside[count * 99 / 100 - 1],
        p99_tolerance,
    );
    sum
}

/// Each task reads the clock itself, so a busy machine stretches both sides alike.
fn compare_with_outside_timing(spawner: &Spawner, stats: impl Fn() -> Stats, p99_tolerance: f64) {
    const TASKS: u64 = 400;
    finish(spawner.spawn_blocking(|| thread::sleep(ms(50)))).unwrap();
    let (before, start) = (stats(), Instant::now());
    let mut times = Vec::new();
    for _ in 0..4 {
        let submit = |number| {
            let submitted = Instant::now();
            spawner.spawn_blocking(move || {
                let wait = submitted.elapsed();
                thread::sleep(ms(if number % 20 == 0 { 30 } else { 1 + number % 5 }));
                (wait.as_secs_f64(), submitted.elapsed().as_secs_f64())
            })
        };
        let burst: Vec<_> = (0..TASKS / 4).map(submit).collect();
        times.extend(burst.into_iter().map(|handle| finish(handle).unwrap()));
    }
    let (window, elapsed) = (stats().since(&before), start.elapsed().as_secs_f64());

    assert_eq!((window.accepted(), window.completed()), (TASKS, TASKS));
    let each = |time: fn(&(f64, f64)) -> f64| times.iter().map(time).collect();
    let wait = assert_agrees(
        "queue wait",
        window.queue_wait(),
        each(|task| task.0),
        p99_tolerance,
    );
    let service = assert_agrees(
        "service time",
        window.service_time(),
        each(|task| task.1 - task.0),
        p99_tolerance,
    );
    let sojourn = assert_agrees(
        "sojourn",
        window.sojourn(),
        each(|task| task.1),
        p99_tolerance,
    );
    let tasks = TASKS as f64;
    for (what, measured, outside) in [
        ("λ", window.arrival_rate(), tasks / elapsed),
        (
            "1/λ",
            window.mean_interarrival().as_secs_f64(),
            elapsed / tasks,
        ),
        ("W", window.mean_sojourn().as_secs_f64(), sojourn / tasks),
        ("L", window.mean_in_system(), sojourn / elapsed),
        ("wait ratio", window.wait_ratio(), wait / sojourn),
        ("utilization", window.utilization(), service / elapsed / 3.0),
        ("offered load", window.offered_load(), service / elapsed),
        ("workers", window.mean_workers(), 3.0),
    ] {
        assert_near(what, measured, outside, 0.05);
    }
}

#[test]
fn a_pools_figures_agree_with_outside_timing_within_five_percent() {
    let pool = fixed(3);
    compare_with_outside_timing(&pool.spawner(), || pool.stats(), 0.05);
}

#[test]
fn a_lanes_figures_agree_with_outside_timing() {
    let lane = fixed(3).lane("tenant").build().unwrap();
    let stated_precision_of_a_lanes_quantiles = 0.07;
    compare_with_outside_timing(
        &lane.spawner(),
        || lane.stats(),
        stated_precision_of_a_lanes_quantiles,
    );
}

#[test]
fn a_futures_sojourn_includes_its_suspension_and_its_service_time_sums_its_runs() {
    let (pool, (wake, woken)) = (fixed(1), oneshot::channel::<()>());
    let future = pool.spawn(async {
        thread::sleep(ms(5));
        woken.await.unwrap();
        thread::sleep(ms(5));
    });
    wait_for_runs(&pool, 1);
    thread::sleep(ms(40));
    wake.send(()).unwrap();
    finish(future).unwrap();

    let stats = pool.stats();
    assert_eq!(
        (stats.run_time().count(), stats.service_time().count()),
        (2, 1)
    );
    assert_eq!(stats.service_time().sum(), stats.run_time().sum());
    assert_eq!(stats.queue_wait().sum(), stats.run_wait().sum());
    assert!(stats.service_time().sum() >= ms(9));
    assert!(
        stats.sojourn().sum() >= stats.queue_wait().sum() + stats.service_time().sum() + ms(39)
    );
}

#[test]
fn unfinished_tasks_count_in_l_and_in_utilization() {
    let pool = fixed(2);
    let blockers = Blockers::submit(&pool.spawner(), 5);
    blockers.started.reach(2);
    let before = pool.stats();
    thread::sleep(ms(20));
    let now = pool.stats();
    let window = now.since(&before);
    assert_eq!((now.running(), now.queued(), now.in_flight()), (2, 3, 5));
    assert_eq!(
        (window.arrival_rate(), window.mean_sojourn()),
        (0.0, Duration::ZERO)
    );
    assert_near("L", window.mean_in_system(), 5.0, 0.001);
    assert_near("utilization", window.utilization(), 1.0, 0.001);
    wait_until(|| pool.stats().oldest_ready_age() >= ms(20));
}

#[test]
fn reading_resets_nothing_and_a_retired_workers_figures_are_kept() {
    let pool = fixed(4);
    (0..1_000).for_each(|_| pool.execute(|| drop(littlepool::spawn(async {}))).unwrap());
    let first = settled(&pool);
    finish(pool.shutdown_async());
    let last = pool.stats();
    assert_eq!(
        (last.accepted(), last.service_time().count()),
        (2_000, 2_000)
    );
    assert_eq!(
        (last.sojourn().sum(), last.busy_time()),
        (first.sojourn().sum(), first.busy_time())
    );
    assert_eq!(last.task_time(), last.sojourn().sum());
    assert_eq!(first.since(&last).elapsed(), Duration::ZERO);
}

#[test]
fn counts_read_while_tasks_run_never_go_back_or_exceed_the_accepted() {
    let pool = fixed(2);
    let inside = pool.clone();
    let submitter = in_background(move || {
        (0..20_000).for_each(|_| drop(inside.spawn(async { drop(littlepool::spawn(yield_now())) })))
    });
    let mut last = pool.stats();
    wait_until(|| {
        let now = pool.stats();
        assert!(last.accepted() <= now.accepted() && last.completed() <= now.completed());
        assert!(now.completed() <= now.accepted() && now.running() <= 2);
        last = now;
        last.completed() == 40_000
    });
    submitter();
}

#[test]
fn a_task_that_never_ends_is_found_with_its_name_and_age() {
    let (pool, gate) = (
        fixed_builder(1).stuck_after(ms(20)).build().unwrap(),
        Count::default(),
    );
    let (lane, opened) = (pool.lane("tenant").build().unwrap(), gate.clone());
    lane.task()
        .name("backup")
        .execute(move || opened.reach(1))
        .unwrap();
    wait_until(|| pool.stats().stuck() == 1);

    let [task] = &pool.running_tasks()[..] else {
        panic!("one task is running")
    };
    assert_eq!(
        (task.name(), task.lane(), task.location().file()),
        (Some("backup"), Some("tenant"), file!())
    );
    assert!(task.is_stuck() && task.age() >= ms(20));
    assert_eq!(lane.stats().stuck(), 1);
    gate.add();
    assert_eq!((settled(&pool).stuck(), pool.running_tasks().len()), (0, 0));
}

#[test]
fn statistics_print_as_a_short_summary_even_when_empty() {
    let summary = Pool::new().stats().to_string();
    assert!(
        summary.lines().count() <= 8 && !summary.contains("NaN"),
        "{summary}"
    );
    assert!(
        ["workers", "0 accepted", "queue wait", "λW"]
            .iter()
            .all(|part| summary.contains(part)),
        "{summary}"
    );
}
