//! Sizing on real threads and cores. How soon it acts is tested on virtual time.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier};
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
        let pool = Pool::builder().wait_target(ms(10)).build().unwrap();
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

/// Waits until a pool works off a backlog of pure computation on at most so many workers.
fn assert_cpu_overload_settles_at(workers: usize) {
    let (pool, is_over) = (Pool::new(), Arc::new(AtomicBool::new(false)));
    for _ in 0..100_000 {
        let is_over = Arc::clone(&is_over);
        pool.execute(move || spin(2_000_000, || is_over.load(Relaxed)))
            .unwrap();
    }
    wait_until(|| {
        let stats = pool.stats();
        stats.completed() >= 100 && stats.limit() == Some(Limit::Cpu) && stats.workers() <= workers
    });
    is_over.store(true, Relaxed);
    pool.shutdown();
}

#[test]
fn cpu_overload_settles_at_the_cores() {
    alone(|| assert_cpu_overload_settles_at(thread::available_parallelism().unwrap().get() + 1));
}

#[test]
fn computation_in_child_processes_settles_at_the_cores() {
    if !std::path::Path::new("/proc/thread-self/children").exists() {
        return;
    }
    alone(|| {
        let (pool, cores) = (Pool::new(), thread::available_parallelism().unwrap().get());
        let count = ["-c", "i=0; while [ $i -lt 4000 ]; do i=$((i + 1)); done"];
        for _ in 0..100_000 {
            pool.execute(move || _ = Command::new("sh").args(count).status())
                .unwrap();
        }
        wait_until(|| {
            let stats = pool.stats();
            assert_ne!(stats.limit(), Some(Limit::Downstream));
            stats.completed() >= 100
                && stats.limit() == Some(Limit::Cpu)
                && stats.workers() <= 2 * cores
        });
        pool.shutdown_timeout(ms(0));
        wait_until(|| pool.running_tasks().is_empty());
    });
}

#[test]
fn a_pool_that_is_pinned_to_one_core_sizes_for_that() {
    alone(|| {
        let mut one = CpuSet::new();
        one.set(sched_getcpu());
        sched_setaffinity(None, &one).unwrap();
        assert_cpu_overload_settles_at(1);
    });
}

#[test]
fn tasks_that_spin_until_a_later_one_of_their_kind_starts_end() {
    let (pool, is_set) = (Pool::new(), Arc::new(AtomicBool::new(false)));
    let spinners = 2 * thread::available_parallelism().unwrap().get();
    let spawn = |place| {
        let is_set = Arc::clone(&is_set);
        pool.spawn_blocking(move || {
            is_set.fetch_or(place == spinners, Relaxed);
            while !is_set.load(Relaxed) {}
        })
    };
    let handles = Vec::from_iter((0..=spinners).map(spawn));
    assert!(handles.into_iter().all(|handle| finish(handle).is_ok()));
}

#[test]
fn a_chain_of_tasks_that_block_on_their_children_ends_with_or_without_a_target() {
    fn link(links: usize) -> usize {
        let (ends, ended) = std::sync::mpsc::channel();
        littlepool::spawn_blocking(move || ends.send(links.checked_sub(1).map_or(0, link)));
        ended.recv().unwrap() + 1
    }
    for builder in [Pool::builder(), Pool::builder().wait_target(ms(2))] {
        let pool = builder.build().unwrap();
        assert_eq!(finish(pool.spawn_blocking(|| link(50))).unwrap(), 51);
    }
}

#[test]
fn a_barrier_of_400_ends_beside_100_blocked_workers() {
    alone(|| {
        let (pool, barrier) = (Pool::new(), Arc::new(Barrier::new(400)));
        let busy = Blockers::submit(&pool.spawner(), 100);
        let meet = |barrier: Arc<Barrier>| pool.spawn_blocking(move || barrier.wait());
        busy.started.reach(100);
        let handles = Vec::from_iter(std::iter::repeat_n(barrier, 400).map(meet));
        assert!(handles.into_iter().all(|handle| finish(handle).is_ok()));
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
