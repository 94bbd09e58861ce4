//! The one clock that times every task.

use std::sync::LazyLock;
use std::time::Duration;

/// A moment on the clock, or a span between two. It may step back, so subtraction saturates.
pub(crate) type Nanos = u64;

static CLOCK: LazyLock<(quanta::Clock, u64)> = LazyLock::new(|| {
    let clock = quanta::Clock::new();
    let epoch = clock.raw();
    (clock, epoch)
});

/// The time now. Never zero, so that zero can stand for "never".
#[inline]
pub(crate) fn now() -> Nanos {
    let (clock, epoch) = &*CLOCK;
    clock.delta_as_nanos(*epoch, clock.raw()) + 1
}

pub(crate) fn nanos(span: Duration) -> Nanos {
    span.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// A sum of spans, which may have outgrown [`Nanos`].
pub(crate) fn total(sum: u128) -> Duration {
    Duration::from_nanos_u128(sum.min(Duration::MAX.as_nanos()))
}
