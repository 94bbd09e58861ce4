//! An extreme setting gives an error that names it, or works. It never panics or hangs.

use std::fmt::Debug;
use std::thread;
use std::time::Duration;

use littlepool::sizing::Observation;
use littlepool::{Builder, Pool, SetupError, Spawner};

use crate::support::*;

const EXTREME_TIMES: [Duration; 3] = [Duration::ZERO, Duration::from_nanos(1), Duration::MAX];

#[track_caller]
pub fn assert_refused(result: Result<impl Debug, SetupError>, named: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(named),
        "{message:?} does not name {named:?}"
    );
}

/// Runs each kind of task, with a backlog for the controller to look at, and shuts down.
#[track_caller]
pub fn assert_serves(pool: &Pool, spawner: &Spawner) {
    let naps: Vec<_> = (0..10)
        .map(|_| spawner.spawn_blocking(|| thread::sleep(ms(1))))
        .collect();
    finish(spawner.spawn(yield_now())).unwrap();
    assert!(failure(spawner.spawn_blocking(|| panic!("no disk"))).is_panic());
    naps.into_iter().for_each(|nap| finish(nap).unwrap());
    assert!(!settled(pool).to_string().contains("NaN"));
    finish(pool.shutdown_async());
}

#[track_caller]
fn assert_works(builder: Builder) {
    let pool = builder.build().unwrap();
    assert_serves(&pool, &pool.spawner());
}

#[test]
fn a_worker_range_that_allows_no_pool_is_refused() {
    for (min, max) in [
        (0, 0),
        (1, 0),
        (8, 2),
        (usize::MAX, 1),
        (usize::MAX, usize::MAX),
    ] {
        assert_refused(
            Pool::builder().workers(min..=max).build(),
            &format!("{min}..={max}"),
        );
    }
}

#[test]
fn the_widest_worker_range_works() {
    assert_works(Pool::builder().workers(0..=usize::MAX));
    let pool = fixed(1);
    pool.resize(0..=usize::MAX).unwrap();
    assert_serves(&pool, &pool.spawner());
}

#[test]
fn the_shortest_and_longest_times_work() {
    for time in EXTREME_TIMES {
        for set in [
            Builder::wait_target,
            Builder::keep_alive,
            Builder::stuck_after,
            Builder::lane_keep_alive,
        ] {
            assert_works(set(Pool::builder().workers(0..=4), time));
            let pool = set(Pool::builder().workers(0..=4), time).build().unwrap();
            assert_serves(&pool, &pool.lane("tenant").build().unwrap().spawner());
        }
    }
}

#[test]
fn the_shortest_and_longest_shutdown_timeouts_work() {
    for timeout in EXTREME_TIMES.into_iter().chain([
        Duration::from_nanos(u64::MAX - 1),
        Duration::from_nanos(u64::MAX / 2),
    ]) {
        let pool = fixed(1);
        (0..3).for_each(|_| pool.execute(|| thread::sleep(ms(1))).unwrap());
        let report = finish(pool.shutdown_timeout_async(timeout));
        assert!(report.is_clean() || timeout < HOUR);
        assert_eq!(settled(&pool).accepted(), 3);
    }
}

#[test]
fn an_odd_name_is_refused_or_kept_as_it_is() {
    assert_refused(Pool::builder().name("a\0b").build(), "NUL");
    assert_refused(Pool::builder().name("").build(), "name");
    assert_refused(fixed(1).lane("").build(), "name");
    assert_works(fixed_builder(1).name("é".repeat(10_000)));

    let pool = fixed(1);
    let (lane, inside) = (pool.lane("a\0\"\n").build().unwrap(), pool.clone());
    let running = finish(
        lane.task()
            .name("\0")
            .spawn_blocking(move || inside.running_tasks()),
    )
    .unwrap();
    assert_eq!(
        (running[0].name(), running[0].lane()),
        (Some("\0"), Some("a\0\"\n"))
    );
}

#[test]
fn a_stack_too_large_is_an_error_and_one_too_small_still_works() {
    for bytes in [usize::MAX, usize::MAX / 2, 1 << 60] {
        assert_refused(
            fixed_builder(1).stack_size(bytes).build(),
            "could not start",
        );
    }
    for bytes in [0, 1] {
        let pool = fixed_builder(1).stack_size(bytes).build().unwrap();
        let inside = pool.clone();
        assert!(
            finish(pool.spawn_blocking(move || inside.stats().to_string()))
                .unwrap()
                .contains("1 running")
        );
        assert_serves(&pool, &pool.spawner());
    }
}

#[test]
fn a_policy_that_panics_or_answers_nonsense_does_not_stop_the_pool() {
    let answers: [fn() -> usize; 3] = [|| panic!("in the policy"), || 0, || usize::MAX];
    let try_out = |answer: fn() -> usize| {
        in_background(move || {
            let asked = Count::default();
            let ask = asked.adder();
            let policy = move |_: &Observation| {
                ask();
                answer()
            };
            let pool = Pool::builder()
                .workers(0..=6)
                .policy(policy)
                .build()
                .unwrap();
            wait_until(|| finish(pool.spawn(async {})).is_ok() && asked.get() > 0);
            drop(Blockers::start(&pool.spawner(), 6));
            assert!(pool.stats().workers() <= 6);
            assert_serves(&pool, &pool.spawner());
        })
    };
    answers
        .map(try_out)
        .into_iter()
        .for_each(|outcome| outcome());
}

#[test]
fn a_large_future_or_closure_is_not_copied_down_the_stack() {
    let pool = fixed(1);
    let bytes = [1_u8; 200 << 10];
    let future = pool.spawn(async move { bytes.len() });
    let closure = pool.spawn_blocking(move || std::hint::black_box(&bytes).len());
    assert_eq!(finish(future).unwrap(), finish(closure).unwrap());
}
