//! The joiner's side of a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::block_on;
use crate::scheduler::Spawned;
use crate::task::{JoinError, Refusal};

/// A task's result: [`join`](Self::join) it from a thread, or await it from any executor.
///
/// Dropping the handle detaches the task, which still runs. If the task was rejected, the handle
/// resolves at once to that error.
///
/// ```
/// let pool = littlepool::Pool::new();
/// let inner = pool.spawn_blocking(|| 2);
/// let outer = pool.spawn(async { inner.await.map(|two| two + 2) });
/// assert_eq!(outer.join()??, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub struct JoinHandle<T> {
    task: Result<Spawned<T>, Refusal>,
    aborts_on_drop: bool,
}

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn new(task: Result<Spawned<T>, Refusal>) -> Self {
        Self {
            task,
            aborts_on_drop: false,
        }
    }

    /// Blocks until the task ends.
    ///
    /// # Errors
    ///
    /// If the task panicked, was cancelled or was rejected.
    pub fn join(mut self) -> Result<T, JoinError> {
        if self.is_finished()
            && let Poll::Ready(result) =
                Pin::new(&mut self).poll(&mut Context::from_waker(std::task::Waker::noop()))
        {
            return result;
        }
        block_on(self)
    }

    /// Cancels the task, unless it ends first.
    ///
    /// A run in progress is never interrupted, so a closure that has started still finishes. A
    /// queued task gives up its room at once, and is dropped on one of the pool's threads.
    ///
    /// ```
    /// let handle = littlepool::spawn(std::future::pending::<()>());
    /// handle.abort();
    /// assert!(handle.join().unwrap_err().is_cancelled());
    /// ```
    pub fn abort(&self) {
        if let Ok(task) = &self.task {
            task.abort();
        }
    }

    /// Makes dropping this handle [`abort`](Self::abort) the task.
    #[must_use = "dropping the handle aborts the task"]
    pub fn abort_on_drop(mut self) -> Self {
        self.aborts_on_drop = true;
        self
    }

    /// Whether the result is there, so that joining would not block.
    pub fn is_finished(&self) -> bool {
        self.task.as_ref().map_or(true, Spawned::is_finished)
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.task {
            Ok(task) => task.poll(cx),
            Err(refusal) => Poll::Ready(Err(JoinError::rejected(*refusal))),
        }
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        if self.aborts_on_drop {
            self.abort();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
