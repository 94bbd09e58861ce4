//! Judges sizing on seeded random loads, in the simulator.

mod healthy;
mod lengths;
mod mix;
mod program;
mod reference;
mod saturated;
mod score;
mod tally;

use std::time::Duration;

use fastrand::Rng;
use littlepool::unstable::Settings;

pub use healthy::Healthy;
pub use mix::{Mix, MixScore, Role};
pub use program::Program;
pub use reference::ReferenceScore;
pub use saturated::Saturated;
pub use score::{HealthyScore, SaturatedScore};
pub use tally::Tally;

/// The most workers that one kind in trouble gets in a default pool.
const MAX_WORKERS: usize = Settings::DEFAULT.max_surging;

fn draw_target(rng: &mut Rng) -> Duration {
    Duration::from_secs_f64(lengths::log_uniform(rng, 0.002..=0.05))
}
