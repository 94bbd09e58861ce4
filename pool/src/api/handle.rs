//! The joiner's side of a task.

use std::fmt;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use super::block_on;
use crate::scheduler::{Aborter, Spawned};
use crate::task::{JoinError, Refusal, Remote, TaskId};
use crate::{coop, events};

/// A task's result: [`join`](Self::join) it from a thread, or await it from any executor.
///
/// Dropping the handle detaches the task, which still runs. If the task was rejected, the handle
/// resolves at once to that error. Dropping it unread then logs a warning: through `tracing` if a
/// subscriber listens, and otherwise on standard error, at most every ten seconds.
///
/// ```
/// let pool = littlepool::Pool::new();
/// let inner = pool.spawn_blocking(|| 2);
/// let outer = pool.spawn(async { inner.await.map(|two| two + 2) });
/// assert_eq!(outer.join()??, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub struct JoinHandle<T> {
    task: Result<Spawned<T>, Box<Refused>>,
    aborts_on_drop: bool,
}

struct Refused {
    refusal: Refusal,
    remote: Arc<Remote>,
    /// Where it was spawned, until someone has read the error.
    unread: Option<&'static Location<'static>>,
}

impl Drop for Refused {
    fn drop(&mut self) {
        self.unread
            .inspect(|place| events::task_lost(place, &self.refusal));
    }
}

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn new(task: Spawned<T>) -> Self {
        Self {
            task: Ok(task),
            aborts_on_drop: false,
        }
    }

    #[cold]
    pub(super) fn rejected(refusal: Refusal, unread: Option<&'static Location<'static>>) -> Self {
        let remote = Arc::<Remote>::default();
        remote.set_ended();
        Self {
            task: Err(Box::new(Refused {
                refusal,
                remote,
                unread,
            })),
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
            && let Poll::Ready(result) = self.poll_result(Waker::noop())
        {
            return result;
        }
        block_on(self)
    }

    /// Cancels the task, unless it ends first.
    ///
    /// A run in progress is never interrupted, so a closure that has started still finishes. A
    /// queued task frees its place in the queue at once, and is dropped on one of the pool's threads.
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

    /// A handle that can abort the task but not join it. See [`AbortHandle`].
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle {
            remote: Arc::clone(self.remote()),
            aborter: self.task.as_ref().ok().map(|task| task.aborter.clone()),
        }
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.remote().id
    }

    /// Polls without spending the caller's budget.
    #[inline]
    pub(super) fn poll_result(&mut self, waker: &Waker) -> Poll<Result<T, JoinError>> {
        let result = match &mut self.task {
            Ok(task) => ready!(task.poll(&mut Context::from_waker(waker))),
            Err(refused) => {
                refused.unread = None;
                Err(JoinError::rejected(refused.refusal))
            }
        };
        Poll::Ready(result.map_err(|error| error.of_task(self.id())))
    }

    fn remote(&self) -> &Arc<Remote> {
        match &self.task {
            Ok(task) => task.remote(),
            Err(refused) => &refused.remote,
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.is_finished() {
            ready!(coop::poll_proceed(cx));
        }
        self.poll_result(cx.waker())
    }
}

// A panic cannot leave a handle half changed. tokio's handles promise the same.
impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}
impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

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

/// A handle that can abort a task but not join it. Dropping it does not affect the task.
///
/// ```
/// let handle = littlepool::spawn(std::future::pending::<()>());
/// let stop = handle.abort_handle();
/// std::thread::spawn(move || stop.abort());
/// assert!(handle.join().unwrap_err().is_cancelled());
/// ```
#[derive(Clone)]
pub struct AbortHandle {
    remote: Arc<Remote>,
    /// `None` if the task was rejected.
    aborter: Option<Aborter>,
}

impl AbortHandle {
    /// Cancels the task, unless it ends first. See [`JoinHandle::abort`].
    pub fn abort(&self) {
        if !self.is_finished() {
            self.remote.abort();
            self.aborter.iter().for_each(Aborter::notify);
        }
    }

    /// Whether the task has ended.
    pub fn is_finished(&self) -> bool {
        self.remote.has_ended()
    }

    /// The task's id.
    pub fn id(&self) -> TaskId {
        self.remote.id
    }
}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .finish()
    }
}
