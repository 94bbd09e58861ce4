//! What the documentation of `tokio::task` and its handles promises.

use super::*;

#[test]
fn an_abort_handle_outlives_the_join_handle() {
    run(async {
        let (future, dropped) = endless();
        let abort = spawn(future).abort_handle();
        drop(abort.clone());
        yield_now().await;
        assert!(!abort.is_finished());
        abort.abort();
        assert!(dropped.await.is_err());
        while !abort.is_finished() {
            sleep(MS).await;
        }
    });
}

#[test]
fn aborting_a_finished_task_keeps_its_value() {
    run(async {
        let handle = spawn(async { 7 });
        while !handle.is_finished() {
            sleep(MS).await;
        }
        let abort = handle.abort_handle();
        abort.abort();
        assert!(abort.is_finished());
        assert_eq!(handle.await.unwrap(), 7);
    });
}

#[test]
fn ids_tell_tasks_apart() {
    run(async {
        let mut ids = std::collections::HashSet::new();
        for _ in 0..100 {
            let handle = spawn(async {});
            assert!(handle.id() == handle.abort_handle().id() && ids.insert(handle.id()));
            handle.await.unwrap();
        }
    });
}

#[test]
fn yielding_lets_a_child_run_on_one_worker() {
    run(async {
        let parent = spawn(async {
            let has_run = Arc::new(AtomicBool::new(false));
            let flag = Arc::clone(&has_run);
            spawn(async move { flag.store(true, SeqCst) });
            yield_now().await;
            has_run.load(SeqCst)
        });
        assert!(parent.await.unwrap());
    });
}

#[test]
fn a_task_starts_without_an_await_and_never_inside_spawn() {
    run(async {
        let (lock, (done, is_done)) = (Arc::new(std::sync::Mutex::new(7)), mpsc::channel());
        spawn(async move {
            let (_guard, lock) = (lock.lock().unwrap(), Arc::clone(&lock));
            spawn(async move { done.send(*lock.lock().unwrap()) });
        });
        assert_eq!(is_done.recv_timeout(PATIENCE), Ok(7));
    });
}

#[test]
fn a_detached_child_outlives_its_parent() {
    run(async {
        let ((go, may_go), (done, is_done)) = (oneshot::channel(), oneshot::channel());
        let parent = spawn(async { drop(spawn(async { done.send(may_go.await) })) });
        parent.await.unwrap();
        go.send(7).unwrap();
        assert_eq!(is_done.await, Ok(Ok(7)));
    });
}

#[test]
fn a_task_is_destroyed_before_any_handle_sees_it_finish() {
    run(async {
        for way in 0..3 {
            let is_dropped = Arc::new(AtomicBool::new(false));
            let flag = Arc::clone(&is_dropped);
            let slow = OnDrop(move || {
                std::thread::sleep(5 * MS);
                flag.store(true, SeqCst);
            });
            let handle = spawn(std::future::poll_fn(move |_| {
                let _held = &slow;
                std::task::Poll::Ready(())
            }));
            let abort = handle.abort_handle();
            match way {
                0 => handle.await.unwrap(),
                1 => wait_until(|| handle.is_finished()),
                _ => wait_until(|| abort.is_finished()),
            }
            assert!(is_dropped.load(SeqCst), "way {way}");
        }
    });
}

#[test]
fn a_cancelled_await_of_a_handle_loses_no_output() {
    run(async {
        let (finish, finished) = oneshot::channel();
        let mut handle = spawn(finished);
        assert!(timeout(MS, &mut handle).await.is_err());
        finish.send(7).unwrap();
        assert_eq!(handle.await.unwrap(), Ok(7));
    });
}

#[test]
fn an_idle_task_that_is_aborted_twice_is_dropped_without_another_poll() {
    run(async {
        let (poll, polls) = mpsc::channel();
        let handle = spawn(std::future::poll_fn(move |_| {
            poll.send(()).unwrap();
            std::task::Poll::<()>::Pending
        }));
        polls.recv_timeout(PATIENCE).unwrap();
        let id = handle.id();
        handle.abort();
        handle.abort_handle().abort();
        let error = handle.await.unwrap_err();
        assert!(error.is_cancelled() && !error.is_panic() && error.id() == id);
        assert!(error.try_into_panic().is_err());
        assert_eq!(polls.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    });
}

#[test]
fn a_run_that_has_started_is_not_aborted() {
    run(async {
        for is_closure in [true, false] {
            let ((start, started), (go, may_go)) = (mpsc::channel(), mpsc::channel());
            let work = move || start.send(()).map(|()| may_go.recv()).unwrap();
            let handle = match is_closure {
                true => spawn_blocking(work),
                false => spawn(async move { work() }),
            };
            started.recv_timeout(PATIENCE).unwrap();
            handle.abort();
            assert!(!handle.is_finished());
            go.send(7).unwrap();
            assert_eq!(handle.await.unwrap(), Ok(7));
        }
    });
}

#[test]
fn a_closure_waits_at_the_thread_limit_and_an_abort_keeps_it_from_starting() {
    run(async {
        let (go, may_go) = mpsc::channel::<()>();
        let first = spawn_blocking(move || may_go.recv());
        let (aborted, last) = (spawn_blocking(|| panic!("it ran")), spawn_blocking(|| 7));
        aborted.abort();
        assert!(!last.is_finished());
        drop(go);
        assert!(first.await.is_ok() && aborted.await.is_err_and(|error| error.is_cancelled()));
        assert_eq!(last.await.unwrap(), 7);
    });
}

#[test]
fn a_panic_comes_back_with_its_payload_and_message() {
    run(async {
        let fail = || spawn_blocking(|| -> u8 { panic!("on purpose") });
        let error = fail().await.unwrap_err();
        assert!(error.is_panic() && !error.is_cancelled());
        assert_eq!(error.into_panic().downcast_ref(), Some(&"on purpose"));
        let error = std::io::Error::from(fail().await.unwrap_err());
        assert_eq!(error.kind(), std::io::ErrorKind::Other);
        assert!(error.to_string().contains("panicked"));
    });
}

#[test]
fn a_loop_on_finished_handles_yields_in_a_task_and_never_on_a_plain_thread() {
    run(async {
        let finished = || {
            let handles = Vec::from_iter((0..1_000).map(|_| spawn(async {})));
            wait_until(|| handles.iter().all(JoinHandle::is_finished));
            handles
        };
        let handles = finished();
        let yields = spawn(count_yields(async {
            for handle in handles {
                handle.await.unwrap();
            }
        }));
        assert_eq!(yields.await.unwrap(), 1_000 / 128);

        let handles = finished().into_iter();
        let taken = std::thread::spawn(|| handles.filter_map(FutureExt::now_or_never).count());
        assert_eq!(taken.join().unwrap(), 1_000);
    });
}

/// This only has to compile.
const _: () = {
    use std::panic::{RefUnwindSafe, UnwindSafe};

    const fn is_a_handle<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + std::fmt::Debug>() {}
    const fn is_shareable<T: Send + Sync + Unpin>() {}

    is_a_handle::<JoinHandle<std::cell::Cell<u8>>>();
    is_a_handle::<AbortHandle>();
    is_shareable::<JoinError>();
    is_shareable::<JoinSet<u8>>();
};
