//! Rate limits on live pools and lanes. Their arithmetic is tested on virtual time.

use std::thread;
use std::time::{Duration, Instant};

use littlepool::admission::RateLimit;
use littlepool::{Overflow, Reason, Spawner};

use crate::support::*;

/// The limits that refuse, each allowing `limit` in a `period`, on a pool and on a lane.
fn refusing(limit: u64, period: Duration) -> impl Iterator<Item = Spawner> {
    let bucket = RateLimit::token_bucket(limit as f64 / period.as_secs_f64(), limit);
    [
        RateLimit::fixed_window(limit, period),
        RateLimit::sliding_window(limit, period),
        bucket,
    ]
    .into_iter()
    .flat_map(on_pool_and_lane)
}

fn on_pool_and_lane(limit: RateLimit) -> [Spawner; 2] {
    let lane = fixed(2)
        .lane("tenant")
        .rate_limit(limit.clone())
        .build()
        .unwrap();
    [
        fixed_builder(2)
            .rate_limit(limit)
            .build()
            .unwrap()
            .spawner(),
        lane.spawner(),
    ]
}

#[test]
fn a_limit_accepts_its_allowance_and_then_says_when_to_retry() {
    for spawner in refusing(5, HOUR) {
        assert_eq!(
            (0..20).filter(|_| spawner.execute(|| ()).is_ok()).count(),
            5
        );
        let error = failure(spawner.spawn(async {}));
        assert!(error.reason() == Reason::RateLimited && error.is_overload());
        assert!(
            (HOUR / 6..=HOUR).contains(&error.retry_after().unwrap()),
            "{error}"
        );
    }
}

#[test]
fn a_retry_after_the_stated_time_is_accepted() {
    for spawner in refusing(2, ms(20)) {
        let rejected = std::iter::repeat_with(|| spawner.execute(|| ()))
            .find_map(Result::err)
            .unwrap();
        // The margin is for the difference between the pool's clock and the system's.
        thread::sleep(rejected.retry_after().unwrap().mul_f64(1.01));
        spawner.execute(rejected.into_inner()).unwrap();
    }
}

#[test]
fn a_limit_counts_cost_and_a_refused_task_uses_none() {
    for spawner in refusing(1_000, 1_000 * HOUR) {
        let upload = |bytes| {
            spawner
                .task()
                .cost(bytes)
                .execute(|| ())
                .map_err(|rejected| rejected.retry_after().is_some())
        };
        assert_eq!(
            [600, 600, 400, 1].map(upload),
            [Ok(()), Err(true), Ok(()), Err(true)]
        );
        assert_eq!(
            [1_001, u64::MAX].map(upload),
            [Err(false); 2],
            "no retry could pass"
        );
    }
}

#[test]
fn a_leaky_bucket_refuses_nothing_and_spaces_the_starts_by_cost() {
    for spawner in on_pool_and_lane(RateLimit::leaky_bucket(1_000.0)) {
        let start = Instant::now();
        let handles: Vec<_> = (0..10)
            .map(|_| {
                spawner
                    .task()
                    .cost(5)
                    .spawn_blocking(move || start.elapsed())
            })
            .collect();
        for (earlier, handle) in (0..).zip(handles) {
            let started = finish(handle).unwrap();
            assert!(
                started >= ms(5 * earlier).mul_f64(0.99),
                "task {earlier} started at {started:?}"
            );
        }
    }
}

#[test]
fn a_leaky_bucket_does_not_pace_the_later_polls_of_a_future() {
    for spawner in on_pool_and_lane(RateLimit::leaky_bucket(0.001)) {
        let twice = spawner.spawn(async { (yield_now().await, yield_now().await) });
        finish(twice).unwrap();
    }
}

#[test]
fn a_task_must_pass_both_its_lanes_limit_and_its_pools() {
    let pool = fixed_builder(1)
        .rate_limit(RateLimit::fixed_window(5, HOUR))
        .build()
        .unwrap();
    let accepted = ["first", "second"].map(|name| {
        let lane = pool
            .lane(name)
            .rate_limit(RateLimit::fixed_window(3, HOUR))
            .build()
            .unwrap();
        (0..10).filter(|_| lane.execute(|| ()).is_ok()).count()
    });
    assert_eq!(
        (accepted, pool.stats().rejected_for(Reason::RateLimited)),
        ([3, 2], 15)
    );
}

#[test]
fn a_task_refused_for_lack_of_room_uses_none_of_the_limit() {
    let pool = fixed_builder(1)
        .rate_limit(RateLimit::fixed_window(2, HOUR))
        .max_in_flight(1, Overflow::Reject)
        .build()
        .unwrap();
    let blockers = Blockers::start(&pool.spawner(), 1);
    assert_eq!(
        pool.execute(|| ()).unwrap_err().reason(),
        Reason::InFlightLimit
    );
    drop(blockers);
    settled(&pool);
    pool.execute(|| ()).unwrap();
}

#[test]
fn raising_a_lanes_pace_releases_its_queued_tasks() {
    let pool = fixed(1);
    let paced = |per_second| {
        pool.lane("paced")
            .rate_limit(RateLimit::leaky_bucket(per_second))
            .build()
            .unwrap()
    };
    (0..5).for_each(|_| paced(0.001).execute(|| ()).unwrap());
    wait_for_runs(&pool, 1);
    paced(1e6);
    assert_eq!(settled(&pool).completed(), 5);
}
