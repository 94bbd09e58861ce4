//! Seeded random times.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

use super::{Arrival, Work};

/// An exponentially distributed time with the given mean.
pub fn exponential(rng: &mut Rng, mean: Duration) -> Duration {
    let nanos = mean.as_secs_f64() * 1e9 * standard_exponential(rng);
    Duration::from_nanos(nanos as u64)
}

pub(crate) fn standard_exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

/// Poisson arrivals at `rate` a second throughout `span`, each doing what `work` draws.
pub fn poisson(
    rate: f64,
    span: Range<Duration>,
    seed: u64,
    mut work: impl FnMut(&mut Rng) -> Work + Send,
) -> impl Iterator<Item = Arrival> + Send {
    let mut rng = Rng::with_seed(seed);
    let (mut nanos, end) = (span.start.as_nanos() as f64, span.end.as_nanos() as f64);
    let mean_gap = 1e9 / rate;
    std::iter::from_fn(move || {
        nanos += mean_gap * standard_exponential(&mut rng);
        (rate > 0.0 && nanos < end).then(|| Arrival {
            at: Duration::from_nanos(nanos as u64),
            work: work(&mut rng),
        })
    })
}
