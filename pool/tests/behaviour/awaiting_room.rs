//! Back-pressure for async callers.

use futures::FutureExt;
use futures::future::join_all;
use littlepool::{Overflow, Reason};

use crate::overflow::for_each_bound;
use crate::support::*;

#[test]
fn room_can_be_awaited_whatever_the_overflow_policy() {
    for overflow in [
        Overflow::Block,
        Overflow::Reject,
        Overflow::CallerRuns,
        Overflow::DropOldest,
    ] {
        for_each_bound(overflow, |full| {
            let mut closure = Box::pin(full.spawner.task().spawn_blocking_when_room(|| 1));
            let mut future = Box::pin(full.spawner.task().spawn_when_room(async { 2 }));
            assert!(
                (&mut closure).now_or_never().is_none() && (&mut future).now_or_never().is_none()
            );
            drop(full.blockers);
            let (closure, future) = finish(futures::future::join(closure, future));
            assert_eq!(
                (
                    finish(closure.unwrap()).unwrap(),
                    finish(future.unwrap()).unwrap()
                ),
                (1, 2)
            );
            let stats = settled(&full.pool);
            assert_eq!(
                (stats.completed(), stats.cancelled(), stats.rejected()),
                (5, 0, 0)
            );
        });
    }
}

#[test]
fn a_waiter_that_gives_up_spawns_nothing_and_passes_its_turn_on() {
    for_each_bound(Overflow::Reject, |full| {
        let wait = || Box::pin(full.spawner.task().spawn_when_room(async {}));
        let (mut first, mut second) = (wait(), wait());
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        drop(full.blockers);
        settled(&full.pool);
        drop(first);
        finish(second).unwrap();
        assert_eq!(settled(&full.pool).accepted(), 4);
    });
}

#[test]
fn many_waiters_all_get_in_and_the_bound_holds() {
    let (pool, peak) = (
        fixed_builder(4)
            .max_in_flight(2, Overflow::Reject)
            .build()
            .unwrap(),
        Peak::default(),
    );
    let lanes = ["a", "b", "c"].map(|name| {
        pool.lane(name)
            .queue_capacity(1, Overflow::Block)
            .build()
            .unwrap()
    });
    let submit = |number: usize| {
        let peak = peak.clone();
        lanes[number % 3]
            .task()
            .spawn_blocking_when_room(move || peak.during(std::thread::yield_now))
    };
    assert!(
        finish(join_all((0..300).map(submit)))
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(settled(&pool).accepted(), 300);
    assert!(peak.get() <= 2, "{} ran at once", peak.get());
}

#[test]
fn a_task_awaits_room_in_its_own_pool_without_holding_the_only_worker() {
    let pool = fixed_builder(1)
        .queue_capacity(1, Overflow::Reject)
        .build()
        .unwrap();
    let inside = pool.clone();
    let producer = pool.spawn(async move {
        for _ in 0..100 {
            inside.task().spawn_blocking_when_room(|| ()).await.unwrap();
        }
    });
    finish(producer).unwrap();
    assert_eq!(settled(&pool).completed(), 101);
}

#[test]
fn a_waiter_hears_at_once_when_its_lane_is_closed_or_widened() {
    type Change = fn(&littlepool::Pool, &littlepool::Lane);
    let changes: [(Change, _); 4] = [
        (|_, lane| lane.switch_off(), Some(Reason::SwitchedOff)),
        (|_, lane| lane.remove(), Some(Reason::LaneRemoved)),
        (
            |pool, _| _ = pool.shutdown_async().now_or_never(),
            Some(Reason::Shutdown),
        ),
        (
            |pool, _| {
                _ = pool
                    .lane("tenant")
                    .max_in_flight(2, Overflow::Block)
                    .build()
            },
            None,
        ),
    ];
    for (change, refusal) in changes {
        let pool = fixed(1);
        let lane = pool
            .lane("tenant")
            .max_in_flight(1, Overflow::Block)
            .build()
            .unwrap();
        let _blockers = Blockers::start(&lane.spawner(), 1);
        let mut waiter = Box::pin(lane.task().spawn_when_room(async {}));
        assert!((&mut waiter).now_or_never().is_none());
        change(&pool, &lane);
        assert_eq!(
            finish(waiter).err().map(|rejected| rejected.reason()),
            refusal
        );
    }
}

#[test]
fn the_pools_own_futures_can_await_room_together() {
    for pool in [
        fixed_builder(1),
        fixed_builder(3),
        littlepool::Pool::builder(),
    ] {
        let pool = pool.queue_capacity(3, Overflow::Block).build().unwrap();
        let producer = |pool: littlepool::Pool| async move {
            for _ in 0..2_000 {
                pool.task().spawn_blocking_when_room(|| ()).await.unwrap();
            }
        };
        for producer in [(); 3].map(|()| pool.spawn(producer(pool.clone()))) {
            finish(producer).unwrap();
        }
        assert_eq!(settled(&pool).completed(), 6_003);
    }
}
