use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use littlepool::{Overflow, Pool, Reason};

use crate::support::{PATIENCE, fixed, wait_until};

#[test]
fn map_keeps_the_order_and_map_unordered_loses_nothing() {
    let pool = fixed(3).build().unwrap();
    let doubles: Vec<_> = (0..2_000).map(|n| n * 2).collect();
    let results = pool.map(0..2_000, |n| n * 2);
    assert_eq!(results.size_hint(), (2_000, Some(2_000)));
    assert_eq!(results.map(Result::unwrap).collect::<Vec<_>>(), doubles);
    let mut unordered: Vec<_> = pool
        .map_unordered(0..2_000, |n| n * 2)
        .map(Result::unwrap)
        .collect();
    unordered.sort_unstable();
    assert_eq!(unordered, doubles);
}

#[test]
fn the_input_is_read_no_further_ahead_than_the_window() {
    let pool = fixed(2).build().unwrap();
    for (window, ahead) in [(Some(0), 1), (Some(5), 5), (None, 32)] {
        let taken = Cell::new(0);
        let results = pool.map_unordered((0..).inspect(|_| taken.set(taken.get() + 1)), |n: u64| n);
        let results = window
            .into_iter()
            .fold(results, littlepool::map::Map::window);
        assert_eq!(taken.get(), 0);
        for (yielded, _) in results.take(200).enumerate() {
            assert_eq!(taken.get(), yielded + ahead);
        }
    }
}

#[test]
fn map_unordered_does_not_wait_for_a_slow_item() {
    let pool = fixed(2).build().unwrap();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let mut results = pool.map_unordered(0..100, move |n| {
        if n == 0 {
            _ = released.lock().unwrap().recv_timeout(PATIENCE);
        }
        n
    });
    assert!(results.by_ref().take(99).all(|n| n.unwrap() != 0));
    drop(release);
    assert_eq!(results.map(Result::unwrap).collect::<Vec<_>>(), [0]);
}

#[test]
fn dropping_the_iterator_cancels_what_has_not_started() {
    let pool = fixed(1).build().unwrap();
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let lane = pool.lane("batch").build().unwrap();
    let mut results = lane
        .map(0..1_000, move |n| {
            n > 0 && released.lock().unwrap().recv().is_ok()
        })
        .window(10);
    results.next().unwrap().unwrap();
    wait_until(|| pool.stats().running() == 1);
    drop((results, release));
    pool.wait_idle();
    assert_eq!(
        (
            lane.stats().completed(),
            lane.stats().cancelled_for(Reason::Aborted)
        ),
        (2, 8)
    );
}

#[test]
fn a_panic_or_a_refusal_is_one_items_error() {
    let pool = Pool::new();
    let panics: Vec<_> = pool
        .map(0..3, |n| assert_ne!(n, 1))
        .map(|result| result.is_err())
        .collect();
    assert_eq!(panics, [false, true, false]);
    assert_eq!(
        pool.map_unordered(0..3, |n| assert_ne!(n, 1))
            .filter(Result::is_ok)
            .count(),
        2
    );
    pool.shutdown();
    let reasons: Vec<_> = pool
        .map_unordered(0..50, |_| ())
        .map(|result| result.unwrap_err().reason())
        .collect();
    assert_eq!(reasons, [Reason::Shutdown; 50]);
}

#[test]
fn a_queue_smaller_than_the_window_refuses_nothing() {
    let pool = fixed(1)
        .queue_capacity(2, Overflow::Reject)
        .build()
        .unwrap();
    assert_eq!(
        pool.map(1..=100, |n| n).sum::<Result<u32, _>>().unwrap(),
        5050
    );
}

#[test]
fn the_window_lets_the_pool_grow_past_its_first_width() {
    let (running, peak) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&peak);
    let results = Pool::new().map(0.., move |_: u64| {
        seen.fetch_max(running.fetch_add(1, SeqCst), SeqCst);
        thread::sleep(Duration::from_millis(100));
        running.fetch_sub(1, SeqCst);
    });
    assert!(results.take(3_000).any(|_| peak.load(SeqCst) > 40));
}
