//! Shutting down with a time limit.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::channel::oneshot;
use littlepool::Reason;
use littlepool::admission::RateLimit;

use crate::support::*;

#[test]
fn a_timed_shutdown_returns_and_reports_a_stuck_closure_and_a_future_that_is_never_woken() {
    let (pool, steps) = (fixed(1), Count::default());
    let never_woken = pool.spawn(std::future::pending::<()>());
    wait_for_runs(&pool, 1);
    let inside = steps.clone();
    let stuck = pool.task().name("stuck").spawn_blocking(move || {
        inside.add();
        inside.reach(2);
    });
    steps.reach(1);

    let start = Instant::now();
    let report = pool.shutdown_timeout(ms(30));
    assert!(
        (ms(29)..PATIENCE / 3).contains(&start.elapsed()),
        "it took {:?}",
        start.elapsed()
    );
    assert_eq!((report.is_clean(), report.cancelled()), (false, 1));
    assert_eq!(
        report
            .still_running()
            .iter()
            .map(|task| task.name())
            .collect::<Vec<_>>(),
        [Some("stuck")]
    );
    let error = failure(never_woken);
    assert!(error.reason() == Reason::Shutdown && !error.is_overload());

    steps.add();
    finish(stuck).unwrap();
}

#[test]
fn a_timed_shutdown_returns_as_soon_as_the_work_is_done() {
    let pool = fixed(2);
    (0..100).for_each(|_| drop(pool.spawn(yield_now())));
    let report = finish(pool.shutdown_timeout_async(HOUR));
    assert!(report.is_clean() && report.still_running().is_empty());
    assert_eq!(
        (settled(&pool).completed(), pool.stats().workers()),
        (100, 0)
    );
}

#[test]
fn a_timed_shutdown_cancels_queued_tasks_wherever_they_wait() {
    let (pool, steps) = (fixed(1), Count::default());
    let (inside, (send_child, child)) = (steps.clone(), oneshot::channel());
    pool.spawn_blocking(move || {
        send_child.send(littlepool::spawn_blocking(|| ())).unwrap();
        inside.reach(1);
    });
    let child = finish(child).unwrap();
    let outsider = pool.spawn_blocking(|| ());
    let paced = pool
        .lane("paced")
        .rate_limit(RateLimit::leaky_bucket(0.001))
        .build()
        .unwrap();
    let handles = [
        child,
        outsider,
        paced.spawn(async {}),
        paced.spawn(async {}),
    ];

    finish(pool.shutdown_timeout_async(ms(1)));
    assert_eq!(
        handles.map(|handle| failure(handle).reason()),
        [Reason::Shutdown; 4]
    );
    steps.add();
    assert_eq!(settled(&pool).cancelled(), 4);
}

#[test]
fn a_timed_shutdown_ends_tasks_that_would_go_on_for_ever() {
    fn respawn() {
        littlepool::spawn_blocking(respawn);
    }
    let pool = fixed(2);
    pool.execute(respawn).unwrap();
    let yielder = pool.spawn(async {
        loop {
            yield_now().await
        }
    });
    finish(pool.shutdown_timeout_async(ms(5)));
    assert_eq!(failure(yielder).reason(), Reason::Shutdown);
    settled(&pool);
}

#[test]
fn a_timed_shutdown_begun_in_a_task_takes_effect_after_the_pool_is_dropped() {
    let pool = fixed(1);
    let never_woken = pool.spawn(std::future::pending::<()>());
    let inside = pool.clone();
    pool.execute(move || drop(inside.shutdown_timeout(ms(20))))
        .unwrap();
    drop(pool);
    assert_eq!(failure(never_woken).reason(), Reason::Shutdown);
}

#[test]
fn a_task_that_races_a_timed_shutdown_is_cancelled_though_every_worker_is_stuck() {
    for _ in 0..20 {
        let pool = fixed(1);
        let _blockers = Blockers::start(&pool.spawner(), 1);
        let submitting = Count::default();
        let submitter = |pool: littlepool::Pool| {
            let submitting = submitting.clone();
            in_background(move || {
                submitting.add();
                // A large closure is slow to move, which widens the race.
                let submit = || {
                    let ballast = std::hint::black_box([0_u8; 1 << 15]);
                    pool.try_spawn_blocking(move || ballast.len()).ok()
                };
                let handles: Vec<_> = std::iter::from_fn(submit).take(200).collect();
                handles
                    .into_iter()
                    .all(|handle| failure(handle).reason() == Reason::Shutdown)
            })
        };
        let submitters = [pool.clone(), pool.clone(), pool.clone()].map(submitter);
        submitting.reach(1);
        pool.shutdown_timeout(ms(0));
        assert_eq!(submitters.map(|all_cancelled| all_cancelled()), [true; 3]);
    }
}

#[test]
fn a_cancelled_tasks_destructor_may_submit_and_wake_other_tasks() {
    let (pool, refusals) = (fixed(1), Log::new());
    let (wake, woken) = oneshot::channel::<()>();
    let other = pool.spawn(woken);
    let (inside, log) = (pool.clone(), refusals.clone());
    let meddler = OnDrop::new(move || {
        _ = wake.send(());
        log.note(inside.execute(|| ()).map_err(|rejected| rejected.reason()));
    });
    let meddler = pool.spawn(meddler.pending());
    wait_for_runs(&pool, 2);

    finish(pool.shutdown_timeout_async(ms(0)));
    assert_eq!(
        [failure(meddler).reason(), failure(other).reason()],
        [Reason::Shutdown; 2]
    );
    assert_eq!(refusals.read(), [Err(Reason::Shutdown)]);
}

#[test]
fn a_wake_up_after_the_pools_end_does_not_run_a_destructor_on_the_wakers_stack() {
    let ends: [fn(littlepool::Pool); 2] = [drop, |pool| drop(pool.shutdown_timeout(ms(0)))];
    for end in ends {
        let (pool, lock, drops) = (fixed(1), Arc::new(Mutex::new(())), Count::default());
        let (needed, dropped) = (Arc::clone(&lock), drops.adder());
        let needs_lock = OnDrop::new(move || needed.lock().map(|_| dropped()).unwrap());
        let (wake, woken) = oneshot::channel::<()>();
        pool.spawn(async move { (woken.await, drop(needs_lock)) });
        wait_for_runs(&pool, 1);
        end(pool);
        without_hanging(move || lock.lock().map(|_guard| _ = wake.send(())).unwrap());
        drops.reach(1);
    }
}

#[test]
fn a_destructor_that_hangs_in_a_cancellation_does_not_stop_the_pools_timer() {
    let pool = fixed(1);
    let (entered, release) = (Count::default(), Count::default());
    let (enter, released) = (entered.adder(), release.clone());
    let hangs = OnDrop::new(move || {
        enter();
        released.reach(1);
    });
    let (inside, released) = (pool.clone(), release.clone());
    pool.spawn_blocking(move || {
        inside.spawn_blocking(move || drop(hangs));
        // Nobody waits for this timeout, so the pool itself must cancel the child.
        inside.shutdown_timeout(ms(1));
        released.reach(1);
    });
    entered.reach(1);
    let report = in_background(move || pool.shutdown_timeout(ms(1)))();
    let left = Vec::from_iter(report.still_running().iter().map(|it| it.name()));
    assert_eq!(left, [None, Some("task destructor")]);
    release.add();
}
