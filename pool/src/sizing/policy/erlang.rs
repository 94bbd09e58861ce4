//! The default policy.

use std::time::Duration;

use super::{Observation, Policy};
use crate::queueing::Mms;
use crate::sizing::scales::ON_TIME;

/// The default policy: the fewest workers with which an M/M/s queue starts 99% of runs within the
/// wait target, but no more than the load has lately used at once.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Erlang;

impl Erlang {
    /// The default policy.
    pub fn new() -> Self {
        Self
    }
}

impl Policy for Erlang {
    fn workers(&mut self, seen: &Observation) -> usize {
        let workers = fewest_workers(
            seen.arrival_rate,
            seen.mean_run_time,
            seen.wait_target,
            ON_TIME,
        );
        // Paced arrivals and a few clients vary less than the model's.
        workers.min(seen.most_of_use.unwrap_or(usize::MAX))
    }
}

/// The fewest M/M/s servers that start `share` of runs within `wait`.
pub(super) fn fewest_workers(rate: f64, run_time: Duration, wait: Duration, share: f64) -> usize {
    // The formula's cost grows with the load, and past this its slack is about 2%.
    const EXACT_UP_TO: f64 = 10_000.0;
    let load = rate * run_time.as_secs_f64();
    let roughly = (load + 2.5 * load.sqrt()).ceil() as usize;
    if load == 0.0 || load > EXACT_UP_TO {
        return roughly;
    }
    let service_rate = run_time.as_secs_f64().recip();
    Mms::fewest_servers(rate, service_rate, wait.as_secs_f64(), share).unwrap_or(roughly)
}
