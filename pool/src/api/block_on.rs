//! Waiting for a future on a plain thread.

use crate::scheduler::waiting;

/// Blocks the calling thread until the future is ready, polling it on that thread.
///
/// It may be called inside a task. No other task ever runs on the caller's stack: the worker
/// blocks, and the pool grows if it must.
///
/// ```
/// let sum = littlepool::block_on(async { littlepool::spawn(async { 2 + 2 }).await })?;
/// assert_eq!(sum, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    waiting::block_on(future.into_future())
}
