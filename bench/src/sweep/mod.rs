//! Judges sizing on seeded random loads, in the simulator.

mod healthy;
mod lengths;
mod mix;
mod saturated;
mod score;
mod tally;

use std::time::Duration;

use fastrand::Rng;

pub use healthy::Healthy;
pub use mix::{Mix, MixScore, Role};
pub use saturated::Saturated;
pub use score::{HealthyScore, SaturatedScore};
pub use tally::Tally;

/// A pool's default maximum.
const MAX_WORKERS: usize = 512;

fn draw_target(rng: &mut Rng) -> Duration {
    Duration::from_secs_f64(lengths::log_uniform(rng, 0.002..=0.05))
}
