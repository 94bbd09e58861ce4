//! A panic in users' code, wherever it runs, costs the pool nothing.

use std::panic::panic_any;

use littlepool::{Overflow, Pool, Reason};

use crate::support::*;

fn bomb() -> OnDrop {
    OnDrop::new(|| panic!("in a destructor"))
}

#[track_caller]
fn assert_unharmed(pool: &Pool, workers: usize) {
    drop(Blockers::start(&pool.spawner(), workers));
    let stats = settled(pool);
    assert_eq!(
        (stats.workers(), stats.worker_starts()),
        (workers, workers as u64)
    );
}

#[test]
fn panicking_tasks_never_cost_a_worker() {
    let pool = fixed(3);
    for _ in 0..10 {
        pool.execute(|| panic!("executed")).unwrap();
        pool.spawn_blocking(|| panic!("closure"));
        pool.spawn(async {
            yield_now().await;
            panic!("future")
        });
    }
    assert_eq!(settled(&pool).panicked(), 30);
    assert_unharmed(&pool, 3);
}

#[test]
fn a_handle_gives_the_panics_payload() {
    let error = failure(fixed(1).spawn_blocking(|| panic_any(17_u8)));
    assert!(error.is_panic() && !error.is_cancelled() && !error.is_overload());
    assert_eq!(error.reason(), Reason::Panicked);
    assert_eq!(error.into_panic().downcast_ref(), Some(&17_u8));
}

#[test]
fn a_panic_in_the_destructor_of_an_unwanted_output_is_contained() {
    let pool = fixed(1);
    let blockers = Blockers::start(&pool.spawner(), 1);
    drop(pool.spawn_blocking(bomb));
    let dropped_late = pool.spawn_blocking(bomb);
    drop(blockers);
    wait_until(|| dropped_late.is_finished());
    drop(dropped_late);
    assert_unharmed(&pool, 1);
}

#[test]
fn a_panic_in_the_destructor_of_a_panics_payload_is_contained() {
    let pool = fixed(1);
    pool.execute(|| panic_any(bomb())).unwrap();
    drop(pool.spawn_blocking(|| panic_any(bomb())));
    assert_eq!(settled(&pool).panicked(), 2);
    assert_unharmed(&pool, 1);
}

#[test]
fn a_handle_reports_a_panic_in_its_futures_destructor() {
    let pool = fixed(1);
    let (aborted, stopped) = (pool.spawn(bomb().pending()), pool.spawn(bomb().pending()));
    wait_for_runs(&pool, 2);
    aborted.abort();
    assert!(failure(aborted).is_panic());
    let held = bomb();
    let completed = pool.spawn(std::future::poll_fn(move |_| {
        let _held = &held;
        std::task::Poll::Ready(())
    }));
    assert_eq!(
        failure(completed).to_string(),
        "task panicked: in a destructor"
    );
    pool.shutdown_timeout(ms(0));
    assert!(failure(stopped).is_panic());
    assert_eq!(pool.stats().panicked(), 3);
}

#[test]
fn a_panic_in_the_destructor_of_a_refused_or_displaced_closure_is_contained() {
    let armed = || {
        let bomb = bomb();
        move || drop(bomb)
    };
    for overflow in [Overflow::Reject, Overflow::DropOldest] {
        let pool = fixed_builder(1)
            .queue_capacity(1, overflow)
            .build()
            .unwrap();
        let blockers = Blockers::start(&pool.spawner(), 1);
        pool.execute(armed()).unwrap();
        drop(pool.execute(armed()));
        drop(pool.spawn_blocking(armed()));
        drop(
            pool.try_spawn(bomb().pending())
                .map(|handle| handle.abort()),
        );
        drop(blockers);
        let stats = settled(&pool);
        assert_eq!(
            stats.rejected_for(Reason::QueueFull) + stats.cancelled_for(Reason::QueueFull),
            3
        );
        assert_unharmed(&pool, 1);
    }
}

#[test]
fn a_panic_in_a_hook_stops_neither_the_pool_nor_the_next_hook() {
    let later_hooks = Count::default();
    let task_ended = later_hooks.adder();
    let pool = fixed_builder(2)
        .on_task_end(|_| panic!("at a task's end"))
        .on_task_end(move |_| task_ended())
        .on_worker_stop(|| panic!("at a worker's stop"))
        .on_worker_stop(later_hooks.adder())
        .build()
        .unwrap();
    assert_eq!(finish(pool.spawn_blocking(|| 4)).unwrap(), 4);
    assert_unharmed(&pool, 2);
    finish(pool.shutdown_async());
    assert_eq!(later_hooks.get(), 3 + 2);
}

#[test]
fn a_panic_in_a_task_that_the_caller_runs_does_not_reach_the_caller() {
    let pool = fixed_builder(1)
        .max_in_flight(1, Overflow::CallerRuns)
        .build()
        .unwrap();
    let _blockers = Blockers::start(&pool.spawner(), 1);
    pool.execute(|| panic!("executed")).unwrap();
    assert!(failure(pool.spawn_blocking(|| panic!("closure"))).is_panic());
    assert_eq!(pool.stats().panicked(), 2);
}
