//! Times counted in the fixed buckets of Prometheus's histograms.

use std::sync::LazyLock;
use std::time::Duration;

use littlepool::stats::Distribution;

/// Upper bounds. They never depend on a pool's settings, so that replicas add up.
type Buckets = Vec<Bound>;

pub(crate) struct Bound {
    pub time: Duration,
    /// As the label `le`.
    pub text: String,
}

/// Steps through a decade, in hundredths. Round numbers, so that a round target is itself a bound.
const FINE: &[u64] = &[100, 125, 150, 200, 250, 300, 400, 500, 600, 800];
const COARSE: &[u64] = &[100, 200, 500];

/// 1 µs to 500 s, and fine from 100 µs to 10 s.
pub(crate) static POOL_BUCKETS: LazyLock<Buckets> = LazyLock::new(|| {
    buckets(-6..=2, |power| {
        if (-4..=0).contains(&power) {
            FINE
        } else {
            COARSE
        }
    })
});
/// 100 µs to 50 s, for a lane or a kind.
pub(crate) static COARSE_BUCKETS: LazyLock<Buckets> = LazyLock::new(|| buckets(-4..=1, |_| COARSE));

fn buckets(
    powers_of_ten: impl Iterator<Item = i32>,
    steps: impl Fn(i32) -> &'static [u64],
) -> Buckets {
    let nanos = powers_of_ten.flat_map(|power| {
        steps(power)
            .iter()
            .map(move |step| step * 10_u64.pow((power + 7).unsigned_abs()))
    });
    let bound = |time: Duration| Bound {
        time,
        text: time.as_secs_f64().to_string(),
    };
    nanos.map(Duration::from_nanos).map(bound).collect()
}

const COARSE_BOUNDS: usize = 6 * COARSE.len();

/// What a sink needs of some times.
pub(crate) trait Times {
    fn count(&self) -> u64;

    fn sum(&self) -> Duration;

    fn count_at_most(&self, bound: Duration) -> u64;
}

impl Times for Distribution {
    fn count(&self) -> u64 {
        self.count()
    }

    fn sum(&self) -> Duration {
        self.sum()
    }

    fn count_at_most(&self, bound: Duration) -> u64 {
        self.count_at_most(bound)
    }
}

/// Times in [`COARSE_BUCKETS`]. Unlike a [`Distribution`], these can be added and subtracted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Histogram {
    at_most: [u64; COARSE_BOUNDS],
    count: u64,
    sum: Duration,
}

impl Histogram {
    pub(crate) fn of(times: &Distribution) -> Self {
        Self {
            at_most: std::array::from_fn(|index| times.count_at_most(COARSE_BUCKETS[index].time)),
            count: times.count(),
            sum: times.sum(),
        }
    }

    /// Adds the times that came between two states of another.
    pub(crate) fn add_change(&mut self, before: &Self, now: &Self) {
        for (index, count) in self.at_most.iter_mut().enumerate() {
            *count += now.at_most[index].saturating_sub(before.at_most[index]);
        }
        self.count += now.count.saturating_sub(before.count);
        self.sum += now.sum.saturating_sub(before.sum);
    }

    pub(crate) fn mean(&self) -> Duration {
        self.sum.div_f64(self.count.max(1) as f64)
    }
}

impl Times for Histogram {
    fn count(&self) -> u64 {
        self.count
    }

    fn sum(&self) -> Duration {
        self.sum
    }

    fn count_at_most(&self, bound: Duration) -> u64 {
        let within = COARSE_BUCKETS.partition_point(|known| known.time <= bound);
        self.at_most[..within].last().copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_from_100_microseconds_to_10_seconds_are_at_most_a_third_apart() {
        assert!(POOL_BUCKETS.is_sorted_by_key(|it| it.time));
        assert!(COARSE_BUCKETS.is_sorted_by_key(|it| it.time));
        assert_eq!(COARSE_BUCKETS.len(), COARSE_BOUNDS);
        let range = Duration::from_micros(100)..=Duration::from_secs(10);
        let fine: Vec<_> = POOL_BUCKETS
            .iter()
            .map(|bound| bound.time)
            .filter(|bound| range.contains(bound))
            .collect();
        assert_eq!(
            (fine.first(), fine.last()),
            (Some(range.start()), Some(range.end()))
        );
        assert!(fine.windows(2).all(|pair| pair[1] * 3 <= pair[0] * 4));
    }

    #[test]
    fn round_targets_are_bounds_with_plain_labels() {
        for le in [
            "0.0005", "0.001", "0.002", "0.005", "0.01", "0.02", "0.025", "0.05", "0.1", "0.25",
            "1",
        ] {
            assert!(POOL_BUCKETS.iter().any(|bound| bound.text == le), "{le}");
        }
    }
}
