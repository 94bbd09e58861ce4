use std::sync::mpsc;
use std::time::Duration;

use littlepool::{Overflow, Pool};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::time::timeout;

use crate::support::{OnDrop, PATIENCE, fixed, occupy};

#[tokio::test]
async fn timers_and_sockets_work_in_a_task_and_its_children() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let client = Pool::new().spawn(async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        littlepool::spawn(async move { TcpStream::connect(address).await?.read_u8().await }).await
    });
    listener
        .accept()
        .await
        .unwrap()
        .0
        .write_u8(7)
        .await
        .unwrap();
    assert_eq!(client.await.unwrap().unwrap().unwrap(), 7);
}

#[tokio::test]
async fn a_closure_may_block_on_the_runtime_as_in_spawn_blocking() {
    let closure = || {
        Handle::current()
            .block_on(tokio::spawn(async { 7 }))
            .unwrap()
    };
    assert_eq!(tokio::task::spawn_blocking(closure).await.unwrap(), 7);
    assert_eq!(littlepool::spawn_blocking(closure).await.unwrap(), 7);
}

#[tokio::test]
async fn errors_have_the_shape_of_tokios() {
    macro_rules! errors {
        ($spawn:path) => {{
            let panicked = $spawn(async { panic!("on purpose") })
                .await
                .map(|()| ())
                .unwrap_err();
            let pending = $spawn(std::future::pending::<()>());
            pending.abort();
            [panicked, pending.await.unwrap_err()].map(|error| {
                (
                    error.is_panic(),
                    error.is_cancelled(),
                    error.try_into_panic().ok().map(|panic| panic.is::<&str>()),
                )
            })
        }};
    }
    assert_eq!(errors!(littlepool::spawn), errors!(tokio::spawn));
}

#[test]
fn each_task_has_its_own_submitters_runtime_or_none() {
    let pool = fixed(1).build().unwrap();
    let runtime_seen = || {
        pool.spawn_blocking(|| Handle::try_current().ok().map(|handle| handle.id()))
            .join()
            .unwrap()
    };
    for _ in 0..2 {
        let runtime = Builder::new_current_thread().build().unwrap();
        assert_eq!(
            runtime.block_on(async { runtime_seen() }),
            Some(runtime.handle().id())
        );
        assert_eq!(runtime_seen(), None);
    }
}

#[test]
fn a_task_is_dropped_in_its_runtime_however_it_ends() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let pool = fixed(1)
        .queue_capacity(2, Overflow::DropOldest)
        .build()
        .unwrap();
    let (sender, had_runtime) = mpsc::channel();
    let witness = || {
        let sender = sender.clone();
        OnDrop(move || sender.send(Handle::try_current().is_ok()).unwrap())
    };
    let busy = occupy(&pool);
    let aborted = {
        let _context = runtime.enter();
        let (shed, suspended) = (witness(), witness());
        pool.execute(move || drop(shed)).unwrap();
        pool.spawn(async move {
            let _held = suspended;
            std::future::pending::<()>().await;
        })
    };
    pool.spawn_blocking(|| ());
    drop(busy);
    aborted.abort();
    for _ in 0..2 {
        assert_eq!(had_runtime.recv_timeout(PATIENCE), Ok(true));
    }
}

#[test]
fn a_detached_tasks_output_is_dropped_in_its_runtime() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let pool = fixed(1).build().unwrap();
    let (sender, had_runtime) = mpsc::channel();
    let busy = occupy(&pool);
    let context = runtime.enter();
    pool.spawn_blocking(|| OnDrop(move || sender.send(Handle::try_current().is_ok()).unwrap()));
    drop((context, busy));
    assert_eq!(had_runtime.recv_timeout(PATIENCE), Ok(true));
}

#[tokio::test]
async fn a_future_that_is_always_ready_still_times_out_and_can_be_aborted() {
    async fn spin() {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        while sender.send(()).is_ok() && receiver.recv().await.is_some() {}
    }
    let pool = fixed(1).build().unwrap();
    let timed = pool.spawn(tokio::time::timeout(Duration::from_millis(10), spin()));
    assert!(timeout(PATIENCE, timed).await.unwrap().unwrap().is_err());

    let endless = pool.spawn(spin());
    timeout(PATIENCE, pool.spawn(async {}))
        .await
        .unwrap()
        .unwrap();
    endless.abort();
    assert!(
        timeout(PATIENCE, endless)
            .await
            .unwrap()
            .unwrap_err()
            .is_cancelled()
    );
}

#[tokio::test]
async fn the_budget_is_whole_at_each_poll_and_stops_no_blocking_call() {
    async fn spend_all() -> usize {
        tokio::task::yield_now().await;
        let mut spent = 0;
        while tokio::task::coop::has_budget_remaining() {
            tokio::task::coop::consume_budget().await;
            spent += 1;
        }
        spent
    }
    let (pool, on_tokio) = (
        fixed(1).build().unwrap(),
        tokio::spawn(spend_all()).await.unwrap(),
    );
    let blocks = pool.spawn(async move {
        for _ in 0..3 {
            assert!(spend_all().await.abs_diff(on_tokio) <= 1);
        }
        let lock = tokio::sync::Mutex::new(7);
        littlepool::block_on(async { drop(lock.lock().await) });
        *lock.blocking_lock()
    });
    assert_eq!(timeout(PATIENCE, blocks).await.unwrap().unwrap(), 7);
    let closure = || {
        futures::executor::block_on(async {
            for _ in 0..1_000 {
                tokio::task::coop::consume_budget().await
            }
        })
    };
    timeout(PATIENCE, pool.spawn_blocking(closure))
        .await
        .unwrap()
        .unwrap();
}

#[tokio::test]
async fn the_pools_handles_yield_in_tokios_tasks_and_never_hang_a_nested_executor() {
    let finished = || {
        let handles = Vec::from_iter((0..1_000).map(|_| littlepool::spawn(async {})));
        crate::support::wait_until(|| handles.iter().all(littlepool::JoinHandle::is_finished));
        handles
    };
    let neighbor = tokio::spawn(async {});
    for handle in finished() {
        handle.await.unwrap();
    }
    assert!(neighbor.is_finished());
    for handle in finished() {
        futures::executor::block_on(handle).unwrap();
    }
}
