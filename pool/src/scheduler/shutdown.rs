//! Waiting for a pool to be idle, and ending it.

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::context::Context;
use super::observe::{self, unfinished};
use super::shared::Shared;
use super::sleep::Wakeups;
use super::timers::{AT_ONCE, Duty};
use super::waiting::Wait;
use super::{holds, serve};
use crate::clock::{self, Nanos};
use crate::lane::{DEFAULT_LANE, Event};
use crate::sync::Ordering::SeqCst;
use crate::task::{Reason, RunningTask};

/// After a timeout, how long to wait for the cancellations and exits that are already under way.
const GRACE: Nanos = 100_000_000;
/// What each task adds to that, so that a long queue is dropped in full unless a destructor is slow.
const GRACE_PER_TASK: Nanos = 10_000;

/// What [`Pool::shutdown_timeout`](crate::Pool::shutdown_timeout) had to give up on.
///
/// ```
/// # use std::time::Duration;
/// let pool = littlepool::Pool::new();
/// pool.spawn(std::future::pending::<()>());
/// let report = pool.shutdown_timeout(Duration::from_millis(10));
/// assert!(!report.is_clean());
/// assert_eq!(report.to_string(), "1 cancelled, 0 still running");
/// ```
#[derive(Clone, Debug, Default)]
pub struct ShutdownReport {
    cancelled: u64,
    unfinished: u64,
    still_running: Vec<RunningTask>,
}

impl ShutdownReport {
    /// Whether every task ended by itself in time, and no hook or destructor was left running.
    pub fn is_clean(&self) -> bool {
        self.cancelled == 0 && self.unfinished == 0 && self.still_running.is_empty()
    }

    /// The queued tasks and suspended futures that were cancelled.
    pub fn cancelled(&self) -> u64 {
        self.cancelled
    }

    /// The runs, hooks and destructors that could not be stopped. Each one's thread exits when it ends.
    pub fn still_running(&self) -> &[RunningTask] {
        &self.still_running
    }
}

impl fmt::Display for ShutdownReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("every task ended in time");
        }
        let (cancelled, running) = (self.cancelled, self.still_running.len());
        write!(f, "{cancelled} cancelled, {running} still running")?;
        (self.still_running.iter()).try_for_each(|task| write!(f, "\n  {task}"))
    }
}

/// One of the pool's own threads would wait for itself, so it does not wait at all.
pub(crate) async fn wait_idle(shared: &Arc<Shared>) {
    if !Context::is_inside(shared) {
        wait_for(shared, None, || unfinished(shared) == 0).await;
    }
}

pub(crate) async fn shut_down(shared: &Arc<Shared>, timeout: Option<Duration>) -> ShutdownReport {
    let mut deadline = timeout.and_then(|timeout| clock::now().checked_add(clock::nanos(timeout)));

    // 1. Refuse tasks from outside, those that wait for room included.
    shared.lanes().close();

    // 2. A pool's own thread cannot wait for the rest, so the controller sees to it.
    if Context::is_inside(shared) {
        deadline.inspect(|&at| shared.call_controller(Duty::CancelAll, at));
        wind_down(shared);
        return report(shared);
    }

    // 3. Let accepted tasks finish. The pool still sizes itself, as they may need more workers.
    if !wait_for(shared, deadline, || unfinished(shared) == 0).await {
        // 4. Out of time: cancel all that is not running.
        cancel_everything(shared);
        let grace = GRACE + GRACE_PER_TASK * unfinished(shared);
        deadline = Some(clock::now() + grace);
        let are_all_running = || unfinished(shared) <= shared.ledger.count_runs();
        wait_for(shared, deadline, are_all_running).await;
    } else {
        deadline = deadline.map(|at| at.max(clock::now() + GRACE));
    }

    // 5. Let the threads go, and join them unless one is held by a task.
    wind_down(shared);
    let mut last_thread = None;
    let have_ended = || {
        shared
            .threads
            .all_ended()
            .map(|last| last_thread = last)
            .is_some()
    };
    if deadline.is_none() || unfinished(shared) == 0 {
        wait_for(shared, deadline, have_ended).await;
    }
    if let Some(thread) = last_thread {
        _ = thread.join();
    }
    report(shared)
}

/// The last handle is gone. Accepted work goes on, and a later wake-up starts a worker again.
pub(crate) fn abandon(shared: &Shared) {
    wind_down(shared);
    if !shared.signals.timers.has(|duty| duty == Duty::CancelAll) {
        // A future that only these lists could wake is now dropped.
        shared.suspended.close().for_each(drop);
    }
}

fn wind_down(shared: &Shared) {
    shared.signals.workers.wind_down();
    shared.offload.close();
    shared.signals.timers.set(Duty::StartWorkers, AT_ONCE);
}

pub(crate) fn cancel_everything(shared: &Arc<Shared>) {
    shared.notices.is_cancelling.store(true, SeqCst);
    shared.suspended.close().for_each(Waker::wake);
    cancel_queued(shared, Reason::Shutdown);
}

/// A run may be queued just after the rest were cancelled, and find every worker stuck.
pub(crate) fn cancel_stragglers(shared: &Arc<Shared>) {
    if shared.is_cancelling() && observe::queued(shared) > 0 {
        cancel_queued(shared, Reason::Shutdown);
    }
}

/// Cancels every ready run. That needs no worker to be free, and runs no destructor on this thread.
pub(crate) fn cancel_queued(shared: &Arc<Shared>, reason: Reason) {
    let (mut lanes, now) = (shared.lanes(), clock::now());
    holds::recall_all(shared, &mut lanes, now);
    lanes.purge_all(reason, now);
    drop(lanes);
    serve::cancel_purged(shared);
}

/// Whether the controller, which asks, is all that is left of a pool that winds down.
pub(crate) fn has_wound_down(shared: &Arc<Shared>) -> bool {
    let is_timeout = |duty| matches!(duty, Duty::CancelAll | Duty::EndWait(_));
    shared.threads.count() == 1
        && observe::queued(shared) == 0
        && (!shared.signals.timers.has(is_timeout) || unfinished(shared) == 0)
}

/// False if the deadline passed first.
async fn wait_for(
    shared: &Arc<Shared>,
    deadline: Option<Nanos>,
    mut is_done: impl FnMut() -> bool,
) -> bool {
    loop {
        let ticket = shared.lanes().waiters.enter(Event::Progress);
        let mut progress = Wait::new(shared, ticket, DEFAULT_LANE);
        if is_done() {
            return true;
        }
        if deadline.is_some_and(|deadline| clock::now() >= deadline) {
            return false;
        }
        if let Some(at) = deadline {
            // With no task left, a controller that has ended was the last thread. Keep it ended.
            match unfinished(shared) {
                0 => shared.signals.timers.set(progress.timer(), at),
                _ => shared.call_controller(progress.timer(), at),
            }
        }
        progress.await;
    }
}

fn report(shared: &Arc<Shared>) -> ShutdownReport {
    let stats = observe::stats(shared);
    // Those that no worker has are on their way to be dropped, perhaps behind a slow destructor.
    let doomed = match shared.is_cancelling() {
        true => stats.in_flight().saturating_sub(stats.running()) as u64,
        false => 0,
    };
    ShutdownReport {
        cancelled: stats.cancelled_for(Reason::Shutdown) + doomed,
        unfinished: stats.in_flight() as u64,
        still_running: observe::running_tasks(shared, clock::now()),
    }
}
