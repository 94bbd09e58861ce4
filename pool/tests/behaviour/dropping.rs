//! Dropping the last handle of a pool.

use std::sync::{Arc, Barrier, Mutex};

use futures::channel::oneshot;
use littlepool::Pool;
use littlepool::admission::RateLimit;

use crate::support::*;

/// A pool, and a count that rises when its threads and tasks have all let go of it.
fn watched(workers: usize) -> (Pool, Count) {
    let freed = Count::default();
    let held = Mutex::new(OnDrop::new(freed.adder()));
    (
        fixed_builder(workers)
            .on_worker_stop(move || drop(held.lock()))
            .build()
            .unwrap(),
        freed,
    )
}

#[test]
fn dropping_the_pool_does_not_block_and_accepted_work_still_finishes() {
    let (pool, freed) = watched(1);
    let blockers = Blockers::start(&pool.spawner(), 1);
    let queued = pool.spawn(async { littlepool::spawn_blocking(|| 4).await });
    without_hanging(move || drop(pool));
    drop(blockers);
    assert_eq!(finish(queued).unwrap().unwrap(), 4);
    freed.reach(1);
}

#[test]
fn a_lane_or_a_spawner_keeps_the_pool_alive_and_a_weak_handle_does_not() {
    let (pool, freed) = watched(1);
    let (weak, spawner, lane) = (
        pool.downgrade(),
        pool.spawner(),
        pool.lane("tenant").build().unwrap(),
    );
    drop(pool);
    finish(spawner.spawn(async {})).unwrap();
    drop(spawner);
    finish(lane.spawn(async {})).unwrap();
    assert_eq!(weak.upgrade().unwrap().stats().completed(), 2);
    drop(lane);
    freed.reach(1);
    assert!(weak.upgrade().is_none());
}

#[test]
fn the_last_handle_may_be_dropped_inside_one_of_the_pools_tasks() {
    let ((pool, freed), gate) = (watched(2), Count::default());
    let (last, opened) = (pool.clone(), gate.clone());
    let task = pool.spawn_blocking(move || {
        opened.reach(1);
        drop(last);
        littlepool::spawn_blocking(|| 4).join()
    });
    drop(pool);
    gate.add();
    assert_eq!(finish(task).unwrap().unwrap(), 4);
    freed.reach(1);
}

#[test]
fn a_future_that_nothing_can_wake_is_dropped_with_the_pool() {
    let ((pool, freed), drops) = (watched(1), Count::default());
    pool.spawn(OnDrop::new(drops.adder()).pending());
    pool.lane("tenant")
        .build()
        .unwrap()
        .spawn(OnDrop::new(drops.adder()).pending());
    wait_for_runs(&pool, 2);
    pool.spawn(OnDrop::new(drops.adder()).pending());
    drop(pool);
    freed.reach(1);
    assert_eq!(drops.get(), 3);
}

#[test]
fn a_future_that_is_woken_after_every_worker_has_left_still_finishes() {
    let stops = Count::default();
    let pool = fixed_builder(2)
        .on_worker_stop(stops.adder())
        .build()
        .unwrap();
    let (wake, woken) = oneshot::channel();
    let future = pool.spawn(woken);
    drop(pool);
    stops.reach(2);
    wake.send(4).unwrap();
    assert_eq!(finish(future).unwrap(), Ok(4));
}

#[test]
fn paced_tasks_still_run_after_the_pool_is_dropped() {
    let ((pool, freed), ran) = (watched(1), Count::default());
    let lane = pool
        .lane("paced")
        .rate_limit(RateLimit::leaky_bucket(200.0))
        .build()
        .unwrap();
    (0..5).for_each(|_| lane.execute(ran.adder()).unwrap());
    drop((pool, lane));
    freed.reach(1);
    assert_eq!(ran.get(), 5);
}

#[test]
fn a_future_is_dropped_once_when_its_wake_up_races_the_pools_end() {
    let ends: [fn(Pool); 2] = [drop, |pool| drop(pool.shutdown_timeout(ms(0)))];
    for round in 0..200 {
        let ((pool, freed), drops) = (watched(1), Count::default());
        let ((wake, woken), held) = (oneshot::channel::<()>(), OnDrop::new(drops.adder()));
        pool.spawn(async move {
            _ = woken.await;
            held.pending().await;
        });
        let start = Arc::new(Barrier::new(2));
        let together = Arc::clone(&start);
        let waker = in_background(move || (together.wait(), wake.send(())));
        start.wait();
        ends[round % 2](pool);
        _ = waker();
        freed.reach(1);
        assert_eq!(drops.get(), 1);
    }
}
