//! What a policy is told.

use std::time::Duration;

/// The pool and its recent load, as a [`Policy`](super::Policy) sees them.
///
/// Rates and times are of *runs*: one call of a closure or one poll of a future. They are averaged
/// over as long a time as the load has been steady, so they are smooth under a constant load and
/// quick to follow a change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observation {
    pub(crate) at: Duration,
    pub(crate) workers: usize,
    pub(crate) running: usize,
    pub(crate) queued: usize,
    pub(crate) arrivals: u64,
    pub(crate) arrival_rate: f64,
    pub(crate) mean_run_time: Duration,
    pub(crate) wait_ratio: f64,
    /// The most workers that the load has lately had a use for, if no more need stand ready.
    pub(crate) most_of_use: Option<usize>,
    pub(crate) wait_target: Duration,
    pub(crate) startup: Duration,
}

impl Observation {
    /// The time since the pool was built.
    pub fn at(&self) -> Duration {
        self.at
    }

    /// The pool's present size, workers that are still starting included.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Runs in progress.
    pub fn running(&self) -> usize {
        self.running
    }

    /// Ready runs that are waiting for a worker.
    pub fn queued(&self) -> usize {
        self.queued
    }

    /// Runs offered since the pool was built, those turned away for lack of room included.
    pub fn arrivals(&self) -> u64 {
        self.arrivals
    }

    /// Runs offered per second.
    pub fn arrival_rate(&self) -> f64 {
        self.arrival_rate
    }

    /// The mean length of a run. Runs still in progress count with their time so far.
    pub fn mean_run_time(&self) -> Duration {
        self.mean_run_time
    }

    /// The workers that the load keeps busy: arrival rate × mean run time.
    pub fn offered_load(&self) -> f64 {
        self.arrival_rate * self.mean_run_time.as_secs_f64()
    }

    /// Queue wait as a share of queue wait plus run time, from 0 to 1.
    pub fn wait_ratio(&self) -> f64 {
        self.wait_ratio
    }

    /// The time within which 99% of runs should start.
    pub fn wait_target(&self) -> Duration {
        self.wait_target
    }

    /// How long a worker has lately taken to start, its start hook included.
    pub fn worker_start_time(&self) -> Duration {
        self.startup
    }
}
