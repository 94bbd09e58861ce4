//! A task's id, and what its abort handles share with it.

use std::fmt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Identifies a task within the process. The order of ids says nothing about the order of tasks.
///
/// ```
/// let [first, second] = [1, 2].map(|number| littlepool::spawn(async move { number }));
/// assert_ne!(first.id(), second.id());
/// assert_eq!(first.id(), first.abort_handle().id());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TaskId(u64);

impl TaskId {
    pub(super) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) struct Remote {
    pub id: TaskId,
    is_aborted: AtomicBool,
    has_ended: AtomicBool,
}

impl Default for Remote {
    fn default() -> Self {
        Self {
            id: TaskId::next(),
            is_aborted: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        }
    }
}

impl Remote {
    pub(crate) fn abort(&self) {
        self.is_aborted.store(true, Release);
    }

    pub(super) fn is_aborted(&self) -> bool {
        self.is_aborted.load(Acquire)
    }

    pub(crate) fn set_ended(&self) {
        self.has_ended.store(true, Release);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }
}
