//! Bounds, deadlines and shedding beside a held kind's backlog.

use std::thread;
use std::time::{Duration, Instant};

use littlepool::admission::Shedding;
use littlepool::{Overflow, Pool, Reason};

use crate::holds::holding_slow;
use crate::support::*;

/// One held run is in progress, and ten more fill the queue.
fn full_of_a_held_kind(overflow: Overflow) -> (Pool, [Blockers; 2]) {
    let pool = holding_slow(fixed_builder(2).queue_capacity(10, overflow), 1);
    let running = Blockers::of_kind("slow", &pool.spawner(), 1);
    running.started.reach(1);
    let queued = Blockers::of_kind("slow", &pool.spawner(), 10);
    (pool, [running, queued])
}

#[test]
fn at_a_bound_that_drops_tasks_the_held_kind_loses_them() {
    for overflow in [Overflow::Reject, Overflow::DropOldest] {
        let (pool, _slow) = full_of_a_held_kind(overflow);
        let busy = Blockers::start(&pool.spawner(), 1);
        assert_eq!(kind(&pool, "slow").queued(), 10);
        let other = pool.spawn(async {});
        drop(busy);
        finish(other).unwrap();
        assert_eq!(kind(&pool, "slow").queued(), 9);
        assert_eq!(pool.stats().cancelled_for(Reason::QueueFull), 1);
    }
}

#[test]
fn at_a_bound_that_drops_nothing_other_kinds_get_in() {
    for overflow in [Overflow::Block, Overflow::CallerRuns] {
        let (pool, _slow) = full_of_a_held_kind(overflow);
        finish(pool.try_spawn(async {}).unwrap()).unwrap();
        assert_eq!(kind(&pool, "slow").queued(), 10);
    }
}

#[test]
fn the_bound_still_refuses_the_held_kind() {
    for overflow in [Overflow::Reject, Overflow::Block] {
        let (pool, _slow) = full_of_a_held_kind(overflow);
        let refused = pool.task().kind("slow").try_spawn(async {});
        assert_eq!(refused.unwrap_err().reason(), Reason::QueueFull);
    }
}

#[test]
fn a_deadline_is_judged_by_the_queue_of_the_tasks_own_kind() {
    let pool = holding_slow(fixed_builder(2), 1);
    finish(
        pool.task()
            .kind("slow")
            .spawn_blocking(|| thread::sleep(ms(100))),
    )
    .unwrap();
    let slow = Blockers::of_kind("slow", &pool.spawner(), 2_000);
    slow.started.reach(1);
    let within_a_minute = |kind| {
        let deadline = Instant::now() + Duration::from_secs(60);
        pool.task()
            .kind(kind)
            .deadline(deadline)
            .try_spawn(async {})
    };
    assert_eq!(
        within_a_minute("slow").unwrap_err().reason(),
        Reason::Deadline
    );
    finish(within_a_minute("quick").unwrap()).unwrap();
}

#[test]
fn shedding_takes_from_the_standing_queue_only() {
    let pool = holding_slow(fixed_builder(2).shedding(Shedding::new(ms(1), ms(20))), 1);
    let sleep = || thread::sleep(ms(5));
    wait_until(|| {
        (0..5).for_each(|_| pool.task().kind("slow").execute(sleep).unwrap());
        finish(pool.spawn(async {})).unwrap();
        pool.stats().cancelled_for(Reason::StandingQueue) > 100
    });
    settled(&pool);
}
