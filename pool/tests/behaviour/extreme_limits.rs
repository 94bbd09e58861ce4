//! Extreme bounds, rates, weights, costs and deadlines give an error that names them, or work.

use std::thread;
use std::time::{Duration, Instant};

use littlepool::admission::{CircuitBreaker, RateLimit, Shedding};
use littlepool::{Overflow, Pool};

use crate::extremes::{assert_refused, assert_serves};
use crate::support::*;

#[test]
fn a_bound_of_zero_is_refused_and_the_largest_works() {
    let pool = fixed(1);
    assert_refused(
        Pool::builder().queue_capacity(0, Overflow::Block).build(),
        "queue_capacity",
    );
    assert_refused(
        Pool::builder().max_in_flight(0, Overflow::Block).build(),
        "max_in_flight",
    );
    assert_refused(
        Pool::builder().max_active_lanes(0).build(),
        "max_active_lanes",
    );
    assert_refused(
        pool.lane("a").queue_capacity(0, Overflow::Reject).build(),
        "queue_capacity",
    );
    assert_refused(
        pool.lane("a").max_in_flight(0, Overflow::Reject).build(),
        "max_in_flight",
    );
    assert_refused(pool.lane("a").max_running(0).build(), "max_running");
    assert!(pool.lanes().is_empty());

    let most = usize::MAX;
    let pool = fixed_builder(1)
        .queue_capacity(most, Overflow::Block)
        .max_in_flight(most, Overflow::Reject)
        .max_active_lanes(most)
        .build()
        .unwrap();
    assert_serves(
        &pool,
        &pool.lane("a").max_running(most).build().unwrap().spawner(),
    );
}

#[test]
fn a_rate_or_a_weight_that_is_not_a_positive_number_is_refused() {
    let pool = fixed(1);
    for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1.0, 0.0] {
        let named = number.to_string();
        assert_refused(pool.lane("a").weight(number).build(), &named);
        assert_refused(
            pool.lane("a")
                .circuit_breaker(CircuitBreaker::new().failure_share(number))
                .build(),
            &named,
        );
        for limit in [
            RateLimit::token_bucket(number, 1),
            RateLimit::leaky_bucket(number),
        ] {
            assert_refused(pool.lane("a").rate_limit(limit.clone()).build(), &named);
            assert_refused(Pool::builder().rate_limit(limit).build(), &named);
        }
    }
    assert_refused(
        pool.lane("a")
            .rate_limit(RateLimit::fixed_window(0, HOUR))
            .build(),
        "limit",
    );
    assert_refused(
        pool.lane("a")
            .rate_limit(RateLimit::sliding_window(1, ms(0)))
            .build(),
        "window",
    );
    assert_refused(
        Pool::builder().shedding(Shedding::new(ms(0), HOUR)).build(),
        "target",
    );
}

#[test]
fn the_loosest_limits_work() {
    let (most, longest) = (u64::MAX, Duration::MAX);
    for limit in [
        RateLimit::fixed_window(most, longest),
        RateLimit::sliding_window(most, longest),
        RateLimit::token_bucket(f64::MAX, most),
        RateLimit::token_bucket(f64::MIN_POSITIVE, most),
        RateLimit::leaky_bucket(f64::MAX),
    ] {
        let pool = fixed_builder(1)
            .rate_limit(limit)
            .shedding(Shedding::new(longest, longest))
            .build()
            .unwrap();
        let breaker = CircuitBreaker::new()
            .window(longest)
            .open_time(longest)
            .min_tasks(u32::MAX)
            .probes(u32::MAX);
        assert_serves(
            &pool,
            &pool
                .lane("a")
                .circuit_breaker(breaker)
                .build()
                .unwrap()
                .spawner(),
        );
    }
}

#[test]
fn a_task_paced_for_ever_is_still_cancelled_by_a_timed_shutdown() {
    let pool = fixed_builder(1)
        .rate_limit(RateLimit::leaky_bucket(f64::MIN_POSITIVE))
        .build()
        .unwrap();
    finish(pool.task().cost(u64::MAX).spawn(async {})).unwrap();
    let paced = pool.spawn(async {});
    finish(pool.shutdown_timeout_async(ms(5)));
    assert!(failure(paced).is_cancelled());
}

#[test]
fn the_furthest_deadline_and_the_extreme_weights_and_costs_work() {
    let pool = fixed_builder(1)
        .queue_capacity(1, Overflow::Block)
        .build()
        .unwrap();
    let furthest = (0..64)
        .rev()
        .find_map(|power| Instant::now().checked_add(Duration::from_secs(1 << power)))
        .unwrap();
    for (weight, cost) in [(0.001, 0), (1e6, u64::MAX)].repeat(5) {
        let lane = pool
            .lane(weight.to_string())
            .weight(weight)
            .build()
            .unwrap();
        lane.task()
            .deadline(furthest)
            .cost(cost)
            .execute(|| thread::sleep(ms(1)))
            .unwrap();
    }
    assert_eq!(settled(&pool).completed(), 10);
}
