//! The work that every pool is given.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use littlepool::Pool;

use crate::pools::{self, Closures, Futures, WORKERS};
use crate::{Case, Entrant};

pub const FLOOD: u64 = 200_000;
const DEPTH: u32 = 17;
pub const TREE: u64 = (2 << DEPTH) - 1;
const PAIRS: u64 = 20_000;
const YIELDERS: u64 = 200;
const YIELDS: u64 = 1_000;

pub fn all() -> Vec<Case> {
    macro_rules! case {
        ($name:literal, $tasks:expr, $bar:literal, $round:ident, $($peer:literal $build:ident),*) => {
            Case {
                name: $name,
                tasks: $tasks,
                bar: $bar,
                ours: vec![
                    Entrant::new("littlepool", Pool::new, $round),
                    Entrant::new("littlepool fixed", || pools::fixed(WORKERS), $round),
                ],
                peers: vec![$(Entrant::new($peer, pools::$build, $round)),*],
            }
        };
    }
    macro_rules! futures_case {
        ($($case:tt)*) => {
            case!($($case)*, "tokio" tokio, "tokio-metrics" tokio_metrics, "async-executor" async_executor, "futures" futures)
        };
    }
    macro_rules! closures_case {
        ($($case:tt)*) => { case!($($case)*, "rayon" rayon, "threadpool" threadpool, "tokio" tokio) };
    }
    vec![
        futures_case!("futures from outside", FLOOD, 0.8, future_flood),
        futures_case!("tree of futures", TREE, 0.49, future_tree),
        futures_case!("ping-pong pairs", PAIRS, 0.9, ping_pong),
        futures_case!("yields", YIELDERS * YIELDS, 1.3, yields),
        closures_case!("closures from outside", FLOOD, 0.53, closure_flood),
        closures_case!("tree of closures", TREE, 1.1, closure_tree),
        closures_case!("submit to start when idle", 1, 1.05, submit_to_start),
    ]
}

/// Counts tasks down, and wakes the timing thread at zero.
pub struct Latch {
    left: AtomicU64,
    waiter: Thread,
}

impl Latch {
    /// Times `start` and everything that it sets going, until `count` tasks have ticked.
    pub fn time(count: u64, start: impl FnOnce(&'static Self)) -> Duration {
        let latch = Box::leak(Box::new(Self {
            left: AtomicU64::new(count),
            waiter: thread::current(),
        }));
        let began = Instant::now();
        start(latch);
        while latch.left.load(Ordering::Acquire) > 0 {
            thread::park();
        }
        began.elapsed()
    }

    pub fn tick(&self) {
        if self.left.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.waiter.unpark();
        }
    }
}

fn future_flood(pool: &'static impl Futures) -> Duration {
    Latch::time(FLOOD, |latch| {
        (0..FLOOD).for_each(|_| pool.launch(async move { latch.tick() }))
    })
}

pub fn closure_flood(pool: &'static impl Closures) -> Duration {
    Latch::time(FLOOD, |latch| {
        (0..FLOOD).for_each(|_| pool.run(move || latch.tick()))
    })
}

fn future_tree(pool: &'static impl Futures) -> Duration {
    fn branch(pool: &'static impl Futures, latch: &'static Latch, depth: u32) {
        if depth == 0 {
            return latch.tick();
        }
        (0..2).for_each(|_| pool.launch_inside(async move { branch(pool, latch, depth - 1) }));
    }
    Latch::time(1 << DEPTH, |latch| {
        pool.launch(async move { branch(pool, latch, DEPTH) })
    })
}

pub fn closure_tree(pool: &'static impl Closures) -> Duration {
    fn branch(pool: &'static impl Closures, latch: &'static Latch, depth: u32) {
        if depth == 0 {
            return latch.tick();
        }
        (0..2).for_each(|_| pool.run(move || branch(pool, latch, depth - 1)));
    }
    Latch::time(1 << DEPTH, |latch| {
        pool.run(move || branch(pool, latch, DEPTH))
    })
}

fn ping_pong(pool: &'static impl Futures) -> Duration {
    let pair = move |latch: &'static Latch| async move {
        let ((ping, pinged), (pong, ponged)) = (oneshot::channel(), oneshot::channel());
        pool.launch_inside(async move {
            pinged.await.unwrap();
            pong.send(()).unwrap();
        });
        ping.send(()).unwrap();
        ponged.await.unwrap();
        latch.tick();
    };
    Latch::time(PAIRS, |latch| {
        pool.launch(async move { (0..PAIRS).for_each(|_| pool.launch_inside(pair(latch))) })
    })
}

fn yields(pool: &'static impl Futures) -> Duration {
    let yielder = |latch: &'static Latch| {
        let mut left = YIELDS;
        std::future::poll_fn(move |cx| {
            if left == 0 {
                latch.tick();
                return Poll::Ready(());
            }
            left -= 1;
            cx.waker().wake_by_ref();
            Poll::Pending
        })
    };
    Latch::time(YIELDERS, |latch| {
        (0..YIELDERS).for_each(|_| pool.launch(yielder(latch)))
    })
}

/// The median of some submissions, each after a pause long enough for every pool to fall asleep.
fn submit_to_start(pool: &'static impl Closures) -> Duration {
    let (report, reports) = mpsc::channel();
    let mut delays = [Duration::ZERO; 31].map(|_| {
        thread::sleep(Duration::from_millis(1));
        let (report, submitted) = (report.clone(), Instant::now());
        pool.run(move || report.send(submitted.elapsed()).unwrap());
        reports.recv().unwrap()
    });
    delays.sort_unstable();
    delays[delays.len() / 2]
}
