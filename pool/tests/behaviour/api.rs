//! The calls that a first program makes, and the bounds that other code relies on.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;
use std::time::Instant;

use littlepool::queueing::Mms;
use littlepool::stats::Window;
use littlepool::{
    Builder, JoinError, JoinHandle, Lane, Overflow, Pool, Rejected, SetupError, ShutdownReport,
    Spawner, Stats, WeakPool,
};

use crate::support::*;

#[test]
fn a_pool_is_built_used_resized_and_shut_down() -> anyhow::Result<()> {
    let pool = Pool::builder()
        .name("db")
        .workers(1..=512)
        .wait_target(ms(10))
        .queue_capacity(10_000, Overflow::Block)
        .keep_alive(ms(500))
        .stack_size(1 << 20)
        .policy(littlepool::sizing::Erlang::default())
        .on_worker_start(|| {})
        .build()?;
    let before = pool.stats();

    pool.execute(|| ())?;
    assert_eq!(pool.spawn_blocking(|| 2 + 2).join()?, 4);
    assert_eq!(futures::executor::block_on(pool.spawn(async { 2 + 2 }))?, 4);
    assert_eq!(pool.try_spawn_blocking(|| 5)?.join()?, 5);
    assert_eq!(pool.try_spawn(async { 6 })?.join()?, 6);
    assert_eq!(
        pool.task()
            .name("resize")
            .deadline(Instant::now() + HOUR)
            .spawn_blocking(|| 7)
            .join()?,
        7
    );
    assert_eq!(pool.spawner().spawn_blocking(|| 8).join()?, 8);
    let lane = pool.lane("reports").weight(2).max_running(8).build()?;
    lane.execute(|| ())?;

    pool.resize(4..=64)?;
    pool.wait_idle();
    let now = pool.stats();
    assert_eq!(
        (now.worker_range(), now.queued(), now.running()),
        (4..=64, 0, 0)
    );
    assert_eq!(
        [
            now.accepted(),
            now.completed(),
            now.panicked(),
            now.cancelled(),
            now.rejected()
        ],
        [8, 8, 0, 0, 0]
    );
    for times in [
        now.queue_wait(),
        now.service_time(),
        now.sojourn(),
        now.run_wait(),
        now.run_time(),
    ] {
        assert_eq!(times.count(), 8);
        assert!(times.mean() <= times.max() && times.quantile(0.99) <= times.max());
    }
    assert_eq!(now.since(&before).completed(), 8);
    assert_eq!(lane.stats().completed(), 1);

    pool.shutdown();
    assert!(pool.shutdown_timeout(ms(5000)).is_clean());
    Ok(())
}

#[test]
fn the_defaults_are_the_documented_ones() {
    let stats = Pool::new().stats();
    assert_eq!(
        (stats.worker_range(), stats.wait_target(), stats.workers()),
        (1..=1024, ms(10), 1)
    );
}

#[test]
fn a_queueing_model_obeys_littles_law() -> anyhow::Result<()> {
    let model = Mms::new(17.9, 4.7, 4)?;
    assert!((model.mean_in_system() - 17.9 * model.mean_sojourn()).abs() < 1e-9);
    assert!((model.mean_queued() - 17.9 * model.mean_wait()).abs() < 1e-9);
    assert!(model.idle_probability() + model.wait_probability() < 1.0);
    assert!(Mms::new(17.9, 4.7, 3).is_err());
    Ok(())
}

#[cfg(feature = "forecast")]
#[test]
fn a_forecaster_predicts_a_steady_rate() {
    let mut forecaster = littlepool::forecast::Auto::new(10);
    (0..20).for_each(|_| forecaster.observe(120.0));
    assert!((forecaster.predict() - 120.0).abs() < 1.0);
}

#[test]
fn workers_are_named_after_their_pool() {
    let pool = fixed_builder(1).name("db").build().unwrap();
    let name = finish(pool.spawn_blocking(|| thread::current().name().map(str::to_owned)));
    assert_eq!(name.unwrap().as_deref(), Some("db-0"));
}

#[test]
fn a_worker_has_the_stack_that_was_asked_for() {
    let pool = fixed_builder(1).stack_size(32 << 20).build().unwrap();
    let deep = pool.spawn_blocking(|| std::hint::black_box(&[thread::panicking(); 8 << 20]).len());
    assert_eq!(finish(deep).unwrap(), 8 << 20);
}

#[test]
fn the_free_functions_spawn_on_the_calling_tasks_pool_and_lane() {
    let pool = fixed(1);
    let parent = || async {
        (
            littlepool::spawn_blocking(|| 1).await.unwrap(),
            littlepool::spawn(async { 2 }).await.unwrap(),
        )
    };
    assert_eq!(finish(pool.spawn(parent())).unwrap(), (1, 2));
    let lane = pool.lane("tenant").build().unwrap();
    assert_eq!(finish(lane.spawner().spawn(parent())).unwrap(), (1, 2));
    assert_eq!((pool.stats().completed(), lane.stats().completed()), (6, 3));
}

#[test]
fn a_rejection_goes_into_anyhow_whatever_the_closure_captured() {
    let pool = fixed(1);
    pool.shutdown();
    let submit = || {
        let not_sync = Cell::new(0);
        pool.execute(move || not_sync.set(1))?;
        anyhow::Ok(())
    };
    assert_eq!(
        submit().unwrap_err().to_string(),
        "task rejected: the pool was shut down"
    );
}

/// Checked by the compiler.
const _: fn(&Pool) = |pool| {
    fn is_handle<T: Clone + Debug + Send + Sync + UnwindSafe + RefUnwindSafe + 'static>() {}
    fn is_shared<T: Debug + Send + Sync + Unpin + 'static>() {}
    fn is_error<T: Error + Send + Sync + 'static>() {}
    fn is_send(_: impl Send) {}

    is_handle::<(Pool, Lane, Spawner, WeakPool)>();
    is_shared::<(JoinHandle<Cell<u8>>, Stats, Window, ShutdownReport)>();
    is_error::<JoinError>();
    is_error::<SetupError>();
    is_error::<Rejected<Box<dyn FnOnce() + Send>>>();
    is_send(Builder::default());
    is_send(pool.wait_idle_async());
    is_send(pool.shutdown_async());
    is_send(pool.shutdown_timeout_async(HOUR));
    is_send(pool.task().spawn_when_room(async {}));
    is_send(pool.task().spawn_blocking_when_room(|| ()));
};
