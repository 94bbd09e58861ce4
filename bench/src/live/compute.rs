//! CPU work of a fixed size, which takes longer when threads share a core.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The fastest of many short trials is one that nothing interrupted.
static ROUNDS_PER_SECOND: LazyLock<f64> = LazyLock::new(|| {
    const ROUNDS: u64 = 100_000;
    let trial = |_| {
        let start = Instant::now();
        churn(ROUNDS);
        ROUNDS as f64 / start.elapsed().as_secs_f64().max(1e-9)
    };
    (0..40).map(trial).fold(0.0, f64::max)
});

/// Measures this machine's speed, so that the first task does not have to.
pub fn calibrate() {
    LazyLock::force(&ROUNDS_PER_SECOND);
}

/// Does as much work as a free core does in `time`.
pub fn compute(time: Duration) {
    churn((time.as_secs_f64() * *ROUNDS_PER_SECOND) as u64);
}

/// Each round needs the last one's result, so none can be skipped or overlapped.
#[inline(never)]
fn churn(rounds: u64) {
    let mix = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    black_box((0..black_box(rounds)).fold(black_box(1), mix));
}
