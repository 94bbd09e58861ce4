//! Flags that vary a load.

use std::time::Duration;

use anyhow::{Result, ensure};
use littlepool::unstable::{CpuProbe, SystemCpu};

use crate::flags;
use crate::load::{Kind, Scenario};

/// How far a scenario's rates and lengths may be scaled, either way.
const MAX_SCALE: f64 = 100.0;

#[derive(Debug, clap::Args)]
pub struct Scaling {
    /// Multiplies the number of tasks that arrive
    #[arg(long, value_name = "N", default_value = "1", value_parser = flags::positive_number)]
    pub scale: f64,
    /// Multiplies the length of each task
    #[arg(long, value_name = "N", default_value = "1", value_parser = flags::positive_number)]
    pub length_scale: f64,
    /// Seeds random arrival times and task lengths
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}

impl Scaling {
    pub fn scenario(&self, kind: Kind, cores: f64, target: Option<Duration>) -> Result<Scenario> {
        for (flag, scale) in [
            ("--scale", self.scale),
            ("--length-scale", self.length_scale),
        ] {
            let range = MAX_SCALE.recip()..=MAX_SCALE;
            ensure!(
                range.contains(&scale),
                "{flag} must be from {} to {MAX_SCALE} for a scenario",
                range.start()
            );
        }
        let usual = Scenario::new(kind, cores, self.seed);
        let target = target.unwrap_or(usual.target);
        Ok(Scenario {
            rate_scale: self.scale,
            length_scale: self.length_scale,
            target,
            ..usual
        })
    }
}

/// The cores that this process may use, as the pool counts them.
pub fn cores() -> f64 {
    SystemCpu::new().cores()
}
