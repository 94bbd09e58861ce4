//! A trace as it is held in memory, and its limits.

use std::time::Duration;

/// The size of the largest file that is read.
pub const MAX_BYTES: u64 = 1 << 30;
/// The most rows that a trace may have.
pub const MAX_ROWS: usize = 10_000_000;
/// The most tasks that a trace's counts may add up to.
pub const MAX_TASKS: u64 = 10_000_000_000;

/// A trace, in order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// At least one row. The first is at time zero.
    pub rows: Vec<Row>,
    /// How long after its row's time a request may have come, if the times are too coarse to tell.
    pub resolution: Duration,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// Empty if nothing says what the tasks do, so that they only sleep.
    pub kinds: Vec<Kind>,
    /// The pool that wrote it, if one did.
    pub pool: Option<RecordedPool>,
}

/// One request, or one interval's requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The time since the first row.
    pub at: Duration,
    /// The time over which the tasks arrive: zero for a single request.
    pub length: Duration,
    /// The number of tasks.
    pub count: u64,
    /// How long each task ran, if a column says.
    pub duration: Option<Duration>,
    /// Its place in the trace's kinds.
    pub kind: u16,
    /// The part of each task that is computation.
    pub cpu_share: f32,
}

/// One kind of task in a trace.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kind {
    /// What the trace calls it.
    pub name: String,
    /// Where it is spawned, if a recording says.
    pub location: Option<String>,
    /// What it calls while it is not computing, if that has a limit.
    pub dependency: Option<Dependency>,
    /// The cap that the program set with `limit_kind`.
    pub max_running: Option<usize>,
    /// The mean length of its tasks, if a flag gives that and its rows have none.
    pub service: Option<Duration>,
}

/// A dependency, which several kinds may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// Equal for kinds that share it.
    pub id: usize,
    /// The calls that it serves at once.
    pub slots: usize,
}

/// The settings that a recorded pool had last, as far as the file gives them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedPool {
    /// The cores that the process could use.
    pub cores: Option<f64>,
    /// The fewest workers.
    pub min_workers: Option<usize>,
    /// The most workers.
    pub max_workers: Option<usize>,
    /// The wait target.
    pub target: Option<Duration>,
    /// Whether the program set no target, so that the pool starts workers at once.
    pub is_eager: bool,
    /// How long a surplus worker was kept, if that was set.
    pub keep_alive: Option<Duration>,
    /// How long a worker usually took to start.
    pub worker_start: Option<Duration>,
}

impl Row {
    pub(super) fn end(&self) -> Duration {
        self.at + self.length
    }

    /// Its duration, or zero.
    pub(super) fn seconds(&self) -> f64 {
        self.duration.unwrap_or_default().as_secs_f64()
    }
}

impl Trace {
    /// The number of tasks.
    pub fn tasks(&self) -> u64 {
        self.rows.iter().map(|row| row.count).sum()
    }

    /// The time from the first row to the end of the last.
    pub fn span(&self) -> Duration {
        self.rows.last().map_or(Duration::ZERO, Row::end)
    }

    /// Each kind's rows that have a length.
    pub(super) fn rows_by_kind(&mut self) -> Vec<Vec<&mut Row>> {
        let mut kinds: Vec<_> = self.kinds.iter().map(|_| Vec::new()).collect();
        for row in self.rows.iter_mut().filter(|row| row.duration.is_some()) {
            kinds[usize::from(row.kind)].push(row);
        }
        kinds
    }
}
