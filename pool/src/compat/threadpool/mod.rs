//! The API of the `threadpool` crate, on a measured pool.
//!
//! ```
//! use littlepool::compat::threadpool::ThreadPool; // was: use threadpool::ThreadPool;
//!
//! let threads = ThreadPool::new(4);
//! for job in 0..8 {
//!     threads.execute(move || println!("job {job}"));
//! }
//! threads.join();
//! assert_eq!(threads.pool().stats().completed(), 8);
//! ```
//!
//! As in that crate, the size is fixed, and dropping the pool neither waits for its jobs nor cancels
//! them. Jobs start in the order given, even those that another job queues. Two things differ:
//!
//! - A worker and its thread-locals outlive a job's panic, where `threadpool` replaces the worker.
//! - [`ThreadPool::join`] returns at once inside a job, where `threadpool` deadlocks.

mod builder;

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{fmt, thread};

use event_listener::Event;
use parking_lot::Mutex;

pub use self::builder::Builder;
use crate::{Pool, block_on};

/// A fixed number of threads that run jobs. Clones are handles to the same pool.
#[derive(Clone)]
pub struct ThreadPool {
    pool: Pool,
    state: Arc<State>,
}

/// Programs poll these counts in loops, for which a snapshot of the statistics is too slow.
#[derive(Default)]
struct State {
    name: Option<String>,
    queued: AtomicUsize,
    active: AtomicUsize,
    panicked: AtomicUsize,
    found_idle: Mutex<Event>,
}

// The mutex guards no data that a panic could leave half changed.
impl std::panic::RefUnwindSafe for State {}

impl ThreadPool {
    /// A pool of unnamed threads.
    ///
    /// # Panics
    ///
    /// If `num_threads` is 0, or the threads cannot be started.
    #[track_caller]
    pub fn new(num_threads: usize) -> Self {
        Builder::new().num_threads(num_threads).build()
    }

    /// Like [`new`](Self::new), with this name for every thread.
    #[track_caller]
    pub fn with_name(name: String, num_threads: usize) -> Self {
        Builder::new()
            .num_threads(num_threads)
            .thread_name(name)
            .build()
    }

    /// The older name of [`with_name`](Self::with_name).
    #[deprecated(note = "use ThreadPool::with_name")]
    #[track_caller]
    pub fn new_with_name(name: String, num_threads: usize) -> Self {
        Self::with_name(name, num_threads)
    }

    /// The pool beneath, for its statistics, or to [`resize`](Pool::resize) it to a range within
    /// which it sizes itself.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Queues a job.
    ///
    /// # Panics
    ///
    /// If the [pool beneath](Self::pool) has been shut down, or given a limit that refuses the job.
    #[track_caller]
    pub fn execute<F>(&self, job: F)
    where
        F: FnOnce() + Send + 'static,
    {
        let tally = Tally::queue(&self.state);
        // A job that another job queues keeps its place in line, as in `threadpool`.
        let task = crate::TaskBuilder::new(self.pool.shared(), crate::scheduler::Route::InOrder);
        // The `threadpool` crate waits for no job at exit.
        let task = task.without_runtime_hold();
        if let Err(rejected) = task.wrapping::<F>().execute(move || tally.run(job)) {
            panic!("{rejected}");
        }
    }

    /// The jobs that have not started.
    pub fn queued_count(&self) -> usize {
        self.state.queued.load(SeqCst)
    }

    /// The jobs that are running.
    pub fn active_count(&self) -> usize {
        self.state.active.load(SeqCst)
    }

    /// The most jobs that may run at once.
    pub fn max_count(&self) -> usize {
        *self.pool.shared().settings.get().worker_range().end()
    }

    /// The jobs that have panicked.
    pub fn panic_count(&self) -> usize {
        self.state.panicked.load(SeqCst)
    }

    /// Changes the number of threads. Running jobs are not interrupted.
    ///
    /// # Panics
    ///
    /// If `num_threads` is 0, or more than a [`Pool`] can have.
    #[track_caller]
    pub fn set_num_threads(&mut self, num_threads: usize) {
        if let Err(error) = self.pool.resize(num_threads..=num_threads) {
            panic!("{error}");
        }
    }

    /// The older name of [`set_num_threads`](Self::set_num_threads).
    #[deprecated(note = "use ThreadPool::set_num_threads")]
    #[track_caller]
    pub fn set_threads(&mut self, num_threads: usize) {
        self.set_num_threads(num_threads);
    }

    /// Blocks until no job is left. Threads that are waiting return together, even if the first to
    /// return queues more.
    pub fn join(&self) {
        if self.pool.is_own_thread() {
            return;
        }
        let mut idle = pin!(self.pool.wait_idle_async());
        let mut released = self.state.found_idle.lock().listen();
        block_on(poll_fn(|cx| {
            // Under the lock, so that nobody is released who queued a job after this look.
            let found_idle = self.state.found_idle.lock();
            if idle.as_mut().poll(cx).is_ready() {
                found_idle.notify(usize::MAX);
            }
            Pin::new(&mut released).poll(cx)
        }));
    }

    fn over(pool: Pool, name: Option<String>) -> Self {
        Self {
            pool,
            state: Arc::new(State {
                name,
                ..State::default()
            }),
        }
    }
}

/// One thread for each CPU.
impl Default for ThreadPool {
    fn default() -> Self {
        Builder::new().build()
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool")
            .field("name", &self.state.name)
            .field("queued_count", &self.queued_count())
            .field("active_count", &self.active_count())
            .field("max_count", &self.max_count())
            .finish()
    }
}

/// Handles are equal if they are to the same pool.
impl PartialEq for ThreadPool {
    fn eq(&self, other: &Self) -> bool {
        self.pool == other.pool
    }
}

impl Eq for ThreadPool {}

/// One job's place in the counts.
struct Tally {
    state: Arc<State>,
    has_started: bool,
}

impl Tally {
    fn queue(state: &Arc<State>) -> Self {
        state.queued.fetch_add(1, SeqCst);
        Self {
            state: Arc::clone(state),
            has_started: false,
        }
    }

    fn run(mut self, job: impl FnOnce()) {
        // In this order, so that the job is always in at least one count.
        self.state.active.fetch_add(1, SeqCst);
        self.state.queued.fetch_sub(1, SeqCst);
        self.has_started = true;
        job();
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        if self.has_started && thread::panicking() {
            self.state.panicked.fetch_add(1, SeqCst);
        }
        let count = if self.has_started {
            &self.state.active
        } else {
            &self.state.queued
        };
        count.fetch_sub(1, SeqCst);
    }
}
