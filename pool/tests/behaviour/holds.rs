//! What a hold does, whatever made sizing ask for it.

use std::thread;

use littlepool::unstable::hold_kinds;
use littlepool::{Pool, Reason};

use crate::support::*;

/// A fixed pool that holds the kind "slow".
pub fn holding_slow(builder: littlepool::Builder, most_running: usize) -> Pool {
    let pool = builder.build().unwrap();
    hold_kinds(&pool, &[(&["slow"], most_running)]);
    pool
}

#[test]
fn other_kinds_pass_a_held_one_and_it_takes_each_place_that_comes_free() {
    let pool = holding_slow(fixed_builder(4), 2);
    let mut slow = Blockers::of_kind("slow", &pool.spawner(), 10);
    for started in 2..=10 {
        slow.started.reach(started);
        finish(pool.spawn(async {})).unwrap();
        assert_eq!(slow.started.get(), started);
        assert_eq!(kind(&pool, "slow").queued(), 10 - started);
        slow.release_oldest();
    }
    drop(slow);
    settled(&pool);
}

#[test]
fn raising_or_lifting_a_hold_wakes_workers() {
    let pool = holding_slow(fixed_builder(6), 1);
    let slow = Blockers::of_kind("slow", &pool.spawner(), 6);
    slow.started.reach(1);
    hold_kinds(&pool, &[(&["slow"], 4)]);
    slow.started.reach(4);
    hold_kinds(&pool, &[]);
    slow.started.reach(6);
}

#[test]
fn a_new_hold_counts_the_runs_in_progress_and_takes_in_those_queued() {
    let pool = fixed(3);
    let mut slow = Blockers::of_kind("slow", &pool.spawner(), 300);
    slow.started.reach(3);
    let behind = pool.spawn(async {});
    hold_kinds(&pool, &[(&["slow"], 2)]);
    slow.release_oldest();
    finish(behind).unwrap();
    finish(pool.spawn(async {})).unwrap();
    assert_eq!(slow.started.get(), 3);
    slow.release_oldest();
    slow.started.reach(4);
}

#[test]
fn runs_keep_their_order_when_a_hold_comes_and_goes() {
    let (pool, log) = (fixed(1), Log::new());
    let blocker = Blockers::start(&pool.spawner(), 1);
    let submit = |number: usize| {
        let task = pool.task().kind(["a", "b", "c"][number % 3]);
        task.execute(log.noter(number)).unwrap();
        spin(1_000, || false);
    };
    (0..700).for_each(submit);
    hold_kinds(&pool, &[(&["a"], 1), (&["b"], 1)]);
    (700..1_400).for_each(submit);
    hold_kinds(&pool, &[(&["a"], 1)]);
    drop(blocker);
    settled(&pool);
    // A batch of the free kinds may pass a held run.
    let by_hold =
        |numbers: Vec<usize>| numbers.into_iter().partition::<Vec<_>, _>(|it| it % 3 == 0);
    assert_eq!(by_hold(log.read()), by_hold(Vec::from_iter(0..1_400)));
}

#[test]
fn a_hold_caps_children_and_woken_futures_too() {
    let (pool, peak) = (holding_slow(fixed_builder(6), 2), Peak::default());
    let (spawner, counted) = (pool.spawner(), peak.clone());
    pool.spawn_blocking(move || {
        for peak in std::iter::repeat_n(counted, 30) {
            spawner.task().kind("slow").spawn(async move {
                for _ in 0..3 {
                    peak.during(|| thread::sleep(ms(1)));
                    yield_now().await;
                    littlepool::spawn(async {}).await.unwrap();
                }
            });
        }
    });
    assert_eq!(settled(&pool).completed(), 121);
    assert!(peak.get() <= 2, "{}", peak.get());
}

#[test]
fn a_light_kind_does_not_wait_behind_a_heavy_ones_backlog_in_the_same_hold() {
    let (pool, log) = (fixed(2), Log::new());
    hold_kinds(&pool, &[(&["heavy", "light"], 1)]);
    let heavy = Blockers::of_kind("heavy", &pool.spawner(), 1);
    heavy.started.reach(1);
    for name in ["heavy"; 50].into_iter().chain(["light"]) {
        pool.task().kind(name).execute(log.noter(name)).unwrap();
    }
    wait_until(|| !log.read().is_empty());
    drop(heavy);
    settled(&pool);
    assert_eq!(log.read()[0], "light");
}

#[test]
fn a_kind_that_hangs_does_not_take_every_place_of_a_hold_that_it_shares() {
    let pool = fixed(4);
    hold_kinds(&pool, &[(&["hung", "sound"], 2)]);
    let mut sound = Blockers::of_kind("sound", &pool.spawner(), 20);
    sound.started.reach(2);
    let hung = Blockers::of_kind("hung", &pool.spawner(), 20);
    sound.release_oldest();
    hung.started.reach(1);
    for started in 3..=20 {
        sound.release_oldest();
        sound.started.reach(started);
    }
    assert_eq!(hung.started.get(), 1);
}

#[test]
fn a_lanes_own_cap_counts_its_held_and_its_free_runs() {
    let (pool, peak) = (holding_slow(fixed_builder(6), 3), Peak::default());
    let lane = pool.lane("capped").max_running(2).build().unwrap();
    for name in ["slow", "free"].repeat(30) {
        let peak = peak.clone();
        let work = move || peak.during(|| thread::sleep(ms(1)));
        lane.task().kind(name).execute(work).unwrap();
    }
    assert_eq!(settled(&pool).completed(), 60);
    assert!(peak.get() <= 2, "{}", peak.get());
}

#[test]
fn a_quiet_lane_gets_the_next_place_in_a_hold_that_another_floods() {
    let pool = holding_slow(fixed_builder(4), 2);
    let [flood, quiet] = ["flood", "quiet"].map(|name| pool.lane(name).build().unwrap());
    let mut flood = Blockers::of_kind("slow", &flood.spawner(), 100);
    flood.started.reach(2);
    let quiet = Blockers::of_kind("slow", &quiet.spawner(), 1);
    flood.release_oldest();
    quiet.started.reach(1);
    assert_eq!(flood.started.get(), 2);
}

#[test]
fn a_held_parent_that_awaits_its_own_kind_gives_up_its_place() {
    let pool = holding_slow(fixed_builder(2), 1);
    let spawner = pool.spawner();
    let parent = async move { spawner.task().kind("slow").spawn_blocking(|| 7).await };
    assert_eq!(
        finish(pool.task().kind("slow").spawn(parent))
            .unwrap()
            .unwrap(),
        7
    );
}

#[test]
fn a_shutdown_finishes_held_runs() {
    let pool = holding_slow(fixed_builder(3), 1);
    let slow = Blockers::of_kind("slow", &pool.spawner(), 50);
    let closing = pool.clone();
    let shut_down = in_background(move || closing.shutdown());
    wait_until(|| pool.execute(|| ()).is_err());
    let started = slow.started.clone();
    drop(slow);
    shut_down();
    assert_eq!(started.get(), 50);
}

#[test]
fn a_dropped_pool_finishes_held_runs() {
    let pool = holding_slow(fixed_builder(3), 1);
    let slow = Blockers::of_kind("slow", &pool.spawner(), 50);
    let started = slow.started.clone();
    drop((pool, slow));
    started.reach(50);
}

#[test]
fn an_abort_and_a_timed_shutdown_reach_held_runs() {
    let pool = holding_slow(fixed_builder(3), 1);
    let mut slow = Blockers::of_kind("slow", &pool.spawner(), 1);
    let aborted = pool.task().kind("slow").spawn(async {});
    let rest = Blockers::of_kind("slow", &pool.spawner(), 20);
    aborted.abort();
    slow.release_oldest();
    assert_eq!(failure(aborted).reason(), Reason::Aborted);
    rest.started.reach(1);
    let report = pool.shutdown_timeout(ms(10));
    assert_eq!((report.cancelled(), report.still_running().len()), (19, 1));
    drop(rest);
    settled(&pool);
}

#[test]
fn the_users_cap_is_exact_over_all_kinds_of_that_name_until_it_is_lifted() {
    fn load_user(pool: &Pool, peak: &Peak) {
        let (one, other) = (peak.clone(), peak.clone());
        pool.spawn_blocking(move || one.during(|| thread::sleep(ms(1))));
        pool.spawn(async move { other.during(|| thread::sleep(ms(1))) });
    }
    for (pool, most) in [(fixed(6), 1), (Pool::new(), 3)] {
        let peak = Peak::default();
        pool.limit_kind("load_user", Some(most));
        (0..30).for_each(|_| load_user(&pool, &peak));
        assert_eq!(settled(&pool).completed(), 60);
        assert!(peak.get() <= most, "{} ran at once", peak.get());

        let blockers = Blockers::of_kind("load_user", &pool.spawner(), 5);
        blockers.started.reach(most);
        finish(pool.spawn(async {})).unwrap();
        assert_eq!(blockers.started.get(), most);
        pool.limit_kind("load_user", None);
        blockers.started.reach(5);
    }
}
