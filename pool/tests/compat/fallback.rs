use futures::executor::block_on;
use littlepool::{Overflow, Pool, Reason};

use crate::support::{fixed, occupy};

#[test]
fn a_task_that_runs_gives_its_own_value() {
    let handle = Pool::new()
        .spawn_blocking(|| 1)
        .or_fallback(|_| unreachable!());
    assert_eq!(handle.join().unwrap(), 1);
}

#[test]
fn a_refused_task_gives_the_fallback_whether_joined_or_awaited() {
    let pool = Pool::new();
    let lane = pool.lane("advice").build().unwrap();
    let attempt = || {
        lane.spawn(async { None })
            .or_fallback(|error| Some(error.reason()))
    };
    lane.switch_off();
    assert_eq!(attempt().join().unwrap(), Some(Reason::SwitchedOff));
    pool.shutdown();
    assert_eq!(block_on(attempt()).unwrap(), Some(Reason::Shutdown));
}

#[test]
fn a_task_shed_after_acceptance_gives_the_fallback() {
    let pool = fixed(1)
        .queue_capacity(1, Overflow::DropOldest)
        .build()
        .unwrap();
    let _busy = occupy(&pool);
    let oldest = pool
        .spawn_blocking(|| None)
        .or_fallback(|error| Some(error.reason()));
    pool.spawn_blocking(|| ());
    assert_eq!(oldest.join().unwrap(), Some(Reason::QueueFull));
}

#[test]
fn a_fallback_hides_neither_a_panic_nor_an_abort() {
    let pool = Pool::new();
    assert!(
        pool.spawn_blocking(|| panic!("a bug"))
            .or_fallback(|_| ())
            .join()
            .unwrap_err()
            .is_panic()
    );
    let handle = pool.spawn(std::future::pending());
    handle.abort();
    assert_eq!(
        handle.or_fallback(|_| ()).join().unwrap_err().reason(),
        Reason::Aborted
    );
}
