//! The global pool, and the functions that act on whichever task calls them.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::task::Poll;

use super::{JoinHandle, Pool, TaskBuilder};
use crate::SetupError;
use crate::scheduler::{Affinity, Context, Route};
use crate::task::Origin;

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

pub(super) fn set_global(
    build: impl FnOnce() -> Result<Pool, SetupError>,
) -> Result<&'static Pool, SetupError> {
    if GLOBAL.get().is_none() && GLOBAL.set(build()?).is_ok() {
        Ok(global())
    } else {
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
    with_task(Origin::here(), |task| task.spawn_blocking(closure))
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
    with_task(Origin::here(), |task| task.spawn(future))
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
fn with_task<T>(origin: Origin, spawn: impl FnOnce(TaskBuilder<'_>) -> T) -> T {
    let context = Context::current();
    spawn(match &context {
        Some(context) => TaskBuilder::at(
            &context.shared,
            context.lane().map_or(Route::Pool, Route::Parent),
            origin,
        ),
        None => TaskBuilder::at(global().shared(), Route::Pool, origin),
    })
}
