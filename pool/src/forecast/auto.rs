use std::collections::VecDeque;

use super::average::Average;
use super::contest::Contest;
use super::{Autoregression, Forecaster, Lstm, MovingAverage, bounded_horizon, usable};

const NAMES: [&str; 3] = ["moving_average", "autoregression", "lstm"];

/// How much better than the moving average a model must be. A smaller lead is mostly luck, and
/// the moving average copes best with a change of level.
const HANDICAP: f64 = 0.02;

/// Observations over which [`Auto::error`] is averaged.
const ERROR_MEMORY: f64 = 100.0;

/// Runs a [`MovingAverage`], an [`Autoregression`] and an [`Lstm`] side by side, and follows
/// whichever has had the least recent error.
///
/// It stays on the moving average until another model is clearly better. The same observations
/// always give the same forecasts.
///
/// ```
/// let mut forecaster = littlepool::forecast::Auto::new(10);
/// forecaster.observe(120.0);
/// assert_eq!(forecaster.predict(), 120.0);
/// assert_eq!(forecaster.model(), "moving_average");
/// ```
#[derive(Clone, Debug)]
pub struct Auto {
    horizon: usize,
    moving_average: MovingAverage,
    autoregression: Autoregression,
    lstm: Lstm,
    contest: Contest<3>,
    /// The forecasts given out whose steps have yet to come, oldest first.
    issued: VecDeque<f64>,
    error: Average,
}

impl Auto {
    /// A forecaster that looks `horizon` steps ahead.
    pub fn new(horizon: usize) -> Self {
        Self {
            horizon: bounded_horizon(horizon),
            moving_average: MovingAverage::new(horizon),
            autoregression: Autoregression::new(horizon),
            lstm: Lstm::new(horizon),
            contest: Contest::new(horizon, [0.0, HANDICAP, HANDICAP]),
            issued: VecDeque::new(),
            error: Average::new(ERROR_MEMORY.recip()),
        }
    }

    /// [`Forecaster::observe`], without the need to import the trait.
    pub fn observe(&mut self, value: f64) {
        if self.issued.is_empty() && usable(value).is_none() {
            return;
        }
        self.score_own_forecast(value);
        let models: [&mut dyn Forecaster; 3] = [
            &mut self.moving_average,
            &mut self.autoregression,
            &mut self.lstm,
        ];
        let forecasts = models.map(|model| {
            model.observe(value);
            model.predict()
        });
        self.contest.step(usable(value), forecasts);
        self.issued.push_back(self.predict());
    }

    /// [`Forecaster::predict`], without the need to import the trait.
    pub fn predict(&self) -> f64 {
        self.contest.forecast()
    }

    /// The name of the model in use: `moving_average`, `autoregression` or `lstm`. More may be
    /// added.
    pub fn model(&self) -> &'static str {
        NAMES[self.contest.leader()]
    }

    /// The mean absolute error of the forecasts given, over about the last hundred steps. It is
    /// zero until the first forecast has fallen due.
    pub fn error(&self) -> f64 {
        self.error.mean()
    }

    fn score_own_forecast(&mut self, value: f64) {
        if self.issued.len() == self.horizon
            && let Some((forecast, actual)) = self.issued.pop_front().zip(usable(value))
        {
            self.error.add((forecast - actual).abs());
        }
    }
}

impl Forecaster for Auto {
    fn observe(&mut self, value: f64) {
        Auto::observe(self, value);
    }

    fn predict(&self) -> f64 {
        Auto::predict(self)
    }
}
