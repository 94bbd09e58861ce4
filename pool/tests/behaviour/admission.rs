//! Admission goes by the present state, and charges a piece of work once.

use std::thread;
use std::time::Instant;

use futures::channel::oneshot;
use littlepool::admission::{BreakerState, CircuitBreaker, RateLimit};
use littlepool::{Overflow, Pool, Reason};

use crate::support::*;

#[test]
fn a_task_that_an_idle_worker_will_take_does_not_count_as_queued() {
    for is_lanes in [false, true] {
        let (pool, spawner);
        if is_lanes {
            pool = fixed(10);
            let lane = pool.lane("a").queue_capacity(2, Overflow::Reject);
            spawner = lane.build().unwrap().spawner();
        } else {
            pool = fixed_builder(10)
                .queue_capacity(2, Overflow::Reject)
                .build()
                .unwrap();
            spawner = pool.spawner();
        }
        let _burst = Blockers::submit(&spawner, 12);
        assert_eq!(
            spawner.execute(|| ()).unwrap_err().reason(),
            Reason::QueueFull
        );
    }
}

#[test]
fn idle_workers_make_no_room_in_a_lane_that_cannot_use_them() {
    let pool = fixed(10);
    let lane = pool
        .lane("a")
        .max_running(1)
        .queue_capacity(2, Overflow::Reject);
    let spawner = lane.build().unwrap().spawner();
    let _burst = Blockers::submit(&spawner, 3);
    assert_eq!(
        spawner.execute(|| ()).unwrap_err().reason(),
        Reason::QueueFull
    );
}

#[test]
fn run_times_from_before_a_rest_refuse_nothing() {
    let pool = fixed(4);
    let sleep = |time| move || thread::sleep(time);
    (0..4).for_each(|_| pool.execute(sleep(ms(500))).unwrap());
    settled(&pool);
    thread::sleep(ms(400));
    // On the old run time, this queue would take a minute.
    let task = pool.task().deadline(Instant::now() + ms(20_000));
    (0..500).for_each(|_| task.clone().execute(sleep(ms(1))).unwrap());
    assert_eq!(settled(&pool).completed(), 504);
}

#[test]
fn a_queued_task_ends_at_its_deadline_while_every_worker_is_busy() {
    let pool = fixed_builder(1)
        .max_in_flight(4, Overflow::Reject)
        .build()
        .unwrap();
    let blockers = Blockers::start(&pool.spawner(), 1);
    let deadlines = [HOUR, ms(400), ms(200)].map(|time| Instant::now() + time);
    let [patient, second, first] =
        deadlines.map(|at| pool.task().deadline(at).spawn_blocking(|| ()));
    for (handle, deadline) in [(first, deadlines[2]), (second, deadlines[1])] {
        assert_eq!(failure(handle).reason(), Reason::Deadline);
        assert!(Instant::now() >= deadline);
        pool.execute(|| ()).unwrap();
    }
    drop(blockers);
    finish(patient).unwrap();
    assert_eq!(settled(&pool).cancelled_for(Reason::Deadline), 2);
}

#[test]
fn a_submitter_that_awaits_room_gives_up_at_its_deadline() {
    let pool = fixed_builder(1)
        .max_in_flight(1, Overflow::Block)
        .build()
        .unwrap();
    let _blockers = Blockers::start(&pool.spawner(), 1);
    let deadline = Instant::now() + ms(50);
    let refused = finish(pool.task().deadline(deadline).spawn_when_room(async {}));
    assert!(refused.unwrap_err().reason() == Reason::Deadline && Instant::now() >= deadline);
}

#[test]
fn an_aborted_task_gives_up_its_room_at_once() {
    for builder in [
        fixed_builder(1).queue_capacity(1, Overflow::Reject),
        fixed_builder(1).max_in_flight(2, Overflow::Reject),
    ] {
        let pool = builder.build().unwrap();
        let blockers = Blockers::start(&pool.spawner(), 1);
        let abort_one = |_| {
            let handle = pool.try_spawn_blocking(|| ()).unwrap();
            assert!(pool.execute(|| ()).is_err());
            handle.abort();
            handle
        };
        for handle in Vec::from_iter((0..20).map(abort_one)) {
            assert_eq!(failure(handle).reason(), Reason::Aborted);
        }
        drop(blockers);
        assert_eq!(settled(&pool).cancelled(), 20);
    }
}

#[test]
fn children_are_not_charged_again() {
    let pool = Pool::new();
    for lane in [
        pool.lane("bound").max_in_flight(8, Overflow::Reject),
        pool.lane("bucket")
            .rate_limit(RateLimit::token_bucket(1e-3, 8)),
    ] {
        let lane = lane.build().unwrap();
        let request = |_| {
            let ((spawned, has_spawned), (answer, answered)) =
                (oneshot::channel(), oneshot::channel::<()>());
            let handle = lane.spawn(async {
                littlepool::spawn_blocking(|| ()).await?;
                let child = littlepool::spawn(answered);
                spawned.send(()).unwrap();
                child.await
            });
            finish(has_spawned).unwrap();
            (answer, handle)
        };
        let requests = Vec::from_iter((0..8).map(request));
        assert!(lane.execute(|| ()).is_err());
        for (answer, handle) in requests {
            answer.send(()).unwrap();
            assert_eq!(finish(handle).unwrap().unwrap(), Ok(()));
        }
        let stats = lane.stats();
        assert_eq!((stats.accepted(), stats.completed()), (24, 24));
    }
}

#[test]
fn a_task_that_spawns_through_a_handle_is_charged() {
    let pool = Pool::new();
    let lane = pool
        .lane("a")
        .max_in_flight(1, Overflow::Reject)
        .build()
        .unwrap();
    let inner = lane.clone();
    let refused = finish(lane.spawn_blocking(move || inner.execute(|| ()).is_err()));
    assert!(refused.unwrap());
}

#[test]
fn a_childs_failure_reaches_the_breaker() {
    let pool = Pool::new();
    let breaker = CircuitBreaker::new().min_tasks(1);
    let lane = pool.lane("a").max_in_flight(8, Overflow::Reject);
    let lane = lane.circuit_breaker(breaker).build().unwrap();
    let fail = || littlepool::report_failure(Err::<(), ()>(()));
    finish(lane.spawn(async move { littlepool::spawn_blocking(fail).await.is_ok() })).unwrap();
    assert_eq!(lane.breaker_state(), Some(BreakerState::Open));
}

#[test]
fn a_suspended_child_keeps_its_lane() {
    let pool = Pool::builder().lane_keep_alive(ms(0)).build().unwrap();
    let (wake, woken) = oneshot::channel();
    let lane = pool
        .lane("a")
        .max_in_flight(1, Overflow::Reject)
        .build()
        .unwrap();
    let child = finish(lane.spawn_blocking(|| littlepool::spawn(woken))).unwrap();
    drop(lane);
    wait_for_runs(&pool, 2);
    thread::sleep(ms(20));
    assert_eq!(pool.lanes().len(), 1);
    wake.send(()).unwrap();
    finish(child).unwrap().unwrap();
    wait_until(|| pool.lanes().is_empty());
}

#[test]
fn a_scope_keeps_to_its_lanes_max_running() {
    let (pool, peak) = (fixed(12), Peak::default());
    let lane = pool.lane("a").max_running(2).build().unwrap();
    let (inner, seen) = (pool.clone(), peak.clone());
    let parent = move || {
        inner.scope(|scope| {
            for _ in 0..12 {
                scope.spawn(|| seen.during(|| thread::sleep(ms(10))));
            }
        });
    };
    finish(lane.spawn_blocking(parent)).unwrap();
    assert!(peak.get() <= 2, "{} ran at once", peak.get());
    assert_eq!(lane.stats().accepted(), 13);
}
