//! The global pool.

use std::thread;

use littlepool::Pool;

use crate::alone;
use crate::support::*;

#[test]
fn the_free_functions_use_a_global_pool_that_is_built_once() {
    alone(|| {
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| finish(littlepool::spawn(async {})).unwrap()))
        });
        assert_eq!(finish(littlepool::spawn_blocking(|| 4)).unwrap(), 4);
        let global = littlepool::global();
        assert_eq!((global.name(), global.stats().completed()), ("global", 5));
        let error = Pool::builder().build_global().unwrap_err();
        assert!(error.to_string().contains("already exists"), "{error}");
    });
}

#[test]
fn the_global_pool_can_be_set_up_even_after_a_failed_attempt() {
    alone(|| {
        assert!(Pool::builder().workers(0..=0).build_global().is_err());
        let built = fixed_builder(3).name("app").build_global().unwrap();
        finish(littlepool::spawn(async {})).unwrap();
        assert_eq!(built, littlepool::global());
        assert_eq!((built.stats().workers(), built.stats().completed()), (3, 1));
    });
}

#[test]
fn nothing_waits_for_tasks_at_process_exit() {
    without_hanging_on_exit(|| {
        let pool = fixed(1);
        for spawner in [pool.spawner(), littlepool::global().spawner()] {
            std::mem::forget(Blockers::start(&spawner, 1));
        }
    });
}

/// `alone` takes the test's name from its thread, so the thread that waits gets the same one.
fn without_hanging_on_exit(body: fn()) {
    let named = thread::Builder::new().name(thread::current().name().unwrap().to_owned());
    let waiter = named.spawn(move || alone(body)).unwrap();
    wait_until(|| waiter.is_finished());
    waiter.join().unwrap();
}

#[test]
fn a_rejected_task_whose_handle_nobody_reads_is_reported_once() {
    let errors = crate::errors_of(|| {
        let pool = littlepool::Pool::new();
        pool.shutdown();
        assert!(pool.spawn_blocking(|| "read").join().is_err());
        pool.scope(|scope| drop(scope.spawn(|| "the caller runs it")));
        eprintln!("nothing was lost");
        (0..100).for_each(|_| drop(pool.spawn_blocking(|| "unread")));
    });
    if let Some(errors) = errors {
        let [first, report] = errors.lines().collect::<Vec<_>>()[..] else {
            panic!("{errors}");
        };
        assert_eq!(first, "nothing was lost");
        assert!(
            report.contains(file!()) && report.contains("shut down"),
            "{report}"
        );
    }
}
