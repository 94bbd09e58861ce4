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
    /// The most workers for surging kinds together. It equals `max` if the user set that.
    pub max_surging: usize,
    /// The wait that the pool may spend to save threads. With none, it starts workers at once.
    pub wait_target: Option<Duration>,
    /// How long a surplus worker is kept, if the user overrides the pool's own choice.
    pub keep_alive: Option<Duration>,
}

impl Settings {
    /// Those of `Pool::new()`. Surging kinds get as many threads as tokio's blocking pool has.
    pub const DEFAULT: Self = Self {
        min: 1,
        max: 1_024,
        max_surging: 512,
        wait_target: None,
        keep_alive: None,
    };

    /// These settings, with a worker range that the user chose.
    #[must_use]
    pub const fn with_workers(self, min: usize, max: usize) -> Self {
        Self {
            min,
            max,
            max_surging: max,
            ..self
        }
    }

    /// These settings, with a wait target that the user chose.
    #[must_use]
    pub const fn with_target(self, target: Duration) -> Self {
        Self {
            wait_target: Some(target),
            ..self
        }
    }

    /// The wait past which a run is reported as late.
    pub const fn target(&self) -> Duration {
        match self.wait_target {
            Some(target) => target,
            None => Duration::from_millis(10),
        }
    }
}

/// The pool at one moment. Counts and times are totals since it was built.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// The time since the pool was built.
    pub now: Duration,
    /// How long a worker has lately taken to start.
    pub startup: Duration,
    /// Whether the latest attempt to start a worker failed.
    pub starts_failing: bool,
    /// Workers whose thread or start hook is still starting.
    pub starting: usize,
    /// Runs in progress.
    pub running: usize,
    /// The most workers that were awake at once since the last reading.
    pub peak_running: usize,
    /// Ready runs, but for those that a lane's limits keep back.
    pub backlog: usize,
    /// Those of them that no [`Hold`] keeps back either.
    pub startable: usize,
    /// The age of the oldest run in the backlog.
    pub oldest_ready: Duration,
    /// Runs that have ended.
    pub runs_finished: u64,
    /// Tasks refused or shed for lack of room or time: load that more workers could have served.
    pub turned_away: u64,
    /// The waits of the runs started.
    pub wait_time: Duration,
    /// The lengths of the runs finished.
    pub finished_time: Duration,
    /// Each kind that has runs, or has had any since it was last read, in any order. A kind that
    /// is left out is taken to have none.
    pub kinds: Vec<KindReading>,
}

/// Identifies a kind of task within one pool. Ids are small, and count up from zero.
pub type KindId = u16;

/// One kind's part of a [`Reading`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KindReading {
    /// The kind.
    pub id: KindId,
    /// The cap that the user set. The pool applies it, so it is not among a decision's holds.
    pub max_running: Option<usize>,
    /// Its runs in progress, in any order.
    pub running: Vec<RunInProgress>,
    /// Its ready runs, whatever keeps them back.
    pub backlog: usize,
    /// The age of the oldest of them.
    pub oldest_ready: Duration,
    /// Its runs that have ended.
    pub runs_finished: u64,
    /// Its tasks that were refused or shed for lack of room or time.
    pub turned_away: u64,
    /// The lengths of its finished runs.
    pub finished_time: Duration,
    /// Its runs of 100 µs or more that ended since it was last read, or a few hundred of them.
    pub finished: Vec<FinishedRun>,
    /// What a sample of its recent runs did, once there is one.
    pub cpu: Option<CpuUse>,
}

/// A run that a worker is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunInProgress {
    /// When it started, as [`Reading::now`] counts time.
    pub started: Duration,
    /// What [`CpuProbe::is_runnable`] knows its worker by.
    pub thread: u32,
}

/// A run that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FinishedRun {
    /// When it started, as [`Reading::now`] counts time.
    pub started: Duration,
    /// How long it lasted.
    pub length: Duration,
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
/// Holds may overlap. A run starts if every hold on its kind has room, or if its kind has no run
/// in progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// In ascending order.
    pub kinds: Vec<KindId>,
    /// At least 1. Runs in progress are never interrupted, so there may be more for a while.
    pub most_running: usize,
    /// Whether these kinds start only when no other has a run ready.
    pub goes_last: bool,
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
    /// The kinds that are at a limit. It is empty if and only if `limit` is `None`.
    pub kind_limits: Vec<(KindId, Limit)>,
    /// An entry for the log, if the size or the limit changed.
    pub resize: Option<Resize>,
    /// How soon to look again. `None` is not until work finds no free worker.
    pub look_again: Option<Duration>,
    /// Whether a startable run that finds no free worker should bring the next look forward.
    pub alarm: bool,
    /// What the policy expects, if it forecasts.
    pub forecast: Option<Forecast>,
}

/// What the system can tell about the CPU. Each call may cost a system call, so sizing asks only
/// when the answer matters.
pub trait CpuProbe {
    /// The cores' worth of CPU that the process may use: above zero, and possibly fractional.
    fn cores(&mut self) -> f64;
    /// The CPU time of the process and of its children that have ended, if the system tells.
    fn process_time(&mut self) -> Option<Duration>;
    /// Whether a worker, or a process that its run has started, is on a core or waiting for one.
    /// `None` if the system does not tell.
    fn is_runnable(&mut self, thread: u32, run_age: Duration) -> Option<bool>;
}
