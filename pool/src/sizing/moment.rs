//! A reading in the form that the parts of sizing compute with. All their times are in seconds.

use std::ops::{Add, Sub};

use super::reading::{Reading, Settings};

/// Timers and thread starts are too coarse to aim for less.
const SHORTEST_TARGET: f64 = 1e-3;

/// This many targets without a start is a stall.
const STALL_TARGETS: f64 = 4.0;

/// What happened in some span of time. The span since the pool was built is a mark, and the
/// difference of two marks is the span between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Span {
    pub time: f64,
    /// Runs that became ready or were turned away.
    pub offered: f64,
    pub finished: f64,
    /// Time spent in runs, unfinished ones included.
    pub busy: f64,
    /// The whole lengths of the runs that finished.
    pub finished_time: f64,
    pub waited: f64,
}

impl Span {
    pub fn throughput(&self) -> f64 {
        self.finished / self.time.max(f64::MIN_POSITIVE)
    }

    pub fn mean_running(&self) -> f64 {
        self.busy / self.time.max(f64::MIN_POSITIVE)
    }

    /// Worker time for each run finished. Unlike the mean of finished runs, it rises as soon as
    /// runs get stuck.
    pub fn run_time(&self) -> f64 {
        self.busy / self.finished.max(1.0)
    }

    pub fn scaled(self, factor: f64) -> Self {
        self.combine(self, |figure, _| factor * figure)
    }

    /// What this work and another did together, in the same time.
    pub fn beside(self, other: Self) -> Self {
        Self {
            time: self.time,
            ..self + other
        }
    }

    fn combine(self, other: Self, with: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            time: with(self.time, other.time),
            offered: with(self.offered, other.offered),
            finished: with(self.finished, other.finished),
            busy: with(self.busy, other.busy),
            finished_time: with(self.finished_time, other.finished_time),
            waited: with(self.waited, other.waited),
        }
    }
}

impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |a, b| a + b)
    }
}

impl Sub for Span {
    type Output = Self;

    /// Counters are not read at one instant, and queued runs can be cancelled, so a total may dip.
    fn sub(self, earlier: Self) -> Self {
        self.combine(earlier, |a, b| (a - b).max(0.0))
    }
}

/// One look at the pool.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub time: f64,
    pub mark: Span,
    pub target: f64,
    pub startup: f64,
    /// The size decided before this look, within the worker range.
    pub size: usize,
    pub pool: Reading,
    pub settings: Settings,
}

impl Moment {
    pub fn new(settings: Settings, pool: Reading, size: usize) -> Self {
        let time = pool.now.as_secs_f64();
        let finished_time = pool.finished_time.as_secs_f64();
        Self {
            time,
            mark: Span {
                time,
                offered: pool.runs_started as f64 + pool.backlog as f64 + pool.turned_away as f64,
                finished: pool.runs_finished as f64,
                busy: finished_time + pool.running_time.as_secs_f64(),
                finished_time,
                waited: pool.wait_time.as_secs_f64(),
            },
            target: settings.wait_target.as_secs_f64().max(SHORTEST_TARGET),
            startup: pool.startup.as_secs_f64(),
            size: size.min(settings.max).max(settings.min),
            pool,
            settings,
        }
    }

    /// Whether a worker ordered for a waiting run comes too late for that run.
    pub fn slow_start(&self) -> bool {
        self.startup > self.target
    }

    /// A time without progress that counts as a stall.
    pub fn stall(&self) -> f64 {
        STALL_TARGETS * self.target
    }

    /// The runs that are ready or in progress.
    pub fn runs(&self) -> usize {
        self.pool.running.saturating_add(self.pool.backlog)
    }
}
