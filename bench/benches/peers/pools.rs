//! Each pool behind the same two traits, used as its own documentation advises.

use std::sync::Arc;

use littlepool::{Lane, Pool};

pub const WORKERS: usize = 2;

pub trait Futures: Sync + 'static {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static);

    fn launch_inside(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.launch(future);
    }
}

pub trait Closures: Sync + 'static {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static);
}

pub fn fixed(workers: usize) -> Pool {
    Pool::builder().workers(workers..=workers).build().unwrap()
}

impl Futures for Pool {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.spawn(future);
    }
}

impl Closures for Pool {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static) {
        self.execute(closure).unwrap();
    }
}

impl Closures for Lane {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static) {
        self.execute(closure).unwrap();
    }
}

pub fn tokio() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .max_blocking_threads(WORKERS)
        .build()
        .unwrap()
}

impl Futures for tokio::runtime::Runtime {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.spawn(future);
    }

    fn launch_inside(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(future);
    }
}

impl Closures for tokio::runtime::Runtime {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static) {
        self.spawn_blocking(closure);
    }
}

pub struct TokioMetrics(tokio::runtime::Runtime, tokio_metrics::TaskMonitor);

pub fn tokio_metrics() -> TokioMetrics {
    TokioMetrics(tokio(), tokio_metrics::TaskMonitor::new())
}

impl Futures for TokioMetrics {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.0.launch(self.1.instrument(future));
    }

    fn launch_inside(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.0.launch_inside(self.1.instrument(future));
    }
}

pub fn async_executor() -> Arc<async_executor::Executor<'static>> {
    let executor = Arc::new(async_executor::Executor::new());
    for _ in 0..WORKERS {
        let executor = Arc::clone(&executor);
        std::thread::spawn(move || {
            futures::executor::block_on(executor.run(std::future::pending::<()>()))
        });
    }
    executor
}

impl Futures for Arc<async_executor::Executor<'static>> {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.spawn(future).detach();
    }
}

pub fn futures() -> futures::executor::ThreadPool {
    futures::executor::ThreadPool::builder()
        .pool_size(WORKERS)
        .create()
        .unwrap()
}

impl Futures for futures::executor::ThreadPool {
    fn launch(&'static self, future: impl Future<Output = ()> + Send + 'static) {
        self.spawn_ok(future);
    }
}

pub fn rayon() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(WORKERS)
        .build()
        .unwrap()
}

impl Closures for rayon::ThreadPool {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static) {
        self.spawn(closure);
    }
}

pub fn threadpool() -> threadpool::ThreadPool {
    threadpool::ThreadPool::new(WORKERS)
}

impl Closures for threadpool::ThreadPool {
    fn run(&'static self, closure: impl FnOnce() + Send + 'static) {
        self.execute(closure);
    }
}
