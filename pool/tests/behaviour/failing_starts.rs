//! Workers whose start hook fails.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{io, thread};

use littlepool::sizing::Limit;
use littlepool::{Builder, Pool, Reason};

use crate::support::*;

/// A dependency that each worker connects to, and that can be taken down.
#[derive(Clone, Default)]
struct Database {
    is_down: Arc<AtomicBool>,
    refusals: Count,
}

impl Database {
    fn pool(&self, builder: Builder, time_to_fail: Duration) -> Pool {
        let database = self.clone();
        let connect = move || {
            if !database.is_down.load(SeqCst) {
                return Ok(());
            }
            thread::sleep(time_to_fail);
            database.refusals.add();
            Err("no database")
        };
        builder.try_on_worker_start(connect).build().unwrap()
    }
}

#[test]
fn build_returns_the_start_hooks_own_error() {
    let refuse = || Err(io::Error::from(io::ErrorKind::ConnectionRefused));
    let error = fixed_builder(1)
        .try_on_worker_start(refuse)
        .build()
        .unwrap_err();
    let cause = error
        .source()
        .and_then(|source| source.downcast_ref::<io::Error>());
    assert_eq!(
        cause.map(io::Error::kind),
        Some(io::ErrorKind::ConnectionRefused)
    );
}

#[test]
fn a_pool_that_cannot_grow_for_its_backlog_names_the_failing_starts() {
    let database = Database::default();
    let pool = database.pool(Pool::builder(), Duration::ZERO);
    database.is_down.store(true, SeqCst);
    let blockers = Blockers::submit(&pool.spawner(), 10);
    wait_until(|| pool.stats().limit() == Some(Limit::StartFailure));
    wait_until(|| pool.stats().wanted_workers() == 10);
    database.is_down.store(false, SeqCst);
    blockers.started.reach(10);
    wait_until(|| pool.stats().limit().is_none());
}

#[test]
fn a_start_hook_that_panics_fails_the_build() {
    let error = fixed_builder(1)
        .on_worker_start(|| panic!("no model"))
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("no model"), "{error}");
}

#[test]
fn build_tries_each_worker_only_once() {
    let attempts = Count::default();
    let attempt = attempts.clone();
    let builder =
        fixed_builder(64).try_on_worker_start(move || Err(format!("attempt {}", attempt.add())));
    assert!(without_hanging(move || builder.build().is_err()));
    assert!(attempts.get() <= 64, "{} attempts", attempts.get());
}

#[test]
fn a_failed_build_stops_the_workers_that_did_start() {
    let (attempts, stops, freed) = (Count::default(), Count::default(), Count::default());
    let held = std::sync::Mutex::new(OnDrop::new(freed.adder()));
    let third_fails = move || {
        if attempts.add() == 3 || held.is_poisoned() {
            Err("full")
        } else {
            Ok(())
        }
    };
    assert!(
        fixed_builder(3)
            .try_on_worker_start(third_fails)
            .on_worker_stop(stops.adder())
            .build()
            .is_err()
    );
    freed.reach(1);
    assert_eq!(stops.get(), 2);
}

#[test]
fn a_worker_that_fails_to_start_takes_no_task_and_growth_resumes() {
    let database = Database::default();
    let pool = database.pool(fixed_builder(1), Duration::ZERO);
    let blockers = Blockers::submit(&pool.spawner(), 3);
    blockers.started.reach(1);

    database.is_down.store(true, SeqCst);
    let start = Instant::now();
    pool.resize(3..=3).unwrap();
    wait_until(|| pool.stats().worker_start_failures() >= 6);
    assert!(start.elapsed() >= ms(40), "it did not back off");
    assert_eq!((pool.stats().workers(), blockers.started.get()), (1, 1));

    database.is_down.store(false, SeqCst);
    blockers.started.reach(3);
    let stats = pool.stats();
    assert_eq!(
        (stats.workers(), stats.worker_start_failures()),
        (3, database.refusals.get() as u64)
    );
}

#[test]
fn a_worker_in_its_start_hook_is_counted_apart() {
    let steps = Count::default();
    let hook = steps.clone();
    let pool = Pool::builder()
        .workers(0..=1)
        .on_worker_start(move || hook.reach(1))
        .build()
        .unwrap();
    let handle = pool.spawn_blocking(|| 4);
    wait_until(|| pool.stats().starting_workers() == 1);
    assert_eq!((pool.stats().workers(), handle.is_finished()), (0, false));
    steps.add();
    assert_eq!(finish(handle).unwrap(), 4);
}

/// The cases wait side by side, as each takes the whole five seconds.
#[test]
fn queued_tasks_are_cancelled_once_no_worker_has_started_for_five_seconds() {
    let outage = |time_to_fail, is_shutting_down| {
        in_background(move || {
            let database = Database::default();
            database.is_down.store(true, SeqCst);
            let pool = database.pool(Pool::builder().workers(0..=2), time_to_fail);
            let start = Instant::now();
            let plain = pool.spawn_blocking(|| ());
            let in_lane = pool.lane("tenant").build().unwrap().spawn(async {});
            if is_shutting_down {
                pool.shutdown();
            }
            for error in [failure(plain), failure(in_lane)] {
                assert!(
                    error.reason() == Reason::NoWorker && error.is_overload(),
                    "{error}"
                );
            }
            assert!(start.elapsed() >= ms(4_900));
            assert!(database.refusals.get() <= 20, "it did not back off");
            settled(&pool).cancelled_for(Reason::NoWorker)
        })
    };
    let like_a_connect_timeout = ms(2_200);
    for cancelled in [
        outage(ms(0), false),
        outage(ms(0), true),
        outage(like_a_connect_timeout, false),
    ] {
        assert_eq!(cancelled(), 2);
    }
}

#[test]
fn a_task_that_the_only_worker_blocks_on_is_cancelled_when_no_other_can_start() {
    let starts = Count::default();
    let only_once = move || {
        if starts.add() == 1 {
            Ok(())
        } else {
            Err("full")
        }
    };
    let pool = Pool::builder()
        .try_on_worker_start(only_once)
        .build()
        .unwrap();
    let parent = pool.spawn_blocking(|| littlepool::spawn_blocking(|| ()).join());
    assert_eq!(
        finish(parent).unwrap().unwrap_err().reason(),
        Reason::NoWorker
    );
}
