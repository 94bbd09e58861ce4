use super::average::Average;
use super::contest::Contest;
use super::guarded_average::GuardedAverage;
use super::median::Median;
use super::{Forecaster, usable};

// The weights that the rival averages give to the newest value, and the medians' lengths.
const FAST: [f64; 5] = [1.0, 0.8, 0.6, 0.45, 0.3];
const GUARDED: [f64; 8] = [0.45, 0.3, 0.2, 0.1, 0.05, 0.025, 0.01, 0.003];
const SLOW: [f64; 5] = [0.2, 0.1, 0.05, 0.02, 0.005];
const MEDIANS: [usize; 3] = [24, 96, 384];
const RIVALS: usize = FAST.len() + GUARDED.len() + SLOW.len() + MEDIANS.len();

/// Borne by the rivals that are slow to follow a change of level, which on steady load would
/// otherwise tie with the guarded ones.
const HANDICAP: f64 = 0.02;

/// A moving average that tunes itself.
///
/// It keeps averages over anything from the last value alone to the last few hundred, and follows
/// whichever has had the least recent error. Some are exponentially weighted means, some are means
/// that ignore a lone spike and restart at a change of level, and some are medians.
#[derive(Clone, Debug)]
pub struct MovingAverage {
    rivals: Vec<Rival>,
    contest: Contest<RIVALS>,
}

#[derive(Clone, Debug)]
enum Rival {
    Plain(Average),
    Guarded(GuardedAverage),
    Median(Median),
}

impl MovingAverage {
    /// A forecaster that looks `horizon` steps ahead.
    pub fn new(horizon: usize) -> Self {
        let mut rivals = Vec::with_capacity(RIVALS);
        rivals.extend(FAST.map(Average::new).map(Rival::Plain));
        rivals.extend(GUARDED.map(GuardedAverage::new).map(Rival::Guarded));
        let mut handicaps = [HANDICAP; RIVALS];
        handicaps[..rivals.len()].fill(0.0);
        rivals.extend(SLOW.map(Average::new).map(Rival::Plain));
        rivals.extend(MEDIANS.map(Median::new).map(Rival::Median));
        Self {
            rivals,
            contest: Contest::new(horizon, handicaps),
        }
    }
}

impl Forecaster for MovingAverage {
    fn observe(&mut self, value: f64) {
        let value = usable(value);
        if let Some(value) = value {
            self.rivals.iter_mut().for_each(|rival| rival.add(value));
        }
        self.contest.step(
            value,
            std::array::from_fn(|rival| self.rivals[rival].forecast()),
        );
    }

    fn predict(&self) -> f64 {
        self.contest.forecast()
    }
}

impl Rival {
    fn add(&mut self, value: f64) {
        match self {
            Self::Plain(average) => average.add(value),
            Self::Guarded(average) => average.add(value),
            Self::Median(median) => median.add(value),
        }
    }

    fn forecast(&self) -> f64 {
        match self {
            Self::Plain(average) => average.mean(),
            Self::Guarded(average) => average.forecast(),
            Self::Median(median) => median.get(),
        }
    }
}
