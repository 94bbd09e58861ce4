//! Which CPUs a pool's threads have, whoever starts them.

use std::thread;

use littlepool::Pool;
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::alone;
use crate::support::{Count, finish};

fn cpus() -> u32 {
    sched_getaffinity(None).unwrap().count()
}

fn while_pinned<T: Send>(call: impl FnOnce() -> T + Send) -> T {
    let pinned = || {
        let mut one = CpuSet::new();
        one.set(sched_getcpu());
        sched_setaffinity(None, &one).unwrap();
        call()
    };
    thread::scope(|scope| scope.spawn(pinned).join().unwrap())
}

fn cpus_of_workers<const N: usize>(pool: &Pool) -> [u32; N] {
    let started = Count::default();
    let meet = |started: Count| {
        pool.spawn_blocking(move || {
            started.add();
            started.reach(N);
            cpus()
        })
    };
    [(); N]
        .map(|()| meet(started.clone()))
        .map(|handle| finish(handle).unwrap())
}

#[test]
fn workers_have_the_cpus_of_the_thread_that_built_their_pool() {
    let free = Pool::new();
    while_pinned(|| free.resize(3..=3).unwrap());
    assert_eq!(cpus_of_workers(&free), [cpus(); 3]);

    let pinned = while_pinned(Pool::new);
    pinned.resize(3..=3).unwrap();
    assert_eq!(cpus_of_workers(&pinned), [1; 3]);
}

#[test]
fn the_global_pool_has_the_main_threads_cpus() {
    alone(|| {
        assert_eq!(
            cpus_of_workers(while_pinned(littlepool::global)),
            [cpus(); 3]
        )
    });
}

#[test]
fn a_pool_follows_when_the_whole_process_gains_cpus() {
    alone(|| {
        let pool = while_pinned(Pool::new);
        assert_eq!(cpus_of_workers(&pool), [1; 3]);

        // As `taskset --all-tasks` does, and the kernel when a cpuset grows.
        let all = sched_getaffinity(None).unwrap();
        for thread in std::fs::read_dir("/proc/self/task").unwrap() {
            let id = thread.unwrap().file_name().to_str().unwrap().parse();
            _ = sched_setaffinity(Pid::from_raw(id.unwrap()), &all);
        }
        pool.resize(6..=6).unwrap();
        assert_eq!(cpus_of_workers(&pool), [cpus(); 6]);
    });
}
