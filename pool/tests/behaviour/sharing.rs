//! How lanes share live workers and the pool's bounds. The arithmetic is tested on virtual time.

use std::thread;
use std::time::Duration;

use littlepool::{JoinHandle, Lane, Overflow, Pool, Reason};

use crate::support::*;

fn lanes<const N: usize>(pool: &Pool, names: [&str; N]) -> [Lane; N] {
    names.map(|name| pool.lane(name).build().unwrap())
}

/// Keeps runs of this length queued in the lane until the handles are dropped.
fn backlog(lane: &Lane, run: Duration) -> Vec<JoinHandle<()>> {
    let endless = || async move {
        loop {
            thread::sleep(run);
            yield_now().await;
        }
    };
    (0..10)
        .map(|_| lane.spawn(endless()).abort_on_drop())
        .collect()
}

/// The first lane's share of worker time, over enough runs that no single one decides it.
fn share_of_first(pool: &Pool, lanes: [&Lane; 2]) -> f64 {
    let busy = || lanes.map(|lane| lane.stats().busy_time().as_secs_f64());
    let (before, mut used) = (busy(), [0.0; 2]);
    wait_until(|| {
        let now = busy();
        used = [now[0] - before[0], now[1] - before[1]];
        used[0] + used[1]
            > (150 * pool.stats().run_time().max())
                .as_secs_f64()
                .clamp(1.0, 20.0)
    });
    used[0] / (used[0] + used[1])
}

#[test]
fn a_lone_lane_gets_every_worker_whatever_its_weight_and_priority() {
    let pool = fixed(5);
    let _idle = pool
        .lane("idle")
        .weight(1_000)
        .priority(10)
        .build()
        .unwrap();
    let lone = pool
        .lane("lone")
        .weight(0.01)
        .priority(-10)
        .build()
        .unwrap();
    let blockers = Blockers::submit(&lone.spawner(), 10);
    blockers.started.reach(5);
    assert_eq!(lone.stats().running(), 5);
}

#[test]
fn busy_lanes_share_worker_time_by_weight_whatever_their_tasks_lengths() {
    let pool = fixed(8);
    let [short, long] = lanes(&pool, ["short", "long"]);
    let _tasks = (backlog(&short, ms(1)), backlog(&long, ms(5)));
    let share = share_of_first(&pool, [&short, &long]);
    assert!((share - 0.5).abs() < 0.1, "{share}");

    pool.lane("short").weight(3).build().unwrap();
    let share = share_of_first(&pool, [&short, &long]);
    assert!((share - 0.75).abs() < 0.1, "{share}");
}

#[test]
fn lanes_that_join_take_freed_workers_until_each_has_one_and_give_them_back() {
    let pool = fixed(5);
    let lanes = lanes(&pool, ["a", "b", "c", "d", "e"]);
    let mut first = Blockers::submit(&lanes[0].spawner(), 20);
    first.started.reach(5);
    let join = |lane: &Lane| {
        let joined = Blockers::submit(&lane.spawner(), 1);
        first.release_oldest();
        joined.started.reach(1);
        joined
    };
    let others: Vec<_> = lanes[1..].iter().map(join).collect();
    assert_eq!(lanes.each_ref().map(|lane| lane.stats().running()), [1; 5]);
    drop(others);
    wait_until(|| lanes[0].stats().running() == 5);
}

#[test]
fn a_quiet_lane_waits_for_one_task_to_end_and_not_for_the_flood() {
    let pool = fixed(2);
    let [flood, quiet] = lanes(&pool, ["flood", "quiet"]);
    let mut blockers = Blockers::submit(&flood.spawner(), 500);
    blockers.started.reach(2);
    let task = quiet.spawn(async {});
    blockers.release_oldest();
    finish(task).unwrap();
    assert_eq!(flood.stats().completed(), 1);
}

#[test]
fn a_lane_that_returns_after_a_rest_has_no_saved_up_credit() {
    let pool = fixed(1);
    let [steady, rested] = lanes(&pool, ["steady", "rested"]);
    finish(rested.spawn(async {})).unwrap();
    let _steady_tasks = backlog(&steady, ms(1));
    wait_until(|| steady.stats().busy_time() > ms(120));

    let before = steady.stats();
    let _rested_tasks = backlog(&rested, ms(1));
    wait_until(|| rested.stats().busy_time() > ms(60));
    let (taken, left) = (
        rested.stats().busy_time(),
        steady.stats().since(&before).busy_time(),
    );
    assert!(
        taken <= left + 3 * pool.stats().run_time().max(),
        "{taken:?} against {left:?}"
    );
}

#[test]
fn a_higher_priority_goes_first() {
    let (pool, order) = (fixed(1), Log::new());
    let blockers = Blockers::start(&pool.spawner(), 1);
    for priority in [-1, 0, 5] {
        let lane = pool
            .lane(priority.to_string())
            .priority(priority)
            .build()
            .unwrap();
        (0..3).for_each(|_| lane.execute(order.noter(priority)).unwrap());
    }
    drop(blockers);
    settled(&pool);
    assert_eq!(order.read(), [5, 5, 5, 0, 0, 0, -1, -1, -1]);
}

#[test]
fn a_lower_priority_is_not_starved_for_ever() {
    let pool = fixed(1);
    let urgent = pool.lane("urgent").priority(i8::MAX).build().unwrap();
    let _tasks = backlog(&urgent, ms(1));
    finish(
        pool.lane("batch")
            .priority(i8::MIN)
            .build()
            .unwrap()
            .spawn(async {}),
    )
    .unwrap();
    assert!(urgent.stats().run_time().count() > 1);
}

#[test]
fn at_the_pools_bound_the_lane_furthest_over_its_share_loses_a_task() {
    for (overflow, loser) in [(Overflow::Reject, 9), (Overflow::DropOldest, 0)] {
        let pool = fixed_builder(1)
            .queue_capacity(12, overflow)
            .build()
            .unwrap();
        let [flood, modest, quiet] = lanes(&pool, ["flood", "modest", "quiet"]);
        let blockers = Blockers::start(&pool.spawner(), 1);
        (0..2).for_each(|_| modest.execute(|| ()).unwrap());
        let mut flooding: Vec<_> = (0..10).map(|_| flood.spawn(async {})).collect();

        quiet.execute(|| ()).unwrap();
        assert_eq!(failure(flooding.remove(loser)).reason(), Reason::QueueFull);
        (0..20).for_each(|_| _ = flood.execute(|| ()));
        assert_eq!(pool.stats().queued(), 12);
        drop(blockers);
        settled(&pool);
        assert_eq!(
            [flood, modest, quiet].map(|lane| lane.stats().completed()),
            [9, 2, 1]
        );
    }
}

#[test]
fn at_the_pools_bound_a_quiet_lane_is_neither_blocked_nor_made_to_run_its_task() {
    for overflow in [Overflow::Block, Overflow::CallerRuns] {
        let pool = fixed_builder(1)
            .queue_capacity(10, overflow)
            .build()
            .unwrap();
        let [flood, quiet] = lanes(&pool, ["flood", "quiet"]);
        let blockers = Blockers::start(&pool.spawner(), 1);
        (0..10).for_each(|_| flood.execute(|| ()).unwrap());
        assert!(quiet.try_spawn(async {}).is_ok() && flood.try_spawn(async {}).is_err());
        drop(blockers);
        assert_eq!(settled(&pool).completed(), 12);
    }
}

#[test]
fn quick_runs_behind_one_that_blocks_go_to_the_other_worker_and_are_counted_in_time() {
    const TASKS: usize = 2_000;
    let pool = fixed(2);
    let [lane] = lanes(&pool, ["quick"]);
    for blocker in (1_000..1_500).step_by(25) {
        let (before, ran, start) = (lane.stats(), Count::default(), Count::default());
        // Both workers are held so that a backlog forms, which they then take in batches.
        for start in [start.clone(), start.clone()] {
            lane.execute(move || start.reach(1)).unwrap();
        }
        let task = |place| {
            let ran = ran.clone();
            lane.spawn_blocking(move || {
                if place == blocker {
                    ran.reach(TASKS - 1)
                } else {
                    _ = ran.add()
                }
            })
        };
        let handles: Vec<_> = (0..TASKS).map(task).collect();
        start.add();
        for (joined, handle) in (1..).zip(handles) {
            finish(handle).unwrap();
            if joined % 250 == 0 {
                assert!(lane.stats().since(&before).completed() >= joined);
            }
        }
        settled(&pool);
        let after = lane.stats();
        assert_eq!(
            (after.queued(), after.running(), after.in_flight()),
            (0, 0, 0)
        );
        assert_eq!(after.busy_time(), after.run_time().sum());
    }
}
