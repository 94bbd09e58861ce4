//! Each overflow policy, for both bounds, on a pool and on a lane.

use std::thread;

use littlepool::{JoinHandle, Overflow, Pool, Reason, Spawner};

use crate::support::*;

/// One blocked worker, and two queued tasks that reach a bound.
pub struct Full {
    pub pool: Pool,
    pub spawner: Spawner,
    pub reason: Reason,
    pub blockers: Blockers,
    pub queued: [JoinHandle<()>; 2],
}

pub fn for_each_bound(overflow: Overflow, test: impl Fn(Full)) {
    for (reason, is_lanes) in [Reason::QueueFull, Reason::InFlightLimit]
        .into_iter()
        .flat_map(|reason| [(reason, false), (reason, true)])
    {
        println!("{overflow:?} at {reason:?}, on a lane: {is_lanes}");
        let pool = match (is_lanes, reason) {
            (true, _) => fixed_builder(1),
            (false, Reason::QueueFull) => fixed_builder(1).queue_capacity(2, overflow),
            (false, _) => fixed_builder(1).max_in_flight(3, overflow),
        };
        let pool = pool.build().unwrap();
        let spawner = match (is_lanes, reason) {
            (false, _) => pool.spawner(),
            (true, Reason::QueueFull) => pool
                .lane("tenant")
                .queue_capacity(2, overflow)
                .build()
                .unwrap()
                .spawner(),
            (true, _) => pool
                .lane("tenant")
                .max_in_flight(3, overflow)
                .build()
                .unwrap()
                .spawner(),
        };
        let blockers = Blockers::start(&spawner, 1);
        let queued = [
            spawner.try_spawn_blocking(|| ()).unwrap(),
            spawner.try_spawn(async {}).unwrap(),
        ];
        test(Full {
            pool,
            spawner,
            reason,
            blockers,
            queued,
        });
    }
}

#[test]
fn reject_refuses_the_new_task_until_there_is_room() {
    for_each_bound(Overflow::Reject, |full| {
        let error = failure(full.spawner.spawn_blocking(|| ()));
        assert!(error.is_overload() && error.is_rejected() && error.retry_after().is_none());
        assert_eq!(
            full.spawner.execute(|| ()).unwrap_err().reason(),
            error.reason()
        );
        drop(full.blockers);
        let stats = settled(&full.pool);
        assert_eq!(
            (
                error.reason(),
                stats.completed(),
                stats.rejected_for(full.reason)
            ),
            (full.reason, 3, 2)
        );
        finish(full.spawner.spawn(async {})).unwrap();
    });
}

#[test]
fn drop_oldest_cancels_the_oldest_task_that_has_not_started() {
    for_each_bound(Overflow::DropOldest, |full| {
        let newest = full.spawner.spawn_blocking(|| ());
        let [oldest, middle] = full.queued;
        let error = failure(oldest);
        assert!(error.is_overload() && error.is_cancelled() && !error.is_rejected());
        drop(full.blockers);
        assert!(finish(middle).is_ok() && finish(newest).is_ok());
        let stats = settled(&full.pool);
        assert_eq!(
            (
                error.reason(),
                stats.cancelled_for(full.reason),
                stats.rejected()
            ),
            (full.reason, 1, 0)
        );
    });
}

#[test]
fn caller_runs_runs_the_task_on_the_submitting_thread() {
    for_each_bound(Overflow::CallerRuns, |full| {
        let closure = full.spawner.spawn_blocking(|| thread::current().id());
        assert_eq!(finish(closure).unwrap(), thread::current().id());
        let future = full.spawner.spawn(async {
            let first = thread::current().id();
            yield_now().await;
            [first, thread::current().id()]
        });
        drop(full.blockers);
        assert_eq!(
            finish(future)
                .unwrap()
                .map(|id| id == thread::current().id()),
            [true, false]
        );
        assert_eq!(settled(&full.pool).completed(), 5);
    });
}

#[test]
fn block_holds_each_submitter_until_there_is_room() {
    for_each_bound(Overflow::Block, |full| {
        let submit = |spawner: Spawner| {
            in_background(move || (0..20).all(|_| spawner.execute(|| ()).is_ok()))
        };
        let submitters = [(); 3].map(|()| submit(full.spawner.clone()));
        thread::sleep(ms(10));
        assert_eq!(full.pool.stats().accepted(), 3);
        drop(full.blockers);
        assert_eq!(submitters.map(|all_accepted| all_accepted()), [true; 3]);
        assert_eq!(settled(&full.pool).completed(), 63);
    });
}

#[test]
fn the_try_methods_neither_block_nor_run_the_task() {
    for overflow in [Overflow::Block, Overflow::CallerRuns] {
        for_each_bound(overflow, |full| {
            let closure = full.spawner.try_spawn_blocking(|| 4).unwrap_err();
            let future = full.spawner.try_spawn(async {}).unwrap_err();
            assert_eq!([closure.reason(), future.reason()], [full.reason; 2]);
            assert_eq!(closure.into_inner()(), 4);
        });
    }
}

#[test]
fn a_blocked_submitter_is_refused_when_the_pool_shuts_down() {
    for_each_bound(Overflow::Block, |full| {
        let submitter = in_background(move || full.spawner.execute(|| ()).unwrap_err().reason());
        thread::sleep(ms(5));
        let shutdown = in_background(move || full.pool.shutdown());
        assert_eq!(submitter(), Reason::Shutdown);
        drop(full.blockers);
        shutdown();
    });
}

#[test]
fn workers_that_submit_to_their_own_full_queue_do_not_deadlock() {
    let pool = fixed_builder(3)
        .queue_capacity(1, Overflow::Block)
        .max_in_flight(4, Overflow::Block)
        .build()
        .unwrap();
    let (started, ran) = (Count::default(), Count::default());
    for _ in 0..3 {
        let (inside, started, ran) = (pool.clone(), started.clone(), ran.clone());
        let parent = move || {
            started.add();
            started.reach(3);
            (0..50).for_each(|_| inside.execute(ran.adder()).unwrap());
        };
        pool.execute(parent).unwrap();
    }
    ran.reach(150);
    assert_eq!(settled(&pool).completed(), 153);
}

#[test]
fn suspended_futures_count_as_in_flight_but_not_against_the_queues_capacity() {
    let pool = fixed_builder(1)
        .queue_capacity(1, Overflow::Reject)
        .max_in_flight(5, Overflow::DropOldest)
        .build()
        .unwrap();
    for suspended in 1..=5 {
        pool.try_spawn(std::future::pending::<()>()).unwrap();
        wait_for_runs(&pool, suspended);
    }
    assert_eq!(
        pool.execute(|| ()).unwrap_err().reason(),
        Reason::InFlightLimit,
        "there is nothing to drop"
    );
    assert_eq!((pool.stats().in_flight(), pool.stats().queued()), (5, 0));
}

#[test]
fn a_task_that_one_bound_lets_past_is_still_held_to_the_others() {
    let in_flight = || fixed_builder(1).max_in_flight(3, Overflow::Reject);
    let on_pool = in_flight()
        .queue_capacity(1, Overflow::CallerRuns)
        .build()
        .unwrap();
    let on_lane = in_flight()
        .build()
        .unwrap()
        .lane("tenant")
        .queue_capacity(1, Overflow::CallerRuns)
        .build()
        .unwrap();
    for spawner in [on_pool.spawner(), on_lane.spawner()] {
        let _blockers = Blockers::start(&spawner, 1);
        let handles: Vec<_> = (0..10)
            .map(|_| spawner.spawn(std::future::pending::<()>()))
            .collect();
        assert_eq!(
            handles
                .iter()
                .filter(|handle| !handle.is_finished())
                .count(),
            2
        );
    }
}

#[test]
fn displaced_tasks_whose_destructors_submit_do_not_overflow_the_stack() {
    const CAPACITY: usize = 20_000;
    let pool = fixed_builder(1)
        .queue_capacity(CAPACITY, Overflow::DropOldest)
        .build()
        .unwrap();
    let (blockers, cleanups) = (Blockers::start(&pool.spawner(), 1), Count::default());
    for _ in 0..CAPACITY {
        let (spawner, cleaned) = (pool.spawner(), cleanups.adder());
        let cleanup = OnDrop::new(move || spawner.execute(|| ()).map(|()| cleaned()).unwrap());
        pool.execute(move || drop(cleanup)).unwrap();
    }
    pool.execute(|| ()).unwrap();
    drop(blockers);
    settled(&pool);
    assert_eq!(cleanups.get(), CAPACITY);
}

#[test]
fn drop_oldest_finds_the_oldest_among_a_running_tasks_children() {
    const BOUND: usize = 16;
    let builder = fixed_builder(1).queue_capacity(BOUND, Overflow::DropOldest);
    let pool = builder.build().unwrap();
    let inside = pool.clone();
    let parent = pool.spawn_blocking(move || [(); 2 * BOUND].map(|()| inside.spawn(async {})));
    let ran = finish(parent).unwrap().map(|child| finish(child).is_ok());
    assert_eq!(ran, std::array::from_fn(|child| child >= BOUND));
}
