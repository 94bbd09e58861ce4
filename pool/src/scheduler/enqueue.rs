//! Putting a ready run into the right queue, and announcing it.

use std::sync::Arc;

use async_task::Runnable;

use super::cell::Header;
use super::gate::LanesGuard;
use super::job::{Job, Run};
use super::signals::{Urgency, Wakeups};
use super::{Context, Shared};
use crate::clock;
use crate::lane::{LaneId, Ticket};

impl Shared {
    /// Queues a future that was woken. It is never refused, and never run or dropped on this stack.
    #[inline]
    pub(super) fn wake(runnable: Runnable<Header>, has_just_run: bool) {
        let home = runnable.metadata().home();
        let lane = home.lane;
        match Context::of(&home.shared) {
            Some(context) => {
                let ready_at = if has_just_run {
                    context.now.get()
                } else {
                    clock::now()
                };
                let will_return = has_just_run && context.local.is_some();
                context.shared.requeue(
                    Run {
                        ready_at,
                        job: Job::Poll(runnable),
                    },
                    lane,
                    Some(&context),
                    will_return,
                );
            }
            None => {
                // Once the run is queued, the task and its reference to the pool may be gone.
                let shared = Arc::clone(&home.shared);
                shared.requeue(
                    Run {
                        ready_at: clock::now(),
                        job: Job::Poll(runnable),
                    },
                    lane,
                    None,
                    false,
                );
            }
        }
    }

    #[inline(always)]
    fn requeue(
        self: &Arc<Self>,
        run: Run,
        lane: Option<LaneId>,
        context: Option<&Context>,
        will_return: bool,
    ) {
        match lane {
            None => self.push(run, context, Urgency::IfStranded),
            Some(lane) => {
                let now = run.ready_at;
                self.lanes_with_loans_out().push_woken(lane, run, now);
                // A worker that has just served a lane announces whatever it leaves there.
                if !will_return {
                    self.announce_lanes();
                }
            }
        }
    }

    /// `if_alone` applies when the run is the only one in the calling worker's deque.
    #[inline(always)]
    pub(super) fn push(self: &Arc<Self>, run: Run, context: Option<&Context>, if_alone: Urgency) {
        match context.and_then(|context| context.local.as_ref()) {
            Some(local) => {
                let urgency = if local.deque.is_empty() {
                    if_alone
                } else {
                    Urgency::Now
                };
                local.deque.push(run);
                self.queues.stock.restock(&local.shelf);
                self.announce_fenced(urgency);
            }
            None => {
                self.queues.injector.push(run);
                self.announce(Urgency::Now);
            }
        }
    }

    pub(super) fn push_to_lane(
        self: &Arc<Self>,
        mut lanes: LanesGuard<'_>,
        lane: LaneId,
        run: Run,
        displaced: Option<Box<(Run, Ticket)>>,
    ) {
        let now = run.ready_at;
        lanes.push_fresh(lane, run, now);
        drop(lanes);
        self.announce_lanes();
        if let Some(displaced) = displaced {
            Context::cancel_displaced(self, *displaced);
        }
    }
}
