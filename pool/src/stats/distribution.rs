//! One HDR histogram of times.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;

use crate::clock::{self, Nanos};

/// About 39 hours. Longer times count as this in quantiles, and in full in the mean.
const LONGEST: Nanos = (1 << 47) - 1;

const FINEST: Nanos = 16;
const COARSE_UNIT: Nanos = 1024;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Precision {
    /// 1%, or 16 ns if that is more.
    Fine,
    /// 7%, or 1 µs if that is more, in a ninth of the memory.
    Coarse,
}

/// A distribution of times, such as every task's queue wait.
///
/// The count, sum and mean are exact. Quantiles are within 1% for a pool and 7% for a lane or a kind.
/// In quantiles, a time above 39 hours counts as 39 hours. Every figure of an empty distribution is zero.
///
/// ```
/// # use std::time::Duration;
/// let pool = littlepool::Pool::new();
/// pool.spawn_blocking(|| std::thread::sleep(Duration::from_millis(2))).join()?;
/// assert!(pool.stats().service_time().quantile(0.99) >= Duration::from_millis(1));
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone)]
pub struct Distribution {
    histogram: Histogram<u64>,
    sum: u128,
    max: Nanos,
}

impl Distribution {
    pub(crate) fn new(precision: Precision) -> Self {
        let (unit, digits) = match precision {
            Precision::Fine => (FINEST, 2),
            Precision::Coarse => (COARSE_UNIT, 1),
        };
        let mut histogram =
            Histogram::new_with_bounds(unit, 2 * unit, digits).expect("the bounds are valid");
        // It grows to the longest time seen, so an unused one costs little to keep or to copy.
        histogram.auto(true);
        Self {
            histogram,
            sum: 0,
            max: 0,
        }
    }

    #[cfg(test)]
    fn record(&mut self, time: Nanos) {
        self.add_to_bucket((time, 1));
        self.sum += u128::from(time);
        self.max = self.max.max(time);
    }

    #[inline(never)]
    fn add_to_bucket(&mut self, (time, count): (Nanos, u64)) {
        if count > 0 {
            (self.histogram.record_n(time.min(LONGEST), count)).expect("it grows to fit");
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.histogram
            .add(&other.histogram)
            .expect("it grows to fit");
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }

    /// What was recorded after `earlier`; nothing, if that is not an earlier state of this one.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let mut histogram = self.histogram.clone();
        if histogram.subtract(&earlier.histogram).is_err() || histogram.is_empty() {
            histogram.reset();
            return Self {
                histogram,
                sum: 0,
                max: 0,
            };
        }
        let max = if self.max > earlier.max {
            self.max
        } else {
            histogram.max().min(self.max)
        };
        Self {
            histogram,
            sum: self.sum.saturating_sub(earlier.sum),
            max,
        }
    }

    /// How many times were recorded.
    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    /// How many of them were no longer than `limit`, to the precision of the quantiles.
    pub fn count_at_most(&self, limit: Duration) -> u64 {
        self.histogram
            .count_between(0, clock::nanos(limit).min(LONGEST))
    }

    /// Their sum.
    pub fn sum(&self) -> Duration {
        clock::total(self.sum)
    }

    /// Their mean.
    pub fn mean(&self) -> Duration {
        clock::total(self.sum.checked_div(self.count().into()).unwrap_or(0))
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.max)
    }

    /// The time that this share of them did not exceed: 0.99 gives the 99th percentile.
    ///
    /// A share outside 0 to 1 counts as the nearer end, and NaN as 0.
    pub fn quantile(&self, share: f64) -> Duration {
        let share = if share.is_nan() {
            0.0
        } else {
            share.clamp(0.0, 1.0)
        };
        Duration::from_nanos(self.histogram.value_at_quantile(share).min(self.max))
    }
}

/// Fills a [`Distribution`] in a third of the time, which is much of what an empty task costs.
///
/// Times that come together mostly fall into a few buckets, so it counts those first.
#[derive(Clone)]
pub(super) struct DistributionBuilder {
    distribution: Distribution,
    /// The least time of each bucket, and its count. The length is a power of two.
    recent: Box<[(Nanos, u64)]>,
    /// The bits of a time that no bucket tells apart, and the most that one does.
    unit_bits: u32,
    leading_bits: u32,
}

impl DistributionBuilder {
    pub(super) fn new(precision: Precision) -> Self {
        let (unit, leading_bits, slots) = match precision {
            Precision::Fine => (FINEST, 8, 128),
            Precision::Coarse => (COARSE_UNIT, 5, 4),
        };
        Self {
            distribution: Distribution::new(precision),
            recent: vec![(0, 0); slots].into(),
            unit_bits: unit.ilog2(),
            leading_bits,
        }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, time: Nanos) {
        let shift = ((time >> self.leading_bits) << 1 | 1 << self.unit_bits).ilog2();
        let (bucket, distribution) = (time >> shift << shift, &mut self.distribution);
        let slot = (time >> shift) as usize & (self.recent.len() - 1);
        let recent = &mut self.recent[slot];
        if recent.0 != bucket {
            distribution.add_to_bucket(std::mem::replace(recent, (bucket, 0)));
        }
        recent.1 += 1;
        distribution.sum += u128::from(time);
        distribution.max = distribution.max.max(time);
    }

    pub(super) fn add_to(&self, total: &mut Distribution) {
        total.add(&self.distribution);
        self.recent.iter().for_each(|&it| total.add_to_bucket(it));
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (median, p99) = (self.quantile(0.5), self.quantile(0.99));
        write!(
            f,
            "mean {:.1?}, p50 {median:.1?}, p99 {p99:.1?}, max {:.1?}",
            self.mean(),
            self.max()
        )
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Distribution({} times: {self})", self.count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_millis(precision: Precision, times: impl Iterator<Item = u64>) -> Distribution {
        let mut distribution = Distribution::new(precision);
        times.for_each(|millis| distribution.record(millis * 1_000_000));
        distribution
    }

    #[test]
    fn quantiles_are_as_precise_as_stated() {
        for (precision, tolerance) in [(Precision::Fine, 0.01), (Precision::Coarse, 0.07)] {
            let distribution = of_millis(precision, 1..=1000);
            for percent in 1..=100 {
                let share = f64::from(percent) / 100.0;
                let error = distribution.quantile(share).as_secs_f64() / share - 1.0;
                assert!(
                    error.abs() <= tolerance,
                    "{precision:?} at {share}: {error}"
                );
            }
            assert_eq!(distribution.mean(), Duration::from_micros(500_500));
        }
    }

    #[test]
    fn the_builder_changes_no_figure() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for precision in [Precision::Fine, Precision::Coarse] {
            let [mut plain, mut built] = [(); 2].map(|()| Distribution::new(precision));
            let mut builder = DistributionBuilder::new(precision);
            for time in (0..20_000).map(|_| rng.u64(..) >> rng.u32(..64)) {
                plain.record(time);
                builder.record(time);
            }
            builder.add_to(&mut built);
            assert!(
                (built.histogram, built.sum, built.max) == (plain.histogram, plain.sum, plain.max)
            );
        }
    }

    #[test]
    fn a_window_forgets_what_came_before_it() {
        let before = of_millis(Precision::Fine, [900].into_iter());
        let after = of_millis(Precision::Fine, [900, 10, 30].into_iter());
        let window = after.since(&before);
        assert_eq!(
            (window.count(), window.mean()),
            (2, Duration::from_millis(20))
        );
        assert_eq!(window.max().as_millis(), 30);
        assert_eq!(window.count_at_most(Duration::from_millis(20)), 1);
        assert_eq!(before.since(&after).count(), 0);
    }

    #[test]
    fn extreme_times_and_shares_are_safe() {
        let mut distribution = Distribution::new(Precision::Fine);
        assert_eq!(distribution.quantile(0.5), Duration::ZERO);
        distribution.record(0);
        distribution.record(Nanos::MAX);
        assert_eq!(distribution.count_at_most(Duration::MAX), 2);
        assert_eq!(distribution.max(), Duration::from_nanos(Nanos::MAX));
        assert_eq!(distribution.quantile(f64::NAN), distribution.quantile(-1.0));
        assert_eq!(distribution.quantile(7.0), distribution.quantile(1.0));
    }
}
