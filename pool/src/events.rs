//! What a pool tells `tracing`. Without that feature it says nothing, except of a lost task.

#![cfg_attr(not(feature = "tracing"), allow(unused_variables))]

use std::fmt::Display;
use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::clock::{self, Nanos};
use crate::diagnosis::history::Change;
use crate::sizing::Resize;
use crate::task::{Refusal, RunningTask, TaskReport};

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

/// A task was rejected, and its handle was dropped unread. Nothing else would tell the user.
pub(crate) fn task_lost(location: &Location<'_>, refusal: &Refusal) {
    static QUIET_UNTIL: AtomicU64 = AtomicU64::new(0);
    const QUIET: Nanos = 10_000_000_000;

    emit!(warn, %location, "{refusal}, and its handle was dropped unread");
    let now = clock::now();
    let speak = |until| (until <= now).then_some(now + QUIET);
    if !are_warnings_wanted() && QUIET_UNTIL.fetch_update(Relaxed, Relaxed, speak).is_ok() {
        crate::unwind::contain(|| {
            eprintln!("littlepool: {location}: {refusal}, and its handle was dropped unread");
        });
    }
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
