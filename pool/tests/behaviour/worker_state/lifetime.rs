//! When a worker's state is built and dropped, and what follows if either goes wrong.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use littlepool::{Builder, Pool, WorkerState};

use crate::support::*;

static FIRST: WorkerState<OnDrop> = WorkerState::new();
static SECOND: WorkerState<OnDrop> = WorkerState::new();

/// Which of the two states the calling thread has.
fn present() -> [bool; 2] {
    [&FIRST, &SECOND].map(|state| state.with(|_| ()).is_ok())
}

fn counting_drops(builder: Builder, drops: &Count) -> Builder {
    let drops = drops.clone();
    builder.worker_state(&FIRST, move || OnDrop::new(drops.adder()))
}

#[test]
fn states_are_built_in_order_with_start_hooks_and_dropped_in_reverse_after_stop_hooks() {
    let log = Log::new();
    let step = |name: &'static str| {
        let log = log.clone();
        move || log.note((name, present()))
    };
    let state = |built, dropped| {
        let (built, dropped) = (step(built), step(dropped));
        move || (built(), OnDrop::new(dropped.clone())).1
    };
    let task_end = step("task end");
    let pool = fixed_builder(1)
        .on_worker_stop(step("stop"))
        .worker_state(&FIRST, state("build first", "drop first"))
        .on_worker_start(step("start"))
        .worker_state(&SECOND, state("build second", "drop second"))
        .on_task_end(move |_| task_end())
        .build()
        .unwrap();
    pool.execute(step("task")).unwrap();
    without_hanging(move || pool.shutdown());
    let expected = [
        ("build first", [false, false]),
        ("start", [true, false]),
        ("build second", [true, false]),
        ("task", [true, true]),
        ("task end", [true, true]),
        ("stop", [true, true]),
        ("drop second", [true, false]),
        ("drop first", [false, false]),
    ];
    assert_eq!(log.read(), expected);
}

#[test]
fn a_failed_build_fails_the_pool_with_its_error_and_drops_the_earlier_states() {
    let (drops, stops) = (Count::default(), Count::default());
    let error = counting_drops(fixed_builder(1), &drops)
        .try_worker_state(&SECOND, || Err(io::Error::other("no broker")))
        .on_worker_stop(stops.adder())
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("no broker"), "{error}");
    assert!(error.source().unwrap().is::<io::Error>());
    drops.reach(1);
    assert_eq!(stops.get(), 0);
}

#[test]
fn a_build_that_panics_fails_the_pool_with_its_message() {
    let builder = fixed_builder(2).worker_state(&FIRST, || panic!("no broker"));
    let error = without_hanging(move || builder.build()).unwrap_err();
    assert!(error.to_string().contains("no broker"), "{error}");
}

#[test]
fn a_destructor_that_hangs_does_not_hide_a_failed_build() {
    let released = Count::default();
    let gate = released.clone();
    let hanging = move || {
        let gate = gate.clone();
        OnDrop::new(move || gate.reach(1))
    };
    let dropped = Count::default();
    let builder = counting_drops(fixed_builder(1), &dropped).worker_state(&SECOND, hanging);
    let built = builder.try_on_worker_start(|| Err("no broker")).build();
    assert!(built.is_err() && dropped.get() == 0);
    released.add();
    dropped.reach(1);
}

#[test]
fn a_worker_whose_build_fails_or_panics_takes_no_task_and_is_tried_again() {
    let (drops, tries) = (Count::default(), Count::default());
    let third_works = move || match tries.add() {
        1 => Err("no broker"),
        2 => panic!("on purpose"),
        _ => Ok(OnDrop::new(|| ())),
    };
    let pool = counting_drops(Pool::builder().workers(0..=1), &drops);
    let pool = pool.try_worker_state(&SECOND, third_works).build().unwrap();
    assert_eq!(finish(pool.spawn_blocking(present)).unwrap(), [true; 2]);
    assert_eq!(pool.stats().worker_start_failures(), 2);
    without_hanging(move || pool.shutdown());
    assert_eq!(drops.get(), 3);
}

#[test]
fn a_slow_build_counts_as_start_time_and_not_as_a_tasks() {
    let slow = || (thread::sleep(ms(50)), OnDrop::new(|| ())).1;
    let pool = fixed_builder(1).worker_state(&FIRST, slow).build().unwrap();
    let stats = pool.stats();
    assert!(stats.worker_start_time() >= ms(49), "{stats}");
    assert_eq!(stats.run_time().count(), 0);
}

#[test]
fn a_build_that_hangs_is_listed_and_another_worker_is_started() {
    let (released, drops, builds) = (Count::default(), Count::default(), Count::default());
    let (gate, dropped, built) = (released.clone(), drops.clone(), builds.clone());
    let second_hangs = move || {
        if built.add() == 2 {
            gate.reach(1);
        }
        OnDrop::new(dropped.adder())
    };
    let pool = Pool::builder().worker_state(&FIRST, second_hangs);
    let pool = pool.build().unwrap();
    let blockers = Blockers::submit(&pool.spawner(), 2);
    blockers.started.reach(2);
    wait_until(|| {
        let mut listed = pool.running_tasks().into_iter();
        listed.any(|it| it.name() == Some("on_worker_start") && it.location().file() == file!())
    });
    drop(blockers);
    assert!(!pool.shutdown_timeout(ms(20)).is_clean());

    // A value that is ready only after the shutdown is dropped too.
    released.add();
    wait_until(|| drops.get() == builds.get());
}

#[test]
fn a_destructor_that_panics_spares_the_other_states_and_the_pool() {
    let drops = Count::default();
    let pool = counting_drops(fixed_builder(1), &drops)
        .worker_state(&SECOND, || OnDrop::new(|| panic!("on purpose")))
        .build()
        .unwrap();
    pool.spawn_blocking(littlepool::retire_worker);
    drops.reach(1);
    assert_eq!(finish(pool.spawn_blocking(present)).unwrap(), [true; 2]);
    assert!(pool.shutdown_timeout(PATIENCE).is_clean());
    assert_eq!(drops.get(), 2);
}

#[test]
fn a_destructor_that_hangs_is_listed_and_holds_only_its_thread() {
    let (entered, released) = (Count::default(), Count::default());
    let gates = (entered.clone(), released.clone());
    let first_hangs = move || {
        let (entered, released) = gates.clone();
        OnDrop::new(move || released.reach(usize::from(entered.add() == 1)))
    };
    let builder = Pool::builder().stuck_after(ms(20));
    let (builder, line) = (builder.worker_state(&FIRST, first_hangs), line!());
    let pool = builder.build().unwrap();
    pool.spawn_blocking(littlepool::retire_worker);
    entered.reach(1);
    assert!(finish(pool.spawn_blocking(present)).unwrap()[0]);
    wait_until(|| pool.stats().stuck() > 0);
    let report = pool.shutdown_timeout(ms(20));
    let mut listed = report.still_running().iter();
    let hung = listed.find(|it| it.name() == Some("worker state destructor"));
    assert_eq!(hung.unwrap().location().line(), line);
    released.add();
}

#[test]
fn a_destructor_may_wait_for_its_own_pool() {
    let drops = Count::default();
    let waiting = || OnDrop::new(|| Pool::current().shutdown());
    let pool = counting_drops(fixed_builder(1), &drops).worker_state(&SECOND, waiting);
    let pool = pool.build().unwrap();
    without_hanging(move || pool.shutdown());
    assert_eq!(drops.get(), 1);
}

#[test]
fn shrinking_and_dropping_the_pool_drop_the_states() {
    let drops = Count::default();
    let pool = counting_drops(fixed_builder(3), &drops).build().unwrap();
    pool.resize(1..=1).unwrap();
    drops.reach(2);
    assert!(finish(pool.spawn_blocking(present)).unwrap()[0]);
    assert_eq!(drops.get(), 2);
    drop(pool);
    drops.reach(3);
}

#[test]
fn the_maximum_bounds_the_values_alive_and_a_shutdown_leaves_none() {
    let (alive, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counts = (Arc::clone(&alive), Arc::clone(&most));
    let slow_to_drop = move || {
        let (alive, most) = counts.clone();
        most.fetch_max(alive.fetch_add(1, SeqCst) + 1, SeqCst);
        OnDrop::new(move || (thread::sleep(ms(2)), _ = alive.fetch_sub(1, SeqCst)).1)
    };
    let pool = fixed_builder(3).worker_state(&FIRST, slow_to_drop);
    let pool = pool.build().unwrap();
    let retire = || littlepool::retire_worker() && present()[0];
    let tasks = Vec::from_iter((0..50).map(|_| pool.spawn_blocking(retire)));
    assert!(tasks.into_iter().all(|task| finish(task).unwrap()));
    without_hanging(move || pool.shutdown());
    assert_eq!((alive.load(SeqCst), most.load(SeqCst)), (0, 3));
}
