//! What the contenders need in order to decide.

use std::time::Duration;

use littlepool::unstable::{CpuProbe, Sizer};

use super::setup::Machine;

/// A [`Contender`](super::Contender) at work.
#[derive(Debug)]
pub(super) enum Manager {
    Sized(Box<Sizer>),
    Fixed,
    OnDemand,
}

/// The simulated CPU at one look.
pub(super) struct Probe<'a> {
    pub machine: Machine,
    pub used: Duration,
    /// Whether the running task with this key is on a core or waits for one.
    pub computes: &'a dyn Fn(usize) -> bool,
}

impl CpuProbe for Probe<'_> {
    fn cores(&mut self) -> f64 {
        self.machine.cores
    }

    fn process_time(&mut self) -> Option<Duration> {
        Some(self.used)
    }

    fn is_runnable(&mut self, thread: u32, _run_age: Duration) -> Option<bool> {
        (self.machine.thread_signals).then(|| (self.computes)(thread as usize))
    }
}
