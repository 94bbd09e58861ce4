//! The global pool, and the functions that act on whichever task calls them.

use std::future::poll_fn;
use std::rc::Rc;
use std::sync::OnceLock;
use std::task::Poll;

use super::spawner::Owner;
use super::{Builder, JoinHandle, Pool, TaskBuilder};
use crate::SetupError;
use crate::scheduler::{Context, Route};
use crate::task::Origin;
use crate::threads::Affinity;

static GLOBAL: OnceLock<Pool> = OnceLock::new();

/// The process's shared pool: the one from [`Builder::build_global`](crate::Builder::build_global),
/// or else one with the defaults, named `global` and built at first use.
///
/// # Panics
///
/// If it has to be built and the system cannot start a thread.
pub fn global() -> &'static Pool {
    GLOBAL.get_or_init(|| {
        let mut builder = Pool::builder().name("global");
        builder.threads.affinity = Some(Affinity::of_main_thread());
        builder.build().expect("only a thread can fail")
    })
}

/// The [`global`] pool, if it has been built. This does not build it.
pub fn try_global() -> Option<&'static Pool> {
    GLOBAL.get()
}

impl Pool {
    /// The pool that [`spawn`](crate::spawn) would use: that of the calling task or of
    /// [`block_on`](Self::block_on), or else the [`global`](crate::global) one.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// assert_eq!(pool.spawn_blocking(littlepool::Pool::current).join()?, pool);
    /// # Ok::<(), littlepool::JoinError>(())
    /// ```
    pub fn current() -> Self {
        match Context::current() {
            Some(context) => Self {
                owner: Owner::of(&context.shared),
            },
            None => global().clone(),
        }
    }
}

impl Builder {
    /// Builds the pool that [`global`](crate::global) returns. Call it early in `main`.
    ///
    /// ```
    /// littlepool::Pool::builder().name("app").build_global()?;
    /// assert_eq!(littlepool::global().name(), "app");
    /// # Ok::<(), littlepool::SetupError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`build`](Self::build), and if the global pool already exists.
    #[track_caller]
    pub fn build_global(self) -> Result<&'static Pool, SetupError> {
        if GLOBAL.get().is_none() && GLOBAL.set(self.build()?).is_ok() {
            return Ok(global());
        }
        Err(SetupError::invalid(
            "the global pool already exists: build it before anything uses it",
        ))
    }
}

/// Runs a closure on the calling task's lane, or else on the [current](Pool::current) pool.
///
/// Inside a task it is part of work that was already admitted, so no bound or rate limit applies.
///
/// ```
/// assert_eq!(littlepool::spawn_blocking(|| 2 + 2).join()?, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[inline]
#[track_caller]
pub fn spawn_blocking<F, T>(closure: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    current_task(&Context::current(), Origin::here()).spawn_blocking(closure)
}

/// Runs a future on the calling task's lane, or else on the [current](Pool::current) pool.
///
/// Inside a task it is part of work that was already admitted, so no bound or rate limit applies.
///
/// ```
/// assert_eq!(littlepool::spawn(async { 2 + 2 }).join()?, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    current_task(&Context::current(), Origin::here()).spawn(future)
}

/// Lets other tasks run before the calling future continues.
///
/// Use it in a long computation, or in a loop whose awaits may always be ready.
///
/// As in tokio, it does not promise that every other task runs first.
///
/// ```
/// let sum = littlepool::spawn(async {
///     let mut sum = 0;
///     for number in 1..=100 {
///         sum += number;
///         littlepool::yield_now().await;
///     }
///     sum
/// });
/// assert_eq!(sum.join()?, 5050);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        Context::current().inspect(|context| context.give_way());
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// If `result` is an `Err`, counts the calling task as failed, for its kind and for its lane's circuit breaker.
///
/// The result is handed back, and the task still counts as completed. Outside a task this does
/// nothing.
///
/// ```
/// use littlepool::admission::{BreakerState, CircuitBreaker};
///
/// let pool = littlepool::Pool::new();
/// let lane = pool.lane("billing").circuit_breaker(CircuitBreaker::new().min_tasks(1)).build()?;
/// let charge = || Err::<(), _>("timed out");
/// assert!(lane.spawn_blocking(move || littlepool::report_failure(charge())).join()?.is_err());
/// assert_eq!(lane.breaker_state(), Some(BreakerState::Open));
/// # anyhow::Ok(())
/// ```
///
/// # Errors
///
/// The one that it was given.
pub fn report_failure<T, E>(result: Result<T, E>) -> Result<T, E> {
    result.inspect_err(|_| _ = Context::current().inspect(|context| context.report_failure()))
}

/// Retires the calling worker when this run ends, say because its connection has died.
///
/// The pool starts another if it needs one. False if the caller is not on a worker.
///
/// ```
/// assert!(!littlepool::retire_worker());
/// assert!(littlepool::spawn_blocking(littlepool::retire_worker).join()?);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub fn retire_worker() -> bool {
    Context::current().is_some_and(|context| context.retire())
}

#[inline]
fn current_task(context: &Option<Rc<Context>>, origin: Origin) -> TaskBuilder<'_> {
    match context {
        Some(context) => {
            let route = context.lane().map_or(Route::Pool, Route::Parent);
            TaskBuilder::at(&context.shared, route, origin)
        }
        None => TaskBuilder::at(global().shared(), Route::Pool, origin),
    }
}
