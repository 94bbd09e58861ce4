use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use super::driver::{Driver, TimerId};
use crate::coop;

/// Stands in for a duration that no `Instant` can hold: 30 years, as in tokio.
const FAR_FUTURE: Duration = Duration::from_secs(30 * 365 * 86_400);

pub(super) fn saturating_add(start: Instant, duration: Duration) -> Instant {
    (start.checked_add(duration)).unwrap_or_else(|| Instant::now() + FAR_FUTURE)
}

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
    sleep_until(saturating_add(Instant::now(), duration))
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
    Sleep {
        deadline,
        timer: None,
    }
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it cancels the timer.
///
/// Once its deadline has passed it is ready, even at its first poll. A loop of such sleeps still
/// yields now and then, so it can be aborted or timed out.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Sleep {
    deadline: Instant,
    /// Present from a poll that had to wait until the next that does not.
    timer: Option<(TimerId, Waker)>,
}

impl Sleep {
    /// When it completes.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether the deadline has passed.
    pub fn is_elapsed(&self) -> bool {
        self.deadline <= Instant::now()
    }

    /// Moves the deadline, even after it has passed. A task that is waiting is woken at the new one.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let mut idle = std::pin::pin!(littlepool::time::sleep(Duration::from_secs(3600)));
    /// idle.as_mut().reset(Instant::now());
    /// littlepool::block_on(idle);
    /// ```
    pub fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        let waiter = self.cancel();
        self.deadline = deadline;
        waiter.inspect(|waker| self.wake_at_deadline(waker));
    }

    fn wake_at_deadline(&mut self, waker: &Waker) {
        let id = match &self.timer {
            Some((_, known)) if known.will_wake(waker) => return,
            Some((id, _)) => *id,
            None => TimerId::new(),
        };
        if Driver::current().set(self.deadline, id, waker).is_ok() {
            self.timer = Some((id, waker.clone()));
        } else {
            // Until a thread can be started, only polling can tell when the time has come.
            thread::yield_now();
            waker.wake_by_ref();
        }
    }

    fn cancel(&mut self) -> Option<Waker> {
        let (id, waker) = self.timer.take()?;
        Driver::current().cancel(self.deadline, id);
        Some(waker)
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if !self.is_elapsed() {
            self.wake_at_deadline(cx.waker());
            return Poll::Pending;
        }
        self.cancel();
        coop::poll_proceed(cx)
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.cancel();
    }
}
