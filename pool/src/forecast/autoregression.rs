use std::fmt;

use super::average::Average;
use super::history::{History, Scale};
use super::least_squares::LeastSquares;
use super::season::{LONGEST_PERIOD, Season};
use super::{Forecaster, bounded_horizon, usable};

/// Recent values that each have a weight.
const LAGS: usize = 48;

/// Values from one period earlier: three up to now, and three around the step to be forecast.
const SEASONAL: usize = 6;

/// The last is a constant, for drift.
const FEATURES: usize = LAGS + SEASONAL + 1;

/// Steps between fits, which cost far more than adding a sample.
const REFIT_EVERY: u32 = 8;

/// The most that a target can be, in spreads of its features.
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
    mean_residual: Average,
    steps_to_refit: u32,
}

impl Autoregression {
    /// A forecaster that looks `horizon` steps ahead.
    pub fn new(horizon: usize) -> Self {
        let horizon = bounded_horizon(horizon);
        Self {
            horizon,
            history: History::new(0, LONGEST_PERIOD + LAGS + horizon),
            season: Season::new(horizon),
            period: None,
            fit: LeastSquares::new(),
            mean_residual: Average::new(0.01),
            steps_to_refit: 0,
        }
    }

    /// What was known at the end of `past`, and the unit it is in. Values are relative to the last
    /// one, so a fit that has learnt nothing predicts no change.
    fn features(&self, past: &[f64]) -> Option<([f64; FEATURES], f64)> {
        let (&last, earlier) = past.split_last()?;
        let mut values = [last; FEATURES];
        values[..LAGS].copy_from_slice(earlier.last_chunk::<LAGS>()?);
        if let Some(then) = self
            .period
            .and_then(|period| earlier.len().checked_sub(period))
            && then >= 2
        {
            let ahead = then + self.horizon;
            let seasonal = [then - 2, then - 1, then, ahead - 1, ahead, ahead + 1];
            values[LAGS..][..SEASONAL].copy_from_slice(&seasonal.map(|step| past[step]));
        }
        // The seasonal values count towards the spread, so a burst can be foreseen from silence.
        let Scale { spread, .. } = Scale::of(&values)?;
        let mut features = values.map(|value| (value - last) / spread);
        features[FEATURES - 1] = 1.0;
        Some((features, spread))
    }

    /// Adds the sample whose target has just been observed.
    fn learn(&mut self) -> Option<()> {
        let values = self.history.values();
        let past = &values[..values.len().checked_sub(self.horizon)?];
        let (features, spread) = self.features(past)?;
        let target = ((values.last()? - past.last()?) / spread).clamp(-LARGEST, LARGEST);
        // Huber's weights: beyond a usual residual, an error counts by size and not by square.
        let residual = (target - self.fit.apply(&features)).abs().max(1e-9);
        self.mean_residual.add(residual);
        let threshold = self.mean_residual.mean().min(1.0);
        self.fit
            .add(&features, target, (threshold / residual).min(1.0));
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
