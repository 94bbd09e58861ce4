//! The controller's timed duties besides sizing.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::{self, Nanos};
use crate::diagnosis::{history, live};
use crate::events;
use crate::scheduler::offload::{UserCode, offload};
use crate::scheduler::{PoolSettings, Shared, Wakeups, observe, shutdown};
use crate::task::Reason;

/// How long a pool with no worker tries to start one before it cancels its queued tasks.
const LONGEST_OUTAGE: Nanos = 5_000_000_000;

#[derive(Default)]
pub(super) struct Timers {
    watch_at: Option<Nanos>,
    stuck_check_at: Option<Nanos>,
    stuck_checked_at: Nanos,
    failure_seen: Nanos,
    review_at: Option<Nanos>,
}

impl Timers {
    /// Does what is due, and says when something next is.
    pub(super) fn run_due(
        &mut self,
        shared: &Arc<Shared>,
        settings: &PoolSettings,
        now: Nanos,
    ) -> Option<Nanos> {
        self.keep_watch(shared, settings.wait_target, now);
        self.review(shared, now);
        self.report_stuck_tasks(shared, settings.stuck_after, now);
        self.give_up_without_workers(shared);
        let (purge_at, paced_at) = shared.change_lanes(|lanes| {
            lanes.sweep(now);
            (lanes.purge_due(now), lanes.release_due(now))
        });
        [
            self.watch_at,
            self.stuck_check_at,
            self.review_at,
            purge_at,
            paced_at,
            shared.alarms.ring(now),
            shutdown::pass_timeouts(shared, now),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// When to try again to start a worker, after a failure. The end of an attempt notifies.
    pub(super) fn next_retry(&self, shared: &Shared) -> Option<Nanos> {
        let count = shared.signals.workers.count();
        let is_short = count.starting == 0 && count.ready < count.target;
        let is_short = is_short && count.has_room() && !count.is_winding_down;
        shared
            .threads
            .starts()
            .outage
            .filter(|_| is_short)
            .map(|outage| outage.retry_at)
    }

    /// The thread is leaving, so whoever raises a flag next must notify.
    pub(super) fn stop(&mut self, shared: &Shared) {
        // With no worker left there is nobody to watch.
        for flag in [&shared.signals.watch, &shared.signals.activity] {
            flag.lower(|| false);
        }
        (self.watch_at, self.stuck_check_at, self.review_at) = (None, None, None);
    }

    /// Finds a worker for a run that its own worker kept and has not come back to.
    fn keep_watch(&mut self, shared: &Arc<Shared>, wait_target: Duration, now: Nanos) {
        let next = now + (clock::nanos(wait_target) / 4).clamp(250_000, 5_000_000);
        self.watch_at = match self.watch_at {
            Some(at) if at > now => Some(at),
            Some(_) => shared.keep_watch().then_some(next),
            None => shared.signals.watch.is_up().then_some(next),
        };
    }

    fn review(&mut self, shared: &Arc<Shared>, now: Nanos) {
        let (is_active, next) = (
            shared.signals.activity.is_up(),
            now + clock::nanos(history::STEP),
        );
        self.review_at = match self.review_at {
            Some(at) if at > now => Some(at),
            Some(_) => (live::review(shared) || is_active).then_some(next),
            None => is_active.then_some(next),
        };
    }

    /// Reports each stuck run once: at the first check after it passes the threshold.
    fn report_stuck_tasks(&mut self, shared: &Arc<Shared>, stuck_after: Duration, now: Nanos) {
        if !shared.signals.activity.is_up() || self.stuck_check_at.is_some_and(|at| at > now) {
            return;
        }
        let since_last = Duration::from_nanos(
            now.saturating_sub(std::mem::replace(&mut self.stuck_checked_at, now)),
        );
        let mut tasks = observe::running_tasks(shared, now);
        tasks
            .retain(|task| task.is_stuck() && task.age().saturating_sub(since_last) <= stuck_after);
        if !tasks.is_empty() && events::are_warnings_wanted() {
            offload(shared, UserCode::Subscriber, move |shared| {
                tasks
                    .iter()
                    .for_each(|task| events::task_stuck(&shared.name, task));
            });
        }
        let stays_up = shared.signals.activity.fade(|| {
            shared.signals.workers.is_anyone_awake() || !shared.threads.callbacks().is_empty()
        });
        let period = (clock::nanos(stuck_after) / 2).clamp(10_000_000, 1_000_000_000);
        self.stuck_check_at = stays_up.then_some(now + period);
    }

    fn give_up_without_workers(&mut self, shared: &Arc<Shared>) {
        let Some(outage) = shared.threads.starts().outage else {
            return;
        };
        let is_news =
            std::mem::replace(&mut self.failure_seen, outage.last_failure) != outage.last_failure;
        let has_lasted = outage.last_failure.saturating_sub(outage.since) >= LONGEST_OUTAGE;
        if is_news && has_lasted && shared.signals.workers.count().ready == 0 {
            shutdown::cancel_queued(shared, Reason::NoWorker);
        }
    }
}
