//! A lane's identity, its end, and its own limits.

use std::thread;

use littlepool::admission::{CircuitBreaker, RateLimit};
use littlepool::{Pool, Reason};

use crate::support::*;

fn names(pool: &Pool) -> Vec<String> {
    pool.lanes()
        .iter()
        .map(|lane| lane.name().to_owned())
        .collect()
}

#[test]
fn a_name_gives_the_same_lane_with_its_statistics_and_its_used_rate_limit() {
    let pool = fixed(1);
    let by_name = || {
        pool.lane("tenant")
            .rate_limit(RateLimit::fixed_window(3, HOUR))
            .build()
            .unwrap()
    };
    let accepted = (0..10).filter(|_| by_name().execute(|| ()).is_ok()).count();
    assert!(
        pool.lane("tenant").build().unwrap().execute(|| ()).is_err(),
        "settings not given are kept"
    );
    pool.lane("other").build().unwrap().execute(|| ()).unwrap();

    let (total, lane) = (settled(&pool), by_name().stats());
    assert_eq!((accepted, lane.completed(), lane.rejected()), (3, 3, 8));
    assert_eq!((total.completed(), total.rejected()), (4, 8));
    assert_eq!(names(&pool), ["other", "tenant"]);
}

#[test]
fn threads_that_ask_for_a_new_name_together_get_one_lane() {
    let pool = fixed(1);
    let ask = || {
        (0..100).for_each(|name| {
            pool.lane(name.to_string())
                .build()
                .unwrap()
                .execute(|| ())
                .unwrap()
        })
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(ask)));
    settled(&pool);
    assert_eq!(
        pool.lanes()
            .iter()
            .map(|lane| lane.stats().completed())
            .collect::<Vec<_>>(),
        [4; 100]
    );
}

#[test]
fn a_removed_lane_finishes_its_tasks_refuses_new_ones_and_frees_its_name() {
    let pool = fixed(1);
    let old = pool.lane("tenant").build().unwrap();
    let blockers = Blockers::submit(&old.spawner(), 3);
    old.remove();
    assert_eq!(
        old.execute(|| ()).unwrap_err().reason(),
        Reason::LaneRemoved
    );
    assert!(pool.lanes().is_empty());

    let new = pool.lane("tenant").build().unwrap();
    old.remove();
    new.execute(|| ()).unwrap();
    drop(blockers);
    settled(&pool);
    assert_eq!(
        (
            old.stats().completed(),
            new.stats().completed(),
            pool.lanes().len()
        ),
        (3, 1, 1)
    );
}

#[test]
fn an_unused_lane_is_forgotten_unless_that_would_lose_something() {
    let pool = fixed_builder(1).lane_keep_alive(ms(1)).build().unwrap();
    let lane = |name| pool.lane(name);
    let _held = lane("held").build().unwrap().spawner();
    lane("busy")
        .build()
        .unwrap()
        .spawn(std::future::pending::<()>());
    lane("limited")
        .rate_limit(RateLimit::fixed_window(1, HOUR))
        .build()
        .unwrap()
        .execute(|| ())
        .unwrap();
    lane("off").build().unwrap().switch_off();
    let breaker = CircuitBreaker::new().min_tasks(1).open_time(HOUR);
    failure(
        lane("open")
            .circuit_breaker(breaker)
            .build()
            .unwrap()
            .spawn_blocking(|| panic!("down")),
    );
    finish(lane("unused").build().unwrap().spawn(async {})).unwrap();

    wait_until(|| !names(&pool).contains(&"unused".to_owned()));
    assert_eq!(names(&pool), ["busy", "held", "limited", "off", "open"]);
    assert_eq!(lane("unused").build().unwrap().stats().accepted(), 0);
}

#[test]
fn lanes_made_in_a_tight_loop_do_not_pile_up() {
    let pool = fixed_builder(1).lane_keep_alive(ms(0)).build().unwrap();
    (0..100_000).for_each(|name| drop(pool.lane(name.to_string()).build().unwrap()));
    assert!(
        pool.lanes().len() < 100,
        "{} lanes are left",
        pool.lanes().len()
    );
}

#[test]
fn max_running_bounds_a_lanes_runs_and_leaves_the_other_workers_free() {
    let pool = fixed(4);
    let lane = pool.lane("reports").max_running(2).build().unwrap();
    let mut blockers = Blockers::submit(&lane.spawner(), 6);
    blockers.started.reach(2);
    drop(Blockers::start(&pool.spawner(), 2));
    assert_eq!((lane.stats().running(), lane.stats().queued()), (2, 4));

    blockers.release_oldest();
    blockers.started.reach(3);
    pool.lane("reports").max_running(4).build().unwrap();
    blockers.started.reach(5);
    assert_eq!((lane.stats().running(), lane.stats().queued()), (4, 1));
}

#[test]
fn woken_futures_and_children_stay_within_max_running() {
    let (pool, peak) = (fixed(4), Peak::default());
    let lane = pool.lane("reports").max_running(1).build().unwrap();
    for peak in vec![peak.clone(); 8] {
        lane.spawn(async move {
            for _ in 0..5 {
                let child = peak.clone();
                littlepool::spawn_blocking(move || child.during(thread::yield_now))
                    .await
                    .unwrap();
                yield_now().await;
                peak.during(|| thread::sleep(ms(1)));
            }
        });
    }
    assert_eq!((settled(&pool).completed(), peak.get()), (48, 1));
}

#[test]
fn work_held_by_a_lanes_own_limits_neither_grows_the_pool_nor_counts_as_late() {
    let pool = Pool::builder().workers(2..=200).build().unwrap();
    let narrow = pool.lane("narrow").max_running(1).build().unwrap();
    let paced = pool
        .lane("paced")
        .rate_limit(RateLimit::leaky_bucket(500.0))
        .build()
        .unwrap();
    for _ in 0..100 {
        narrow.execute(|| thread::sleep(ms(2))).unwrap();
        paced.execute(|| ()).unwrap();
    }
    let stats = settled(&pool);
    assert!(stats.queue_wait().quantile(0.5) > 5 * stats.wait_target());
    assert!(
        pool.resizes().iter().all(|resize| resize.to() <= 10),
        "{:#?}",
        pool.resizes()
    );
    assert!(
        stats.runs_over_target() < 50,
        "{} were late",
        stats.runs_over_target()
    );
}

#[test]
fn a_lane_beyond_the_cap_on_active_lanes_waits_until_one_empties() {
    let pool = fixed_builder(3).max_active_lanes(2).build().unwrap();
    let [first, second, third] =
        ["first", "second", "third"].map(|name| pool.lane(name).build().unwrap());
    let (emptied, _busy) = (
        Blockers::start(&first.spawner(), 1),
        Blockers::start(&second.spawner(), 1),
    );
    let waiting = third.spawn(async {});
    finish(pool.spawn(yield_now())).unwrap();
    assert_eq!(third.stats().queued(), 1);
    drop(emptied);
    finish(waiting).unwrap();
}

#[test]
fn an_active_lane_that_never_empties_gives_another_a_turn() {
    let pool = fixed_builder(1).max_active_lanes(1).build().unwrap();
    let endless = pool.lane("endless").build().unwrap();
    let _tasks = [(); 2].map(|()| {
        endless
            .spawn(async {
                loop {
                    thread::sleep(ms(1));
                    yield_now().await
                }
            })
            .abort_on_drop()
    });
    finish(pool.lane("next").build().unwrap().spawn(async {})).unwrap();
}

#[test]
fn a_lane_that_waits_for_its_own_pace_does_not_keep_others_out() {
    let pool = fixed_builder(1).max_active_lanes(1).build().unwrap();
    let paced = pool
        .lane("paced")
        .rate_limit(RateLimit::leaky_bucket(0.001))
        .build()
        .unwrap();
    let blockers = Blockers::submit(&paced.spawner(), 2);
    let other = pool.lane("other").build().unwrap().spawn(async {});
    drop(blockers);
    finish(other).unwrap();
    assert_eq!(pool.shutdown_timeout(ms(0)).still_running().len(), 0);
}

#[test]
fn raising_max_running_starts_a_run_that_a_blocked_worker_holds() {
    let pool = fixed(2);
    let lane = pool.lane("held").max_running(1);
    let lane = lane.max_in_flight(2, littlepool::Overflow::Reject);
    let lane = lane.build().unwrap();
    let (wake, woken) = futures::channel::oneshot::channel::<()>();
    let future = lane.spawn(woken);
    wait_for_runs(&pool, 1);
    let (entered, release) = (Count::default(), Count::default());
    let (enter, released) = (entered.adder(), release.clone());
    let blocker = lane.spawn_blocking(move || {
        wake.send(()).unwrap();
        enter();
        released.reach(1);
    });
    entered.reach(1);
    // The other worker has nothing to do, and must be asleep for the change to have to wake it.
    thread::sleep(ms(50));
    pool.lane("held").max_running(2).build().unwrap();
    assert_eq!(finish(future).unwrap(), Ok(()));
    release.add();
    finish(blocker).unwrap();
}

#[test]
fn a_lanes_settings_outlast_it_until_they_are_lifted() {
    let pool = fixed_builder(2).lane_keep_alive(ms(0)).build().unwrap();
    drop(pool.lane("mail").max_running(1).build().unwrap());
    wait_until(|| pool.lanes().is_empty());

    let lane = pool.lane("mail").build().unwrap();
    let blockers = Blockers::submit(&lane.spawner(), 2);
    blockers.started.reach(1);
    finish(pool.spawn(async {})).unwrap();
    assert_eq!((blockers.started.get(), lane.queued()), (1, 1));

    pool.lane("mail").no_max_running().build().unwrap();
    blockers.started.reach(2);
}
