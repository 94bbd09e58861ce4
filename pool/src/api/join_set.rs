//! A set of tasks that are joined in the order that they end.

use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use parking_lot::Mutex;
use slab::Slab;

use super::{AbortHandle, JoinHandle, Spawner};
use crate::{JoinError, TaskId, coop};

/// Tasks whose results are taken in the order that they end. Dropping the set aborts the rest.
///
/// A task that is rejected is in the set like any other, and its result is that error.
///
/// ```
/// let mut set = littlepool::JoinSet::new();
/// for number in 1..=3 {
///     set.spawn(async move { number * number });
/// }
/// let sum = littlepool::block_on(async {
///     let mut sum = 0;
///     while let Some(square) = set.join_next().await {
///         sum += square?;
///     }
///     anyhow::Ok(sum)
/// })?;
/// assert_eq!(sum, 14);
/// # anyhow::Ok(())
/// ```
pub struct JoinSet<T> {
    members: Slab<Member<T>>,
    ended: Arc<Mutex<Ended>>,
}

enum Member<T> {
    Unfinished(JoinHandle<T>, Waker),
    /// It ended before it was in the set.
    Finished(TaskId, Result<T, JoinError>),
}

#[derive(Default)]
struct Ended {
    /// A key may be stale, so a member is polled before it is believed to have ended.
    keys: VecDeque<usize>,
    joiner: Option<Waker>,
}

struct EndNotice {
    key: usize,
    ended: Arc<Mutex<Ended>>,
}

impl Wake for EndNotice {
    fn wake(self: Arc<Self>) {
        let mut ended = self.ended.lock();
        ended.keys.push_back(self.key);
        let joiner = ended.joiner.take();
        drop(ended);
        joiner.into_iter().for_each(Waker::wake);
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            members: Slab::new(),
            ended: Arc::default(),
        }
    }

    /// The number of tasks whose results have not been taken.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether the set has no tasks.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Waits for a task to end, and takes its result. `None` if the set is empty.
    ///
    /// It is cancellation safe: if the future is dropped, no result was taken.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// Like [`join_next`](Self::join_next), with the id of a task that completed.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(TaskId, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// Takes the result of a task that has ended, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.try_join_next_with_id().map(without_id)
    }

    /// Like [`try_join_next`](Self::try_join_next), with the id of a task that completed.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(TaskId, T), JoinError>> {
        self.take_ended(None)
    }

    /// Polls for the next result. Only the waker of the latest call is woken.
    ///
    /// Now and then it is pending although a task has ended, so that a loop on it yields.
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx)
            .map(|next| next.map(without_id))
    }

    /// Like [`poll_join_next`](Self::poll_join_next), with the id of a task that completed.
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(TaskId, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        if !self.ended.lock().keys.is_empty() {
            ready!(coop::poll_proceed(cx));
        }
        (self.take_ended(Some(cx.waker()))).map_or(Poll::Pending, |next| Poll::Ready(Some(next)))
    }

    /// Aborts every task, and waits until all have ended. Their results and panics are dropped.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Waits for every task, and gives their values in the order that they ended.
    ///
    /// # Panics
    ///
    /// If a task panicked, was cancelled or was rejected. The others are then aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut values = Vec::with_capacity(self.len());
        while let Some(result) = self.join_next().await {
            match result.map_err(JoinError::try_into_panic) {
                Ok(value) => values.push(value),
                Err(Ok(payload)) => resume_unwind(payload),
                Err(Err(error)) => panic!("{error}"),
            }
        }
        values
    }

    /// Aborts every task. They stay in the set until their results are taken.
    pub fn abort_all(&mut self) {
        for (_, member) in &self.members {
            if let Member::Unfinished(handle, _) = member {
                handle.abort();
            }
        }
    }

    /// Empties the set, and leaves its tasks to run.
    pub fn detach_all(&mut self) {
        self.members.clear();
        self.ended = Arc::default();
    }

    fn insert(&mut self, mut handle: JoinHandle<T>) -> AbortHandle {
        let abort_handle = handle.abort_handle();
        let notice = Waker::from(Arc::new(EndNotice {
            key: self.members.vacant_key(),
            ended: Arc::clone(&self.ended),
        }));
        let member = match handle.poll_result(&notice) {
            Poll::Pending => Member::Unfinished(handle, notice),
            Poll::Ready(result) => {
                notice.wake();
                Member::Finished(abort_handle.id(), result)
            }
        };
        self.members.insert(member);
        abort_handle
    }

    /// If no task has ended, `joiner` is woken when one does.
    fn take_ended(&mut self, joiner: Option<&Waker>) -> Option<Result<(TaskId, T), JoinError>> {
        loop {
            let mut ended = self.ended.lock();
            let Some(key) = ended.keys.pop_front() else {
                let old = joiner.and_then(|joiner| ended.joiner.replace(joiner.clone()));
                drop((ended, old));
                return None;
            };
            drop(ended);
            if let Some(Member::Unfinished(handle, notice)) = self.members.get_mut(key) {
                let id = handle.id();
                match handle.poll_result(notice) {
                    Poll::Ready(result) => self.members[key] = Member::Finished(id, result),
                    Poll::Pending => continue,
                }
            }
            if let Some(Member::Finished(id, result)) = self.members.try_remove(key) {
                return Some(result.map(|value| (id, value)));
            }
        }
    }
}

fn without_id<T>(result: Result<(TaskId, T), JoinError>) -> Result<T, JoinError> {
    result.map(|(_, value)| value)
}

impl<T: Send + 'static> JoinSet<T> {
    /// Runs a future as [`spawn`](crate::spawn) does, and adds it to the set.
    #[track_caller]
    pub fn spawn<F>(&mut self, future: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
    {
        self.insert(super::spawn(future))
    }

    /// Runs a closure as [`spawn_blocking`](crate::spawn_blocking) does, and adds it to the set.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, closure: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
    {
        self.insert(super::spawn_blocking(closure))
    }

    /// Runs a future on a `&Pool`, a `&Lane` or a `&Spawner`, and adds it to the set.
    ///
    /// ```
    /// let (pool, mut set) = (littlepool::Pool::new(), littlepool::JoinSet::new());
    /// set.spawn_on(async { 1 }, &pool);
    /// assert_eq!(littlepool::block_on(set.join_all()), [1]);
    /// ```
    #[track_caller]
    pub fn spawn_on<F>(&mut self, future: F, spawner: impl Into<Spawner>) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
    {
        self.insert(spawner.into().spawn(future))
    }

    /// Like [`spawn_on`](Self::spawn_on), for a closure.
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, closure: F, spawner: impl Into<Spawner>) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
    {
        self.insert(spawner.into().spawn_blocking(closure))
    }
}

/// Calls [`JoinSet::spawn`] for each future.
impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> Extend<F> for JoinSet<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

/// Calls [`JoinSet::spawn`] for each future.
impl<T: Send + 'static, F: Future<Output = T> + Send + 'static> FromIterator<F> for JoinSet<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

// Its values are never pinned.
impl<T> Unpin for JoinSet<T> {}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}
