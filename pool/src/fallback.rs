//! A stand-in value for a task that was refused or shed. See [`JoinHandle::or_fallback`].

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::{JoinError, JoinHandle, block_on};

impl<T> JoinHandle<T> {
    /// Gives what `fallback` returns if the task is [rejected or shed](JoinError::is_overload),
    /// whatever the reason.
    ///
    /// A panic, an abort, or being cancelled by a timed shutdown is still an error. `fallback` runs
    /// on whoever joins or awaits, so it should be cheap.
    ///
    /// ```
    /// let pool = littlepool::Pool::new();
    /// let advice = pool.lane("advice").build()?;
    /// advice.switch_off();
    /// let shown = advice.spawn_blocking(|| "chosen for you").or_fallback(|_| "best sellers");
    /// assert_eq!(shown.join()?, "best sellers");
    /// # anyhow::Ok(())
    /// ```
    pub fn or_fallback<F: FnOnce(JoinError) -> T>(self, fallback: F) -> Fallback<Self, F> {
        Fallback::new(self, fallback)
    }
}

/// A handle with a fallback value: [`join`](Self::join) it or await it.
#[must_use = "the fallback is used only when this is joined or awaited"]
pub struct Fallback<H, F> {
    handle: H,
    fallback: Option<F>,
}

impl<T, H, F> Fallback<H, F>
where
    H: Future<Output = Result<T, JoinError>> + Unpin,
    F: FnOnce(JoinError) -> T,
{
    pub(crate) fn new(handle: H, fallback: F) -> Self {
        Self {
            handle,
            fallback: Some(fallback),
        }
    }

    /// Blocks until there is the task's value or the fallback.
    ///
    /// # Errors
    ///
    /// If the task panicked, was aborted, or was cancelled by a timed shutdown.
    pub fn join(self) -> Result<T, JoinError> {
        block_on(self)
    }
}

impl<H: Unpin, F> Unpin for Fallback<H, F> {}

impl<T, H, F> Future for Fallback<H, F>
where
    H: Future<Output = Result<T, JoinError>> + Unpin,
    F: FnOnce(JoinError) -> T,
{
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(match ready!(Pin::new(&mut self.handle).poll(cx)) {
            Err(error) if error.is_overload() => {
                let fallback = self.fallback.take().expect("polled after it was ready");
                Ok(fallback(error))
            }
            result => result,
        })
    }
}

impl<H: fmt::Debug, F> fmt::Debug for Fallback<H, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fallback")
            .field("handle", &self.handle)
            .finish_non_exhaustive()
    }
}
