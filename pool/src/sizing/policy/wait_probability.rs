//! Sizing by the chance that a run has to wait at all.

use std::time::Duration;

use super::erlang::fewest_workers;
use super::{Observation, Policy};

/// Adds workers while the M/M/s probability that a run waits exceeds a threshold, and removes them
/// while it would stay below.
///
/// ```
/// let one_in_ten_waits = littlepool::sizing::WaitProbability::new().threshold(0.1);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct WaitProbability {
    threshold: f64,
}

impl WaitProbability {
    /// The policy with a threshold of 0.5.
    pub fn new() -> Self {
        Self { threshold: 0.5 }
    }

    /// Sets the threshold. No pool makes waiting impossible or certain, so it is kept between one
    /// in a billion and all but one in a billion. NaN leaves it as it was.
    #[must_use]
    pub fn threshold(self, probability: f64) -> Self {
        if probability.is_nan() {
            return self;
        }
        Self {
            threshold: probability.clamp(1e-9, 1.0 - 1e-9),
        }
    }
}

impl Default for WaitProbability {
    fn default() -> Self {
        Self::new()
    }
}

impl Policy for WaitProbability {
    fn workers(&mut self, seen: &Observation) -> usize {
        fewest_workers(
            seen.arrival_rate,
            seen.mean_run_time,
            Duration::ZERO,
            1.0 - self.threshold,
        )
    }
}
