use std::time::{Duration, Instant};

use super::{Sleep, sleep, sleep_until};

/// Ticks at once, and then every `period`.
///
/// The ticks keep to their schedule however long the work between them takes. Those that were
/// missed come in a burst, as by default in tokio.
///
/// ```
/// use std::time::Duration;
///
/// let mut interval = littlepool::time::interval(Duration::from_millis(2));
/// let (first, second) = littlepool::block_on(async { (interval.tick().await, interval.tick().await) });
/// assert_eq!(second - first, Duration::from_millis(2));
/// ```
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval's period must not be zero");
    let due_at = Instant::now();
    Interval {
        period,
        due_at,
        sleep: sleep_until(due_at),
    }
}

/// The ticks of [`interval`].
#[derive(Debug)]
pub struct Interval {
    period: Duration,
    due_at: Instant,
    sleep: Sleep,
}

impl Interval {
    /// Waits for the next tick, and gives the time at which it was due.
    ///
    /// It is cancellation safe: if the future is dropped, no tick was taken.
    pub async fn tick(&mut self) -> Instant {
        (&mut self.sleep).await;
        let due_at = self.due_at;
        match due_at.checked_add(self.period) {
            Some(next) => (self.due_at, self.sleep) = (next, sleep_until(next)),
            None => self.sleep = sleep(Duration::MAX),
        }
        due_at
    }
}
