//! Waiting for a pool to be idle, and ending it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::time::Duration;

use super::signals::Wakeups;
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::task::{Reason, RunningTask};

/// After a timeout, how long to wait for the cancellations and exits that are already under way.
const GRACE: Nanos = 100_000_000;

/// What [`Pool::shutdown_timeout`](crate::Pool::shutdown_timeout) had to give up on.
///
/// ```
/// # use std::time::Duration;
/// let pool = littlepool::Pool::new();
/// pool.spawn(std::future::pending::<()>());
/// let report = pool.shutdown_timeout(Duration::from_millis(10));
/// assert!(!report.is_clean());
/// ```
#[derive(Clone, Debug, Default)]
pub struct ShutdownReport {
    cancelled: u64,
    unfinished: u64,
    still_running: Vec<RunningTask>,
}

impl ShutdownReport {
    /// Whether every task ended by itself in time.
    pub fn is_clean(&self) -> bool {
        self.cancelled == 0 && self.unfinished == 0
    }

    /// The queued tasks and suspended futures that were cancelled.
    pub fn cancelled(&self) -> u64 {
        self.cancelled
    }

    /// The runs that could not be stopped. Each one's thread exits when it ends.
    pub fn still_running(&self) -> &[RunningTask] {
        &self.still_running
    }
}

/// A moment at which the controller, the pool's only timer, must tell the waiters.
pub(super) struct Timeout {
    at: Nanos,
    /// Nobody is waiting, so the controller also does the cancelling.
    cancels: bool,
}

impl Shared {
    /// One of the pool's own threads would wait for itself, so it does not wait at all.
    pub(crate) async fn wait_idle(self: &Arc<Self>) {
        if !self.is_own_thread() {
            self.wait_for(None, || self.unfinished() == 0).await;
        }
    }

    pub(crate) async fn shut_down(self: &Arc<Self>, timeout: Option<Duration>) -> ShutdownReport {
        let deadline = timeout.and_then(|timeout| clock::now().checked_add(clock::nanos(timeout)));

        // 1. Refuse tasks from outside, those that wait for room included.
        self.door.close();
        self.change_lanes(|lanes| lanes.rouse_waiters(lanes.ids()));

        // 2. A pool's own thread cannot wait for the rest, so the controller sees to it.
        if self.is_own_thread() {
            deadline.inspect(|&at| self.set_timeout(Timeout { at, cancels: true }));
            self.wind_down();
            return self.report();
        }

        // 3. Let accepted tasks finish. The pool still sizes itself, as they may need more workers.
        let mut deadline = deadline;
        if !self.wait_for(deadline, || self.unfinished() == 0).await {
            // 4. Out of time: cancel all that is not running.
            self.cancel_everything();
            deadline = Some(clock::now() + GRACE);
            self.wait_for(deadline, || {
                self.unfinished() <= self.ledger.run_counts().running.count
            })
            .await;
        }

        // 5. Let the threads go, and join them unless one is held by a task.
        self.wind_down();
        let report = self.report();
        let mut last_thread = None;
        let have_ended = || {
            self.threads
                .lock()
                .all_ended()
                .map(|last| last_thread = last)
                .is_some()
        };
        if report.unfinished == 0 {
            self.wait_for(deadline, have_ended).await;
        }
        if let Some(thread) = last_thread {
            _ = thread.join();
        }
        report
    }

    /// The last handle is gone. Accepted work goes on, and a later wake-up starts a worker again.
    pub(crate) fn abandon(self: &Arc<Self>) {
        self.wind_down();
        if !self.timeouts.lock().iter().any(|timeout| timeout.cancels) {
            // A future that only this list could wake is now dropped.
            self.suspended.close().for_each(drop);
        }
    }

    fn wind_down(&self) {
        self.signals.crew.wind_down();
        self.signals.bell.ring_if_attended();
    }

    fn cancel_everything(self: &Arc<Self>) {
        self.is_cancelling.store(true, SeqCst);
        self.suspended.close().for_each(Waker::wake);
        self.cancel_queued(Reason::Shutdown);
    }

    /// Cancels every ready run on the calling thread, which does not need a worker to be free.
    pub(crate) fn cancel_queued(self: &Arc<Self>, reason: Reason) {
        // Destructors may queue more, so what was there at first is the most that is taken.
        let plain = std::iter::from_fn(|| self.queues.take_any()).take(self.queues.len());
        plain.for_each(|run| Context::serve_here(self, run, None, Some(reason)));
        let in_lanes = self.lanes().take_all(reason, clock::now());
        in_lanes
            .into_iter()
            .for_each(|(run, ticket)| Context::serve_here(self, run, Some(ticket), None));
    }

    /// Acts on the timeouts that have passed, and says when the next one does.
    pub(crate) fn pass_timeouts(self: &Arc<Self>, now: Nanos) -> Option<Nanos> {
        let passed: Vec<_> = self
            .timeouts
            .lock()
            .extract_if(.., |timeout| timeout.at <= now)
            .collect();
        if passed.iter().any(|timeout| timeout.cancels) {
            self.cancel_everything();
        } else if self.is_cancelling() {
            // A run may be queued just after the rest were cancelled, and find every worker stuck.
            self.cancel_queued(Reason::Shutdown);
        }
        if !passed.is_empty() {
            self.progress.notify(usize::MAX);
        }
        self.timeouts.lock().iter().map(|timeout| timeout.at).min()
    }

    /// Whether the controller, which asks, is all that is left of a pool that winds down.
    pub(crate) fn has_wound_down(self: &Arc<Self>) -> bool {
        let has_timeouts = !self.timeouts.lock().is_empty();
        let is_alone = self.threads.lock().count() == 1;
        is_alone && self.queued() == 0 && (!has_timeouts || self.unfinished() == 0)
    }

    /// False if the deadline passed first.
    async fn wait_for(
        self: &Arc<Self>,
        deadline: Option<Nanos>,
        mut is_done: impl FnMut() -> bool,
    ) -> bool {
        let mut timeout = deadline.map(|at| Timeout { at, cancels: false });
        loop {
            let progress = self.progress.listen();
            if is_done() {
                return true;
            }
            if deadline.is_some_and(|deadline| clock::now() >= deadline) {
                return false;
            }
            if let Some(timeout) = timeout.take() {
                self.set_timeout(timeout);
            }
            progress.await;
        }
    }

    fn set_timeout(self: &Arc<Self>, timeout: Timeout) {
        self.timeouts.lock().push(timeout);
        self.ring();
    }

    pub(crate) fn is_own_thread(&self) -> bool {
        Context::is_inside(self)
    }

    fn report(self: &Arc<Self>) -> ShutdownReport {
        let stats = self.stats();
        ShutdownReport {
            cancelled: stats.cancelled_for(Reason::Shutdown),
            unfinished: stats.in_flight() as u64,
            still_running: self.running_tasks(clock::now()),
        }
    }
}
