//! A coarse histogram that is cheaper to fill and to keep than a [`Distribution`].

use super::distribution::{COARSE_UNIT, Distribution, Precision};
use crate::clock::Nanos;

/// Each doubling has 2⁴ buckets, which are those of [`Precision::Coarse`].
const STEP_BITS: u32 = 4;

/// It keeps only the stretch of buckets from the shortest time seen to the longest.
#[derive(Clone, Default)]
pub(super) struct Buckets {
    first: usize,
    counts: Box<[u64]>,
    /// The latest bucket, and the times in a row that it has yet to get. Among many kinds, `counts`
    /// is seldom in the cache.
    latest: (usize, u64),
    sum: u128,
    max: Nanos,
}

impl Buckets {
    #[inline(always)]
    pub(super) fn record(&mut self, time: Nanos) {
        let units = time / COARSE_UNIT;
        let shift = (units | 1 << STEP_BITS).ilog2() - STEP_BITS;
        let bucket = ((shift << STEP_BITS) as u64 + (units >> shift)) as usize;
        if self.latest.0 != bucket {
            let (earlier, count) = std::mem::replace(&mut self.latest, (bucket, 0));
            self.add_to_bucket(earlier, count);
        }
        self.latest.1 += 1;
        self.sum += u128::from(time);
        self.max = self.max.max(time);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (bucket, count) in other.filled() {
            self.add_to_bucket(bucket, count);
        }
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }

    pub(super) fn to_distribution(&self) -> Distribution {
        let times = self.filled().map(|(bucket, count)| {
            let shift = (bucket >> STEP_BITS).saturating_sub(1);
            let units = ((bucket - (shift << STEP_BITS)) as u64) << shift;
            (units * COARSE_UNIT, count)
        });
        Distribution::from_counts(Precision::Coarse, times, self.sum, self.max)
    }

    fn filled(&self) -> impl Iterator<Item = (usize, u64)> {
        let buckets = (self.first..).zip(self.counts.iter().copied());
        buckets.chain([self.latest]).filter(|&(_, count)| count > 0)
    }

    #[inline(always)]
    fn add_to_bucket(&mut self, bucket: usize, count: u64) {
        match self.counts.get_mut(bucket.wrapping_sub(self.first)) {
            Some(total) => *total += count,
            None if count == 0 => {}
            None => self.widen_and_add(bucket, count),
        }
    }

    /// Widens by whole doublings, so that a rising wait seldom copies.
    #[cold]
    fn widen_and_add(&mut self, bucket: usize, count: u64) {
        let doubling = bucket >> STEP_BITS << STEP_BITS;
        if self.counts.is_empty() {
            self.first = doubling;
        }
        let first = self.first.min(doubling);
        let end = (self.first + self.counts.len()).max(doubling + (1 << STEP_BITS));
        let mut counts = vec![0; end - first];
        counts[self.first - first..][..self.counts.len()].copy_from_slice(&self.counts);
        counts[bucket - first] = count;
        (self.first, self.counts) = (first, counts.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_figures_of_a_coarse_distribution() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut plain = Distribution::new(Precision::Coarse);
        let mut halves = [Buckets::default(), Buckets::default()];
        let times = (0..5_000).map(|_| rng.u64(..) >> rng.u32(20..64));
        for time in times.chain([0, Nanos::MAX]) {
            plain.record(time);
            halves[time as usize % 2].record(time);
        }
        let [mut merged, other] = halves;
        merged.merge(&other);
        let figures = |all: &Distribution| {
            let quantiles = (0..=1_000).map(|nth| all.quantile(f64::from(nth) / 1e3));
            (all.count(), all.sum(), all.max(), Vec::from_iter(quantiles))
        };
        assert_eq!(figures(&merged.to_distribution()), figures(&plain));
    }
}
