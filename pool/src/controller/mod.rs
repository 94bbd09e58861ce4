//! The one thread that does whatever is due in the pool's timer heap.
//!
//! It runs no destructor, hook, waker, subscriber or user's policy, since any of them may block.

pub(crate) mod cpu;
mod policy;
mod sizing;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{self, Nanos};
use crate::diagnosis::{history, live};
use crate::events;
use crate::scheduler::{self, Duty, Shared, Wakeups, holds, observe, shutdown, starts};
use crate::task::Reason;
use crate::threads::UserCode;
pub(crate) use policy::ChosenPolicy;
use sizing::Sizing;

/// How long a pool that serves nothing tries to start a worker before it cancels its queued tasks.
const LONGEST_OUTAGE: Nanos = 5_000_000_000;

struct Controller {
    sizing: Sizing,
    stuck_checked_at: Nanos,
    diagnosed_at: Nanos,
    failure_seen: Nanos,
}

/// The body of a pool's controller thread. Its state passes from one such thread to the next.
pub(crate) fn control(policy: Option<ChosenPolicy>) -> impl Fn(&Arc<Shared>) + Send + Sync {
    let controller = Mutex::new(Controller {
        sizing: Sizing::new(policy),
        stuck_checked_at: 0,
        diagnosed_at: clock::now(),
        failure_seen: 0,
    });
    move |shared| controller.lock().run(shared)
}

impl Controller {
    fn run(&mut self, shared: &Arc<Shared>) {
        let (timers, workers) = (&shared.signals.timers, &shared.signals.workers);
        self.sizing.attach(shared);
        loop {
            for duty in timers.wait() {
                if let Some(at) = self.perform(duty, shared, clock::now()) {
                    timers.set(duty, at);
                }
            }
            shutdown::cancel_stragglers(shared);
            scheduler::cancel_purged(shared);
            if workers.count().is_winding_down
                && shutdown::has_wound_down(shared)
                && shared.try_leave()
            {
                return;
            }
        }
    }

    /// Returns when the duty is next due.
    fn perform(&mut self, duty: Duty, shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
        match duty {
            Duty::Size => {
                let look_again_at = self.sizing.look(shared, now);
                let start_at = self.start_workers(shared, now);
                start_at.inspect(|&at| shared.signals.timers.set(Duty::StartWorkers, at));
                return look_again_at;
            }
            Duty::StartWorkers => return self.start_workers(shared, now),
            Duty::Watch => return watch(shared, now),
            Duty::Report => return self.report(shared, now),
            Duty::Lane(lane) => shared.lanes().on_timer(lane, now),
            Duty::EndWait(ticket) => shared.lanes().waiters.wake(ticket),
            Duty::CancelAll => shutdown::cancel_everything(shared),
        }
        None
    }

    /// Brings the workers up to their target.
    fn start_workers(&mut self, shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
        let workers = &shared.signals.workers;
        // A pool that winds down has workers only for the runs at hand.
        let count = workers.count();
        let at_hand = match count.is_winding_down && shared.has_work() {
            true => count.ready + observe::queued(shared),
            false => 0,
        };
        starts::replace_late_start(shared, now);
        starts::start_workers(shared, at_hand);
        let hook_due_at = starts::replace_late_start(shared, now);

        let Some(outage) = shared.threads.starts().outage else {
            return hook_due_at;
        };
        let is_news =
            std::mem::replace(&mut self.failure_seen, outage.last_failure) != outage.last_failure;
        let since = outage.last_failure.saturating_sub(LONGEST_OUTAGE);
        let is_stalled = || {
            shared
                .ledger
                .books()
                .meters()
                .all(|it| it.is_stalled(since))
        };
        if is_news && outage.since <= since && is_stalled() {
            shutdown::cancel_queued(shared, Reason::NoWorker);
        }
        // The end of an attempt calls the controller too.
        let count = workers.count();
        let is_short = count.is_short() || at_hand > count.ready && count.ready < count.target;
        let retry_at =
            (is_short && count.starting == 0 && count.has_room()).then_some(outage.retry_at);
        hook_due_at.into_iter().chain(retry_at).min()
    }

    /// Reports stuck tasks and changes in the diagnosis, for as long as the pool is active.
    fn report(&mut self, shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
        let (signals, stuck_after) = (&shared.signals, shared.settings.get().stuck_after);
        let checked_at = std::mem::replace(&mut self.stuck_checked_at, now);
        if events::are_warnings_wanted() {
            report_stuck_tasks(shared, stuck_after, checked_at, now);
        }
        shared.lanes().sweep(now);
        let is_active = signals.activity.fade(|| {
            signals.workers.is_anyone_awake()
                || !shared.threads.callbacks().is_empty()
                || shared.has_work()
        });

        let step = clock::nanos(history::STEP);
        let is_due = now >= self.diagnosed_at + step;
        if is_due {
            self.diagnosed_at = now;
        }
        let has_more_to_say = !is_due || live::review(shared);
        let stuck_check_at = now + (clock::nanos(stuck_after) / 2).max(10_000_000);
        let diagnosis_at = self.diagnosed_at + step;
        match is_active {
            true => Some(stuck_check_at.min(diagnosis_at)),
            false => has_more_to_say.then_some(diagnosis_at),
        }
    }
}

/// Finds another thread for what a worker kept and has not come back to: runs, or the reactor.
fn watch(shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
    let period = (shared.settings.wait_target() / 4).clamp(250_000, 5_000_000);
    holds::recall_stalled(shared, now.saturating_sub(period));
    shared.reactor.ensure_polled();
    shared.keep_watch().then_some(now + period)
}

/// Reports each stuck run once: at the first check after it passes the threshold.
fn report_stuck_tasks(shared: &Arc<Shared>, stuck_after: Duration, checked_at: Nanos, now: Nanos) {
    let since_check = clock::since(Some(checked_at), now);
    let mut tasks = observe::running_tasks(shared, now);
    tasks.retain(|task| task.is_stuck() && task.age().saturating_sub(since_check) <= stuck_after);
    if !tasks.is_empty() {
        shared.offload(UserCode::Subscriber, move |shared| {
            (tasks.iter()).for_each(|task| events::task_stuck(&shared.name, task));
        });
    }
}
