use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use async_io::Timer;

/// Waits until `duration` has passed since this call.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let start = Instant::now();
/// littlepool::block_on(littlepool::time::sleep(Duration::from_millis(5)));
/// assert!(start.elapsed() >= Duration::from_millis(5));
/// ```
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::new(Timer::after(duration))
}

/// Waits until `deadline`.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let deadline = Instant::now() + Duration::from_millis(5);
/// littlepool::block_on(littlepool::time::sleep_until(deadline));
/// assert!(Instant::now() >= deadline);
/// ```
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(Timer::at(deadline))
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it cancels the timer.
///
/// If its time has already passed it yields once, so a loop of sleeps can be aborted or timed out.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Sleep {
    /// `None` once it has fired.
    timer: Option<Timer>,
    has_been_polled: bool,
}

impl Sleep {
    fn new(timer: Timer) -> Self {
        Self {
            timer: Some(timer),
            has_been_polled: false,
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let is_first_poll = !std::mem::replace(&mut self.has_been_polled, true);
        self.timer
            .take_if(|timer| Pin::new(timer).poll(cx).is_ready());
        if self.timer.is_some() {
            return Poll::Pending;
        }
        if is_first_poll {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}
