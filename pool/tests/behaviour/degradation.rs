//! A lane's circuit breaker and its off switch.

use std::thread;

use littlepool::admission::{BreakerState, CircuitBreaker};
use littlepool::{Lane, Reason, report_failure};

use crate::support::*;

fn guarded(breaker: CircuitBreaker) -> Lane {
    fixed(2)
        .lane("billing")
        .circuit_breaker(breaker.window(HOUR))
        .build()
        .unwrap()
}

fn charge(lane: &Lane, result: Result<(), &'static str>) {
    assert_eq!(
        finish(lane.spawn_blocking(move || report_failure(result))).unwrap(),
        result
    );
}

#[test]
fn the_breaker_opens_at_its_share_of_failures_and_says_when_to_retry() {
    let lane = guarded(
        CircuitBreaker::new()
            .min_tasks(4)
            .failure_share(0.5)
            .open_time(HOUR),
    );
    [Ok(()), Ok(()), Ok(()), Err("declined"), Err("declined")]
        .into_iter()
        .for_each(|result| charge(&lane, result));
    assert_eq!(lane.breaker_state(), Some(BreakerState::Closed));
    failure(lane.spawn_blocking(|| panic!("down")));
    assert_eq!(lane.breaker_state(), Some(BreakerState::Open));

    let error = failure(lane.spawn(async {}));
    assert!(error.reason() == Reason::CircuitOpen && error.is_overload());
    assert!((HOUR / 2..=HOUR).contains(&error.retry_after().unwrap()));
    let stats = lane.stats();
    assert_eq!(
        [
            stats.completed(),
            stats.panicked(),
            stats.rejected_for(Reason::CircuitOpen)
        ],
        [5, 1, 1]
    );
}

#[test]
fn the_breaker_opens_on_slow_tasks() {
    let lane = guarded(
        CircuitBreaker::new()
            .min_tasks(2)
            .slow_tasks(ms(1), 1.0)
            .open_time(HOUR),
    );
    (0..2).for_each(|_| finish(lane.spawn_blocking(|| thread::sleep(ms(3)))).unwrap());
    assert_eq!(lane.breaker_state(), Some(BreakerState::Open));
}

#[test]
fn a_failure_reported_in_an_early_poll_counts_against_its_own_task_only() {
    let pool = fixed(1);
    let breaker = CircuitBreaker::new().min_tasks(1).open_time(HOUR);
    let [failing, healthy] = ["failing", "healthy"].map(|name| {
        pool.lane(name)
            .circuit_breaker(breaker.clone())
            .build()
            .unwrap()
    });
    let future = failing.spawn(async {
        _ = report_failure(Err::<(), _>("declined"));
        yield_now().await;
    });
    charge(&healthy, Ok(()));
    finish(future).unwrap();
    charge(&healthy, Ok(()));
    assert_eq!(
        [failing, healthy].map(|lane| lane.breaker_state().unwrap()),
        [BreakerState::Open, BreakerState::Closed]
    );
}

#[test]
fn an_aborted_task_is_not_a_failure() {
    let lane = guarded(CircuitBreaker::new().min_tasks(1));
    let aborted = lane.spawn(std::future::pending::<()>());
    aborted.abort();
    failure(aborted);
    assert_eq!(lane.breaker_state(), Some(BreakerState::Closed));
}

#[test]
fn a_half_open_breaker_opens_again_if_a_probe_fails_and_closes_if_all_succeed() {
    let lane = guarded(
        CircuitBreaker::new()
            .min_tasks(1)
            .probes(2)
            .open_time(ms(30)),
    );
    for _ in 0..2 {
        charge(&lane, Err("declined"));
        wait_until(|| lane.breaker_state() == Some(BreakerState::HalfOpen));
        charge(&lane, Ok(()));
        assert_eq!(lane.breaker_state(), Some(BreakerState::HalfOpen));
    }
    charge(&lane, Ok(()));
    assert_eq!(lane.breaker_state(), Some(BreakerState::Closed));
}

#[test]
fn a_lane_that_is_switched_off_refuses_new_tasks_and_finishes_accepted_ones() {
    let pool = fixed(1);
    let lane = pool.lane("search").build().unwrap();
    let blockers = Blockers::submit(&lane.spawner(), 3);
    lane.switch_off();
    assert!(
        pool.lane("search")
            .weight(2)
            .build()
            .unwrap()
            .is_switched_off()
    );
    assert_eq!(
        lane.execute(|| ()).unwrap_err().reason(),
        Reason::SwitchedOff
    );
    pool.execute(|| ()).unwrap();
    drop(blockers);
    assert_eq!(settled(&pool).completed(), 4);

    lane.switch_on();
    finish(lane.spawn(async {})).unwrap();
    assert_eq!(lane.stats().rejected_for(Reason::SwitchedOff), 1);
}
