mod adam;
mod network;

use std::fmt;

use self::adam::Adam;
use self::network::{Network, WINDOW};
use super::history::{History, Scale};
use super::{Forecaster, bounded_horizon, usable};

/// How far back training samples are drawn from. Trained on the newest sample alone, the network
/// forgets one part of a cycle while it learns the next.
const REPLAY: usize = 2048;

/// Samples trained on for each observation.
const BATCH: usize = 2;

/// Training steps over which the weights that forecast are averaged.
const AVERAGE_OVER: f32 = 50.0;

/// The most that an input or a target can be, in spreads of its window.
const LARGEST: f64 = 8.0;

/// A long short-term memory network that trains as it observes.
///
/// It has one layer of 16 cells, and reads the last 96 values, scaled by their own mean and spread.
/// Each observation brings one step of Adam on the squared error of samples replayed from the last
/// 2,048, by back-propagation through time.
#[derive(Clone)]
pub struct Lstm {
    horizon: usize,
    history: History,
    trained: Network,
    /// A running average of `trained`, free of the jitter of its last few steps.
    averaged: Network,
    adam: Adam,
    rng: fastrand::Rng,
}

impl Lstm {
    /// A forecaster that looks `horizon` steps ahead, with a fixed seed.
    pub fn new(horizon: usize) -> Self {
        Self::with_seed(horizon, 0)
    }

    /// As [`Lstm::new`], with `seed` choosing the first weights and the samples replayed.
    pub fn with_seed(horizon: usize, seed: u64) -> Self {
        let horizon = bounded_horizon(horizon);
        let mut rng = fastrand::Rng::with_seed(seed);
        let trained = Network::random(&mut rng);
        Self {
            horizon,
            history: History::new(WINDOW - 1, REPLAY + WINDOW + horizon),
            averaged: trained.clone(),
            trained,
            adam: Adam::new(),
            rng,
        }
    }

    /// Takes a value without training on it. It can still be replayed later.
    pub(super) fn remember(&mut self, value: f64) {
        self.history.push(value);
    }

    fn train(&mut self) {
        let values = self.history.values();
        let Some(samples) = values.len().checked_sub(WINDOW + self.horizon) else {
            return;
        };
        let mut gradient = None;
        for _ in 0..BATCH {
            // Drawn as a u32, so that a seed means the same on every platform.
            let start = self.rng.u32(..=samples as u32) as usize;
            let sample = &values[start..start + WINDOW + self.horizon];
            if let Some((inputs, scale)) = scaled(&sample[..WINDOW]) {
                let target = scale_value(sample[sample.len() - 1], scale);
                self.trained.add_gradient(
                    &inputs,
                    target,
                    gradient.get_or_insert_with(Network::zero),
                );
            }
        }
        if let Some(gradient) = gradient {
            self.adam
                .step(self.trained.weights_mut(), gradient.weights());
            let averages = self.averaged.weights_mut();
            for (average, weight) in averages.iter_mut().zip(self.trained.weights()) {
                *average += (weight - *average) * AVERAGE_OVER.recip();
            }
        }
    }
}

/// The network's inputs for the end of `values`, unless that is flat.
fn scaled(values: &[f64]) -> Option<([f32; WINDOW], Scale)> {
    let window = values.last_chunk::<WINDOW>()?;
    let scale = Scale::of(window)?;
    Some((window.map(|value| scale_value(value, scale)), scale))
}

fn scale_value(value: f64, scale: Scale) -> f32 {
    ((value - scale.mean) / scale.spread).clamp(-LARGEST, LARGEST) as f32
}

impl Forecaster for Lstm {
    fn observe(&mut self, value: f64) {
        self.remember(value);
        if usable(value).is_some() {
            self.train();
        }
    }

    fn predict(&self) -> f64 {
        let values = self.history.values();
        let forecast = scaled(values).and_then(|(inputs, scale)| {
            usable(scale.mean + scale.spread * f64::from(self.averaged.output(&inputs)))
        });
        forecast.or(values.last().copied()).unwrap_or(0.0)
    }
}

impl fmt::Debug for Lstm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lstm")
            .field("horizon", &self.horizon)
            .finish_non_exhaustive()
    }
}
