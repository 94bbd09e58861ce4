//! No wake-up is lost, and no task is stranded or starved.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use futures::channel::oneshot;
use littlepool::Pool;

use crate::support::*;

fn with_and_without_a_bound(workers: usize, test: impl Fn(Pool)) {
    test(fixed(workers));
    test(
        fixed_builder(workers)
            .queue_capacity(usize::MAX, littlepool::Overflow::Reject)
            .build()
            .unwrap(),
    );
}

/// A fixed pool with one outside task at a time has no timer running, so a lost wake-up hangs.
fn submit_as_the_worker_falls_asleep(mut meddle: impl FnMut(&Pool, &mut fastrand::Rng)) {
    let (pool, mut rng) = (fixed(2), fastrand::Rng::with_seed(1));
    for _ in 0..100_000 {
        let handle = pool.spawn_blocking(|| ());
        meddle(&pool, &mut rng);
        // Parking here would bring the next task long after the worker has gone to sleep.
        spin(10_000, || handle.is_finished());
        finish(handle).unwrap();
        spin(rng.u64(..1_500), || false);
    }
    assert_eq!(settled(&pool).completed(), 100_000);
}

#[test]
fn a_task_that_arrives_as_a_worker_falls_asleep_is_run() {
    submit_as_the_worker_falls_asleep(|_, _| ());
}

#[test]
fn a_task_that_arrives_as_a_worker_retires_is_run() {
    submit_as_the_worker_falls_asleep(|pool, rng| {
        if rng.u8(..200) == 0 {
            let workers = rng.usize(1..=3);
            pool.resize(workers..=workers).unwrap();
        }
    });
}

#[test]
fn a_task_that_blocks_until_its_child_signals_finishes() {
    with_and_without_a_bound(2, |pool| {
        for _ in 0..10 {
            let parent = pool.spawn_blocking(|| {
                let signals = Count::default();
                littlepool::spawn_blocking(signals.adder());
                signals.reach(1);
                let signal = signals.adder();
                littlepool::spawn(async move { signal() });
                signals.reach(2);
            });
            finish(parent).unwrap();
        }
    });
}

#[test]
fn a_task_that_blocks_until_a_future_that_it_woke_signals_finishes() {
    with_and_without_a_bound(2, |pool| {
        for round in 0..10 {
            let ((wake, woken), signals) = (oneshot::channel::<()>(), Count::default());
            let signal = signals.adder();
            pool.spawn(async move { woken.await.map(|()| signal()) });
            wait_for_runs(&pool, 3 * round + 1);
            let waker = pool.spawn_blocking(move || {
                wake.send(()).unwrap();
                signals.reach(1);
            });
            finish(waker).unwrap();
        }
    });
}

#[test]
fn tasks_batched_behind_one_that_blocks_go_to_another_worker() {
    let pool = fixed(2);
    for _ in 0..20 {
        // Tiny tasks make a worker take the next ones in batches.
        (0..500).for_each(|_| pool.execute(|| ()).unwrap());
        let ran = Count::default();
        let waiter = ran.clone();
        let blocked = pool.spawn_blocking(move || waiter.reach(20));
        (0..20).for_each(|_| pool.execute(ran.adder()).unwrap());
        finish(blocked).unwrap();
    }
}

#[test]
fn a_run_kept_by_a_blocked_worker_is_taken_by_one_that_is_never_idle() {
    let (pool, signals) = (fixed(2), Count::default());
    let _busy = pool
        .spawn(async {
            loop {
                yield_now().await
            }
        })
        .abort_on_drop();
    let parent = pool.spawn_blocking(move || {
        let signal = signals.adder();
        littlepool::spawn(async move { signal() });
        signals.reach(1);
    });
    finish(parent).unwrap();
}

#[test]
fn tasks_resizing_and_statistics_carry_on_beside_a_worker_that_is_blocked_for_good() {
    with_and_without_a_bound(2, |pool| {
        let _blockers = Blockers::start(&pool.spawner(), 1);
        for workers in [2, 5, 2] {
            pool.resize(workers..=workers).unwrap();
            (0..50).for_each(|_| finish(pool.spawn(yield_now())).unwrap());
            wait_until(|| pool.stats().workers() == workers);
        }
        assert_eq!((pool.stats().completed(), pool.stats().running()), (150, 1));
    });
}

#[test]
fn a_pool_grows_to_its_maximum_when_its_workers_are_blocked() {
    let pool = Pool::builder().workers(1..=12).build().unwrap();
    let blockers = Blockers::submit(&pool.spawner(), 20);
    blockers.started.reach(12);
    wait_until(|| pool.stats().limit().is_some());
    assert_eq!((pool.stats().workers(), blockers.started.get()), (12, 12));
}

#[test]
fn a_future_that_yields_for_ever_does_not_starve_a_closure() {
    with_and_without_a_bound(1, |pool| {
        let polls = Count::default();
        let poll = polls.adder();
        let _busy = pool
            .spawn(async move {
                loop {
                    poll();
                    yield_now().await
                }
            })
            .abort_on_drop();
        polls.reach(1000);
        let seen = polls.clone();
        let closure = pool.spawn_blocking(move || seen.get());
        let at_submission = polls.get();
        let passed_by = finish(closure).unwrap().saturating_sub(at_submission);
        assert!(passed_by <= 500, "{passed_by} polls went first");
    });
}

#[test]
fn tasks_that_respawn_themselves_do_not_starve_one_from_outside() {
    fn respawn(ended: Count, stop: Count) {
        thread::sleep(ms(5));
        if ended.add() < 10_000 && stop.get() == 0 {
            littlepool::spawn_blocking(move || respawn(ended, stop));
        }
    }
    with_and_without_a_bound(2, |pool| {
        let (ended, stop) = (Count::default(), Count::default());
        for (ended, stop) in vec![(ended.clone(), stop.clone()); 2] {
            pool.execute(move || respawn(ended, stop)).unwrap();
        }
        ended.reach(4);
        let seen = ended.clone();
        let outsider = pool.spawn_blocking(move || seen.get());
        let at_submission = ended.get();
        let passed_by = finish(outsider).unwrap().saturating_sub(at_submission);
        stop.add();
        assert!(passed_by <= 2 * 4, "{passed_by} tasks went first");
    });
}

#[test]
fn tasks_from_outside_start_in_the_order_that_they_came() {
    with_and_without_a_bound(1, |pool| {
        let (order, blockers) = (Log::new(), Blockers::start(&pool.spawner(), 1));
        (0..5_000).for_each(|number| pool.execute(order.noter(number)).unwrap());
        drop(blockers);
        settled(&pool);
        assert!(order.read().into_iter().eq(0..5_000));
    });
}

#[test]
fn no_other_task_runs_on_the_stack_of_one_that_joins() {
    thread_local!(static IS_JOINING: Cell<bool> = const { Cell::new(false) });
    let (pool, lock) = (
        Pool::builder().workers(1..=16).build().unwrap(),
        Arc::new(Mutex::new(())),
    );
    let (send_rival, rivals) = mpsc::channel();
    let parent = pool.spawn_blocking(move || {
        let _guard = lock.lock().unwrap();
        for lock in vec![Arc::clone(&lock); 4] {
            let rival = move || !IS_JOINING.get() && lock.lock().is_ok();
            send_rival.send(littlepool::spawn_blocking(rival)).unwrap();
        }
        IS_JOINING.set(true);
        littlepool::spawn_blocking(|| ()).join().unwrap();
        IS_JOINING.set(false);
    });
    finish(parent).unwrap();
    assert_eq!(
        rivals
            .into_iter()
            .map(|rival| finish(rival).unwrap())
            .collect::<Vec<_>>(),
        [true; 4]
    );
}

#[test]
fn a_tree_holds_a_small_part_of_its_widest_level() {
    static WAITING: AtomicU64 = AtomicU64::new(1);
    static PEAK: AtomicU64 = AtomicU64::new(0);
    fn branch(depth: u32) {
        PEAK.fetch_max(WAITING.fetch_sub(1, Relaxed), Relaxed);
        for depth in [depth.checked_sub(1); 2].into_iter().flatten() {
            WAITING.fetch_add(1, Relaxed);
            littlepool::spawn(async move { branch(depth) });
        }
    }
    let pool = fixed(1);
    pool.spawn(async { branch(16) });
    settled(&pool);
    assert!(
        PEAK.load(Relaxed) < (1 << 16) / 4,
        "{PEAK:?} waited at once"
    );
}

#[test]
fn children_that_respawn_themselves_do_not_starve_an_older_one() {
    fn respawn(stop: Count) {
        if stop.get() == 0 {
            littlepool::spawn(async move { respawn(stop) });
        }
    }
    let pool = fixed(1);
    pool.spawn(async {
        let stop = Count::default();
        littlepool::spawn_blocking(stop.adder());
        respawn(stop);
    });
    settled(&pool);
}

#[test]
fn children_are_accepted_and_started_without_a_shared_lock() {
    const CHILDREN: u64 = 200;
    let pool = fixed(1);
    let parent = || async {
        let before = littlepool::unstable::shared_locks_taken();
        for _ in 0..CHILDREN {
            littlepool::spawn(async {}).await.unwrap();
        }
        littlepool::unstable::shared_locks_taken() - before
    };
    // Each stall of a busy machine is a recall, which takes a few, so one quiet round will do.
    wait_until(|| finish(pool.spawn(parent())).unwrap() < CHILDREN / 2);
}

#[test]
fn tasks_of_50_microseconds_from_outside_take_few_locks() {
    const TASKS: u64 = 1_000;
    let pool = fixed(1);
    wait_until(|| {
        let blocker = Blockers::start(&pool.spawner(), 1);
        let locks = || pool.spawn_blocking(littlepool::unstable::shared_locks_taken);
        let before = locks();
        (0..TASKS).for_each(|_| pool.execute(|| spin(50_000, || false)).unwrap());
        let after = locks();
        drop(blocker);
        finish(after).unwrap() - finish(before).unwrap() < TASKS / 10
    });
}
