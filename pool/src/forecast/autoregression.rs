use std::fmt;

use super::history::{History, Scale};
use super::least_squares::LeastSquares;
use super::season::{LONGEST_PERIOD, Season};
use super::{Forecaster, bounded_horizon, usable};

/// Recent values that each have a weight.
const LAGS: usize = 48;
const FEATURES: usize = LAGS + 7;

/// Steps between fits, which cost far more than adding a sample.
const REFIT_EVERY: u32 = 8;

/// The most that a feature or a target can be, in spreads of its window.
const LARGEST: f64 = 100.0;

/// A linear autoregression on the last 48 values, and on the values one period earlier.
///
/// It finds the period by itself, up to 2,048 steps. The fit favours recent samples and gives
/// little weight to outliers.
#[derive(Clone)]
pub struct Autoregression {
    horizon: usize,
    history: History,
    season: Season,
    period: Option<usize>,
    fit: LeastSquares<FEATURES>,
    typical_residual: f64,
    steps_to_refit: u32,
}

impl Autoregression {
    /// A forecaster that looks `horizon` steps ahead.
    pub fn new(horizon: usize) -> Self {
        let horizon = bounded_horizon(horizon);
        Self {
            horizon,
            history: History::new(LAGS, LONGEST_PERIOD + LAGS + horizon),
            season: Season::new(horizon),
            period: None,
            fit: LeastSquares::new(),
            typical_residual: 1.0,
            steps_to_refit: 0,
        }
    }

    /// What was known at the end of `past`, and the unit it is in. Values are relative to the last
    /// one, so a fit that has learnt nothing predicts no change.
    fn features(&self, past: &[f64]) -> Option<([f64; FEATURES], f64)> {
        let window = past.last_chunk::<{ LAGS + 1 }>()?;
        let Scale { spread, .. } = Scale::of(window)?;
        let last = window[LAGS];
        let mut features = [0.0; FEATURES];
        for (feature, value) in features.iter_mut().zip(&window[..LAGS]) {
            *feature = value - last;
        }
        if let Some(then) = self
            .period
            .and_then(|period| past.len().checked_sub(period + 3))
        {
            let (then, ahead) = (then + 2, then + 2 + self.horizon);
            let seasonal = [then - 2, then - 1, then, ahead - 1, ahead, ahead + 1];
            for (feature, at) in features[LAGS..].iter_mut().zip(seasonal) {
                *feature = past[at] - last;
            }
        }
        // A constant term, for drift.
        features[FEATURES - 1] = spread;
        Some((
            features.map(|feature| (feature / spread).clamp(-LARGEST, LARGEST)),
            spread,
        ))
    }

    /// Adds the sample whose target has just been observed.
    fn learn(&mut self) -> Option<()> {
        let values = self.history.values();
        let past = &values[..values.len().checked_sub(self.horizon)?];
        let (features, spread) = self.features(past)?;
        let target = ((values.last()? - past.last()?) / spread).clamp(-LARGEST, LARGEST);
        // Huber's weights: beyond the typical residual, an error counts by size and not by square.
        let residual = (target - self.fit.apply(&features)).abs().max(1e-9);
        self.typical_residual += (residual - self.typical_residual) / 100.0;
        self.fit.add(
            &features,
            target,
            (self.typical_residual / residual).min(1.0),
        );
        Some(())
    }
}

impl Forecaster for Autoregression {
    fn observe(&mut self, value: f64) {
        self.history.push(value);
        if usable(value).is_none() {
            return;
        }
        self.season.learn(self.history.values());
        self.learn();
        if self.steps_to_refit == 0 {
            self.steps_to_refit = REFIT_EVERY;
            self.period = self.season.period();
            self.fit.solve();
        }
        self.steps_to_refit -= 1;
    }

    fn predict(&self) -> f64 {
        let values = self.history.values();
        let last = values.last().copied().unwrap_or(0.0);
        self.features(values)
            .and_then(|(features, spread)| usable(last + spread * self.fit.apply(&features)))
            .unwrap_or(last)
    }
}

impl fmt::Debug for Autoregression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Autoregression")
            .field("horizon", &self.horizon)
            .field("period", &self.period)
            .finish_non_exhaustive()
    }
}
