use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::sleep::{Sleep, saturating_add, sleep_until};

/// A tick that is later than this counts as missed. It is tokio's number.
const TOLERANCE: Duration = Duration::from_millis(5);

/// Ticks at once, and then every `period`.
///
/// The ticks keep to their schedule however long the work between them takes. Those that were
/// missed come in a burst, unless you set another [`MissedTickBehavior`].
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
    interval_at(Instant::now(), period)
}

/// Like [`interval`], with the first tick at `start`.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let start = Instant::now() + Duration::from_millis(2);
/// let mut interval = littlepool::time::interval_at(start, Duration::from_secs(60));
/// assert_eq!(littlepool::block_on(interval.tick()), start);
/// ```
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval's period must not be zero");
    Interval {
        period,
        missed_tick_behavior: MissedTickBehavior::default(),
        sleep: sleep_until(start),
    }
}

/// When an [`Interval`] ticks next, after a tick that was taken more than 5 ms late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// At once, until it has caught up with its schedule.
    #[default]
    Burst,
    /// One period after the late tick was taken. The schedule moves.
    Delay,
    /// At the next time on its schedule.
    Skip,
}

/// The ticks of [`interval`] and [`interval_at`].
#[derive(Debug)]
pub struct Interval {
    period: Duration,
    missed_tick_behavior: MissedTickBehavior,
    sleep: Sleep,
}

impl Interval {
    /// Waits for the next tick, and gives the time at which it was due.
    ///
    /// It is cancellation safe: if the future is dropped, no tick was taken.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|cx| self.poll_tick(cx)).await
    }

    /// Polls for the next tick. Only the waker of the latest call is woken.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.sleep).poll(cx));
        let due_at = self.sleep.deadline();
        let lateness = due_at.elapsed();
        let shift = match self.missed_tick_behavior {
            MissedTickBehavior::Delay if lateness > TOLERANCE => lateness,
            MissedTickBehavior::Skip if lateness > TOLERANCE => {
                lateness - Duration::from_nanos_u128(lateness.as_nanos() % self.period.as_nanos())
            }
            _ => Duration::ZERO,
        };
        self.reset_at(saturating_add(due_at + shift, self.period));
        Poll::Ready(due_at)
    }

    /// Moves the next tick to one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Moves the next tick to now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(Instant::now());
    }

    /// Moves the next tick to `delay` from now.
    pub fn reset_after(&mut self, delay: Duration) {
        self.reset_at(saturating_add(Instant::now(), delay));
    }

    /// Moves the next tick to `deadline`. The schedule goes on from there, without the missed ticks.
    pub fn reset_at(&mut self, deadline: Instant) {
        Pin::new(&mut self.sleep).reset(deadline);
    }

    /// When the next tick is due.
    pub fn deadline(&self) -> Instant {
        self.sleep.deadline()
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What it does after a missed tick.
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed_tick_behavior
    }

    /// Sets what it does after a missed tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed_tick_behavior = behavior;
    }
}
