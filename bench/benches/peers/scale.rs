//! Whether a task costs more as things grow. The peer here is a smaller or plainer littlepool.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use littlepool::admission::{CircuitBreaker, RateLimit, Shedding};
use littlepool::{Lane, LaneBuilder, Overflow, Pool};

use crate::cases::{FLOOD, Latch, TREE, closure_flood, closure_tree};
use crate::pools::{Closures, fixed};
use crate::{Case, Entrant};

const OVERFLOWS: u64 = 50_000;

pub fn all() -> Vec<Case> {
    let case = |name, tasks, bar, ours, peer| Case {
        name,
        tasks,
        bar,
        ours,
        peers: vec![peer],
    };
    let plain = || Entrant::new("no lanes", Pool::new, closure_flood);
    let crowds = |round| {
        let idle = Entrant::new("990 idle", || fixed(1_000), round);
        vec![idle, Entrant::new("990 blocked", mostly_blocked, round)]
    };
    let ten = |round| Entrant::new("10 workers", || fixed(10), round);
    let four_submitters = Entrant::new("four submitters", Pool::new, flood_from_four_threads);
    let two_lanes = || Entrant::new("two lanes", || two_lanes_among(2), lane_flood);
    let bounded = || {
        Pool::builder()
            .queue_capacity(1 << 20, Overflow::Reject)
            .build()
            .unwrap()
    };
    let lanes = vec![
        two_lanes(),
        Entrant::new("a bounded queue", bounded, closure_flood),
    ];
    let many_lanes = Entrant::new("10,000 lanes", || two_lanes_among(10_002), lane_flood);
    vec![
        case(
            "scale: 1,000 workers, from outside",
            FLOOD,
            2.0,
            crowds(closure_flood),
            ten(closure_flood),
        ),
        case(
            "scale: 1,000 workers, tree",
            TREE,
            2.0,
            crowds(closure_tree),
            ten(closure_tree),
        ),
        case(
            "scale: four submitters",
            FLOOD,
            1.0,
            vec![four_submitters],
            plain(),
        ),
        case("scale: two busy lanes", FLOOD, 2.5, lanes, plain()),
        case(
            "scale: a limited lane, from outside",
            FLOOD,
            2.5,
            limited(closure_flood),
            plain(),
        ),
        case(
            "scale: a limited lane, tree",
            TREE,
            2.5,
            limited(closure_tree),
            Entrant::new("no lanes", Pool::new, closure_tree),
        ),
        case(
            "scale: a full pool of 10,000 busy lanes",
            OVERFLOWS,
            3.0,
            vec![Entrant::new("10,000 lanes", || full_pool(10_000), overflow)],
            Entrant::new("10 lanes", || full_pool(10), overflow),
        ),
        case(
            "scale: 1,000 kinds",
            FLOOD,
            1.2,
            vec![Entrant::new("1,000 kinds", Pool::new, |pool| {
                functions_in_turn(pool, |task| pool.execute(task).unwrap())
            })],
            Entrant::new("one kind", Pool::new, |pool| {
                functions_in_turn(pool, |task| {
                    pool.execute(move || black_box(task)()).unwrap()
                })
            }),
        ),
        case(
            "scale: 10,000 idle lanes",
            FLOOD,
            1.1,
            vec![many_lanes],
            two_lanes(),
        ),
    ]
}

fn mostly_blocked() -> Pool {
    let (pool, all_in) = (fixed(1_000), Arc::new(Barrier::new(991)));
    for _ in 0..990 {
        let all_in = Arc::clone(&all_in);
        pool.spawn_blocking(move || {
            all_in.wait();
            thread::sleep(Duration::MAX);
        });
    }
    all_in.wait();
    pool
}

fn flood_from_four_threads(pool: &'static Pool) -> Duration {
    Latch::time(FLOOD, |latch| {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..FLOOD / 4).for_each(|_| pool.run(move || latch.tick())));
            }
        });
    })
}

/// Function pointers are told apart as types are, and a thousand of them compile far sooner.
/// Inside one closure, the same functions are one kind.
fn functions_in_turn(pool: &Pool, execute: impl Fn(fn())) -> Duration {
    fn task<const NUMBER: usize>() {
        black_box(NUMBER);
    }
    macro_rules! tasks {
        ($number:expr;) => { vec![task::<{ $number }> as fn()] };
        ($number:expr; $digit:tt $($rest:tt)*) => {
            [tasks!(2 * $number; $($rest)*), tasks!(2 * $number + 1; $($rest)*)].concat()
        };
    }
    let tasks = tasks!(0; 1 2 4 8 16 32 64 128 256 512);
    let (began, tasks) = (Instant::now(), tasks[..1_000].iter().cycle());
    tasks.take(FLOOD as usize).for_each(|&task| execute(task));
    pool.wait_idle();
    began.elapsed()
}

fn two_lanes_among(lanes: usize) -> Vec<Lane> {
    let pool = Pool::new();
    (0..lanes)
        .map(|number| pool.lane(number.to_string()).build().unwrap())
        .collect()
}

fn lane_flood(lanes: &'static impl AsRef<[Lane]>) -> Duration {
    let busy = lanes.as_ref()[..2].iter().cycle().take(FLOOD as usize);
    Latch::time(FLOOD, |latch| {
        busy.for_each(|lane| lane.execute(move || latch.tick()).unwrap())
    })
}

/// A lane with each limit, set too high to hold anything back.
fn limited(round: fn(&'static Lane) -> Duration) -> Vec<Entrant> {
    const SECOND: Duration = Duration::from_secs(1);
    fn lane(
        limit: impl for<'a> FnOnce(LaneBuilder<'a, &'a str>) -> LaneBuilder<'a, &'a str>,
    ) -> Lane {
        limit(Pool::new().lane("limited")).build().unwrap()
    }
    let lanes: [(_, fn() -> Lane); _] = [
        ("max_running", || lane(|it| it.max_running(2))),
        ("token bucket", || {
            lane(|it| it.rate_limit(RateLimit::token_bucket(1e9, 1_000_000)))
        }),
        ("sliding window", || {
            lane(|it| it.rate_limit(RateLimit::sliding_window(1 << 30, SECOND)))
        }),
        ("leaky bucket", || {
            lane(|it| it.rate_limit(RateLimit::leaky_bucket(1e9)))
        }),
        ("max_in_flight", || {
            lane(|it| it.max_in_flight(1 << 20, Overflow::Reject))
        }),
        ("breaker", || {
            lane(|it| it.circuit_breaker(CircuitBreaker::new()))
        }),
        ("shedding", || {
            lane(|it| it.shedding(Shedding::new(SECOND, SECOND)))
        }),
    ];
    lanes
        .map(|(name, build)| Entrant::new(name, build, round))
        .into()
}

/// A pool at its bound, whose only worker is blocked, with the queued tasks spread over its lanes.
fn full_pool(lanes: usize) -> Vec<Lane> {
    const BOUND: usize = 40_000;
    let pool = Pool::builder()
        .workers(1..=1)
        .queue_capacity(BOUND, Overflow::DropOldest)
        .build()
        .unwrap();
    let blocked = Arc::new(Barrier::new(2));
    let inside = Arc::clone(&blocked);
    pool.spawn_blocking(move || {
        inside.wait();
        thread::sleep(Duration::MAX);
    });
    blocked.wait();
    let lanes: Vec<_> = (0..lanes)
        .map(|number| pool.lane(number.to_string()).build().unwrap())
        .collect();
    lanes
        .iter()
        .cycle()
        .take(BOUND)
        .for_each(|lane| lane.execute(|| ()).unwrap());
    lanes
}

/// Each submission makes the pool find the lane that must lose a task.
fn overflow(lanes: &'static impl AsRef<[Lane]>) -> Duration {
    let (began, lanes) = (Instant::now(), lanes.as_ref().iter().cycle());
    lanes
        .take(OVERFLOWS as usize)
        .for_each(|lane| lane.execute(|| ()).unwrap());
    began.elapsed()
}
