use std::collections::VecDeque;

use super::average::Average;
use super::contest::Contest;
use super::{Autoregression, Forecaster, Lstm, MovingAverage, bounded_horizon, usable};

const NAMES: [&str; 3] = ["moving_average", "autoregression", "lstm"];
const LSTM: usize = 2;

/// How much better than the moving average a model must be. A smaller lead is mostly luck, and
/// the moving average copes best with a change of level.
const HANDICAP: f64 = 0.02;

/// Training the LSTM costs more than all the rest. So after this many steps, in which it learns
/// from nothing, it trains on every step only while it is in use.
const LSTM_FIRST_STEPS: u64 = 1_000;
/// While another model leads, the LSTM trains on one step in this many.
const LSTM_LOSING_STRIDE: u64 = 8;

/// Observations over which [`Auto::error`] is averaged.
const ERROR_MEMORY: f64 = 100.0;

/// Runs a [`MovingAverage`], an [`Autoregression`] and an [`Lstm`] side by side, and follows
/// whichever has had the least recent error.
///
/// It stays on the moving average until another model is clearly better. The same observations
/// always give the same forecasts. After 1,000 steps it trains the LSTM on only one step in eight,
/// unless that is the model in use.
///
/// The tests hold its error to at most 15% above that of the best fixed average, on series with
/// noise, heavy tails, spikes, trends, random walks, changes of level and long silences. It does
/// worse when a pattern stops suddenly, because it follows the model that learnt the pattern for
/// some dozens of steps more.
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
    steps: u64,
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
            steps: 0,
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
        self.moving_average.observe(value);
        self.autoregression.observe(value);
        if self.trains_lstm() {
            self.lstm.observe(value);
        } else {
            self.lstm.remember(value);
        }
        self.steps += 1;
        let forecasts = [
            self.moving_average.predict(),
            self.autoregression.predict(),
            self.lstm.predict(),
        ];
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

    fn trains_lstm(&self) -> bool {
        self.steps < LSTM_FIRST_STEPS
            || self.contest.leader() == LSTM
            || self.steps.is_multiple_of(LSTM_LOSING_STRIDE)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lstm_trains_less_while_it_loses_and_can_still_come_back() {
        let mut auto = Auto::new(1);
        let trained_share = |auto: &mut Auto, steps: u32, next: &mut dyn FnMut() -> f64| {
            let trained = (0..steps).filter(|_| {
                auto.observe(next());
                auto.trains_lstm()
            });
            trained.count() as f64 / f64::from(steps)
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let mut noise = || 100.0 * rng.f64();
        assert_eq!(trained_share(&mut auto, 900, &mut noise), 1.0);
        trained_share(&mut auto, 100, &mut noise);
        assert!(trained_share(&mut auto, 1_000, &mut noise) < 0.2);

        // The logistic map follows from its last value, but not linearly.
        let mut x = 0.3;
        let mut chaos = || {
            x *= 3.99 * (1.0 - x);
            100.0 * x
        };
        trained_share(&mut auto, 5_000, &mut chaos);
        assert_eq!(auto.model(), "lstm");
        assert_eq!(trained_share(&mut auto, 200, &mut chaos), 1.0);
    }
}
