use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::sleep::{Sleep, sleep, sleep_until};
use crate::coop;

/// Gives a future's output, or [`Elapsed`] once `duration` has passed since this call.
///
/// The future is polled first, so one that is ready is never late. One that does not yield cannot be
/// timed out. To cancel the future, drop the timeout.
///
/// ```
/// use std::time::Duration;
///
/// let sum = littlepool::time::timeout(Duration::from_secs(60), async { 2 + 2 });
/// assert_eq!(littlepool::block_on(sum)?, 4);
/// # Ok::<(), littlepool::time::Elapsed>(())
/// ```
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout {
        future: future.into_future(),
        sleep: sleep(duration),
    }
}

/// Like [`timeout`], with a deadline.
///
/// ```
/// let late = littlepool::time::timeout_at(std::time::Instant::now(), std::future::pending::<()>());
/// assert!(littlepool::block_on(late).is_err());
/// ```
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout {
        future: future.into_future(),
        sleep: sleep_until(deadline),
    }
}

pin_project_lite::pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "futures do nothing unless they are awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        sleep: Sleep,
    }
}

impl<F> Timeout<F> {
    /// The future that is being timed.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The future that is being timed.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Cancels the timer, and gives the future back.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let (poll, has_spent_budget) = coop::poll_within_budget(|| this.future.poll(cx));
        match poll {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            // A future that spends the whole budget at every poll must still time out.
            Poll::Pending if has_spent_budget && this.sleep.is_elapsed() => {
                Poll::Ready(Err(Elapsed(())))
            }
            Poll::Pending => Pin::new(this.sleep).poll(cx).map(|()| Err(Elapsed(()))),
        }
    }
}

/// A [`timeout`] ran out. As an [`io::Error`] its kind is `TimedOut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elapsed(());

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the timeout ran out")
    }
}

impl Error for Elapsed {}

impl From<Elapsed> for io::Error {
    fn from(elapsed: Elapsed) -> Self {
        Self::new(io::ErrorKind::TimedOut, elapsed)
    }
}
