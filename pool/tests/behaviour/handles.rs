//! Every task ends once, and its handle says how.

use std::time::Instant;

use futures::channel::oneshot;
use littlepool::{Overflow, Reason};

use crate::support::*;

#[test]
fn every_accepted_task_ends_once_and_the_counts_balance() {
    let (pool, runs) = (fixed(3), Count::default());
    let mut handles = Vec::new();
    for _ in 0..200 {
        pool.execute(runs.adder()).unwrap();
        handles.push(pool.spawn_blocking(runs.adder()));
        handles.push(pool.spawn(yield_now()));
        handles.push(pool.spawn_blocking(|| std::panic::resume_unwind(Box::new(()))));
        let suspended = pool.spawn(std::future::pending());
        suspended.abort();
        handles.push(suspended);
    }
    let values = handles
        .into_iter()
        .filter_map(|handle| finish(handle).ok())
        .count();
    let stats = settled(&pool);
    assert_eq!((values, runs.get()), (400, 400));
    assert_eq!(
        [
            stats.completed(),
            stats.panicked(),
            stats.cancelled_for(Reason::Aborted)
        ],
        [600, 200, 200]
    );
}

#[test]
fn a_refused_task_is_counted_as_rejected_and_the_caller_is_told() {
    let pool = fixed(1);
    pool.shutdown();
    assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Shutdown);
    assert_eq!(pool.try_spawn_blocking(|| 4).unwrap_err().into_inner()(), 4);
    assert_eq!(
        finish(pool.try_spawn(async { 5 }).unwrap_err().into_inner()),
        5
    );
    for handle in [pool.spawn_blocking(|| ()), pool.spawn(async {})] {
        assert!(handle.is_finished());
        let error = failure(handle);
        assert!(error.is_rejected() && error.is_overload() && !error.is_panic());
    }
    assert_eq!(
        (
            pool.stats().accepted(),
            pool.stats().rejected_for(Reason::Shutdown)
        ),
        (0, 5)
    );
}

#[test]
fn a_task_is_in_the_statistics_when_its_handle_resolves() {
    let (pool, with_lane) = (fixed(2), fixed(2));
    let lane = with_lane.lane("tenant").build().unwrap();
    for ended in 1..=300 {
        pool.spawn_blocking(|| ()).join().unwrap();
        assert_eq!(pool.stats().sojourn().count(), ended);
        lane.spawn(yield_now()).join().unwrap();
        assert_eq!(
            (lane.stats().completed(), with_lane.stats().completed()),
            (ended, ended)
        );
    }
}

#[test]
fn a_task_is_in_the_statistics_when_wait_idle_returns() {
    let pool = fixed(2);
    for round in 1..=300 {
        pool.execute(|| drop(littlepool::spawn(yield_now())))
            .unwrap();
        assert_eq!(settled(&pool).completed(), 2 * round);
    }
}

#[test]
fn handles_are_finished_and_unwanted_outputs_dropped_when_wait_idle_returns() {
    let (pool, drops) = (fixed(2), Count::default());
    for round in 1..=300 {
        let (output, kept) = (OnDrop::new(drops.adder()), pool.spawn(async {}));
        drop(pool.spawn_blocking(|| output));
        pool.wait_idle();
        assert_eq!((kept.is_finished(), drops.get()), (true, round));
    }
}

#[test]
fn what_a_task_captured_is_dropped_before_its_handle_resolves() {
    let (pool, drops) = (fixed(1), Count::default());
    for dropped in 1..=200 {
        let held = OnDrop::new(drops.adder());
        let handle = pool.spawn(std::future::poll_fn(move |_| {
            std::task::Poll::Ready(size_of_val(&held))
        }));
        finish(handle).unwrap();
        assert_eq!(drops.get(), dropped);
    }
}

#[test]
fn dropping_a_handle_detaches_the_task() {
    let pool = fixed(1);
    let blockers = Blockers::start(&pool.spawner(), 1);
    let (wake, woken) = oneshot::channel::<()>();
    drop(pool.spawn_blocking(|| ()));
    drop(pool.spawn(woken));
    drop(blockers);
    wait_for_runs(&pool, 3);
    wake.send(()).unwrap();
    assert_eq!(settled(&pool).completed(), 3);
}

#[test]
fn an_aborted_task_that_is_queued_never_runs() {
    let (pool, runs) = (fixed(1), Count::default());
    let blockers = Blockers::start(&pool.spawner(), 1);
    let handle = pool.spawn_blocking(runs.adder());
    assert!(!handle.is_finished());
    handle.abort();
    drop(blockers);
    let error = failure(handle);
    assert!(error.is_cancelled() && !error.is_overload() && !error.is_rejected());
    assert_eq!(
        (error.reason(), error.retry_after(), runs.get()),
        (Reason::Aborted, None, 0)
    );
}

#[test]
fn aborting_a_suspended_future_drops_it() {
    let (pool, drops) = (fixed(1), Count::default());
    let handle = pool.spawn(OnDrop::new(drops.adder()).pending());
    wait_for_runs(&pool, 1);
    handle.abort();
    assert_eq!(
        (failure(handle).reason(), drops.get()),
        (Reason::Aborted, 1)
    );
}

#[test]
fn an_abort_that_arrives_as_a_worker_takes_the_task_is_not_lost() {
    let (pool, mut rng) = (fixed(1), fastrand::Rng::with_seed(1));
    let spawn_and_abort = |_| {
        // Checking a deadline keeps the worker longer at the very point of the race.
        let task = pool.task().deadline(Instant::now() + HOUR).name("raced");
        let handle = task.spawn(std::future::pending::<()>());
        spin(rng.u64(..3_000), || false);
        handle.abort();
        handle
    };
    for handle in Vec::from_iter((0..50_000).map(spawn_and_abort)) {
        assert_eq!(failure(handle).reason(), Reason::Aborted);
    }
}

#[test]
fn aborting_does_not_interrupt_a_run_or_undo_a_result() {
    let (pool, steps) = (fixed(1), Count::default());
    let inside = steps.clone();
    let handle = pool.spawn_blocking(move || {
        inside.add();
        inside.reach(2);
        "done"
    });
    steps.reach(1);
    handle.abort();
    steps.add();
    wait_until(|| handle.is_finished());
    handle.abort();
    assert_eq!(handle.join().unwrap(), "done");
}

#[test]
fn a_handle_can_abort_its_task_when_it_is_dropped() {
    let (pool, drops) = (fixed(1), Count::default());
    let handle = pool
        .spawn(OnDrop::new(drops.adder()).pending())
        .abort_on_drop();
    wait_for_runs(&pool, 1);
    drop(handle);
    assert_eq!(
        (settled(&pool).cancelled_for(Reason::Aborted), drops.get()),
        (1, 1)
    );
}

#[test]
fn a_wake_up_is_never_refused() {
    use littlepool::admission::RateLimit;

    let pool = fixed_builder(1)
        .queue_capacity(1, Overflow::Reject)
        .build()
        .unwrap();
    let lane = pool
        .lane("tenant")
        .rate_limit(RateLimit::fixed_window(1, HOUR))
        .max_in_flight(1, Overflow::Reject)
        .build()
        .unwrap();
    let (wake, woken) = oneshot::channel();
    let future = lane.spawn(woken);
    wait_for_runs(&pool, 1);

    // Everything that can refuse a task now would.
    let blockers = Blockers::start(&pool.spawner(), 1);
    pool.execute(|| ()).unwrap();
    lane.switch_off();
    lane.remove();
    let mut shutdown = Box::pin(pool.shutdown_async());
    assert!(futures::FutureExt::now_or_never(&mut shutdown).is_none());

    wake.send(7).unwrap();
    drop(blockers);
    assert_eq!(finish(future).unwrap(), Ok(7));
    finish(shutdown);
}
