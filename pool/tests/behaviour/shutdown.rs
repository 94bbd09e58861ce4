//! Waiting for a pool to be idle, and shutting it down gracefully.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::channel::oneshot;
use littlepool::{Overflow, Pool, Reason, WeakPool};

use crate::support::*;

#[test]
fn wait_idle_waits_for_a_suspended_future_and_leaves_the_pool_usable() {
    let pool = fixed(1);
    let (wake, woken) = oneshot::channel::<()>();
    pool.spawn(woken);
    wait_for_runs(&pool, 1);
    let mut idle = Box::pin(pool.wait_idle_async());
    assert!((&mut idle).now_or_never().is_none());
    wake.send(()).unwrap();
    finish(idle);
    assert_eq!(pool.stats().completed(), 1);
    assert_eq!(finish(pool.spawn_blocking(|| 4)).unwrap(), 4);
}

#[test]
fn shutdown_refuses_outsiders_and_finishes_accepted_tasks_and_their_children() {
    for has_lanes in [false, true] {
        let pool = fixed(1);
        let spawner = if has_lanes {
            pool.lane("tenant").build().unwrap().spawner()
        } else {
            pool.spawner()
        };
        let (wake, woken) = oneshot::channel::<()>();
        let parent = spawner.spawn(async {
            woken.await.unwrap();
            littlepool::spawn(async { littlepool::spawn_blocking(|| 4).await }).await
        });
        wait_for_runs(&pool, 1);

        let mut shutdown = Box::pin(pool.shutdown_async());
        assert!((&mut shutdown).now_or_never().is_none());
        assert_eq!(
            spawner.execute(|| ()).unwrap_err().reason(),
            Reason::Shutdown
        );
        wake.send(()).unwrap();
        finish(shutdown);
        assert!(parent.is_finished());
        assert_eq!(parent.join().unwrap().unwrap().unwrap(), 4);
        assert_eq!((settled(&pool).completed(), pool.stats().workers()), (3, 0));
    }
}

#[test]
fn a_draining_pool_still_grows_for_a_task_that_joins_its_child() {
    let (pool, gate) = (
        Pool::builder().workers(1..=4).build().unwrap(),
        Count::default(),
    );
    let opened = gate.clone();
    let parent = pool.spawn_blocking(move || {
        opened.reach(1);
        littlepool::spawn_blocking(|| 4).join()
    });
    let mut shutdown = Box::pin(pool.shutdown_async());
    assert!((&mut shutdown).now_or_never().is_none());
    gate.add();
    finish(shutdown);
    assert_eq!(parent.join().unwrap().unwrap(), 4);
}

#[test]
fn another_pools_task_is_an_outsider() {
    let (pool, other) = (fixed(1), fixed(1));
    let refusal = other.spawn_blocking(move || {
        pool.execute(|| std::thread::sleep(ms(5))).unwrap();
        pool.shutdown();
        (
            pool.stats().completed(),
            pool.execute(|| ()).unwrap_err().reason(),
        )
    });
    assert_eq!(finish(refusal).unwrap(), (1, Reason::Shutdown));
}

#[test]
fn every_handle_resolves_when_four_threads_submit_during_shutdown() {
    for round in 0..20 {
        let builder = Pool::builder().workers(round % 2..=2);
        let pool = if round % 4 < 2 {
            builder
        } else {
            builder.queue_capacity(8, Overflow::Block)
        }
        .build()
        .unwrap();
        let submitting = Count::default();
        let submitter = |_| {
            let (pool, submitting) = (pool.clone(), submitting.clone());
            in_background(move || {
                let mut handles = Vec::new();
                submitting.add();
                while let Ok(()) = pool.execute(|| ()) {
                    handles.push(pool.spawn(yield_now()));
                    if handles.len() % 1000 == 0 {
                        finish(pool.spawn_blocking(|| ())).ok();
                    }
                }
                handles
                    .into_iter()
                    .filter_map(|handle| finish(handle).err())
                    .all(|error| error.is_rejected())
            })
        };
        let submitters: Vec<_> = (0..4).map(submitter).collect();
        submitting.reach(4);
        finish(pool.shutdown_async());
        let at_shutdown = pool.stats();
        assert!(
            submitters
                .into_iter()
                .all(|only_rejections| only_rejections())
        );
        let stats = settled(&pool);
        assert_eq!(
            (at_shutdown.completed(), stats.cancelled()),
            (stats.accepted(), 0)
        );
    }
}

#[test]
fn shutdown_may_be_called_from_many_threads_and_again() {
    let pool = fixed(2);
    let blockers = Blockers::start(&pool.spawner(), 2);
    let shut_down = |pool: Pool| {
        in_background(move || {
            pool.shutdown();
            pool.stats().completed()
        })
    };
    let callers = [pool.clone(), pool.clone(), pool.clone()].map(shut_down);
    drop(blockers);
    assert_eq!(callers.map(|completed| completed()), [2; 3]);
    pool.resize(4..=4).unwrap();
    assert_eq!((shut_down(pool.clone())(), pool.stats().workers()), (2, 0));
}

#[test]
fn waiting_for_the_pool_inside_its_own_task_does_not_hang() {
    let calls: [fn(&Pool); 3] = [Pool::wait_idle, Pool::shutdown, |pool| {
        drop(pool.shutdown_timeout(HOUR))
    }];
    for call in calls {
        let pool = fixed(2);
        let inside = pool.clone();
        let task = pool.spawn_blocking(move || {
            call(&inside);
            littlepool::spawn_blocking(|| 4).join()
        });
        assert_eq!(finish(task).unwrap().unwrap(), 4);
        finish(pool.shutdown_async());
        assert_eq!(settled(&pool).completed(), 2);
    }
}

#[test]
fn waiting_for_the_pool_inside_its_own_hook_does_not_hang() {
    let (slot, returns) = (Arc::new(OnceLock::<WeakPool>::new()), Count::default());
    let hook = || {
        let (slot, returned) = (Arc::clone(&slot), returns.adder());
        move || {
            let pool = slot.wait().upgrade().unwrap();
            pool.wait_idle();
            pool.shutdown();
            returned();
        }
    };
    let at_task_end = hook();
    let pool = fixed_builder(1)
        .on_task_end(move |_| at_task_end())
        .on_worker_stop(hook())
        .build()
        .unwrap();
    slot.set(pool.downgrade()).unwrap();
    finish(pool.spawn_blocking(|| ())).unwrap();
    returns.reach(2);
}

#[test]
fn waiting_for_the_pool_does_not_hang_in_a_task_that_its_worker_runs_for_another_pool() {
    let pool = fixed(1);
    let full = fixed_builder(1)
        .max_in_flight(1, Overflow::CallerRuns)
        .build()
        .unwrap();
    let _blockers = Blockers::start(&full.spawner(), 1);
    let inside = pool.clone();
    let outer = pool.spawn_blocking(move || full.spawn_blocking(move || inside.wait_idle()).join());
    finish(outer).unwrap().unwrap();
}

#[test]
fn a_shutdown_during_growth_ends_the_growth() {
    let starts = Count::default();
    let pool = fixed_builder(1)
        .on_worker_start(starts.adder())
        .build()
        .unwrap();
    let growing = pool.clone();
    let grown = in_background(move || growing.resize(500..=500));
    starts.reach(5);
    pool.shutdown();
    grown().unwrap();
    assert!(starts.get() <= 500, "{} workers started", starts.get());
}

#[test]
fn resizing_a_pool_that_has_shut_down_starts_no_worker() {
    let starts = Count::default();
    let pool = fixed_builder(1)
        .on_worker_start(starts.adder())
        .build()
        .unwrap();
    pool.shutdown();
    pool.resize(8..=8).unwrap();
    pool.shutdown();
    assert_eq!(starts.get(), 1);
}
