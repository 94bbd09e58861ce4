//! The one clock that times every task.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

/// A moment on the clock, or a span between two. It may step back, so subtraction saturates.
pub(crate) type Nanos = u64;

/// Cores' counters may disagree by this much. One that steps back by twice this has restarted.
const SKEW: Nanos = 10_000_000;

static COUNTER: LazyLock<(quanta::Clock, u64)> = LazyLock::new(|| {
    let clock = quanta::Clock::new();
    let epoch = clock.raw();
    (clock, epoch)
});

static CLOCK: Clock = Clock::new();

/// The time now. Never zero, so that zero can stand for "never".
#[inline]
pub(crate) fn now() -> Nanos {
    let (counter, epoch) = &*COUNTER;
    CLOCK.read(|| counter.delta_as_nanos(*epoch, counter.raw()) + 1)
}

/// Follows the CPU's counter until that restarts, as it can in a suspend, and the system's slower
/// clock from then on.
#[repr(align(128))]
struct Clock {
    /// Every reading so far is less than twice `SKEW` above this.
    floor: AtomicU64,
    /// When the counter was given up, by the system's clock and by this one.
    fallback: OnceLock<(Instant, Nanos)>,
}

impl Clock {
    /// A floor that no reading reaches.
    const GIVEN_UP: Nanos = Nanos::MAX / 2;

    const fn new() -> Self {
        Self {
            floor: AtomicU64::new(0),
            fallback: OnceLock::new(),
        }
    }

    #[inline(always)]
    fn read(&self, counter: impl FnOnce() -> Nanos) -> Nanos {
        // The floor comes first, so that a thread which is paused here sees no step back.
        let floor = self.floor.load(Acquire);
        let reading = counter();
        if reading.wrapping_sub(floor) < 2 * SKEW {
            reading
        } else {
            self.leave_window(floor, reading)
        }
    }

    #[cold]
    fn leave_window(&self, floor: Nanos, reading: Nanos) -> Nanos {
        if reading > floor {
            self.floor.fetch_max(reading - SKEW, Release);
            return reading;
        }
        let (since, base) = self.fallback.get_or_init(|| {
            let floor = self.floor.swap(Self::GIVEN_UP, Release);
            (Instant::now(), floor + 2 * SKEW)
        });
        base + nanos(since.elapsed())
    }
}

pub(crate) fn nanos(span: Duration) -> Nanos {
    span.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// The time on this clock of a moment on the system's.
pub(crate) fn at(moment: Instant) -> Nanos {
    match moment.checked_duration_since(Instant::now()) {
        Some(left) => now().saturating_add(nanos(left)),
        None => 0,
    }
}

/// The time from a moment until `now`. Zero if there is no such moment.
pub(crate) fn since(moment: Option<Nanos>, now: Nanos) -> Duration {
    Duration::from_nanos(moment.map_or(0, |moment| now.saturating_sub(moment)))
}

/// A sum of spans, which may have outgrown [`Nanos`].
pub(crate) fn total(sum: u128) -> Duration {
    Duration::from_nanos_u128(sum.min(Duration::MAX.as_nanos()))
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use super::*;

    const HOUR: Nanos = 3_600_000_000_000;

    #[test]
    fn it_goes_on_when_the_counter_restarts() {
        let clock = Clock::new();
        assert_eq!(clock.read(|| HOUR), HOUR);
        let restarted = clock.read(|| 1);
        assert!((HOUR..HOUR + HOUR / 60).contains(&restarted));
        std::thread::sleep(Duration::from_millis(2));
        assert!(clock.read(|| 1) >= restarted + 2_000_000);
        assert!(clock.read(|| 5 * HOUR) < 2 * HOUR);
    }

    #[test]
    fn it_keeps_to_counters_that_disagree_a_little() {
        let clock = Clock::new();
        for time in (HOUR..HOUR + 20 * SKEW).step_by(SKEW as usize / 7) {
            assert_eq!(clock.read(|| time), time);
            assert_eq!(clock.read(|| time - SKEW), time - SKEW);
        }
    }
}
