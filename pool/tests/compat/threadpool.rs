//! The same tests, on the real crate and on ours.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use crate::support::{PATIENCE, wait_until};

macro_rules! shared_tests {
    ($name:ident, $($module:ident)::+) => {
        mod $name {
            use $($module)::+::{Builder, ThreadPool};

            use super::*;

            #[test]
            fn counts_follow_the_jobs_through_a_resize() {
                let mut pool = ThreadPool::new(2);
                let barrier = Arc::new(Barrier::new(6));
                for _ in 0..5 {
                    let barrier = Arc::clone(&barrier);
                    pool.execute(move || _ = barrier.wait());
                }
                wait_until(|| pool.queued_count() == 3);
                assert_eq!((pool.active_count(), pool.max_count()), (2, 2));
                pool.set_num_threads(5);
                barrier.wait();
                pool.join();
                assert_eq!((pool.active_count(), pool.queued_count(), pool.max_count()), (0, 0, 5));
            }

            #[test]
            fn one_thread_runs_jobs_strictly_in_order() {
                let pool = ThreadPool::new(1);
                let (sender, order) = mpsc::channel();
                for job in 0..5_000 {
                    let sender = sender.clone();
                    pool.execute(move || sender.send(job).unwrap());
                }
                assert!(order.iter().take(5_000).eq(0..5_000));
            }

            #[test]
            fn panics_are_counted_and_cost_no_capacity() {
                let pool = ThreadPool::new(2);
                (0..4).for_each(|_| pool.execute(|| panic!("on purpose")));
                let barrier = Arc::new(Barrier::new(2));
                for barrier in [Arc::clone(&barrier), barrier] {
                    pool.execute(move || _ = barrier.wait());
                }
                pool.join();
                assert_eq!(pool.panic_count(), 4);
            }

            #[test]
            fn threads_have_exactly_the_name_given_or_none() {
                for name in [None, Some("io"), Some("")] {
                    let builder = Builder::new().thread_stack_size(1 << 20);
                    let pool = name.iter().fold(builder, |builder, &name| builder.thread_name(name.into())).build();
                    let (sender, names) = mpsc::channel();
                    pool.execute(move || sender.send(thread::current().name().map(String::from)).unwrap());
                    assert_eq!(names.recv_timeout(PATIENCE).unwrap().as_deref(), name);
                }
            }

            #[test]
            fn a_dropped_pool_finishes_its_queue_without_being_waited_for() {
                let pool = ThreadPool::new(1);
                let (release, released) = mpsc::channel::<()>();
                let (sender, done) = mpsc::channel();
                pool.execute(move || _ = released.recv());
                pool.execute(move || sender.send(()).unwrap());
                drop(pool);
                drop(release);
                assert_eq!(done.recv_timeout(PATIENCE), Ok(()));
            }

            #[test]
            fn join_waits_for_jobs_that_jobs_queue() {
                let pool = ThreadPool::new(1);
                let (inner, (sender, done)) = (pool.clone(), mpsc::channel());
                pool.execute(move || inner.execute(move || sender.send(()).unwrap()));
                pool.join();
                assert_eq!(done.try_recv(), Ok(()));
            }

            #[test]
            #[allow(deprecated)]
            fn the_traits_and_the_older_names_are_there() {
                fn is_shareable(_: &(impl Send + Eq + std::panic::UnwindSafe)) {}
                let mut pool = ThreadPool::new_with_name("io".into(), 1);
                pool.set_threads(3);
                is_shareable(&pool);
                assert_eq!(pool, pool.clone());
                assert_ne!(pool, ThreadPool::default());
                let text = r#"ThreadPool { name: Some("io"), queued_count: 0, active_count: 0, max_count: 3 }"#;
                assert_eq!(format!("{pool:?}"), text);
            }

            #[test]
            fn no_threads_is_a_panic() {
                assert!(std::panic::catch_unwind(|| ThreadPool::new(0)).is_err());
                assert!(std::panic::catch_unwind(|| ThreadPool::new(1).set_num_threads(0)).is_err());
            }
        }
    };
}

shared_tests!(theirs, threadpool);
shared_tests!(ours, littlepool::compat::threadpool);

#[test]
fn each_of_many_joiners_sees_its_own_job_done_and_measured() {
    let pool = littlepool::compat::threadpool::ThreadPool::new(2);
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                for _ in 0..100 {
                    let (sender, done) = mpsc::channel();
                    pool.execute(move || sender.send(()).unwrap());
                    pool.join();
                    assert_eq!(done.try_recv(), Ok(()));
                }
            });
        }
    });
    assert_eq!(pool.pool().stats().completed(), 400);
}

#[test]
fn jobs_that_a_job_queues_keep_their_order() {
    let (pool, (sender, order)) = (
        littlepool::compat::threadpool::ThreadPool::new(1),
        std::sync::mpsc::channel(),
    );
    let inside = pool.clone();
    pool.execute(move || {
        for (number, sender) in vec![sender; 100].into_iter().enumerate() {
            inside.execute(move || sender.send(number).unwrap());
        }
    });
    assert!(order.into_iter().eq(0..100));
}
