//! The distributions that task lengths are drawn from.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;

use crate::load::standard_exponential;

/// A number whose logarithm is uniform, so that each order of magnitude is as likely.
pub(super) fn log_uniform(rng: &mut Rng, range: RangeInclusive<f64>) -> f64 {
    range.start() * (range.end() / range.start()).powf(rng.f64())
}

pub(super) fn uniform(rng: &mut Rng, range: RangeInclusive<f64>) -> f64 {
    range.start() + (range.end() - range.start()) * rng.f64()
}

/// A distribution with a mean of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lengths {
    Constant,
    Exponential,
    LogNormal { sigma: f64 },
    Pareto { shape: f64 },
    Two { ratio: f64, long_share: f64 },
}

impl Lengths {
    /// Pareto lengths are cut off at this many means, so that a run can end.
    const LONGEST: f64 = 1_000.0;

    pub fn of_any_sort(rng: &mut Rng) -> Self {
        match rng.usize(..5) {
            0 => Self::Constant,
            1 => Self::Exponential,
            2 => Self::LogNormal {
                sigma: uniform(rng, 0.3..=2.0),
            },
            3 => Self::Pareto {
                shape: uniform(rng, 1.3..=3.0),
            },
            _ => Self::Two {
                ratio: log_uniform(rng, 2.0..=300.0),
                long_share: rng.f64().powi(2),
            },
        }
    }

    /// The sorts whose mean shows in a few thousand calls, so that throughput can be judged.
    pub fn light_tailed(rng: &mut Rng) -> Self {
        match rng.usize(..3) {
            0 => Self::Constant,
            1 => Self::Exponential,
            _ => Self::LogNormal {
                sigma: uniform(rng, 0.2..=1.0),
            },
        }
    }

    /// One length, for a mean in seconds.
    pub fn draw(self, rng: &mut Rng, mean: f64) -> Duration {
        let factor = match self {
            Self::Constant => 1.0,
            Self::Exponential => standard_exponential(rng),
            Self::LogNormal { sigma } => {
                let normal = (2.0 * standard_exponential(rng)).sqrt() * (TAU * rng.f64()).cos();
                (sigma * normal - sigma * sigma / 2.0).exp()
            }
            Self::Pareto { shape } => ((standard_exponential(rng) / shape).exp() * (shape - 1.0)
                / shape)
                .min(Self::LONGEST),
            Self::Two { ratio, long_share } => {
                let length = if rng.f64() < long_share { ratio } else { 1.0 };
                length / (1.0 + long_share * (ratio - 1.0))
            }
        };
        Duration::from_secs_f64(mean * factor)
    }
}
