use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use littlepool::scope::Scope;
use littlepool::{Overflow, Pool, Reason};

use crate::support::{OnDrop, fixed, occupy, wait_until};

fn panic_of(code: impl FnOnce()) -> &'static str {
    *catch_unwind(AssertUnwindSafe(code))
        .unwrap_err()
        .downcast()
        .unwrap()
}

/// Each closure adds one to a counter of its own.
fn count_once(pool: &Pool, then: impl FnOnce()) -> [u32; 10] {
    let mut counts = [0; 10];
    pool.scope(|scope| {
        counts
            .iter_mut()
            .for_each(|count| _ = scope.spawn(|| *count += 1));
        then();
    });
    counts
}

fn fibonacci(pool: &Pool, n: u32) -> u32 {
    if n < 2 {
        return n;
    }
    let mut second = 0;
    let first = pool.scope(|scope| {
        scope.spawn(|| second = fibonacci(pool, n - 2));
        scope.spawn(|| fibonacci(pool, n - 1)).join().unwrap()
    });
    first + second
}

#[test]
fn closures_run_on_workers_and_are_in_the_statistics_when_the_scope_returns() {
    let pool = fixed(2).build().unwrap();
    for round in 1..=50 {
        assert_eq!(count_once(&pool, || ()), [1; 10]);
        assert_eq!(pool.stats().completed(), round * 10);
    }
    let worker = pool
        .scope(|scope| scope.spawn(|| thread::current().id()).join())
        .unwrap();
    assert_ne!(worker, thread::current().id());
}

#[test]
fn a_scope_waits_for_closures_that_its_closures_spawn() {
    fn branch<'scope>(scope: &'scope Scope<'scope, '_>, depth: u32, leaves: &'scope AtomicUsize) {
        match depth {
            0 => _ = leaves.fetch_add(1, SeqCst),
            _ => (0..2).for_each(|_| _ = scope.spawn(move || branch(scope, depth - 1, leaves))),
        }
    }
    let leaves = AtomicUsize::new(0);
    fixed(2)
        .build()
        .unwrap()
        .scope(|scope| branch(scope, 8, &leaves));
    assert_eq!(leaves.into_inner(), 256);
}

#[test]
fn nested_scopes_finish_on_one_worker_under_any_bound_and_count_each_closure_once() {
    let policies = [
        Overflow::Block,
        Overflow::Reject,
        Overflow::CallerRuns,
        Overflow::DropOldest,
    ];
    let bounded = policies.map(|policy| fixed(1).queue_capacity(1, policy));
    for builder in bounded.into_iter().chain([fixed(1), fixed(3)]) {
        let pool = builder.build().unwrap();
        assert_eq!(fibonacci(&pool, 10), 55);
        pool.wait_idle();
        assert_eq!(pool.stats().accepted() + pool.stats().rejected(), 176);
    }
}

#[test]
fn a_worker_that_waits_for_a_scope_runs_no_other_task() {
    let pool = fixed(1).build().unwrap();
    let lock = Arc::new(Mutex::new(()));
    let inner = pool.clone();
    let holder = pool.spawn_blocking(move || {
        let _held = lock.lock().unwrap();
        let wanted = Arc::clone(&lock);
        let other = inner.spawn_blocking(move || wanted.try_lock().is_ok());
        (count_once(&inner, || ()), other)
    });
    let (counts, other) = holder.join().unwrap();
    assert_eq!(counts, [1; 10]);
    assert!(other.join().unwrap());
}

#[test]
fn refused_closures_are_run_by_the_waiter() {
    let pool = Pool::new();
    pool.shutdown();
    assert_eq!(count_once(&pool, || ()), [1; 10]);
    assert_eq!(pool.scope(|scope| scope.spawn(|| 7).join()).unwrap(), 7);
    assert_eq!(pool.stats().rejected(), 11);
}

#[test]
fn shed_closures_are_run_by_the_waiter() {
    let pool = fixed(1)
        .queue_capacity(1, Overflow::DropOldest)
        .build()
        .unwrap();
    let busy = occupy(&pool);
    assert_eq!(count_once(&pool, || drop(busy)), [1; 10]);
    assert_eq!(pool.stats().cancelled_for(Reason::QueueFull), 9);
}

#[test]
fn a_timed_shutdown_neither_ends_a_scope_early_nor_loses_its_closures() {
    let pool = fixed(1).build().unwrap();
    let (ran, has_outlasted) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (start, started) = mpsc::channel();
    pool.scope(|scope| {
        scope.spawn(|| {
            start.send(()).unwrap();
            wait_until(|| ran.load(SeqCst) == 5);
            has_outlasted.store(true, SeqCst);
        });
        started.recv().unwrap();
        (0..5).for_each(|_| _ = scope.spawn(|| ran.fetch_add(1, SeqCst)));
        assert_eq!(pool.shutdown_timeout(Duration::ZERO).cancelled(), 5);
    });
    assert!(has_outlasted.into_inner());
}

#[test]
fn the_bodys_panic_waits_for_the_closures() {
    let pool = fixed(1).build().unwrap();
    let busy = occupy(&pool);
    let mut has_run = false;
    let message = panic_of(|| {
        pool.scope(|scope| {
            let _until_unwinding = busy;
            scope.spawn(|| panic!("closure"));
            scope.spawn(|| has_run = true);
            panic!("body")
        })
    });
    assert_eq!((message, has_run), ("body", true));
}

#[test]
fn a_closures_panic_reaches_the_caller_unless_it_is_joined() {
    let pool = Pool::new();
    assert_eq!(
        panic_of(|| pool.scope(|scope| _ = scope.spawn(|| panic!("unjoined")))),
        "unjoined"
    );
    assert!(
        pool.scope(|scope| scope.spawn(|| panic!("joined")).join())
            .unwrap_err()
            .is_panic()
    );
    assert_eq!(pool.stats().panicked(), 2);
}

#[test]
fn unwanted_results_are_dropped_before_the_scope_ends_even_if_that_panics() {
    let pool = fixed(1).build().unwrap();
    let busy = occupy(&pool);
    let mut is_dropped = false;
    let message = panic_of(|| {
        pool.scope(|scope| {
            scope.spawn(|| OnDrop(|| panic!("destructor")));
            let result = OnDrop(|| is_dropped = true);
            scope.spawn(|| result);
            drop(busy);
        });
    });
    assert_eq!((message, is_dropped), ("destructor", true));
}

#[test]
fn a_forgotten_handle_is_still_waited_for() {
    let mut has_run = false;
    Pool::new().scope(|scope| std::mem::forget(scope.spawn(|| has_run = true)));
    assert!(has_run);
}
