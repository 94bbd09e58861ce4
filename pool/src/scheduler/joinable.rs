//! A task that can be joined: the user's future, wrapped so that it is timed and cannot unwind.

use std::mem::needs_drop;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use async_task::{Runnable, Task, WithInfo};

use super::context::Context;
use super::directory::LaneAddress;
use super::enqueue;
use crate::task::{
    Ambient, Header, JoinError, Outcome, Output, Reason, Remote, SavedProgress, Suspension, budget,
};
use crate::unwind::{self, Payload};

impl Context {
    #[inline]
    fn suspend(&self, header: &Header, waker: &Waker) {
        if header.suspension().is_none() {
            self.suspend_for_the_first_time(header, waker);
        }
        // An abort or a timed shutdown may have come since this run's verdict. If the task was still
        // marked as scheduled then, or not yet listed, it has missed their wake-up.
        if header.is_aborted() || self.shared.is_cancelling() {
            waker.wake_by_ref();
        }
        self.finish(&header.origin, header.saved_progress(), None);
    }

    fn suspend_for_the_first_time(&self, header: &Header, waker: &Waker) {
        let list = self
            .suspended
            .get_or_init(|| self.shared.suspended.add(&self.shared));
        header.set_suspension(Suspension {
            owner: Arc::clone(list) as _,
            key: list.insert(waker),
            pool: self.shared.address(),
            lane: self.run.lane.get(),
            charge: self.run.charge.get(),
            progress: SavedProgress::new(self.run.ready_at.get()),
        });
    }

    #[inline]
    fn end_task(&self, header: &Header, outcome: Outcome) {
        if let Some(Suspension {
            owner,
            key: Some(key),
            ..
        }) = header.suspension()
        {
            owner.release(*key);
        }
        match (outcome, header.saved_progress()) {
            (Outcome::Completed, None) => {
                self.finish(&header.origin, None, Some(Outcome::Completed))
            }
            (_, saved) => self.finish_rare(&header.origin, saved, outcome),
        }
        if header.set_ended() {
            // The time of the joiner's waker is not the next run's.
            self.run.was_quick.set(false);
        }
    }
}

/// The joiner's side of a task. Dropping it detaches the task.
pub(crate) struct Spawned<T> {
    /// `None` only while dropping.
    task: Option<Task<Output<T>, Header>>,
    pub aborter: Aborter,
}

impl<T> Spawned<T> {
    pub(crate) fn abort(&self) {
        if let Some(task) = self.task.as_ref().filter(|task| !task.is_finished()) {
            task.metadata().abort();
            self.aborter.notify();
        }
    }

    pub(crate) fn remote(&self) -> &Arc<Remote> {
        let task = self.task.as_ref().expect("the task is taken only on drop");
        task.metadata().remote()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.task.as_ref().is_none_or(Task::is_finished)
    }

    pub(crate) fn poll(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<T, JoinError>> {
        let task = self.task.as_mut().expect("the task is taken only on drop");
        if !task.is_finished() {
            task.metadata().set_awaited();
        }
        Pin::new(task).poll(cx).map(Output::into_result)
    }
}

/// Brings a task that was marked as aborted to its end.
#[derive(Clone)]
pub(crate) struct Aborter {
    /// Reaches a suspended future. A closure is never suspended.
    waker: Option<Waker>,
    lane: LaneAddress,
}

impl Aborter {
    pub(crate) fn notify(&self) {
        self.waker.iter().for_each(Waker::wake_by_ref);
        self.lane.note_abort();
    }
}

impl<T> Drop for Spawned<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(task) = self.task.take() {
            task.detach();
        }
    }
}

/// A closure as a future that is ready at its first poll.
pub(crate) struct Blocking<F>(Option<F>);

impl<F> Blocking<F> {
    pub(crate) fn new(closure: F) -> Self {
        Self(Some(closure))
    }
}

impl<F> Unpin for Blocking<F> {}

impl<F: FnOnce() -> T, T> Future for Blocking<F> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, _: &mut task::Context<'_>) -> Poll<T> {
        Poll::Ready(self
            .0
            .take()
            .expect("a task is not polled once it is ready")(
        ))
    }
}

#[inline]
#[allow(unsafe_code)]
pub(super) fn spawn<F>(
    body: F,
    header: Header,
    ambient: Ambient,
    lane: LaneAddress,
) -> (Runnable<Header>, Spawned<F::Output>)
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let is_future = header.is_future;
    let builder = async_task::Builder::new().metadata(header);
    let track = |header| Tracked {
        body: Some(body),
        header,
        ambient,
    };
    let schedule = WithInfo(enqueue::wake);
    // SAFETY: The body and its output are `Send + 'static` by the bounds above, and so are the
    // header, the rest of `Tracked`, and `schedule`, which captures nothing. The only borrow is of
    // the header, which shares the task's allocation and is dropped after the future. It does not
    // escape: the output does not hold it.
    let (runnable, task) = unsafe { builder.spawn_unchecked(track, schedule) };
    let waker = is_future.then(|| runnable.waker());
    let task = Some(task);
    let aborter = Aborter { waker, lane };
    (runnable, Spawned { task, aborter })
}

pin_project_lite::pin_project! {
    struct Tracked<'a, F> {
        // `None` once the task has ended.
        #[pin]
        body: Option<F>,
        header: &'a Header,
        ambient: Ambient,
    }

    impl<F> PinnedDrop for Tracked<'_, F> {
        // async-task drops a future unpolled, on a worker, when its last waker and handle are gone.
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.body.is_some() {
                unwind::contain(|| this.ambient.enter(|| this.body.set(None)));
                if this.header.suspension().is_some() {
                    Context::serving().end_task(this.header, Outcome::Cancelled(Reason::Shutdown));
                }
            }
        }
    }
}

impl<F: Future> Future for Tracked<'_, F> {
    type Output = Output<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let context = Context::serving();
        let result = match context.run.verdict.get() {
            Some(reason) => Err(JoinError::cancelled(reason)),
            None => {
                let body = this
                    .body
                    .as_mut()
                    .as_pin_mut()
                    .expect("a task is not polled once it is ready");
                context.run.waker.set(cx.waker().data().addr());
                context.run.is_future.set(this.header.is_future);
                // A closure is never told to yield, and a caller that runs a task has its own budget.
                let has_budget = this.header.is_future && context.deque.is_some();
                let poll = || budget::fresh_if(has_budget, || this.ambient.enter(|| body.poll(cx)));
                match unwind::catch(poll) {
                    Ok(Poll::Ready(value)) => Ok(value),
                    Err(payload) => Err(JoinError::panicked(payload)),
                    Ok(Poll::Pending) => {
                        context.suspend(this.header, cx.waker());
                        return Poll::Pending;
                    }
                }
            }
        };
        // What the task holds is released before anyone can see that it has ended.
        let result = match unwind::catch(|| this.ambient.enter(|| this.body.set(None))) {
            Ok(()) => result,
            Err(payload) => with_destructors_panic(result, payload),
        };
        let outcome = match &result {
            Ok(_) => Outcome::Completed,
            Err(error) if error.is_panic() => Outcome::Panicked,
            Err(error) => Outcome::Cancelled(error.reason()),
        };
        context.end_task(this.header, outcome);
        let runtime = this.ambient.take_runtime();
        // A destructor or a subscriber may follow, and its time is not the next run's.
        if needs_drop::<F::Output>() || !this.ambient.is_empty() {
            context.run.was_quick.set(false);
        }
        Poll::Ready(Output::new(result, runtime))
    }
}

/// As in tokio, the handle reports the first panic, whether of the task or of its destructor. A task
/// that was shed keeps that reason, since a server answers by it.
#[cold]
fn with_destructors_panic<T>(
    result: Result<T, JoinError>,
    payload: Payload,
) -> Result<T, JoinError> {
    if result
        .as_ref()
        .is_err_and(|it| it.is_panic() || it.is_overload())
    {
        unwind::discard(payload);
        return result;
    }
    unwind::contain(|| drop(result));
    Err(JoinError::panicked(payload))
}
