//! What a program needs to run wholly on a pool. `compat/like_tokio.rs` has what tokio shares.

use futures::channel::oneshot;
use littlepool::{JoinSet, Pool, Reason};

use crate::support::*;

#[test]
fn the_innermost_pool_is_the_current_one() {
    let (outer, inner) = (Pool::new(), Pool::new());
    let seen = outer.block_on(async {
        let within = inner.block_on(async { littlepool::spawn_blocking(Pool::current).await });
        // The caller is not one of the pool's own threads, so it does wait.
        littlepool::spawn_blocking(|| std::thread::sleep(ms(20)));
        outer.wait_idle();
        (within.unwrap(), Pool::current(), outer.stats().completed())
    });
    assert_eq!(seen, (inner, outer, 1));
    assert_eq!(&Pool::current(), littlepool::global());
}

#[test]
fn a_task_finds_its_pool_after_the_last_handle_has_gone() {
    let (wake, woken) = oneshot::channel();
    let task = Pool::builder().name("gone").build().unwrap().spawn(async {
        woken.await.unwrap();
        Pool::current()
            .spawn(async { Pool::current().name().to_owned() })
            .await
    });
    wake.send(()).unwrap();
    assert_eq!(finish(task).unwrap().unwrap(), "gone");
}

#[test]
fn a_rejected_task_is_in_its_set() {
    let (pool, mut set) = (Pool::new(), JoinSet::new());
    let lane = pool.lane("off").build().unwrap();
    lane.switch_off();
    assert!(set.spawn_on(async {}, &lane).is_finished());
    assert_eq!(
        set.try_join_next().unwrap().unwrap_err().reason(),
        Reason::SwitchedOff
    );
}

#[test]
fn an_abort_handle_reaches_a_queued_closure() {
    let pool = fixed(1);
    let _blockers = Blockers::start(&pool.spawner(), 1);
    let handle = pool.spawn_blocking(|| ());
    handle.abort_handle().abort();
    assert_eq!(failure(handle).reason(), Reason::Aborted);
}

#[test]
fn a_woken_future_passes_a_backlog() {
    let (pool, log, (wake, woken)) = (fixed(1), Log::new(), oneshot::channel());
    let note = log.noter("future");
    pool.spawn(async { woken.await.map(|()| note()) });
    let blockers = Blockers::start(&pool.spawner(), 1);
    (0..1_000).for_each(|_| pool.execute(log.noter("closure")).unwrap());
    wake.send(()).unwrap();
    drop(blockers);
    settled(&pool);
    assert_eq!(log.read()[0], "future");
}

#[test]
fn suspended_futures_are_shown_apart() {
    let pool = fixed(1);
    let lane = pool.lane("connections").build().unwrap();
    let _connections = Vec::from_iter((0..500).map(|_| lane.spawn(std::future::pending::<()>())));
    let _blockers = Blockers::submit(&lane.spawner(), 3);
    wait_until(|| pool.stats().run_time().count() == 500 && pool.stats().running() == 1);
    for stats in [pool.stats(), lane.stats()] {
        let text = stats.to_string();
        assert!(
            text.contains("1 running, 2 queued, 500 suspended") && !text.contains("λW"),
            "{text}"
        );
    }
}
