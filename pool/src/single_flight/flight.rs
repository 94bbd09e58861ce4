//! Sharing one task's handle among many waiters.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use event_listener::{Event, EventListener};
use parking_lot::Mutex;

use crate::fallback::Fallback;
use crate::task::Refusal;
use crate::{JoinError, JoinHandle, Reason, block_on, unwind};

/// One waiter's share of a task's result: [`join`](Self::join) it or await it.
///
/// Dropping it affects neither the task nor the other waiters. If the task panicked, each waiter's
/// error holds the panic's message as a `String`, since a payload cannot be cloned.
pub struct Flight<T> {
    board: Arc<Board<T>>,
    listener: Option<EventListener>,
}

impl<T: Clone> Flight<T> {
    pub(super) fn new(board: Arc<Board<T>>) -> Self {
        Self {
            board,
            listener: None,
        }
    }

    /// Blocks until the shared task ends.
    ///
    /// # Errors
    ///
    /// If it panicked, was cancelled or was rejected.
    pub fn join(self) -> Result<T, JoinError> {
        block_on(self)
    }

    /// See [`JoinHandle::or_fallback`].
    pub fn or_fallback<F: FnOnce(JoinError) -> T>(self, fallback: F) -> Fallback<Self, F> {
        Fallback::new(self, fallback)
    }
}

impl<T: Clone> Future for Flight<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { board, listener } = &mut *self;
        loop {
            let news = listener.get_or_insert_with(|| board.news.0.listen());
            if let Some(result) = board.result() {
                return Poll::Ready(result);
            }
            ready!(Pin::new(news).poll(cx));
            *listener = None;
        }
    }
}

impl<T> fmt::Debug for Flight<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Flight").finish_non_exhaustive()
    }
}

/// Where all the waiters of one task look.
pub(super) struct Board<T> {
    stage: Mutex<Stage<T>>,
    news: Arc<News>,
}

enum Stage<T> {
    Spawning,
    Spawned(JoinHandle<T>),
    Ended(Result<T, Failure>),
}

/// A handle wakes only its last poller, who may have left, so it is polled with this instead.
#[derive(Default)]
struct News(Event);

impl News {
    fn tell_all(&self) {
        self.0.notify(usize::MAX);
    }
}

impl Wake for News {
    fn wake(self: Arc<Self>) {
        self.tell_all();
    }
}

impl<T> Default for Board<T> {
    fn default() -> Self {
        Self {
            stage: Mutex::new(Stage::Spawning),
            news: Arc::default(),
        }
    }
}

impl<T: Clone> Board<T> {
    pub(super) fn post(&self, handle: JoinHandle<T>) {
        *self.stage.lock() = Stage::Spawned(handle);
        self.news.tell_all();
    }

    fn result(&self) -> Option<Result<T, JoinError>> {
        self.collect();
        match &*self.stage.lock() {
            Stage::Ended(result) => Some(result.as_ref().cloned().map_err(JoinError::from)),
            _ => None,
        }
    }

    fn collect(&self) {
        let mut stage = self.stage.lock();
        let Stage::Spawned(handle) = &mut *stage else {
            return;
        };
        let waker = Waker::from(Arc::clone(&self.news));
        if let Poll::Ready(result) = Pin::new(handle).poll(&mut Context::from_waker(&waker)) {
            *stage = Stage::Ended(result.map_err(Failure::from));
            drop(stage);
            // Taking the result may have used up the task's own wake-up.
            self.news.tell_all();
        }
    }
}

/// What can be copied of a [`JoinError`].
enum Failure {
    Panicked(Option<String>),
    Cancelled(Reason),
    Rejected(Refusal),
}

impl From<JoinError> for Failure {
    fn from(error: JoinError) -> Self {
        match error.try_into_panic() {
            Ok(payload) => {
                let message = unwind::message(&payload).map(str::to_owned);
                unwind::discard(payload);
                Self::Panicked(message)
            }
            Err(error) if error.is_rejected() => Self::Rejected(Refusal {
                reason: error.reason(),
                retry_after: error.retry_after(),
            }),
            Err(error) => Self::Cancelled(error.reason()),
        }
    }
}

impl From<&Failure> for JoinError {
    fn from(failure: &Failure) -> Self {
        match failure {
            Failure::Panicked(Some(message)) => Self::panicked(Box::new(message.clone())),
            Failure::Panicked(None) => Self::panicked(Box::new(())),
            Failure::Cancelled(reason) => Self::cancelled(*reason),
            Failure::Rejected(refusal) => Self::rejected(*refusal),
        }
    }
}
