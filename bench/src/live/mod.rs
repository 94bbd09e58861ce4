//! Plays a load on real threads, and measures it from outside the pool.
//!
//! One thread, the caller's, submits the tasks and collects their times. Workers are counted as the
//! threads that the process gains, so only one run should be in progress at a time.

mod compute;
mod dependency;
mod executor;
mod player;
mod task;
mod threads;
mod watcher;

use std::time::Duration;

use anyhow::Result;

pub use compute::{calibrate, compute};
pub use dependency::LiveDependency;
pub use executor::Executor;

use crate::load::Load;
use crate::outcome::Outcome;

/// The most tasks that may be unfinished at once. A run that passes it fails, to spare the memory.
pub const MAX_BACKLOG: usize = 2_000_000;

/// What a live run yields.
#[derive(Clone, Debug)]
pub struct Played {
    /// The figures. A wait runs from the moment of submission.
    pub outcome: Outcome,
    /// 99% of tasks were submitted within this time of when they were due.
    pub late_p99: Duration,
}

/// A run in progress.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The time since the load began.
    pub elapsed: Duration,
    /// The tasks that have finished.
    pub finished: u64,
    /// The worker threads.
    pub workers: usize,
}

/// Plays `load`, then stops the executor.
///
/// `on_progress` is called about twenty times a second. It must be quick, and an error from it ends
/// the run.
pub fn play(
    load: Load,
    executor: Executor,
    mut on_progress: impl FnMut(Progress) -> Result<()>,
) -> Result<Played> {
    let played = player::Player::new(load, &executor).play(&mut on_progress);
    executor.stop();
    played
}
