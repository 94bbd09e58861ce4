//! `join` and `par_map`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, RwLock};
use std::thread;
use std::time::Duration;

use littlepool::{Pool, join};

use crate::support::{InFlight, fixed, pools, wait_until};

/// Visits every number, in a lopsided tree.
fn each(pool: &Pool, numbers: &mut [usize], visit: &(impl Fn(&mut usize) + Sync)) {
    if let [number] = numbers {
        return visit(number);
    }
    let (low, high) = numbers.split_at_mut(numbers.len().div_ceil(3));
    pool.join(|| each(pool, low, visit), || each(pool, high, visit));
}

/// Returns once this many callers are inside it together.
fn meet(arrived: &AtomicUsize, all: usize) {
    arrived.fetch_add(1, SeqCst);
    wait_until(|| arrived.load(SeqCst) >= all);
}

fn payload<T>(call: impl FnOnce() -> T) -> u8 {
    let panic = catch_unwind(AssertUnwindSafe(call)).err();
    *panic.expect("it did not panic").downcast().unwrap()
}

fn fail(code: u8) {
    resume_unwind(Box::new(code));
}

#[test]
fn nested_joins_run_every_closure_once_on_any_pool() {
    for pool in pools() {
        for length in [2, 3, 100, 3_000, 3_000, 3_000] {
            let mut numbers = Vec::from_iter(0..length);
            each(&pool, &mut numbers, &|number| {
                if *number % 200 == 0 {
                    thread::yield_now();
                }
                *number += 1;
            });
            assert_eq!(numbers, Vec::from_iter(1..=length));
        }
        pool.wait_idle();
    }
}

#[test]
fn blocked_joins_get_workers() {
    let arrived = AtomicUsize::new(0);
    each(&Pool::new(), &mut [0; 20], &|_| meet(&arrived, 20));
}

#[test]
fn a_joiner_that_waits_helps_with_its_own_closure() {
    let (pool, [started, inner]) = (fixed(2).build().unwrap(), [0, 0].map(AtomicUsize::new));
    let right = || {
        meet(&started, 2);
        join(|| meet(&inner, 2), || meet(&inner, 2))
    };
    pool.join(|| meet(&started, 2), right);
    assert_eq!(inner.into_inner(), 2);
}

#[test]
fn a_joiner_runs_nothing_else_on_its_stack() {
    let (pool, lock) = (fixed(2).build().unwrap(), Arc::new(Mutex::new(())));
    let started = AtomicUsize::new(0);
    let holder = || {
        let _held = lock.lock().unwrap();
        let right = || {
            meet(&started, 2);
            let lock = Arc::clone(&lock);
            let rival = littlepool::spawn_blocking(move || drop(lock.lock()));
            thread::sleep(Duration::from_millis(20));
            rival
        };
        join(|| meet(&started, 2), right).1
    };
    pool.scope(|scope| scope.spawn(holder).join())
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_join_runs_both_closures_and_passes_on_the_first_panic() {
    for pool in pools() {
        let ran = AtomicUsize::new(0);
        assert_eq!(
            payload(|| pool.join(|| fail(1), || ran.fetch_add(1, SeqCst))),
            1
        );
        assert_eq!(
            payload(|| pool.join(|| ran.fetch_add(1, SeqCst), || fail(2))),
            2
        );
        assert_eq!(payload(|| pool.join(|| fail(1), || fail(2))), 1);
        assert_eq!(ran.into_inner(), 2);
    }
    let (pool, arrived) = (Pool::new(), AtomicUsize::new(0));
    assert_eq!(
        payload(|| pool.join(|| meet(&arrived, 2), || (meet(&arrived, 2), fail(3)))),
        3
    );
}

#[test]
fn a_loop_of_joins_on_one_worker_queues_one_helper() {
    let pool = fixed(1).build().unwrap();
    let sum = || (0..10_000).map(|_| join(|| 1, || 1).1).sum::<u32>();
    assert_eq!(pool.spawn_blocking(sum).join().unwrap(), 10_000);
    assert_eq!(pool.stats().accepted(), 2);
}

#[test]
fn par_map_maps_every_item_once_in_order_on_any_pool() {
    for pool in pools() {
        for length in [0, 1, 2, 1_000, 100_000] {
            let (items, calls) = (Vec::from_iter(0..length), AtomicUsize::new(0));
            let mapped = pool.par_map(&items, |item| {
                calls.fetch_add(1, SeqCst);
                if item % 20_011 == 500 {
                    thread::sleep(Duration::from_millis(2));
                }
                item
            });
            assert!(mapped.into_iter().eq(&items));
            assert_eq!(calls.into_inner(), length);
        }
    }
}

#[test]
fn par_map_nests() {
    let items = Vec::from_iter(0..40_u32);
    for pool in pools() {
        let row = |row: &u32| {
            pool.par_map(&items, |column| row * column)
                .iter()
                .sum::<u32>()
        };
        assert_eq!(pool.par_map(&items, row).iter().sum::<u32>(), 780 * 780);
    }
}

#[test]
fn par_map_batches_quick_items() {
    let pool = Pool::new();
    pool.par_map(&[1_u8; 200_000], |item| item + 1);
    assert!(pool.stats().accepted() < 5_000, "{}", pool.stats());
}

#[test]
fn slow_items_in_a_batch_of_quick_ones_are_shared_out() {
    let (items, others) = (Vec::from_iter(0..200_000), Mutex::new(Vec::new()));
    Pool::new().par_map(&items, |item| {
        if (150_000..150_100).contains(item) {
            others.lock().unwrap().push(thread::current().id());
            thread::sleep(Duration::from_millis(30));
        }
    });
    let threads: std::collections::HashSet<_> = others.into_inner().unwrap().into_iter().collect();
    assert!(threads.len() >= 4, "{} threads", threads.len());
}

#[test]
fn a_loop_widens_although_every_batch_has_met_slow_items() {
    let (pool, items) = (Pool::new(), Vec::from_iter(0..200_000));
    let map = || {
        let (in_flight, slow) = (InFlight::default(), AtomicUsize::new(0));
        let wide = 2 * thread::available_parallelism().unwrap().get();
        pool.par_map(&items, |&item| {
            if item >= 100_000 && in_flight.most() <= wide {
                slow.fetch_add(1, SeqCst);
                in_flight.during(|| thread::sleep(Duration::from_millis(2)));
            }
        });
        assert!(slow.load(SeqCst) < 300 * wide, "{slow:?}");
    };
    map();
    pool.scope(|scope| _ = scope.spawn(map));
}

#[test]
fn par_map_passes_on_a_panic_and_drops_its_results() {
    let (items, result) = (Vec::from_iter(0..50_000), Arc::new(()));
    for pool in pools() {
        let map = |&item: &u32| ((item == 20_000).then(|| fail(4)), Arc::clone(&result));
        assert_eq!(payload(|| pool.par_map(&items, map)), 4);
        assert_eq!(Arc::strong_count(&result), 1);
    }
}

#[test]
fn both_keep_to_their_lanes_max_running() {
    let pool = fixed(8).build().unwrap();
    let lane = pool.lane("a").max_running(2).build().unwrap();
    let parent = || {
        let (pool, in_flight) = (Pool::current(), InFlight::default());
        let visit = || in_flight.during(|| thread::sleep(Duration::from_millis(2)));
        each(&pool, &mut [0; 30], &|_| visit());
        pool.par_map(&[(); 30], |()| visit());
        in_flight.most()
    };
    assert!(lane.spawn_blocking(parent).join().unwrap() <= 2);
    pool.wait_idle();
    assert_eq!(lane.stats().accepted(), pool.stats().accepted());
}

#[test]
fn a_caller_whose_lock_every_worker_waits_for_runs_the_work_itself() {
    let (pool, lock) = (fixed(2).build().unwrap(), Arc::new(RwLock::new(())));
    let held = lock.write().unwrap();
    let arrived = Arc::new(AtomicUsize::new(0));
    for _ in 0..2 {
        let (lock, arrived) = (Arc::clone(&lock), Arc::clone(&arrived));
        pool.spawn_blocking(move || (meet(&arrived, 3), drop(lock.read())));
    }
    meet(&arrived, 3);

    assert_eq!(pool.par_map(&[1, 2, 3], |item| item * 2), [2, 4, 6]);
    assert_eq!(pool.scope(|scope| scope.spawn(|| 7).join()).unwrap(), 7);
    let (mut numbers, accepted) = ([0; 1_000], pool.stats().accepted());
    each(&pool, &mut numbers, &|number| *number += join(|| 1, || 1).0);
    assert_eq!((numbers, pool.stats().accepted()), ([1; 1_000], accepted));
    drop(held);
    pool.wait_idle();
}

#[test]
fn a_caller_leaves_the_work_to_workers_that_are_running_it_or_have_a_state() {
    static STATE: littlepool::WorkerState<u8> = littlepool::WorkerState::new();
    let (nap, caller) = (
        || thread::sleep(Duration::from_millis(200)),
        thread::current().id(),
    );
    let pool = fixed(1).build().unwrap();
    let threads = pool.par_map(&[(); 2], |()| (nap(), thread::current().id()).1);
    assert!(!threads.contains(&caller));

    let pool = fixed(1).worker_state(&STATE, || 7).build().unwrap();
    pool.spawn_blocking(nap);
    assert_eq!(pool.par_map(&[()], |()| STATE.with(|it| *it)), [Ok(7)]);
}

#[test]
#[cfg(target_os = "linux")]
fn par_map_stays_narrow_for_items_that_compute() {
    let (pool, in_flight) = (Pool::new(), InFlight::default());
    let cores = thread::available_parallelism().unwrap().get();
    let count = || {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done"]);
        assert!(shell.status().unwrap().success());
    };
    pool.par_map(&vec![(); 40 * cores], |()| in_flight.during(count));
    // On a loaded machine a few more do finish sooner. The tests on virtual time have the exact bound.
    assert!(in_flight.most() <= 16 * cores, "{}", in_flight.most());
}
