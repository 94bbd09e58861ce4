//! What a pool tells `tracing`. Without that feature every function here is empty.

#![cfg_attr(not(feature = "tracing"), allow(unused_variables))]

use std::fmt::Display;

use crate::diagnosis::history::Change;
use crate::sizing::Resize;
use crate::task::{RunningTask, TaskReport};

/// A subscriber is users' code, and the pool's threads must outlive its panics.
macro_rules! emit {
    ($level:ident, $($event:tt)*) => {
        #[cfg(feature = "tracing")]
        crate::unwind::contain(|| tracing::$level!(target: "littlepool", $($event)*));
    };
}

pub(crate) fn resized(pool: &str, resize: &Resize) {
    emit!(
        debug,
        pool,
        from = resize.from(),
        to = resize.to(),
        reason = resize.reason().as_str(),
        "resized: {resize}"
    );
}

pub(crate) fn diagnosis_changed(pool: &str, change: &Change) {
    match change {
        Change::Began(finding) => {
            emit!(warn, pool, cause = finding.cause().as_str(), "{finding}");
        }
        Change::Ended { cause, subject } => {
            emit!(
                info,
                pool,
                cause = cause.as_str(),
                "{subject} has recovered."
            );
        }
    }
}

pub(crate) fn task_panicked(pool: &str, task: &TaskReport) {
    emit!(error, pool, task = task.name(), lane = task.lane(), location = %task.location(), "task panicked");
}

pub(crate) fn start_failed(pool: &str, error: &dyn Display) {
    emit!(warn, pool, %error, "a thread failed to start");
}

pub(crate) fn task_stuck(pool: &str, task: &RunningTask) {
    emit!(warn, pool, task = task.name(), lane = task.lane(), location = %task.location(), age = ?task.age(), "task stuck");
}

/// Workers ask this whenever they wake, so it reads only the highest level that anyone listens to.
/// Asking the subscriber would run users' code, and leave its per-layer filters in a stale state.
#[inline]
pub(crate) fn are_warnings_wanted() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::Level::WARN <= tracing::level_filters::LevelFilter::current();
    #[cfg(not(feature = "tracing"))]
    false
}

pub(crate) fn are_resizes_wanted() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::Level::DEBUG <= tracing::level_filters::LevelFilter::current();
    #[cfg(not(feature = "tracing"))]
    false
}
