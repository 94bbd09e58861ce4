//! Users' code that hangs or is slow, at each place where the pool runs it.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Wake, Waker};
use std::thread;

use littlepool::sizing::Observation;
use littlepool::{Builder, Overflow, Pool, Reason};

use crate::support::*;

/// Blocks the first caller until it is dropped.
#[derive(Default)]
struct Hang {
    entered: Count,
    released: Count,
}

impl Hang {
    fn once(&self) -> impl Fn() + Send + Sync + use<> {
        let (entered, released) = (self.entered.clone(), self.released.clone());
        move || {
            if entered.add() == 1 {
                released.reach(1);
            }
        }
    }

    fn waker(&self) -> Waker {
        struct Calls<F>(F);
        impl<F: Fn()> Wake for Calls<F> {
            fn wake(self: Arc<Self>) {
                (self.0)();
            }
        }
        Arc::new(Calls(self.once())).into()
    }

    /// Checks that the pool serves, lists the hang under `name`, and shuts down without it.
    #[track_caller]
    fn is_survived(&self, pool: &Pool, name: &str) {
        self.entered.reach(1);
        finish(pool.spawn_blocking(|| ())).unwrap();
        let is_listed =
            || (pool.running_tasks().iter()).any(|it| it.is_stuck() && it.name() == Some(name));
        wait_until(|| is_listed() && pool.stats().stuck() > 0);
        let report = pool.shutdown_timeout(ms(20));
        let names = Vec::from_iter(report.still_running().iter().map(|it| it.name()));
        assert!(
            names.contains(&Some(name)) && !report.is_clean(),
            "{report:?}"
        );
    }
}

impl Drop for Hang {
    fn drop(&mut self) {
        self.released.add();
    }
}

fn builder() -> Builder {
    Pool::builder().stuck_after(ms(20))
}

thread_local!(static HELD: RefCell<Option<OnDrop>> = const { RefCell::new(None) });

#[test]
fn a_start_hook_that_hangs_is_replaced() {
    let (hang, starts) = (Hang::default(), Count::default());
    let block = hang.once();
    let second_hangs = move || {
        if starts.add() == 2 {
            block();
        }
    };
    let pool = builder().on_worker_start(second_hangs).build().unwrap();
    let blockers = Blockers::submit(&pool.spawner(), 2);
    blockers.started.reach(2);
    assert!(pool.stats().starting_workers() >= 1);
    let listed = pool.running_tasks();
    let hook = listed
        .iter()
        .find(|it| it.name() == Some("on_worker_start"));
    assert_eq!(hook.unwrap().location().file(), file!());
    drop(blockers);
    hang.is_survived(&pool, "on_worker_start");
}

#[test]
fn a_stop_hook_that_hangs() {
    let hang = Hang::default();
    let pool = builder().on_worker_stop(hang.once()).build().unwrap();
    pool.spawn_blocking(littlepool::retire_worker);
    hang.is_survived(&pool, "on_worker_stop");
}

#[test]
fn a_thread_locals_destructor_that_hangs() {
    let (hang, pool) = (Hang::default(), builder().build().unwrap());
    let held = OnDrop::new(hang.once());
    pool.spawn_blocking(|| (HELD.set(Some(held)), littlepool::retire_worker()));
    hang.is_survived(&pool, "thread-local destructor");
}

#[test]
fn a_task_end_hook_that_hangs() {
    for is_joinable in [false, true] {
        let hang = Hang::default();
        let block = hang.once();
        let pool = builder().on_task_end(move |_| block()).build().unwrap();
        match is_joinable {
            true => drop(pool.task().name("first").spawn_blocking(|| ())),
            false => pool.task().name("first").execute(|| ()).unwrap(),
        }
        hang.entered.reach(1);
        wait_until(|| pool.stats().running() == 1);
        hang.is_survived(&pool, "first");
    }
}

#[test]
fn an_unwanted_outputs_destructor_that_hangs() {
    let (hang, pool) = (Hang::default(), builder().build().unwrap());
    let (output, detached) = (OnDrop::new(hang.once()), Count::default());
    let is_detached = detached.clone();
    pool.task()
        .name("first")
        .spawn_blocking(move || (is_detached.reach(1), output));
    detached.add();
    hang.entered.reach(1);
    wait_until(|| pool.stats().running() == 1);
    hang.is_survived(&pool, "first");
}

#[test]
fn a_joiners_waker_that_hangs() {
    let (hang, pool) = (Hang::default(), builder().build().unwrap());
    let polled = Count::default();
    let is_polled = polled.clone();
    let mut handle = pool
        .task()
        .name("first")
        .spawn_blocking(move || is_polled.reach(1));
    let poll = Pin::new(&mut handle).poll(&mut Context::from_waker(&hang.waker()));
    assert!(poll.is_pending());
    polled.add();
    hang.is_survived(&pool, "first");
}

#[test]
fn an_aborted_futures_destructor_that_hangs() {
    let (hang, pool) = (Hang::default(), builder().build().unwrap());
    let handle = pool
        .task()
        .name("first")
        .spawn(OnDrop::new(hang.once()).pending());
    wait_for_runs(&pool, 1);
    handle.abort();
    hang.entered.reach(1);
    // A worker drops it, unless none comes soon.
    wait_until(|| pool.stats().stuck() == 1);
    let task = pool.running_tasks().remove(0);
    assert_eq!(task.location().file(), file!());
    hang.is_survived(&pool, task.name().unwrap());
}

#[test]
fn a_waker_that_hangs_when_the_pool_is_idle_or_has_room() {
    for awaits_room in [false, true] {
        let hang = Hang::default();
        let pool = builder().max_in_flight(1, Overflow::Block).build().unwrap();
        let blockers = Blockers::start(&pool.spawner(), 1);
        {
            let waiter = pin!(async {
                match awaits_room {
                    true => drop(pool.task().spawn_when_room(async {}).await),
                    false => pool.wait_idle_async().await,
                }
            });
            assert!(
                waiter
                    .poll(&mut Context::from_waker(&hang.waker()))
                    .is_pending()
            );
            drop(blockers);
            hang.entered.reach(1);
        }
        finish(pool.wait_idle_async());
        hang.is_survived(&pool, "waker");
    }
}

#[test]
fn a_policy_that_hangs() {
    let hang = Hang::default();
    let block = hang.once();
    let policy = move |_: &Observation| {
        block();
        1
    };
    let pool = builder().policy(policy).build().unwrap();
    hang.entered.reach(1);
    Blockers::submit(&pool.spawner(), 4).started.reach(4);
    hang.is_survived(&pool, "sizing policy");
}

#[test]
fn a_slow_policy_is_still_obeyed() {
    let policy = |_: &Observation| {
        thread::sleep(ms(30));
        5
    };
    let pool = Pool::builder().policy(policy).build().unwrap();
    wait_until(|| pool.stats().workers() == 5);
}

#[test]
fn a_destructor_that_hangs_in_a_timed_shutdown_holds_up_no_other() {
    let (hang, pool) = (Hang::default(), fixed(1));
    let _blockers = Blockers::start(&pool.spawner(), 1);
    let held = OnDrop::new(hang.once());
    pool.spawn_blocking(|| drop(held));
    let later = pool.spawn_blocking(|| ());
    let report = pool.shutdown_timeout(ms(1));
    assert!(report.cancelled() == 2 && !report.is_clean(), "{report:?}");
    assert_eq!(failure(later).reason(), Reason::Shutdown);
    wait_until(|| (pool.running_tasks().iter()).any(|it| it.name() == Some("task destructor")));
}

#[test]
fn the_maximum_counts_workers_that_are_stopping() {
    for is_closed_by_hook in [true, false] {
        let (open, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let peak = Arc::clone(&most);
        let connect = move || {
            peak.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            let open = Arc::clone(&open);
            HELD.set(Some(OnDrop::new(move || {
                thread::sleep(ms(60));
                open.fetch_sub(1, SeqCst);
            })));
        };
        let pool = (Pool::builder().workers(1..=3).on_worker_start(connect))
            .on_worker_stop(move || drop(is_closed_by_hook.then(|| HELD.take())))
            .build()
            .unwrap();
        Blockers::submit(&pool.spawner(), 3).started.reach(3);
        (0..9).for_each(|_| drop(pool.spawn_blocking(littlepool::retire_worker)));
        assert_eq!(settled(&pool).completed(), 12);
        assert_eq!(most.load(SeqCst), 3);
    }
}

#[test]
fn slow_code_after_a_run_is_not_charged_to_the_next_task() {
    const SLOW: u64 = 300;
    for is_hook in [true, false] {
        let hook = |task: &littlepool::stats::TaskReport| {
            if task.name().is_some() {
                thread::sleep(ms(SLOW));
            }
        };
        let pool = match is_hook {
            true => fixed_builder(1).on_task_end(hook),
            false => fixed_builder(1),
        };
        let pool = pool.build().unwrap();
        // Quick runs follow each other on one reading of the clock.
        pool.spawn_blocking(move || {
            for number in 0..200 {
                let is_slow = number == 100;
                let output = (is_slow && !is_hook).then(|| OnDrop::new(|| thread::sleep(ms(SLOW))));
                littlepool::spawn_blocking(move || output);
            }
        });
        if is_hook {
            pool.task().name("slow").execute(|| ()).unwrap();
            (0..10).for_each(|_| pool.execute(|| ()).unwrap());
        }
        let stats = settled(&pool);
        assert!(stats.service_time().max() < ms(SLOW), "{stats}");
        assert!(!is_hook || stats.busy_time() >= ms(SLOW));
    }
}
