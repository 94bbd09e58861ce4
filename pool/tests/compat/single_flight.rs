use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::join_all;
use littlepool::admission::RateLimit;
use littlepool::single_flight::SingleFlight;
use littlepool::{Overflow, Pool, Reason, block_on};

use crate::support::{fixed, occupy, wait_until};

#[test]
fn waiters_on_one_key_share_one_load_and_other_keys_get_their_own() {
    let pool = fixed(1).build().unwrap();
    let loads = SingleFlight::new(pool.spawner());
    let busy = occupy(&pool);
    let flights: Vec<_> = (0..100)
        .map(|n| loads.spawn_blocking(n % 2, move || n))
        .collect();
    assert_eq!(loads.in_flight(), 2);
    drop(busy);
    for (n, result) in block_on(join_all(flights)).into_iter().enumerate() {
        assert_eq!(result.unwrap(), n % 2);
    }
    assert_eq!((pool.stats().accepted(), loads.in_flight()), (3, 0));
    assert_eq!(loads.spawn_blocking(0, || 7).join().unwrap(), 7);
}

#[test]
fn a_panic_reaches_every_waiter_and_frees_the_key() {
    let pool = fixed(1).build().unwrap();
    let loads = SingleFlight::new(pool.spawner());
    let busy = occupy(&pool);
    let flights = [(); 2].map(|()| loads.spawn_blocking("key", || panic!("no disk")));
    drop(busy);
    for flight in flights {
        assert_eq!(
            flight.join().unwrap_err().to_string(),
            "task panicked: no disk"
        );
    }
    assert_eq!(loads.spawn_blocking("key", || 1).join().unwrap(), 1);
}

#[test]
fn a_refusal_says_when_to_retry_and_frees_the_key() {
    let pool = Pool::builder()
        .rate_limit(RateLimit::fixed_window(1, Duration::from_secs(3600)))
        .build()
        .unwrap();
    let loads = SingleFlight::new(pool.spawner());
    loads.spawn((), async { 1 }).join().unwrap();
    let error = loads.spawn((), async { 2 }).join().unwrap_err();
    assert!(error.is_rejected() && error.retry_after().is_some());
    assert_eq!(
        loads
            .spawn((), async { 3 })
            .or_fallback(|_| 0)
            .join()
            .unwrap(),
        0
    );
    assert_eq!(loads.in_flight(), 0);
}

#[test]
fn a_shed_load_fails_its_waiters_and_frees_the_key() {
    let pool = fixed(1)
        .queue_capacity(1, Overflow::DropOldest)
        .build()
        .unwrap();
    let loads = SingleFlight::new(pool.spawner());
    let _busy = occupy(&pool);
    let flights = ["old", "old", "new"].map(|key| loads.spawn_blocking(key, || ()));
    for flight in flights.into_iter().take(2) {
        assert_eq!(flight.join().unwrap_err().reason(), Reason::QueueFull);
    }
    assert_eq!(loads.in_flight(), 1);
}

#[test]
fn waiters_that_leave_strand_nobody_and_leak_no_key() {
    let loads = SingleFlight::new(Pool::new().spawner());
    let (answer, answered) = oneshot::channel();
    let first = loads.spawn("key", answered);
    let mut staying = loads.spawn("key", async { Ok(0) });
    let mut last_to_poll = loads.spawn("key", async { Ok(0) });
    let woken = Arc::new(Woken(AtomicBool::new(false)));
    let waker = Waker::from(Arc::clone(&woken));
    assert!(
        staying
            .poll_unpin(&mut Context::from_waker(&waker))
            .is_pending()
    );
    assert!((&mut last_to_poll).now_or_never().is_none());
    drop((first, last_to_poll));
    answer.send(7).unwrap();
    wait_until(|| woken.0.load(SeqCst));
    assert_eq!(staying.join().unwrap(), Ok(7));

    drop(loads.spawn("key", async { Ok(8) }));
    wait_until(|| loads.in_flight() == 0);
}

#[test]
fn racing_threads_never_load_one_key_twice_at_once() {
    let loads = SingleFlight::new(fixed(3).build().unwrap().spawner());
    let is_loading = Arc::new(AtomicBool::new(false));
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..100 {
                    let is_loading = Arc::clone(&is_loading);
                    let load =
                        move || !is_loading.swap(true, SeqCst) && is_loading.swap(false, SeqCst);
                    assert!(loads.spawn_blocking((), load).join().unwrap());
                }
            });
        }
    });
    assert_eq!(loads.in_flight(), 0);
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}
