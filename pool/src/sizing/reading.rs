//! What passes between a pool, live or simulated, and its sizing.

use std::time::Duration;

use super::{Forecast, Limit, Resize};

/// What the user asked for. It may change between two looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The fewest workers.
    pub min: usize,
    /// The most workers; at least 1.
    pub max: usize,
    /// 99% of runs should start within this time. Anything from zero to `Duration::MAX`.
    pub wait_target: Duration,
    /// How long a surplus worker is kept, if the user overrides the pool's own choice.
    pub keep_alive: Option<Duration>,
}

/// The pool's counters at one moment. Counts and times are totals since it was built.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// The time since the pool was built.
    pub now: Duration,
    /// Workers that can serve, busy ones that are due to retire included.
    pub workers: usize,
    /// Workers whose thread or start hook is still starting.
    pub starting: usize,
    /// How long a worker has lately taken to start.
    pub startup: Duration,
    /// Whether the latest attempt to start a worker failed.
    pub starts_failing: bool,
    /// Runs in progress.
    pub running: usize,
    /// The most workers that were awake at once since the last reading.
    pub peak_running: usize,
    /// Ready runs that a free worker could start now. Those that a lane's limits hold are left out,
    /// and those that a [`Hold`] keeps back are not.
    pub backlog: usize,
    /// Runs taken from a queue.
    pub runs_started: u64,
    /// Runs that have ended.
    pub runs_finished: u64,
    /// Runs that waited longer than the target.
    pub runs_over_target: u64,
    /// Tasks refused or shed for lack of room or time: load that more workers could have served.
    pub turned_away: u64,
    /// The waits of the runs started.
    pub wait_time: Duration,
    /// The lengths of the runs finished.
    pub finished_time: Duration,
    /// How long the runs in progress have lasted so far, summed.
    pub running_time: Duration,
}

/// Identifies a kind of task within one pool. Ids are small, and count up from zero.
pub type KindId = u16;

/// One kind's part of a [`Reading`], with the same meanings.
///
/// Sizing is given one for each kind that has runs, or has had any since it was last read. While
/// there is no [`Hold`], kinds with no run in progress may be left for a later look.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "as on `Reading`")]
pub struct KindReading {
    pub id: KindId,
    pub running: usize,
    /// Ready runs, those that a [`Hold`] keeps back included.
    pub backlog: usize,
    pub runs_started: u64,
    pub runs_finished: u64,
    pub runs_over_target: u64,
    pub turned_away: u64,
    pub wait_time: Duration,
    pub finished_time: Duration,
    pub running_time: Duration,
    /// What a sample of its recent runs did, once there is one.
    pub cpu: Option<CpuUse>,
}

/// The time that some runs spent on a core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuUse {
    /// As a share of their whole time.
    pub share: f64,
    /// For each run. Unlike a run's length, it does not grow when the thread is preempted.
    pub per_run: Duration,
}

/// A cap on the runs in progress of some kinds together. Other kinds pass their queued runs.
///
/// Of its kinds that have a run ready, the one with the fewest in progress goes next. Among
/// equals, it is the one that has had the least worker time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// In ascending order. A kind is in at most one hold.
    pub kinds: Vec<KindId>,
    /// At least 1. Runs in progress are never interrupted, so there may be more for a while.
    pub most_running: usize,
}

/// What sizing wants done.
#[derive(Clone, Debug)]
pub struct Decision {
    /// The number of workers to have, starting ones included.
    pub workers: usize,
    /// The number it would choose if there were no maximum.
    pub wanted: usize,
    /// Why more workers are not added, if the target is out of reach.
    pub limit: Option<Limit>,
    /// The holds to apply, in place of the last decision's.
    pub holds: Vec<Hold>,
    /// The kinds that are at a limit. It is empty if and only if `limit` is `None`, or no kind has runs.
    pub kind_limits: Vec<(KindId, Limit)>,
    /// The age of the oldest ready run, as far as the readings show it.
    pub oldest_ready: Duration,
    /// An entry for the log, if the size or the limit changed.
    pub resize: Option<Resize>,
    /// How soon to look again. `None` is not until work finds no free worker.
    pub look_again: Option<Duration>,
    /// Whether work that finds no free worker should bring the next look forward to that moment.
    pub alarm: bool,
    /// What the policy expects, if it forecasts.
    pub forecast: Option<Forecast>,
}

/// Lists when each of a kind's runs in progress started, as [`Reading::now`] counts time. It visits
/// every worker, so sizing asks only while runs pile up.
pub type RunStarts<'a> = &'a dyn Fn(KindId) -> Vec<Duration>;

/// What the system can tell about the CPU. Each call may cost a system call, so sizing asks only
/// when the answer matters.
pub trait CpuProbe {
    /// The CPU that the process may use.
    fn cores(&mut self) -> Cores;
    /// The CPU time that the process has used, if the system tells.
    fn process_time(&mut self) -> Option<Duration>;
    /// The state of at most `most` of the workers now in a run of the chosen kinds, if the system tells.
    fn sample_workers(&mut self, most: usize, of: &dyn Fn(KindId) -> bool) -> Option<WorkerSample>;
}

/// The CPU that the process may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cores {
    /// How many cores' worth; above zero, and possibly fractional.
    pub count: f64,
    /// Whether a quota sets `count`. Threads past a quota are stopped all together, so they are
    /// never seen to queue for a core.
    pub by_quota: bool,
}

/// What some busy workers were doing at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WorkerSample {
    /// The workers looked at.
    pub seen: usize,
    /// Those of them that were on a core or waiting for one. The rest were blocked.
    pub runnable: usize,
}
