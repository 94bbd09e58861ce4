//! Sizing on real threads and cores. How soon it acts is tested on virtual time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use littlepool::Pool;
use littlepool::sizing::{Limit, ResizeReason};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

use crate::support::*;
use crate::{alone, procfs};

#[test]
fn the_process_loses_a_bursts_threads_during_a_trickle() {
    alone(|| {
        let threads = || procfs::status("Threads").unwrap();
        let pool = Pool::new();
        let before = threads();
        let burst = Blockers::submit(&pool.spawner(), 50);
        burst.started.reach(50);
        assert!(threads() >= before + 49);
        drop(burst);
        wait_until(|| finish(pool.spawn_blocking(|| ())).is_ok() && threads() <= before + 2);
        let log = pool.resizes();
        assert!(log.iter().any(|resize| resize.to() < resize.from()));
        assert!(
            log.iter()
                .any(|resize| resize.queued() > 0 && resize.reason() != ResizeReason::Range)
        );
    });
}

/// The most workers that a pool has while it works off a backlog of pure computation.
fn peak_under_cpu_overload() -> usize {
    let (pool, is_over) = (Pool::new(), Arc::new(AtomicBool::new(false)));
    for _ in 0..100_000 {
        let is_over = Arc::clone(&is_over);
        pool.execute(move || spin(2_000_000, || is_over.load(Relaxed)))
            .unwrap();
    }
    wait_until(|| pool.stats().completed() >= 300 && pool.stats().limit() == Some(Limit::Cpu));
    let peak = pool.resizes().iter().map(|resize| resize.to()).max();
    is_over.store(true, Relaxed);
    pool.shutdown();
    peak.unwrap()
}

#[test]
fn cpu_overload_settles_near_the_cores() {
    alone(|| {
        let cores = thread::available_parallelism().unwrap().get();
        let peak = peak_under_cpu_overload();
        assert!(peak <= 2 * (cores + 1), "{peak} workers on {cores} cores");
    });
}

#[test]
fn a_pool_that_is_pinned_to_one_core_sizes_for_that() {
    alone(|| {
        let mut one = CpuSet::new();
        one.set(sched_getcpu());
        sched_setaffinity(None, &one).unwrap();
        let peak = peak_under_cpu_overload();
        assert!(peak <= 2, "{peak} workers");
    });
}

#[test]
fn a_pool_at_its_maximum_reports_the_workers_that_it_wants() {
    let pool = Pool::builder().workers(1..=4).build().unwrap();
    let blockers = Blockers::submit(&pool.spawner(), 10);
    wait_until(|| pool.stats().limit() == Some(Limit::Stalled));
    let stats = pool.stats();
    assert_eq!((stats.workers(), stats.wanted_workers()), (4, 10));
    assert_eq!(pool.resizes().last().unwrap().limit(), Some(Limit::Stalled));
    drop(blockers);
    wait_until(|| pool.stats().limit().is_none());
}
