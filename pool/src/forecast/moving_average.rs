use super::contest::Contest;
use super::{Forecaster, usable};

/// The weights that the rival averages give to the newest value.
const WEIGHTS: [f64; 11] = [1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05, 0.025, 0.01, 0.003];

/// An exponentially weighted moving average that tunes itself.
///
/// It keeps averages from the last value alone to the last few hundred, and follows whichever has
/// had the least recent error.
#[derive(Clone, Debug)]
pub struct MovingAverage {
    averages: [f64; WEIGHTS.len()],
    observed: f64,
    contest: Contest<{ WEIGHTS.len() }>,
}

impl MovingAverage {
    /// A forecaster that looks `horizon` steps ahead.
    pub fn new(horizon: usize) -> Self {
        Self {
            averages: [0.0; WEIGHTS.len()],
            observed: 0.0,
            contest: Contest::new(horizon),
        }
    }
}

impl Forecaster for MovingAverage {
    fn observe(&mut self, value: f64) {
        let value = usable(value);
        if let Some(value) = value {
            self.observed += 1.0;
            for (average, weight) in self.averages.iter_mut().zip(WEIGHTS) {
                // A plain mean at first, so that a slow average is not held to the first value.
                let weight = weight.max(self.observed.recip());
                *average = (1.0 - weight) * *average + weight * value;
            }
        }
        self.contest.step(value, self.averages);
    }

    fn predict(&self) -> f64 {
        self.contest.forecast()
    }
}
