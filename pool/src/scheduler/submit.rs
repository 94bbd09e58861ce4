//! Accepting or refusing a new task.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use event_listener::{EventListener, Listener};

use super::cell::{self, Spawned};
use super::gate::LanesGuard;
use super::job::{Closure, Job, Run};
use super::signals::Urgency;
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::lane::{Admission, LaneId, Patience, Ticket, UNNAMED};
use crate::task::{Ambient, Origin, Reason, Refusal};

/// Which way a new task goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Pool,
    Lane(LaneId),
    /// Past every lane and limit, for callers that cannot be refused.
    #[cfg_attr(not(feature = "hyper"), expect(dead_code))]
    Unlimited,
}

pub(crate) enum Denial {
    Refused(Refusal),
    /// Only for a submitter that awaits: await this, and ask again.
    NoRoom(EventListener),
}

/// Leave for one task, which is already counted as accepted and so must be given.
#[must_use]
pub(crate) struct Pass<'a> {
    shared: &'a Arc<Shared>,
    now: Nanos,
    way: Way<'a>,
}

enum Way<'a> {
    Plain,
    Lane(LanesGuard<'a>, LaneId, Option<Box<(Run, Ticket)>>),
    CallerRuns(Box<Ticket>),
}

impl Shared {
    #[inline(always)]
    pub(crate) fn admit(
        self: &Arc<Self>,
        route: Route,
        origin: &Origin,
        patience: Patience,
    ) -> Result<Pass<'_>, Denial> {
        match route {
            Route::Lane(lane) => self.admit_to_lane(lane, origin, patience),
            Route::Pool if self.gate.is_engaged() => self.admit_to_lane(UNNAMED, origin, patience),
            Route::Pool | Route::Unlimited => match self.admit_plainly(origin) {
                Ok(now) => Ok(Pass {
                    shared: self,
                    now,
                    way: Way::Plain,
                }),
                Err(reason) => Err(self.refuse(reason.into())),
            },
        }
    }

    #[inline(never)]
    fn admit_plainly(&self, origin: &Origin) -> Result<Nanos, Reason> {
        if let Some(deadline) = origin.deadline()
            && !self.can_start_by(deadline, |workers| self.expected_plain_wait(workers))
        {
            self.ledger.turn_away();
            return Err(Reason::Deadline);
        }
        let now = clock::now();
        let parent = Context::of(self).filter(|context| self.is_parent(context));
        let enters = match parent.as_deref() {
            Some(Context {
                local: Some(local), ..
            }) => {
                local.meter.accept(now);
                true
            }
            parent => self.door.enter(now, parent.is_some()),
        };
        if enters {
            Ok(now)
        } else {
            Err(Reason::Shutdown)
        }
    }

    fn admit_to_lane(
        self: &Arc<Self>,
        lane: LaneId,
        origin: &Origin,
        patience: Patience,
    ) -> Result<Pass<'_>, Denial> {
        let has_parent = Context::of(self).is_some_and(|context| self.is_parent(&context));
        let patience = if patience == Patience::Policy && Context::is_inside(self) {
            Patience::OwnThread
        } else {
            patience
        };
        let mut has_waited = matches!(
            patience,
            Patience::Await { has_waited: true } | Patience::AwaitIfBlocking { has_waited: true }
        );
        loop {
            let now = clock::now();
            let mut lanes = self.lanes_with_loans_out();
            let admission = if self.door.is_closed() && !has_parent {
                lanes.note_rejection(lane, Reason::Shutdown);
                Admission::Refuse(Reason::Shutdown.into())
            } else if origin.deadline().is_some_and(|at| {
                !self.can_start_by(at, |workers| lanes.expected_wait(lane, workers))
            }) {
                lanes.note_shortage(lane);
                lanes.note_rejection(lane, Reason::Deadline);
                Admission::Refuse(Reason::Deadline.into())
            } else {
                lanes.admit(lane, origin.cost(), patience, now)
            };
            if has_waited {
                // Only one waiter was woken, and it may leave room unused.
                lanes.offer_room(lane);
            }
            let way = match admission {
                Admission::Queue { displaced } => Way::Lane(lanes, lane, displaced.map(Box::new)),
                Admission::CallerRuns(ticket) => Way::CallerRuns(Box::new(ticket)),
                Admission::Refuse(refusal) => return Err(self.refuse(refusal)),
                Admission::Wait(room)
                    if matches!(
                        patience,
                        Patience::Await { .. } | Patience::AwaitIfBlocking { .. }
                    ) =>
                {
                    return Err(Denial::NoRoom(room));
                }
                Admission::Wait(room) => {
                    drop(lanes);
                    match origin.deadline() {
                        Some(deadline) => _ = room.wait_deadline(deadline),
                        None => room.wait(),
                    }
                    has_waited = true;
                    continue;
                }
            };
            return Ok(Pass {
                shared: self,
                now,
                way,
            });
        }
    }

    /// An unfinished task keeps a draining pool from being idle, so its children are safe to accept.
    #[inline]
    fn is_parent(&self, context: &Context) -> bool {
        context.run.is_open.get() && !self.is_cancelling()
    }

    #[cold]
    fn refuse(&self, refusal: Refusal) -> Denial {
        self.ledger.reject(refusal.reason);
        Denial::Refused(refusal)
    }

    fn can_start_by(&self, deadline: Instant, expected_wait: impl FnOnce(usize) -> Nanos) -> bool {
        let time_left = clock::nanos(deadline.saturating_duration_since(Instant::now()));
        time_left > expected_wait(self.attainable_workers.load(Relaxed).max(1))
    }

    fn expected_plain_wait(&self, workers: usize) -> Nanos {
        (self.queues.injector.len() as Nanos).saturating_mul(self.ledger.mean_run())
            / workers as Nanos
    }
}

impl Pass<'_> {
    #[inline]
    pub(crate) fn execute(
        self,
        closure: impl FnOnce() + Send + 'static,
        origin: Origin,
        ambient: Ambient,
    ) {
        self.give(
            Job::Call(origin, Closure::new(closure, ambient)),
            Urgency::Now,
        );
    }

    /// A future's parent mostly goes on to await it, and a closure's to work beside it.
    #[inline]
    pub(crate) fn spawn<F>(
        self,
        body: F,
        can_suspend: bool,
        origin: Origin,
        ambient: Ambient,
    ) -> Spawned<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (job, spawned) = cell::spawn(body, can_suspend, origin, ambient);
        self.give(
            job,
            if can_suspend {
                Urgency::IfStranded
            } else {
                Urgency::Now
            },
        );
        spawned
    }

    /// Inlined to spare the run a copy, which would stall on the stores that have just built it.
    #[inline(always)]
    fn give(self, job: Job, if_alone: Urgency) {
        let Self { shared, now, way } = self;
        let run = Run { ready_at: now, job };
        match way {
            Way::Plain => shared.push(run, Context::of(shared).as_deref(), if_alone),
            Way::Lane(lanes, lane, displaced) => shared.push_to_lane(lanes, lane, run, displaced),
            Way::CallerRuns(ticket) => Context::serve_here(shared, run, Some(*ticket), None),
        }
    }
}
