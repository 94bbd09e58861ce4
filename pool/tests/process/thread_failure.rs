//! The system refuses to create a thread: here, for want of address space for its stack.

use std::error::Error;
use std::io;
use std::ops::RangeInclusive;

use littlepool::{Builder, Pool};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::support::*;
use crate::{alone, procfs};

const STACK: u64 = 1 << 30;

fn with_large_stacks(workers: RangeInclusive<usize>) -> Builder {
    Pool::builder().workers(workers).stack_size(STACK as usize)
}

/// Leaves room for this many more workers, until the result is dropped.
fn allow_workers(workers: u64) -> OnDrop {
    let (before, used) = (
        getrlimit(Resource::As),
        procfs::status("VmSize").unwrap() * 1024,
    );
    let current = Some(used + workers * STACK + STACK / 2);
    setrlimit(Resource::As, Rlimit { current, ..before }).unwrap();
    OnDrop::new(move || setrlimit(Resource::As, before).unwrap())
}

#[test]
fn build_returns_the_systems_error_and_leaves_no_thread() {
    alone(|| {
        let (threads, _shortage) = (procfs::status("Threads"), allow_workers(2));
        let error = with_large_stacks(4..=4).build().unwrap_err();
        assert!(
            error
                .source()
                .is_some_and(|source| source.is::<io::Error>()),
            "{error}"
        );
        wait_until(|| procfs::status("Threads") == threads);
    });
}

#[test]
fn accepted_work_ends_while_growth_fails_and_growth_resumes() {
    alone(|| {
        let pool = with_large_stacks(1..=4).build().unwrap();
        let shortage = allow_workers(0);
        let blockers = Blockers::submit(&pool.spawner(), 4);
        wait_until(|| pool.stats().worker_start_failures() >= 2);
        drop(blockers);
        assert_eq!(
            (settled(&pool).completed(), pool.stats().worker_starts()),
            (4, 1)
        );

        let blockers = Blockers::submit(&pool.spawner(), 4);
        drop(shortage);
        blockers.started.reach(4);
    });
}

#[test]
fn a_task_for_a_pool_with_no_worker_runs_once_a_thread_can_be_had() {
    alone(|| {
        let pool = with_large_stacks(0..=4).build().unwrap();
        let shortage = allow_workers(0);
        let task = pool.spawn_blocking(|| 4);
        wait_until(|| pool.stats().worker_start_failures() >= 2);
        assert!(!task.is_finished());
        drop(shortage);
        assert_eq!(finish(task).unwrap(), 4);
    });
}

#[test]
fn a_resize_that_finds_no_threads_is_completed_later() {
    alone(|| {
        let pool = with_large_stacks(1..=1).build().unwrap();
        let shortage = allow_workers(1);
        pool.resize(4..=4).unwrap();
        wait_until(|| pool.stats().worker_start_failures() >= 2);
        drop(shortage);
        wait_until(|| pool.stats().worker_starts() == 4);
    });
}
