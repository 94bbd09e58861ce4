//! Accepting or refusing a new task, and queuing it.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use event_listener::{EventListener, Listener};

use super::directory::LaneAddress;
use super::joinable::{self, Spawned};
use super::queues::LanesGuard;
use super::signals::Urgency;
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::lane::{
    Admission, DEFAULT_LANE, InboxSlot, LaneId, LaneKey, LocalQueue, Patience, Request, Start,
};
use crate::task::{Ambient, Call, Header, Job, Origin, Refusal, Run};

/// Which lane a new task goes to, and how.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    /// The default lane.
    Pool,
    Lane(&'a LaneKey),
    /// The lane of the task that spawns it, past every limit but `max_running`. It must be joinable.
    Parent(LaneId),
    /// The default lane, behind all that was submitted before, even from inside the pool.
    InOrder,
    /// The default lane, past every limit, for callers that cannot be refused.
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
pub(crate) struct Permit<'a> {
    now: Nanos,
    kind: KindId,
    is_unlimited: bool,
    lane: LaneAddress,
    destination: Destination<'a>,
}

enum Destination<'a> {
    /// The queue of the calling worker.
    Local(Rc<Context>),
    Inbox(InboxSlot<'a>),
    Lanes(Box<Decided<'a>>),
}

/// The lanes' own verdict, with their lock still held.
struct Decided<'a> {
    shared: &'a Arc<Shared>,
    lanes: LanesGuard<'a>,
    lane: LaneId,
    admission: Admission,
}

/// Accepts the task on the calling worker's budget or its lane's inbox's, if either has any.
#[inline(always)]
pub(crate) fn spend_budget<'a>(
    shared: &'a Shared,
    route: Route<'a>,
    origin: &Origin,
    kind: KindId,
) -> Option<Permit<'a>> {
    let (lane, key) = match route {
        _ if origin.needs_own_check() || shared.kind_flags.is_held(kind) => return None,
        Route::Pool | Route::InOrder => (DEFAULT_LANE, Some(&*shared.queues.default_lane)),
        Route::Lane(key) => (key.id, Some(key)),
        Route::Parent(lane) => (lane, None),
        Route::Unlimited => return None,
    };
    let now = clock::now();
    let destination = match Context::of(shared).filter(|_| !matches!(route, Route::InOrder)) {
        Some(context) if key.is_none() && context.local.as_ref()?.is_limited() => return None,
        Some(context) if context.accept_child(lane, now) => Destination::Local(context),
        _ => Destination::Inbox(key?.inbox.admit(now)?),
    };
    Some(Permit {
        now,
        kind,
        is_unlimited: false,
        lane: shared.entry.address(lane),
        destination,
    })
}

impl Context {
    #[inline(always)]
    fn accept_child(&self, lane: LaneId, now: Nanos) -> bool {
        let local = self.local_for(lane).filter(|_| self.is_parent());
        let local =
            local.filter(|local| local.try_accept(now) || self.renew_and_accept(local, now));
        local.inspect(|local| local.meter().accept(now)).is_some()
    }

    #[inline(never)]
    fn renew_and_accept(&self, local: &LocalQueue, now: Nanos) -> bool {
        if local.may_renew() {
            self.shared
                .change_lanes(|lanes| lanes.renew_lease(local, now));
        }
        local.try_accept(now)
    }
}

fn admit_unlimited(shared: &Arc<Shared>, lane: LaneId, kind: KindId) -> Result<Permit<'_>, Denial> {
    let (now, parent) = (
        clock::now(),
        Context::of(shared).filter(|it| it.is_parent()),
    );
    let destination = match parent {
        Some(parent) if parent.local_for(lane).is_some() && !shared.kind_flags.is_held(kind) => {
            parent
                .local
                .iter()
                .for_each(|local| local.meter().accept(now));
            Destination::Local(parent)
        }
        _ => {
            let mut lanes = shared.lanes();
            (lanes.admit_unlimited(lane, parent.is_some(), now)).map_err(Denial::Refused)?;
            Destination::Lanes(Box::new(Decided {
                shared,
                lanes,
                lane,
                admission: Admission::Queue { displaced: None },
            }))
        }
    };
    Ok(Permit {
        now,
        kind,
        is_unlimited: true,
        lane: shared.entry.address(lane),
        destination,
    })
}

/// Has the lanes decide on a task that no budget covers.
pub(crate) fn admit<'a>(
    shared: &'a Arc<Shared>,
    route: Route<'a>,
    origin: &Origin,
    kind: KindId,
    patience: Patience,
) -> Result<Permit<'a>, Denial> {
    let lane = match route {
        Route::Pool | Route::InOrder => DEFAULT_LANE,
        Route::Lane(key) => key.id,
        Route::Parent(lane) => return admit_unlimited(shared, lane, kind),
        Route::Unlimited => return admit_unlimited(shared, DEFAULT_LANE, kind),
    };
    let has_parent = Context::of(shared).is_some_and(|context| context.is_parent());
    let (patience, awaits, mut has_waited) = match patience {
        Patience::Policy if Context::is_inside(shared) => (Patience::OwnThread, false, false),
        Patience::Await { has_waited } | Patience::AwaitIfBlocking { has_waited } => {
            (patience, true, has_waited)
        }
        _ => (patience, false, false),
    };
    loop {
        let time_left = |at: Instant| clock::nanos(at.saturating_duration_since(Instant::now()));
        let request = Request {
            kind,
            cost: origin.cost(),
            time_left: origin.deadline().map(time_left),
            patience,
            has_parent,
        };
        let (now, mut lanes) = (clock::now(), shared.lanes());
        let admission = lanes.admit(lane, &request, now);
        if has_waited {
            // Only one waiter was woken, and it may leave room unused.
            lanes.offer_room(lane);
        }
        let denial = match admission {
            Admission::Refuse(refusal) => Denial::Refused(refusal),
            Admission::Wait(room) => Denial::NoRoom(room),
            admission => {
                let decided = Decided {
                    shared,
                    lanes,
                    lane,
                    admission,
                };
                return Ok(Permit {
                    now,
                    kind,
                    is_unlimited: false,
                    lane: shared.entry.address(lane),
                    destination: Destination::Lanes(Box::new(decided)),
                });
            }
        };
        drop(lanes);
        // Revoking leases moves runs to the lanes' queues.
        shared.announce_lanes();
        match (denial, origin.deadline()) {
            (Denial::NoRoom(room), Some(deadline)) if !awaits => _ = room.wait_deadline(deadline),
            (Denial::NoRoom(room), None) if !awaits => room.wait(),
            (denial, _) => return Err(denial),
        }
        has_waited = true;
    }
}

impl Permit<'_> {
    #[inline(always)]
    pub(crate) fn execute(
        self,
        closure: impl FnOnce() + Send + 'static,
        origin: Origin,
        ambient: Ambient,
    ) {
        let kind = self.kind;
        // Two calls, so that the usual closure is built where it is queued.
        if ambient.is_empty() {
            self.give(|| Job::Call(Call::new(closure, origin, kind)), Urgency::Now);
        } else {
            let call = Call::with_ambient(closure, origin, kind, ambient);
            self.give(|| Job::Call(call), Urgency::Now);
        }
    }

    /// A future's parent mostly goes on to await it, and a closure's to work beside it.
    #[inline(always)]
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
        let header = Header::new(origin, self.kind, self.is_unlimited, can_suspend);
        let (runnable, spawned) = joinable::spawn(body, header, ambient, self.lane);
        let if_alone = if can_suspend {
            Urgency::IfStranded
        } else {
            Urgency::Now
        };
        self.give(|| Job::Poll(runnable), if_alone);
        spawned
    }

    /// Builds the run late to spare it a copy, which would stall on the stores that have just built it.
    #[inline(always)]
    fn give(self, job: impl FnOnce() -> Job, if_alone: Urgency) {
        let ready_at = self.now;
        let run = || Run {
            ready_at,
            job: job(),
        };
        match self.destination {
            Destination::Local(context) => {
                let local = context.local.as_ref().expect("only a worker has a budget");
                let urgency = if local.is_empty() {
                    if_alone
                } else {
                    Urgency::Now
                };
                (context.shared.ledger).record_ready(local.meter(), self.kind);
                local.push_child(run());
                context.announce_local(local, urgency);
            }
            Destination::Inbox(slot) => slot.push(run(), self.kind),
            Destination::Lanes(decided) => decided.give(run()),
        }
    }
}

impl Decided<'_> {
    #[inline(never)]
    fn give(self, run: Run) {
        let Self {
            shared,
            mut lanes,
            lane,
            admission,
        } = self;
        let Admission::Queue { displaced } = admission else {
            drop(lanes);
            shared.announce_lanes();
            let verdict = None;
            return Context::serve_here(shared, Start { run, lane, verdict });
        };
        let context = Context::of(shared);
        let parent = context.as_ref().and_then(|it| it.local.as_ref());
        lanes.push_from(parent, lane, run);
        drop(lanes);
        shared.announce_lanes();
        if let Some(displaced) = displaced {
            Context::cancel_displaced(shared, displaced);
        }
    }
}
