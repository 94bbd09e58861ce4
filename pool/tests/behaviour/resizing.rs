//! Resizing by hand, in place.

use std::thread;

use littlepool::Pool;
use littlepool::sizing::ResizeReason;

use crate::support::*;

#[test]
fn shrinking_with_a_full_queue_runs_each_task_once_on_the_fewer_workers() {
    let (pool, peak, ran) = (fixed(8), Peak::default(), Log::new());
    let blockers = Blockers::start(&pool.spawner(), 8);
    for number in 0..100 {
        let (peak, note) = (peak.clone(), ran.noter(number));
        let task = move || {
            peak.during(|| thread::sleep(ms(1)));
            note();
        };
        pool.execute(task).unwrap();
    }
    pool.resize(2..=2).unwrap();
    assert_eq!(pool.stats().running(), 8, "no run is interrupted");
    drop(blockers);

    let stats = settled(&pool);
    let mut ran = ran.read();
    ran.sort_unstable();
    assert_eq!(ran, Vec::from_iter(0..100));
    assert_eq!((stats.completed(), stats.workers()), (108, 2));
    assert!(peak.get() <= 2, "{} ran at once", peak.get());
}

#[test]
fn growing_starts_queued_tasks_without_another_submission() {
    let pool = fixed(1);
    let blockers = Blockers::submit(&pool.spawner(), 4);
    blockers.started.reach(1);
    pool.resize(4..=4).unwrap();
    blockers.started.reach(4);
    assert_eq!(pool.stats().running(), 4);
}

#[test]
fn one_call_moves_to_a_range_that_does_not_overlap_the_old_one() {
    let pool = Pool::builder().workers(2..=4).build().unwrap();
    pool.resize(8..=16).unwrap();
    assert_eq!(
        (pool.stats().workers(), pool.stats().worker_range()),
        (8, 8..=16)
    );
    pool.resize(2..=4).unwrap();
    wait_until(|| (2..=4).contains(&pool.stats().workers()));
    assert_eq!(pool.stats().worker_range(), 2..=4);
}

#[test]
fn an_invalid_range_changes_nothing() {
    let pool = fixed(2);
    for (min, max) in [(5, 3), (0, 0), (usize::MAX, usize::MAX)] {
        let error = pool.resize(min..=max).unwrap_err();
        assert!(
            error.to_string().contains(&format!("{min}..={max}")),
            "{error}"
        );
    }
    assert_eq!(
        (
            pool.stats().workers(),
            pool.stats().worker_range(),
            pool.resizes().len()
        ),
        (2, 2..=2, 0)
    );
}

#[test]
fn the_children_of_a_worker_that_retires_are_not_lost() {
    let (pool, ran) = (fixed(2), Count::default());
    let other_worker = Blockers::start(&pool.spawner(), 1);
    let (inside, children) = (pool.clone(), ran.clone());
    let parent = pool.spawn_blocking(move || {
        (0..100).for_each(|_| inside.execute(children.adder()).unwrap());
        inside.resize(1..=1).unwrap();
    });
    finish(parent).unwrap();
    wait_until(|| pool.stats().workers() == 1);
    assert_eq!((pool.stats().queued(), ran.get()), (100, 0));
    drop(other_worker);
    assert_eq!((settled(&pool).completed(), ran.get()), (102, 100));
}

#[test]
fn resizing_from_many_threads_loses_no_task() {
    let (pool, ran) = (fixed(2), Count::default());
    thread::scope(|scope| {
        for seed in 0..3 {
            let (pool, ran, mut rng) = (&pool, &ran, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..100 {
                    let min = rng.usize(0..=4);
                    pool.resize(min..=min.max(rng.usize(1..=4))).unwrap();
                    (0..20).for_each(|_| pool.execute(ran.adder()).unwrap());
                }
            });
        }
    });
    assert_eq!((settled(&pool).completed(), ran.get()), (6_000, 6_000));
}

#[test]
fn a_pool_with_no_worker_starts_one_for_a_task() {
    let pool = Pool::builder().workers(0..=1).build().unwrap();
    assert_eq!(pool.stats().workers(), 0);
    assert_eq!(finish(pool.spawn(async { 4 })).unwrap(), 4);
}

#[test]
fn each_resize_is_logged_and_the_log_is_bounded() {
    let pool = fixed(1);
    pool.resize(3..=3).unwrap();
    let resize = &pool.resizes()[0];
    assert_eq!(
        (resize.from(), resize.to(), resize.reason()),
        (1, 3, ResizeReason::Range)
    );

    (0..400).for_each(|step| pool.resize(1 + step % 2..=1 + step % 2).unwrap());
    assert!(pool.stats().resizes() > 400 && pool.resizes().len() < 400);
}
