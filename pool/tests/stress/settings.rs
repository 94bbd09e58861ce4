//! Random settings, and random changes to them.

use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;
use littlepool::admission::{CircuitBreaker, RateLimit, Shedding};
use littlepool::sizing::Observation;
use littlepool::unstable::hold_kinds;
use littlepool::{Builder, Lane, Overflow, Pool};

use crate::stall::Stall;
use crate::support::ms;

/// Every bound leaves room beside the futures that a round never wakes.
pub const NEVER_WOKEN: usize = 3;

pub const KINDS: [&str; 3] = ["x", "y", "z"];

/// What a round has, besides what every round has.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub lanes: bool,
    pub kinds: bool,
    /// In a large round, more than a pool tells apart.
    pub many_kinds: bool,
    pub forks: bool,
}

pub fn one_in(rng: &mut Rng, chances: u32) -> bool {
    rng.u32(..chances) == 0
}

fn workers(rng: &mut Rng) -> RangeInclusive<usize> {
    let max = rng.usize(1..=6);
    if rng.bool() {
        max..=max
    } else {
        rng.usize(0..=max)..=max
    }
}

/// The least room that a round of this many tasks leaves. A tight bound costs a context switch for
/// each task, so only the small rounds have one.
pub fn room(tasks: usize) -> usize {
    tasks / 200
}

fn bound(rng: &mut Rng, room: usize) -> (usize, Overflow) {
    let overflows = [
        Overflow::Block,
        Overflow::Reject,
        Overflow::CallerRuns,
        Overflow::DropOldest,
    ];
    (
        NEVER_WOKEN + room + (1 << rng.u32(0..10)),
        rng.choice(overflows).unwrap(),
    )
}

fn rate_limit(rng: &mut Rng) -> RateLimit {
    match rng.u8(..4) {
        0 => RateLimit::fixed_window(rng.u64(50..2_000), ms(1)),
        1 => RateLimit::sliding_window(rng.u64(50..2_000), ms(1)),
        2 => RateLimit::token_bucket(500_000.0, rng.u64(10..500)),
        _ => RateLimit::leaky_bucket(2_000_000.0),
    }
}

/// Sets each limit that pools and lanes share, with a chance of one in `$chances`.
macro_rules! limit {
    ($builder:ident, $rng:ident, $room:ident, $chances:expr) => {
        if one_in($rng, $chances) {
            let (tasks, overflow) = bound($rng, $room);
            $builder = $builder.queue_capacity(tasks, overflow);
        }
        if one_in($rng, $chances) {
            let (tasks, overflow) = bound($rng, $room);
            $builder = $builder.max_in_flight(tasks, overflow);
        }
        if one_in($rng, 2 * $chances) {
            $builder = $builder.rate_limit(rate_limit($rng));
        }
        if one_in($rng, 2 * $chances) {
            $builder = $builder.shedding(Shedding::new(Duration::from_micros(100), ms(1)));
        }
    };
}

pub fn pool(room: usize, rng: &mut Rng) -> Builder {
    let mut builder = Pool::builder()
        .workers(workers(rng))
        .keep_alive(ms(rng.u64(0..=4)))
        .lane_keep_alive(ms(rng.u64(0..=4)));
    if rng.bool() {
        builder = builder.wait_target(ms(rng.u64(0..=4)));
    }
    limit!(builder, rng, room, 5);
    if one_in(rng, 4) {
        builder = builder.max_active_lanes(rng.usize(1..=3));
    }
    if one_in(rng, 4) {
        let (stall, mut rng) = (Stall::new(3), rng.fork());
        builder = builder.policy(move |_: &Observation| {
            stall.pass();
            rng.usize(..8)
        });
    }
    builder
}

/// Sizing seldom holds a kind in so short a life, so this does: alone, together or not at all.
fn hold(pool: &Pool, rng: &mut Rng) {
    let mut kinds = KINDS;
    rng.shuffle(&mut kinds);
    let (one, other) = kinds.split_at(rng.usize(1..=2));
    let holds = [one, other].map(|kinds| (kinds, rng.usize(1..=3)));
    hold_kinds(pool, &holds[..rng.usize(..=2)]);
    pool.limit_kind(kinds[0], rng.bool().then(|| rng.usize(1..=3)));
}

/// Gets or creates one of a few lanes, and perhaps changes it.
pub fn lane(pool: &Pool, room: usize, rng: &mut Rng) -> Lane {
    let mut builder = pool.lane(rng.choice(["a", "b", "c", "d"]).unwrap());
    limit!(builder, rng, room, 8);
    builder = match rng.u8(..8) {
        0 => builder.weight(rng.u8(1..=8)),
        1 => builder.priority(rng.i8(-1..=1)),
        2 => builder.max_running(rng.usize(1..=3)),
        3 => builder.circuit_breaker(
            CircuitBreaker::new()
                .failure_share(0.05)
                .open_time(Duration::from_micros(200)),
        ),
        _ => builder,
    };
    builder.build().unwrap()
}

/// Changes or reads the pool in one way.
pub fn meddle(pool: &Pool, has: Features, room: usize, rng: &mut Rng) {
    if has.kinds && rng.bool() {
        hold(pool, rng);
    }
    match rng.u8(..if has.lanes { 8 } else { 4 }) {
        0 | 1 => pool.resize(workers(rng)).unwrap(),
        2 => drop((pool.running_tasks(), pool.resizes(), pool.kinds())),
        3 => {
            let stats = pool.stats();
            assert!(
                stats.completed() + stats.panicked() + stats.cancelled() <= stats.accepted(),
                "{stats}"
            );
        }
        4 => lane(pool, room, rng).remove(),
        5 => {
            let lane = lane(pool, room, rng);
            lane.switch_off();
            drop(lane.stats());
            lane.switch_on();
        }
        _ => drop((lane(pool, room, rng), pool.lanes())),
    }
}
