//! The pool's own handle.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::spawner::{Owner, spawn_methods};
use super::{Spawner, TaskBuilder, block_on};
use crate::scheduler::{Context, Route, Shared, ShutdownReport, holds, launch, observe, shutdown};
use crate::sizing::Resize;
use crate::stats::KindStats;
use crate::stats::{RunningTask, Stats};
use crate::{SetupError, clock, diagnosis};

/// A thread pool that sizes itself. Clones are handles to the same pool.
///
/// Dropping the last handle never blocks: accepted work still finishes, and then the threads exit.
/// At exit, a tokio runtime waits for the closures that were spawned from it. Nothing else waits
/// unless you call [`shutdown`](Self::shutdown).
///
/// ```
/// let pool = littlepool::Pool::new();
/// let squares: Vec<_> = (1..=3).map(|n| pool.spawn_blocking(move || n * n)).collect();
/// let sum = squares.into_iter().map(|square| square.join()).sum::<Result<i32, _>>()?;
/// assert_eq!(sum, 14);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone)]
pub struct Pool {
    pub(super) owner: Arc<Owner>,
}

impl Pool {
    /// Like [`block_on`](crate::block_on), with this as the [current](Self::current) pool.
    ///
    /// The future is polled on the calling thread. It is not a task, and need not be `Send`.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// let sum = pool.block_on(async { littlepool::spawn(async { 2 + 2 }).await })?;
    /// assert_eq!((sum, pool.stats().completed()), (4, 1));
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn block_on<F: IntoFuture>(&self, future: F) -> F::Output {
        Context::visit(self.shared(), || block_on(future))
    }

    spawn_methods!();

    /// Starts a task with options, such as a name or a deadline.
    #[inline]
    #[track_caller]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self.shared(), Route::Pool)
    }

    /// A handle that can only spawn.
    pub fn spawner(&self) -> Spawner {
        Spawner {
            owner: Arc::clone(&self.owner),
            lane: None,
        }
    }

    /// The name that labels the pool's threads and metrics.
    pub fn name(&self) -> &str {
        &self.shared().name
    }

    /// Everything measured so far.
    pub fn stats(&self) -> Stats {
        diagnosis::live::stats(self.shared())
    }

    /// What is wrong now, the worst first. It is empty when all is well.
    ///
    /// Each finding says what happens, to which kind, why, and what to change. A cause comes before
    /// the kinds that suffer from it. Findings describe the last two to three seconds.
    ///
    /// ```
    /// use littlepool::diagnosis::Cause;
    ///
    /// let pool = littlepool::Pool::new();
    /// assert!(pool.diagnosis().is_empty());
    ///
    /// pool.shutdown();
    /// for finding in pool.diagnosis() {
    ///     println!("{finding}");
    /// }
    /// assert_eq!(pool.diagnosis()[0].cause(), Cause::ShutDown);
    /// ```
    pub fn diagnosis(&self) -> Vec<diagnosis::Finding> {
        self.stats().findings
    }

    /// The statistics of each kind of task that the pool has seen, in order of most worker time.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// pool.spawn_blocking(|| "from one place").join()?;
    /// pool.spawn_blocking(|| "from another").join()?;
    /// assert_eq!(pool.kinds().len(), 2);
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn kinds(&self) -> Vec<KindStats> {
        observe::busiest_kinds(self.shared(), usize::MAX)
    }

    /// Lists the runs in progress on workers, oldest first.
    ///
    /// ```
    /// for task in littlepool::global().running_tasks().iter().filter(|task| task.is_stuck()) {
    ///     eprintln!("{task}");
    /// }
    /// ```
    ///
    /// # Other code that hangs
    ///
    /// The list also has any of this code that has lasted 10 ms. It holds only its own thread.
    ///
    /// | Code | Runs on | Listed as | While it hangs |
    /// |---|---|---|---|
    /// | `on_task_end`, a joiner's waker, or the destructor of a task or of an unwanted output | The task's worker | The task | The worker counts as running, and the pool grows |
    /// | A start hook, or the code that builds a [`WorkerState`](crate::WorkerState) | The new worker | `on_worker_start` | Another worker is started after four times the usual start time, and 100 ms at least. That pause doubles until a start succeeds |
    /// | A stop hook, or the destructor of a worker state or a thread-local | The retiring worker | `on_worker_stop`, `worker state destructor`, `thread-local destructor` | Another worker is started if the maximum allows |
    /// | The destructor of a queued task that a deadline, an abort or a shutdown removes | An extra thread | `task destructor` | Another thread drops the remaining tasks after 10 ms, up to 64 threads |
    /// | The waker of a caller that awaits room, idleness or a shutdown from another executor | An extra thread | `waker` | The same |
    /// | Your own sizing policy, or `Predictive` | An extra thread | `sizing policy` | Its last answer is used for a second. Then the default policy answers |
    /// | A `tracing` subscriber, for events about the pool | An extra thread | `tracing subscriber` | Up to 1,024 events wait, and later ones are lost |
    pub fn running_tasks(&self) -> Vec<RunningTask> {
        observe::running_tasks(self.shared(), clock::now())
    }

    /// The latest changes of size or limit, oldest first, each with its reason and its figures.
    pub fn resizes(&self) -> Vec<Resize> {
        self.shared().status.resizes()
    }

    /// Sets the fewest and the most workers, at once. `n..=n` makes a fixed pool.
    ///
    /// No task is dropped, repeated or interrupted: a surplus worker retires when its run ends.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// pool.resize(4..=64)?;
    /// assert_eq!(pool.stats().workers(), 4);
    /// # Ok::<(), littlepool::SetupError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the range is not one that [`Builder::workers`](crate::Builder::workers) takes.
    pub fn resize(&self, workers: RangeInclusive<usize>) -> Result<(), SetupError> {
        launch::configure(self.shared(), |settings| settings.workers = Some(workers))
    }

    /// Caps the runs in progress of a kind, by the name that [`KindStats::name`] gives. `None` lifts the cap.
    ///
    /// Use it when you know a dependency's size. The kind's other tasks wait in the queue, and other
    /// kinds pass them. Kinds with the same name share the cap, also those that are first spawned
    /// later. A cap of 0 counts as 1. Sizing may still give the kind fewer workers.
    ///
    /// A task that blocks on another task under the same cap keeps its place, so this can deadlock.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// pool.limit_kind("load_user", Some(8));
    /// pool.task().kind("load_user").spawn_blocking(|| "Ada").join()?;
    /// assert_eq!(pool.kinds()[0].max_running(), Some(8));
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn limit_kind(&self, name: &str, max_running: Option<usize>) {
        holds::limit_kind(self.shared(), name, max_running);
    }

    /// Blocks until no task is left, suspended futures included. The pool stays usable.
    ///
    /// In one of the pool's own tasks or hooks it returns at once, as it would wait for itself.
    pub fn wait_idle(&self) {
        block_on(self.wait_idle_async());
    }

    /// Refuses tasks from outside, finishes the accepted ones, and joins the threads.
    ///
    /// The pool's own tasks may still spawn children. It waits for suspended futures too, however
    /// long they take, so a server wants [`shutdown_timeout`](Self::shutdown_timeout). In one of
    /// the pool's own tasks or hooks it begins the shutdown and returns.
    pub fn shutdown(&self) {
        block_on(self.shutdown_async());
    }

    /// Like [`shutdown`](Self::shutdown), but after `timeout` it cancels all that is not running.
    ///
    /// It then waits up to 100 ms, and 10 µs more for each task, for destructors and stop hooks. It
    /// returns then even if one hangs, and the report lists it.
    pub fn shutdown_timeout(&self, timeout: Duration) -> ShutdownReport {
        block_on(self.shutdown_timeout_async(timeout))
    }

    /// [`wait_idle`](Self::wait_idle) without blocking a thread.
    pub async fn wait_idle_async(&self) {
        shutdown::wait_idle(self.shared()).await;
    }

    /// [`shutdown`](Self::shutdown) without blocking a thread. It begins at the first poll.
    pub async fn shutdown_async(&self) {
        shutdown::shut_down(self.shared(), None).await;
    }

    /// [`shutdown_timeout`](Self::shutdown_timeout) without blocking a thread. It begins at the first poll.
    pub async fn shutdown_timeout_async(&self, timeout: Duration) -> ShutdownReport {
        shutdown::shut_down(self.shared(), Some(timeout)).await
    }

    /// A handle that does not keep the pool alive, for whatever only watches it.
    pub fn downgrade(&self) -> WeakPool {
        WeakPool(Arc::downgrade(&self.owner))
    }

    pub(crate) fn is_own_thread(&self) -> bool {
        Context::is_inside(self.shared())
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.owner.0
    }
}

impl From<&Pool> for Spawner {
    fn from(pool: &Pool) -> Self {
        pool.spawner()
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

/// Handles are equal if they are to the same pool.
impl PartialEq for Pool {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.owner, &other.owner)
    }
}

impl Eq for Pool {}

// Every panic in users' code is caught before it can leave the pool's state half changed.
impl std::panic::UnwindSafe for Owner {}
impl std::panic::RefUnwindSafe for Owner {}

/// A handle that does not keep its pool alive.
///
/// ```
/// let pool = littlepool::Pool::new();
/// let weak = pool.downgrade();
/// assert!(weak.upgrade().is_some());
/// drop(pool);
/// assert!(weak.upgrade().is_none());
/// ```
#[derive(Clone, Debug)]
pub struct WeakPool(Weak<Owner>);

impl WeakPool {
    /// The pool, unless its last [`Pool`], [`Lane`](crate::Lane) and [`Spawner`] have been dropped.
    pub fn upgrade(&self) -> Option<Pool> {
        self.0.upgrade().map(|owner| Pool { owner })
    }
}
