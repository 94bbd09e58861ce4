//! A task that can be joined: the user's future, wrapped so that it is timed and cannot unwind.

use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll, Waker};

use async_task::{Runnable, ScheduleInfo, Task, WithInfo};

use super::job::Job;
use super::suspended::Entry;
use super::{Context, Shared};
use crate::lane::LaneId;
use crate::task::{Ambient, JoinError, Origin, Outcome, Output, Reason, SavedProgress};
use crate::unwind;

pub(super) struct Header {
    pub origin: Origin,
    is_aborted: AtomicBool,
    /// Set at the first `Pending`, before any wake-up can be scheduled. Most tasks end sooner, and
    /// never touch the pool's reference count. Boxed, because a task of up to 120 bytes is much
    /// cheaper for glibc to free from another thread.
    home: OnceLock<Box<Home>>,
}

pub(super) struct Home {
    pub shared: Arc<Shared>,
    pub lane: Option<LaneId>,
    progress: SavedProgress,
    entry: Option<Entry>,
}

impl Header {
    #[inline]
    fn suspend(&self, context: &Context, waker: &Waker) {
        let home = self.home.get_or_init(|| {
            let shared = Arc::clone(&context.shared);
            let entry = shared.suspended.insert(waker);
            Box::new(Home {
                shared,
                lane: context.lane(),
                progress: SavedProgress::new(context.run.ready_at.get()),
                entry,
            })
        });
        // An abort or a timed shutdown may have come since this run's verdict. If the task was still
        // marked as scheduled then, or not yet listed, it has missed their wake-up.
        if self.is_aborted.load(Acquire) || context.shared.is_cancelling() {
            waker.wake_by_ref();
        }
        context.end_run(&self.origin, Some(&home.progress), None);
    }

    #[inline]
    fn end(&self, context: &Context, outcome: Outcome) {
        let home = self.home.get();
        if let Some(entry) = home.and_then(|home| home.entry) {
            context.shared.suspended.remove(entry);
        }
        context.end_run(&self.origin, home.map(|home| &home.progress), Some(outcome));
    }

    #[inline]
    pub(super) fn verdict(&self) -> Option<Reason> {
        if self.is_aborted.load(Acquire) {
            Some(Reason::Aborted)
        } else {
            (self.origin.options.is_some() && self.home.get().is_none() && self.origin.is_overdue())
                .then_some(Reason::Deadline)
        }
    }

    #[inline]
    pub(super) fn home(&self) -> &Home {
        self.home
            .get()
            .expect("only a future that has been pending is woken")
    }
}

/// The joiner's side of a task. Dropping it detaches the task.
pub(crate) struct Spawned<T> {
    /// `None` only while dropping.
    task: Option<Task<Output<T>, Header>>,
    /// Lets an abort reach a suspended future. A closure is never suspended.
    waker: Option<Waker>,
}

impl<T> Spawned<T> {
    pub(crate) fn abort(&self) {
        self.task
            .iter()
            .for_each(|task| task.metadata().is_aborted.store(true, Release));
        self.waker.iter().for_each(Waker::wake_by_ref);
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.task.as_ref().is_none_or(Task::is_finished)
    }

    pub(crate) fn poll(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<T, JoinError>> {
        let task = self.task.as_mut().expect("the task is taken only on drop");
        Pin::new(task).poll(cx).map(Output::into_result)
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
    can_suspend: bool,
    origin: Origin,
    ambient: Ambient,
) -> (Job, Spawned<F::Output>)
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let builder = async_task::Builder::new().metadata(Header {
        origin,
        is_aborted: AtomicBool::new(false),
        home: OnceLock::new(),
    });
    let track = |header| Tracked {
        body: Some(body),
        header,
        ambient,
    };
    let schedule = WithInfo(|runnable: Runnable<Header>, info: ScheduleInfo| {
        Shared::wake(runnable, info.woken_while_running)
    });
    // SAFETY: The body and its output are `Send + 'static` by the bounds above, and so are the
    // header, the rest of `Tracked`, and `schedule`, which captures nothing. The only borrow is of
    // the header, which shares the task's allocation and is dropped after the future. It does not
    // escape: the output does not hold it.
    let (runnable, task) = unsafe { builder.spawn_unchecked(track, schedule) };
    let waker = can_suspend.then(|| runnable.waker());
    (
        Job::Poll(runnable),
        Spawned {
            task: Some(task),
            waker,
        },
    )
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
                if this.header.home.get().is_some() {
                    this.header.end(&Context::serving(), Outcome::Cancelled(Reason::Shutdown));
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
                match unwind::catch(|| this.ambient.enter(|| body.poll(cx))) {
                    Ok(Poll::Ready(value)) => Ok(value),
                    Err(payload) => Err(JoinError::panicked(payload)),
                    Ok(Poll::Pending) => {
                        this.header.suspend(&context, cx.waker());
                        return Poll::Pending;
                    }
                }
            }
        };
        // What the task holds is released before anyone can see that it has ended.
        unwind::contain(|| this.ambient.enter(|| this.body.set(None)));
        let outcome = match &result {
            Ok(_) => Outcome::Completed,
            Err(error) if error.is_panic() => Outcome::Panicked,
            Err(error) => Outcome::Cancelled(error.reason()),
        };
        this.header.end(&context, outcome);
        Poll::Ready(Output::new(result, this.ambient.take_runtime()))
    }
}
