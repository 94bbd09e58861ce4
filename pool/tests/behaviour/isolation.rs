//! A pool that sizes itself finds the kind in trouble, with no hint, and lets the others pass it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use littlepool::{JoinHandle, Pool};

use crate::support::*;

fn helper(pool: &Pool, work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    pool.spawn_blocking(work)
}

fn healthy(pool: &Pool) -> JoinHandle<()> {
    helper(pool, || thread::sleep(ms(1)))
}

/// Queues minutes of `work`, which is skipped once the result is dropped.
fn flood(pool: &Pool, work: impl Fn() + Send + Sync + 'static) -> OnDrop {
    let (work, is_over) = (Arc::new(work), Arc::new(AtomicBool::new(false)));
    for (work, is_over) in std::iter::repeat_n((work, Arc::clone(&is_over)), 50_000) {
        let unless_over = move || _ = (!is_over.load(Relaxed)).then(&*work);
        pool.task().kind("flood").execute(unless_over).unwrap();
    }
    OnDrop::new(move || is_over.store(true, Relaxed))
}

/// Healthy tasks go on finishing until the flood, and nothing else, is said to be at a limit.
fn assert_isolated(pool: &Pool) {
    let mut passed = 0;
    wait_until(|| {
        finish(healthy(pool)).unwrap();
        passed += 1;
        let kinds = pool.kinds();
        let limited = kinds.iter().filter(|kind| kind.limit().is_some());
        passed >= 20 && limited.map(|kind| kind.name()).eq(["flood"])
    });
    assert!(kind(pool, "flood").queued() > 0);
}

#[test]
fn healthy_tasks_pass_more_computation_than_the_cores_can_do() {
    let pool = Pool::new();
    let cores = thread::available_parallelism().unwrap().get() as u64;
    let _flood = flood(&pool, move || spin(cores * 2_000_000, || false));
    assert_isolated(&pool);
}

#[test]
fn healthy_tasks_pass_a_saturated_dependency() {
    let (pool, dependency) = (Pool::new(), Mutex::new(()));
    let _flood = flood(&pool, move || {
        let _turn = dependency.lock().unwrap();
        thread::sleep(ms(2));
    });
    assert_isolated(&pool);
}

#[test]
fn held_parents_get_workers_for_the_children_that_they_block_on() {
    for child_kind in ["flood", "child"] {
        let (pool, dependency) = (Pool::new(), Arc::new(Mutex::new(())));
        let (spawner, has_children) = (pool.spawner(), Arc::new(AtomicBool::new(false)));
        let (spawns, parents) = (Arc::clone(&has_children), Count::default());
        let parent_ended = parents.adder();
        let flood = flood(&pool, move || {
            if spawns.load(Relaxed) {
                let child = spawner.task().kind(child_kind).spawn_blocking(|| ());
                child.join().unwrap();
                parent_ended();
            }
            let _turn = dependency.lock().unwrap();
            thread::sleep(ms(2));
        });
        assert_isolated(&pool);
        has_children.store(true, Relaxed);
        parents.reach(100);
        drop(flood);
        settled(&pool);
    }
}
