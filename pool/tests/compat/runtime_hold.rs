//! A tokio runtime treats the pool's closures as its own blocking tasks. Each test runs against both.

macro_rules! tests {
    ($side:ident, $spawn_blocking:path) => {
        mod $side {
            use std::sync::mpsc;
            use std::thread;
            use std::time::Duration;

            use tokio::runtime::{Builder, Runtime};
            use tokio::time::{Instant, sleep, timeout};
            use $spawn_blocking;

            use crate::support::{OnDrop, PATIENCE};

            const NAP: Duration = Duration::from_millis(50);

            fn both_flavors() -> [Runtime; 2] {
                [Builder::new_current_thread(), Builder::new_multi_thread()]
                    .map(|mut builder| builder.enable_all().build().unwrap())
            }

            /// Spawns a closure from the runtime, and returns once it has started.
            fn start<T>(runtime: &Runtime, work: impl FnOnce() -> T + Send + 'static)
            where
                T: Send + 'static,
            {
                let (_context, (start, started)) = (runtime.enter(), mpsc::channel());
                spawn_blocking(move || start.send(()).map(|()| work()));
                started.recv_timeout(PATIENCE).unwrap();
            }

            #[test]
            fn dropping_the_runtime_waits_for_a_closure_and_its_output() {
                for runtime in both_flavors() {
                    let (line, lines) = mpsc::channel();
                    start(&runtime, move || {
                        thread::sleep(NAP);
                        line.send("written").unwrap();
                        OnDrop(move || {
                            thread::sleep(NAP);
                            line.send("flushed").unwrap();
                        })
                    });
                    drop(runtime);
                    assert_eq!(Vec::from_iter(lines.try_iter()), ["written", "flushed"]);
                }
            }

            #[test]
            fn a_shutdown_with_a_timeout_or_in_the_background_leaves_a_closure_running() {
                for is_timed in [true, false] {
                    for runtime in both_flavors() {
                        let ((go, may_go), (done, is_done)) = (mpsc::channel(), mpsc::channel());
                        start(&runtime, move || done.send(may_go.recv()));
                        match is_timed {
                            true => runtime.shutdown_timeout(NAP),
                            false => runtime.shutdown_background(),
                        }
                        go.send(7).unwrap();
                        assert_eq!(is_done.recv_timeout(PATIENCE), Ok(Ok(7)));
                    }
                }
            }

            #[test]
            fn a_runtime_waits_for_no_other_runtimes_closure_and_no_unjoined_handle() {
                let ([busy, other], (_go, may_go)) = (both_flavors(), mpsc::channel::<()>());
                start(&busy, move || may_go.recv());
                let context = other.enter();
                let handle = spawn_blocking(|| 7);
                crate::support::wait_until(|| handle.is_finished());
                drop(context);
                drop(other);
                busy.shutdown_background();
                assert_eq!(futures::executor::block_on(handle).unwrap(), 7);
            }

            #[tokio::test(start_paused = true)]
            async fn a_paused_clock_stands_still_until_the_joiner_has_run() {
                let before = Instant::now();
                for round in 0..100 {
                    let nap = if round == 0 { NAP } else { Duration::ZERO };
                    let closure = spawn_blocking(move || thread::sleep(nap));
                    timeout(NAP, closure).await.unwrap().unwrap();
                }
                assert_eq!(before.elapsed(), Duration::ZERO);
                sleep(Duration::from_secs(86_400)).await;
            }
        }
    };
}

tests!(on_tokio, tokio::task::spawn_blocking);
tests!(on_littlepool, littlepool::spawn_blocking);

use std::sync::mpsc;

use tokio::runtime::Builder;

use crate::support::PATIENCE;

#[test]
fn a_runtime_with_one_blocking_thread_still_runs_its_own_blocking_tasks() {
    let runtime = Builder::new_current_thread()
        .max_blocking_threads(1)
        .build();
    runtime.unwrap().block_on(async {
        let (send, received) = mpsc::channel();
        let closure = littlepool::spawn_blocking(move || received.recv_timeout(PATIENCE));
        tokio::task::spawn_blocking(move || send.send(7));
        assert_eq!(closure.await.unwrap(), Ok(7));
    });
}

#[test]
fn a_closure_runs_although_its_runtime_has_shut_down() {
    let handle = Builder::new_current_thread()
        .build()
        .unwrap()
        .handle()
        .clone();
    let _context = handle.enter();
    assert_eq!(littlepool::spawn_blocking(|| 7).join().unwrap(), 7);
}

#[test]
fn a_runtime_waits_for_queued_closures_but_not_for_futures_or_threadpool_jobs() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let (pool, (line, lines)) = (crate::support::fixed(1).build().unwrap(), mpsc::channel());
    let (_go, may_go) = mpsc::channel::<()>();
    runtime.block_on(async {
        pool.spawn(std::future::pending::<()>());
        littlepool::compat::threadpool::ThreadPool::new(1).execute(move || _ = may_go.recv());
        for number in 0..10 {
            let line = line.clone();
            let write = move || {
                std::thread::sleep(std::time::Duration::from_millis(2));
                line.send(number).unwrap();
            };
            pool.execute(write).unwrap();
        }
    });
    drop(runtime);
    assert_eq!(lines.try_iter().count(), 10);
}
