//! The threads that a pool has, as the system counts them.

use littlepool::Pool;

use crate::support::*;
use crate::{alone, procfs};

/// Runs a test alone, and gives it a way to wait until there are so many more threads.
fn counting_threads(test: impl FnOnce(&dyn Fn(u64))) {
    alone(|| {
        let threads = || procfs::status("Threads").unwrap();
        let before = threads();
        test(&|more| wait_until(|| threads() == before + more));
    });
}

#[test]
fn a_pool_has_one_thread_besides_its_workers_and_a_retired_workers_thread_exits() {
    counting_threads(|expect| {
        let pool = fixed(8);
        expect(8 + 1);
        pool.lane("tenant").build().unwrap().execute(|| ()).unwrap();
        for workers in [2, 30, 1] {
            pool.resize(workers..=workers).unwrap();
            expect(workers as u64 + 1);
        }
    });
}

#[test]
fn no_thread_outlives_a_shutdown() {
    thread_local!(static LOCAL: std::cell::OnceCell<OnDrop> = const { std::cell::OnceCell::new() });
    counting_threads(|expect| {
        let exits = Count::default();
        let counted = exits.clone();
        let pool = fixed_builder(4)
            .on_worker_start(move || {
                LOCAL.with(|local| _ = local.set(OnDrop::new(counted.adder())))
            })
            .build()
            .unwrap();
        pool.shutdown();
        assert_eq!(exits.get(), 4, "the threads were joined");
        expect(0);
    });
}

#[test]
fn a_thread_that_outlasts_a_timed_shutdown_exits_when_its_task_ends() {
    counting_threads(|expect| {
        let pool = fixed(3);
        let blockers = Blockers::start(&pool.spawner(), 1);
        assert_eq!(pool.shutdown_timeout(ms(1)).still_running().len(), 1);
        drop(blockers);
        expect(0);
    });
}

#[test]
fn no_thread_of_a_dropped_pool_waits_for_a_future_that_may_never_wake() {
    counting_threads(|expect| {
        let pool = fixed(3);
        let (wake, woken) = futures::channel::oneshot::channel();
        let future = pool.spawn(woken);
        drop(pool);
        expect(0);
        wake.send(4).unwrap();
        assert_eq!(finish(future).unwrap(), Ok(4));
        expect(0);
    });
}

#[test]
fn a_failed_build_leaves_no_thread() {
    counting_threads(|expect| {
        let attempts = Count::default();
        let last_fails = move || {
            if attempts.add() == 4 {
                Err("full")
            } else {
                Ok(())
            }
        };
        assert!(
            Pool::builder()
                .workers(4..=8)
                .try_on_worker_start(last_fails)
                .build()
                .is_err()
        );
        expect(0);
    });
}

#[test]
fn a_destructor_has_the_pools_stack_size_on_an_offload_thread_too() {
    fn recurse(depth: usize) -> u8 {
        let frame = std::hint::black_box([depth as u8; 64 << 10]);
        let deeper = depth.checked_sub(1).map_or(0, recurse);
        std::hint::black_box(&frame)[0] ^ deeper
    }
    alone(|| {
        let pool = fixed_builder(1).stack_size(64 << 20).build().unwrap();
        let _blockers = Blockers::start(&pool.spawner(), 1);
        let queued = pool.spawn(OnDrop::new(|| _ = recurse(128)).pending());
        queued.abort();
        assert!(failure(queued).is_cancelled());
    });
}

#[test]
fn a_timed_shutdown_returns_as_its_threads_end_and_starts_no_more() {
    counting_threads(|expect| {
        without_hanging(|| {
            (0..300).for_each(|_| assert!(fixed(1).shutdown_timeout(HOUR).is_clean()))
        });
        expect(0);
    });
}
