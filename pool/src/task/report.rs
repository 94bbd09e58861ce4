//! What a user is told about one task.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::{Label, Outcome, TaskTimes};
use crate::kind::KindId;

/// One task's timings, as [`Builder::on_task_end`](crate::Builder::on_task_end) gets them.
#[derive(Clone, Debug)]
pub struct TaskReport {
    pub(crate) label: Label,
    pub(crate) times: TaskTimes,
}

impl TaskReport {
    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.times.outcome
    }

    /// How long it was ready and not running, summed over its runs.
    pub fn queue_wait(&self) -> Duration {
        Duration::from_nanos(self.times.queue_wait)
    }

    /// The time inside its runs; zero if it never started.
    pub fn service_time(&self) -> Duration {
        Duration::from_nanos(self.times.service_time.unwrap_or(0))
    }

    /// The time from its acceptance to its outcome.
    pub fn sojourn(&self) -> Duration {
        Duration::from_nanos(self.times.sojourn)
    }
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Run,
    /// A task's end hook, a destructor of it or its output, or its joiner's waker.
    WrapUp,
    /// Users' code that belongs to no task on a worker.
    Callback,
}

/// A run in progress, from [`Pool::running_tasks`](crate::Pool::running_tasks).
///
/// A hook, a destructor, a waker or a policy is listed too once it has lasted 10 ms. At the end of a
/// task's run it has that task's name. Otherwise its name says what it is, such as `on_worker_start`.
#[derive(Clone, Debug)]
pub struct RunningTask {
    pub(crate) label: Label,
    pub(crate) age: Duration,
    pub(crate) is_stuck: bool,
    pub(crate) stage: Stage,
    pub(crate) kind: Option<KindId>,
    pub(crate) thread_id: u32,
}

impl RunningTask {
    /// The [id](crate::stats::KindStats::id) of its kind, unless this is code outside any task.
    pub fn kind(&self) -> Option<usize> {
        self.kind.map(usize::from)
    }

    /// The id by which Linux lists its thread. `None` on other systems.
    pub fn thread_id(&self) -> Option<u32> {
        Some(self.thread_id).filter(|&id| id != 0)
    }

    /// How long this run has lasted.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// Whether it has lasted longer than [`Builder::stuck_after`](crate::Builder::stuck_after).
    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }
}

impl fmt::Display for RunningTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.stage, self.name()) {
            (Stage::Callback, Some(name)) => {
                let (location, age) = (self.location(), self.age);
                return write!(f, "{name}, from {location}, has run for {age:.1?}");
            }
            (Stage::WrapUp, _) => f.write_str("a hook, destructor or waker at the end of ")?,
            _ => {}
        }
        match self.name() {
            Some(name) => write!(f, "task {name:?}")?,
            None => f.write_str("a task")?,
        }
        if let Some(lane) = self.lane() {
            write!(f, " in lane {lane:?}")?;
        }
        write!(
            f,
            ", spawned at {}, has run for {:.1?}",
            self.location(),
            self.age
        )
    }
}

macro_rules! label_accessors {
    ($($labelled:ty),*) => {$(
        impl $labelled {
            /// The name that [`TaskBuilder::name`](crate::TaskBuilder::name) gave the task.
            pub fn name(&self) -> Option<&str> {
                self.label.name.as_deref()
            }

            /// The name of its lane.
            pub fn lane(&self) -> Option<&str> {
                self.label.lane.as_deref()
            }

            /// Where in the source it was spawned.
            pub fn location(&self) -> &'static Location<'static> {
                self.label.location
            }
        }
    )*};
}

label_accessors!(TaskReport, RunningTask);
