//! Hooks, and retiring a worker from inside a task.

use std::cell::Cell;
use std::thread;

use littlepool::Reason;
use littlepool::stats::Outcome;

use crate::support::*;

#[test]
fn build_waits_for_the_start_hooks_and_shutdown_for_the_stop_hooks() {
    let (starts, stops) = (Count::default(), Count::default());
    let pool = fixed_builder(4)
        .on_worker_start(starts.adder())
        .on_worker_stop(stops.adder())
        .build()
        .unwrap();
    assert_eq!((starts.get(), stops.get()), (4, 0));
    pool.resize(3..=3).unwrap();
    stops.reach(1);
    finish(pool.shutdown_async());
    assert_eq!((starts.get(), stops.get()), (4, 4));
}

#[test]
fn a_workers_hooks_and_tasks_share_its_thread() {
    thread_local!(static STEPS: Cell<u32> = const { Cell::new(0) });
    let at_stop = Log::new();
    let log = at_stop.clone();
    let pool = fixed_builder(1)
        .on_worker_start(|| STEPS.set(1))
        .on_worker_start(|| STEPS.set(STEPS.get() * 10 + 2))
        .on_worker_stop(move || log.note(STEPS.get()))
        .build()
        .unwrap();
    pool.execute(|| STEPS.set(STEPS.get() * 10 + 3)).unwrap();
    finish(pool.shutdown_async());
    assert_eq!(at_stop.read(), [123]);
}

#[test]
fn the_task_end_hook_gets_each_outcome_before_the_handle_resolves() {
    let reports = Log::new();
    let log = reports.clone();
    let pool = fixed_builder(1)
        .on_task_end(move |report| log.note(report.clone()))
        .build()
        .unwrap();
    let lane = pool.lane("tenant").build().unwrap();

    finish(
        lane.task()
            .name("nap")
            .spawn_blocking(|| thread::sleep(ms(5))),
    )
    .unwrap();
    let nap = &reports.read()[0];
    assert_eq!(
        (nap.outcome(), nap.name(), nap.lane()),
        (Outcome::Completed, Some("nap"), Some("tenant"))
    );
    assert_eq!(nap.location().file(), file!());
    assert!(nap.service_time() >= ms(4));
    assert_eq!(nap.sojourn(), nap.queue_wait() + nap.service_time());

    failure(pool.spawn_blocking(|| panic!("no disk")));
    let aborted = pool.spawn(std::future::pending::<()>());
    aborted.abort();
    failure(aborted);
    lane.switch_off();
    failure(lane.spawn_blocking(|| ()));
    let outcomes: Vec<_> = reports
        .read()
        .iter()
        .map(|report| report.outcome())
        .collect();
    assert_eq!(
        outcomes,
        [
            Outcome::Completed,
            Outcome::Panicked,
            Outcome::Cancelled(Reason::Aborted)
        ]
    );
}

#[test]
fn a_worker_that_retires_itself_is_replaced_and_the_queue_is_kept() {
    let stops = Count::default();
    let pool = fixed_builder(1)
        .on_worker_stop(stops.adder())
        .build()
        .unwrap();
    let retire = || (littlepool::retire_worker(), thread::current().id());
    let handles: Vec<_> = (0..10).map(|_| pool.spawn_blocking(retire)).collect();
    let ends: std::collections::HashSet<_> = handles
        .into_iter()
        .map(|handle| finish(handle).unwrap())
        .collect();
    assert_eq!(
        ends.iter().filter(|(has_retired, _)| *has_retired).count(),
        10
    );
    stops.reach(10);
    wait_until(|| pool.stats().worker_starts() == 11);
    assert_eq!(pool.stats().workers(), 1);
}

#[test]
fn a_thread_that_is_not_a_worker_cannot_retire() {
    let pool = fixed_builder(1)
        .max_in_flight(1, littlepool::Overflow::CallerRuns)
        .build()
        .unwrap();
    let _blockers = Blockers::start(&pool.spawner(), 1);
    assert!(!littlepool::retire_worker());
    assert!(!finish(pool.spawn_blocking(littlepool::retire_worker)).unwrap());
}
