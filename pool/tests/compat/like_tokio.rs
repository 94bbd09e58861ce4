//! One set of tests of tasks and timers, run against tokio and against littlepool.

macro_rules! tests {
    () => {
        use std::future::pending;
        use std::sync::Arc;
        use std::sync::atomic::AtomicBool;
        use std::sync::atomic::Ordering::SeqCst;
        use std::time::Duration;

        use futures::FutureExt;
        use futures::channel::oneshot;

        use crate::support::PATIENCE;

        const MS: Duration = Duration::from_millis(1);

        fn run(test: impl Future<Output = ()>) {
            block_on(async { timeout(PATIENCE, test).await.expect("the test hung") });
        }

        /// A future that never ends, and one that ends when the first is dropped.
        fn endless() -> (impl Future<Output = u32>, oneshot::Receiver<()>) {
            let (held, dropped) = oneshot::channel();
            let future = async move {
                let _held = held;
                pending().await
            };
            (future, dropped)
        }

        #[test]
        fn a_set_gives_results_in_the_order_that_tasks_end() {
            run(async {
                let mut set = JoinSet::new();
                assert!(set.join_next().await.is_none() && set.is_empty());
                let mut add = |number| {
                    let (finish, finished) = oneshot::channel::<()>();
                    (finish, set.spawn(finished.map(move |_| number)))
                };
                let [first, second, third] = [1, 2, 3].map(&mut add);
                assert!(set.len() == 3 && set.try_join_next().is_none());
                for (finish, handle) in [second, third, first] {
                    drop(finish);
                    while !handle.is_finished() {
                        sleep(MS).await;
                    }
                    // The one worker has finished with that task before it runs this.
                    spawn(async {}).await.unwrap();
                }
                assert_eq!(set.try_join_next().unwrap().unwrap(), 2);
                assert_eq!(set.join_all().await, [3, 1]);
            });
        }

        #[test]
        fn a_cancelled_join_next_loses_no_result() {
            run(async {
                let mut set = JoinSet::new();
                for number in 0..500 {
                    set.spawn(yield_now().map(move |()| number));
                    set.spawn_blocking(move || 500 + number);
                }
                let mut numbers = Vec::new();
                while !set.is_empty() {
                    numbers.extend(set.join_next().now_or_never().flatten().map(Result::unwrap));
                    yield_now().await;
                }
                numbers.sort_unstable();
                assert_eq!(numbers, Vec::from_iter(0..1_000));
            });
        }

        #[test]
        fn aborted_tasks_stay_in_the_set_and_dropping_it_aborts() {
            run(async {
                let (mut set, (future, dropped)) = (JoinSet::new(), endless());
                set.spawn(future);
                set.abort_all();
                assert_eq!(set.len(), 1);
                assert!(set.join_next().await.unwrap().unwrap_err().is_cancelled());
                assert!(dropped.now_or_never().is_some());

                let (future, dropped) = endless();
                set.spawn(future);
                drop(set);
                assert!(dropped.await.is_err());
            });
        }

        #[test]
        fn detached_tasks_go_on() {
            run(async {
                let ((go, may_go), (done, is_done)) = (oneshot::channel(), oneshot::channel());
                let mut set = JoinSet::new();
                set.spawn(async { done.send(may_go.await) });
                set.detach_all();
                assert!(set.join_next().await.is_none());
                drop(set);
                go.send(7).unwrap();
                assert_eq!(is_done.await, Ok(Ok(7)));
            });
        }

        #[test]
        fn join_all_passes_on_a_panic_and_aborts_the_rest() {
            run(async {
                let (mut set, (future, dropped)) = (JoinSet::new(), endless());
                set.spawn(future);
                set.spawn(async { std::panic::panic_any(7_u8) });
                let error = spawn(set.join_all()).await.unwrap_err();
                assert_eq!(error.into_panic().downcast_ref(), Some(&7_u8));
                assert!(dropped.await.is_err());
            });
        }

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
        fn a_sleep_counts_from_its_creation_and_stays_ready() {
            run(async {
                let (start, mut nap) = (Instant::now(), Box::pin(sleep(20 * MS)));
                (&mut nap).await;
                assert!(start.elapsed() >= 20 * MS);
                nap.await;
                sleep_until(start + 30 * MS).await;
                assert!(start.elapsed() >= 30 * MS);
                assert!(timeout(MS, sleep(Duration::MAX)).await.is_err());
            });
        }

        #[test]
        fn a_timeout_prefers_the_value_and_drops_a_late_future() {
            run(async {
                assert_eq!(timeout(Duration::ZERO, async { 7 }).await.ok(), Some(7));
                assert_eq!(timeout(Duration::MAX, sleep(MS)).await.ok(), Some(()));
                let (future, dropped) = endless();
                let error = std::io::Error::from(timeout(MS, future).await.unwrap_err());
                assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
                assert!(dropped.now_or_never().is_some());
            });
        }

        #[test]
        fn a_loop_of_sleeps_that_have_passed_can_be_timed_out() {
            run(async {
                let past = Instant::now();
                let endless = async move {
                    loop {
                        sleep_until(past).await;
                    }
                };
                assert!(spawn(timeout(5 * MS, endless)).await.unwrap().is_err());
            });
        }

        #[test]
        fn an_interval_keeps_its_schedule_through_missed_and_cancelled_ticks() {
            run(async {
                let mut ticks = interval(10 * MS);
                let first = ticks.tick().await;
                sleep(35 * MS).await;
                let mut seen = Vec::new();
                while seen.len() < 5 {
                    seen.extend(ticks.tick().now_or_never());
                    yield_now().await;
                }
                assert_eq!(seen, [1, 2, 3, 4, 5].map(|tick| first + 10 * MS * tick));
                assert!(first.elapsed() >= 50 * MS);
            });
        }

        #[test]
        #[should_panic = "period"]
        fn an_interval_needs_a_period() {
            run(async { drop(interval(Duration::ZERO)) });
        }
    };
}

mod on_tokio {
    use tokio::task::{JoinSet, spawn, yield_now};
    use tokio::time::{Instant, interval, sleep, sleep_until, timeout};

    fn block_on(future: impl Future<Output = ()>) {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_time().build();
        runtime.unwrap().block_on(future);
    }

    tests!();
}

mod on_littlepool {
    use std::time::Instant;

    use littlepool::time::{interval, sleep, sleep_until, timeout};
    use littlepool::{JoinSet, spawn, yield_now};

    fn block_on(future: impl Future<Output = ()>) {
        crate::support::fixed(1).build().unwrap().block_on(future);
    }

    tests!();
}
