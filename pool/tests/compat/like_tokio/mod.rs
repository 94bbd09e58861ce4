//! One set of tests of tasks, sets and timers, run against tokio and against littlepool.

#![allow(clippy::duplicate_mod, reason = "each side compiles the same tests")]

mod shared {
    pub use std::future::pending;
    use std::sync::atomic::AtomicUsize;
    pub use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    pub use std::sync::{Arc, mpsc};
    use std::task::Wake;
    pub use std::task::{Context, Waker};
    pub use std::time::Duration;

    pub use futures::FutureExt;
    pub use futures::channel::oneshot;

    pub use crate::support::{OnDrop, PATIENCE, wait_until};

    pub const MS: Duration = Duration::from_millis(1);
    pub const HOUR: Duration = Duration::from_secs(3600);

    /// A future that never ends, and one that ends when the first is dropped.
    pub fn endless() -> (impl Future<Output = u32>, oneshot::Receiver<()>) {
        let (held, dropped) = oneshot::channel();
        let future = async move {
            let _held = held;
            pending().await
        };
        (future, dropped)
    }

    /// A waker that counts its wake-ups.
    #[derive(Default)]
    pub struct Wakes(AtomicUsize);

    impl Wakes {
        pub fn count(&self) -> usize {
            self.0.load(SeqCst)
        }

        pub fn poll<T>(self: &Arc<Self>, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
            poll(&mut Context::from_waker(&Waker::from(Arc::clone(self))))
        }
    }

    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, SeqCst);
        }
    }

    /// How many times the future returned to its executor.
    pub async fn count_yields(future: impl Future<Output = ()>) -> usize {
        let (mut future, mut polls) = (std::pin::pin!(future), 0);
        let counted = std::future::poll_fn(|cx| {
            polls += 1;
            future.as_mut().poll(cx)
        });
        counted.await;
        polls - 1
    }
}

macro_rules! suite {
    () => {
        use super::shared::*;

        fn run(test: impl Future<Output = ()>) {
            block_on(async { timeout(PATIENCE, test).await.expect("the test hung") });
        }

        mod sets;
        mod tasks;
        mod timers;
    };
}

#[path = "."]
mod on_tokio {
    use tokio::runtime::{Builder, Handle};
    use tokio::task::{AbortHandle, JoinError, JoinHandle, JoinSet};
    use tokio::task::{spawn, spawn_blocking, yield_now};
    use tokio::time::{Instant, MissedTickBehavior};
    use tokio::time::{interval, interval_at, sleep, sleep_until, timeout, timeout_at};

    fn block_on(future: impl Future<Output = ()>) {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).max_blocking_threads(1);
        builder.enable_time().build().unwrap().block_on(future);
    }

    fn current() -> Handle {
        Handle::current()
    }

    suite!();
}

#[path = "."]
mod on_littlepool {
    use std::time::Instant;

    use littlepool::time::MissedTickBehavior;
    use littlepool::time::{interval, interval_at, sleep, sleep_until, timeout, timeout_at};
    use littlepool::{AbortHandle, JoinError, JoinHandle, JoinSet, Pool};
    use littlepool::{spawn, spawn_blocking, yield_now};

    fn block_on(future: impl Future<Output = ()>) {
        crate::support::fixed(1).build().unwrap().block_on(future);
    }

    fn current() -> Pool {
        Pool::current()
    }

    suite!();
}
