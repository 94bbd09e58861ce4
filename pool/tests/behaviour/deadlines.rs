//! Deadlines, and shedding from a queue that stands.

use std::thread;
use std::time::Instant;

use futures::channel::oneshot;
use littlepool::admission::Shedding;
use littlepool::{Overflow, Pool, Reason, Spawner};

use crate::support::*;

fn on_pool_and_lane(test: impl Fn(&Pool, &Spawner)) {
    let (plain, with_lane) = (fixed(1), fixed(1));
    test(&plain, &plain.spawner());
    test(
        &with_lane,
        &with_lane.lane("tenant").build().unwrap().spawner(),
    );
}

fn sleep_past(deadline: Instant) {
    thread::sleep(deadline.saturating_duration_since(Instant::now()));
}

#[test]
fn a_task_whose_deadline_has_passed_is_refused() {
    on_pool_and_lane(|pool, spawner| {
        let error = failure(
            spawner
                .task()
                .deadline(Instant::now())
                .spawn_blocking(|| ()),
        );
        assert!(error.reason() == Reason::Deadline && error.is_rejected() && error.is_overload());
        assert_eq!(
            (
                pool.stats().accepted(),
                pool.stats().rejected_for(Reason::Deadline)
            ),
            (0, 1)
        );
    });
}

#[test]
fn a_task_whose_deadline_passes_in_the_queue_is_never_started() {
    on_pool_and_lane(|pool, spawner| {
        let (blockers, runs) = (Blockers::start(spawner, 1), Count::default());
        let deadline = Instant::now() + ms(250);
        let (task, run) = (spawner.task().deadline(deadline), runs.adder());
        task.clone().execute(runs.adder()).unwrap();
        let handles = [
            task.clone().spawn_blocking(runs.adder()),
            task.spawn(async move { run() }),
        ];
        sleep_past(deadline);
        drop(blockers);
        for error in handles.map(failure) {
            assert!(
                error.reason() == Reason::Deadline && error.is_overload() && !error.is_rejected()
            );
        }
        assert_eq!(
            (settled(pool).cancelled_for(Reason::Deadline), runs.get()),
            (3, 0)
        );
    });
}

#[test]
fn a_future_that_started_in_time_is_left_to_finish() {
    let (pool, (wake, woken)) = (fixed(1), oneshot::channel());
    let deadline = Instant::now() + ms(300);
    let future = pool.task().deadline(deadline).spawn(woken);
    sleep_past(deadline);
    wake.send(4).unwrap();
    assert_eq!(finish(future).unwrap(), Ok(4));
}

#[test]
fn a_task_that_the_queue_ahead_would_make_late_is_refused_at_once() {
    on_pool_and_lane(|_, spawner| {
        (0..3).for_each(|_| finish(spawner.spawn_blocking(|| thread::sleep(ms(10)))).unwrap());
        let _blockers = Blockers::start(spawner, 1);
        (0..2_000).for_each(|_| spawner.execute(|| ()).unwrap());
        let within = |time| {
            spawner
                .task()
                .deadline(Instant::now() + time)
                .execute(|| ())
                .map_err(|rejected| rejected.reason())
        };
        assert_eq!(
            [ms(5_000), HOUR].map(within),
            [Err(Reason::Deadline), Ok(())]
        );
    });
}

#[test]
fn a_blocked_submitter_gives_up_at_its_deadline() {
    let pool = fixed_builder(1)
        .max_in_flight(1, Overflow::Block)
        .build()
        .unwrap();
    let _blockers = Blockers::start(&pool.spawner(), 1);
    let deadline = Instant::now() + ms(20);
    let reason = without_hanging(move || {
        pool.task()
            .deadline(deadline)
            .execute(|| ())
            .unwrap_err()
            .reason()
    });
    assert!(reason == Reason::Deadline && Instant::now() >= deadline);
}

#[test]
fn a_standing_queue_is_shed_and_a_quiet_lane_beside_it_is_not() {
    let rule = || Shedding::new(ms(2), ms(20));
    let (on_pool, on_lane) = (fixed_builder(1).shedding(rule()).build().unwrap(), fixed(1));
    let floods = [
        on_pool.lane("flood").build(),
        on_lane.lane("flood").shedding(rule()).build(),
    ];
    for (pool, flood) in [on_pool, on_lane]
        .into_iter()
        .zip(floods.map(Result::unwrap))
    {
        let handles: Vec<_> = (0..200)
            .map(|_| flood.spawn_blocking(|| thread::sleep(ms(2))))
            .collect();
        let quiet = pool.lane("quiet").build().unwrap();
        (0..20).for_each(|_| finish(quiet.spawn(async {})).unwrap());

        let errors: Vec<_> = handles
            .into_iter()
            .filter_map(|handle| finish(handle).err())
            .collect();
        assert!(
            (100..200).contains(&errors.len()),
            "{} were shed",
            errors.len()
        );
        assert!(
            errors
                .iter()
                .all(|error| error.reason() == Reason::StandingQueue && error.is_overload())
        );
        assert_eq!(
            flood.stats().cancelled_for(Reason::StandingQueue),
            errors.len() as u64
        );
    }
}

#[test]
fn a_burst_that_clears_within_the_interval_is_not_shed() {
    let pool = fixed_builder(1)
        .shedding(Shedding::new(ms(1), HOUR))
        .build()
        .unwrap();
    (0..20).for_each(|_| pool.execute(|| thread::sleep(ms(1))).unwrap());
    assert_eq!(settled(&pool).completed(), 20);
}
