//! A reading in the form that the parts of sizing compute with. All their times are in seconds.

use std::ops::Sub;
use std::time::Duration;

use super::reading::{Reading, RunInProgress, Settings};

/// Timers and thread starts are too coarse to aim for less.
const SHORTEST_TARGET: f64 = 1e-3;

/// What happened in some span of time. The span since the pool was built is a mark, and the
/// difference of two marks is the span between them.
#[derive(Clone, Copy, Debug, Default)]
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
}

impl Sub for Span {
    type Output = Self;

    /// Counters are not read at one instant, and queued runs can be cancelled, so a total may dip.
    fn sub(self, earlier: Self) -> Self {
        Self {
            time: (self.time - earlier.time).max(0.0),
            offered: (self.offered - earlier.offered).max(0.0),
            finished: (self.finished - earlier.finished).max(0.0),
            busy: (self.busy - earlier.busy).max(0.0),
            finished_time: (self.finished_time - earlier.finished_time).max(0.0),
            waited: (self.waited - earlier.waited).max(0.0),
        }
    }
}

/// One look at the pool.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment<'a> {
    pub time: f64,
    pub target: f64,
    pub startup: f64,
    /// The size decided before this look, within the worker range.
    pub size: usize,
    pub pool: &'a Reading,
    pub settings: &'a Settings,
}

impl<'a> Moment<'a> {
    pub fn new(settings: &'a Settings, pool: &'a Reading, size: usize) -> Self {
        Self {
            time: pool.now.as_secs_f64(),
            target: settings.target().as_secs_f64().max(SHORTEST_TARGET),
            startup: pool.startup.as_secs_f64(),
            size: size.min(settings.max).max(settings.min),
            pool,
            settings,
        }
    }

    /// What the whole pool has done since it was built.
    pub fn mark(&self) -> Span {
        let pool = self.pool;
        let in_progress = pool.kinds.iter().flat_map(|kind| &kind.running);
        let ages: f64 = in_progress.map(|run| self.age(run)).sum();
        Span {
            time: self.time,
            offered: pool.runs_finished as f64 + self.runs() as f64 + pool.turned_away as f64,
            finished: pool.runs_finished as f64,
            busy: pool.finished_time.as_secs_f64() + ages,
            finished_time: pool.finished_time.as_secs_f64(),
            waited: pool.wait_time.as_secs_f64(),
        }
    }

    pub fn age(&self, run: &RunInProgress) -> f64 {
        (self.time - run.started.as_secs_f64()).max(0.0)
    }

    /// Whether a worker ordered for a waiting run comes too late for that run.
    pub fn slow_start(&self) -> bool {
        self.startup > self.target
    }

    /// Whether every ready run is to get a worker at once.
    pub fn is_eager(&self) -> bool {
        self.settings.wait_target.is_none() && !self.slow_start()
    }

    /// How long a run may wait before it is late. The rest of the target is for a worker to start.
    pub fn patience(&self) -> f64 {
        (self.target / 2.0 - self.startup).max(self.target / 4.0)
    }

    /// The runs that are ready or in progress.
    pub fn runs(&self) -> usize {
        self.pool.running.saturating_add(self.pool.backlog)
    }
}

/// Seconds as a `Duration`, however far out of range.
pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
