//! Accepting or refusing a new task, and queuing it.

use std::rc::Rc;
use std::sync::Arc;

use super::context::Context;
use super::directory::LaneAddress;
use super::joinable::{self, Spawned};
use super::serve;
use super::shared::{LanesGuard, Shared};
use super::sleep::{Urgency, Wakeups};
use super::waiting::{Wait, block_on};
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::lane::{Admission, DEFAULT_LANE, LaneId, LaneKey, Lanes, Patience, Request, Start};
use crate::stats::Entry;
use crate::sync::{MutexGuard, rank};
use crate::task::{Ambient, Call, Charge, Header, Job, Origin, Refusal, Run};

/// Which lane a new task goes to, and how.
#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    /// The default lane.
    Pool,
    Lane(&'a LaneKey),
    /// The lane of the task that spawns it, past every limit but `max_running`.
    Parent(LaneId),
    /// The default lane, behind all that was submitted before, even from inside the pool.
    InOrder,
    /// The default lane, past every limit, for callers that cannot be refused.
    #[cfg_attr(not(feature = "hyper"), expect(dead_code))]
    Unlimited,
}

pub(crate) enum Denial<'a> {
    Refused(Refusal),
    /// Only for a submitter that awaits: await this, and ask again.
    NoRoom(Wait<'a>),
}

/// Leave for one task, which may already be counted as accepted and so must be given.
///
/// It may hold the lanes' lock, so no user code may run until it is used.
#[must_use]
pub(crate) struct Permit<'a> {
    shared: &'a Arc<Shared>,
    lane: LaneId,
    kind: KindId,
    is_fresh: bool,
    now: Nanos,
    destination: Destination<'a>,
}

enum Destination<'a> {
    /// The deque of the calling worker.
    Deque(Rc<Context>),
    /// The usual way from outside. It wakes nobody, so it needs only the bare lock.
    Backlog(MutexGuard<'a, Lanes, { rank::LANES }>),
    Lanes(LanesGuard<'a>, Accepted),
}

enum Accepted {
    /// With the kind of the closure that spawns it, if one of the pool's does.
    Queue(Option<KindId>),
    Displace(Box<Start>),
    CallerRuns(Charge),
}

/// The one way in for every task.
#[inline(always)]
pub(crate) fn admit<'a>(
    shared: &'a Arc<Shared>,
    route: Route<'_>,
    origin: &Origin,
    kind: KindId,
    patience: Patience,
) -> Result<Permit<'a>, Denial<'a>> {
    let (lane, is_fresh) = match route {
        Route::Pool | Route::InOrder => (DEFAULT_LANE, true),
        Route::Lane(key) => (key.id, true),
        Route::Parent(lane) => (lane, false),
        Route::Unlimited => (DEFAULT_LANE, false),
    };
    let parent = Context::of(shared).filter(|context| context.is_parent());
    let may_be_direct = shared.is_direct(lane, kind, is_fresh) && origin.deadline().is_none();
    let has_deque = |parent: &Context| parent.deque.is_some() && !matches!(route, Route::InOrder);
    let mut now = clock::now();
    let destination = match parent {
        Some(parent) if may_be_direct && has_deque(&parent) => Destination::Deque(parent),
        parent => 'lanes: {
            let lanes = shared.lanes.lock();
            if may_be_direct && is_fresh && lanes.has_direct_backlog(kind) {
                break 'lanes Destination::Backlog(lanes);
            }
            let request = Request {
                kind,
                cost: origin.cost(),
                deadline: origin.deadline(),
                patience,
                has_parent: parent.is_some(),
                is_unlimited: !is_fresh,
            };
            let closure = parent.filter(|it| it.is_in_closure());
            let closure = closure.map(|it| it.run.kind.get());
            let lanes = LanesGuard::new(shared, lanes);
            ask_lanes(shared, lanes, lane, request, closure, &mut now)?
        }
    };
    Ok(Permit {
        shared,
        lane,
        kind,
        is_fresh,
        now,
        destination,
    })
}

/// If it has to wait, that moves `now`.
fn ask_lanes<'a>(
    shared: &'a Arc<Shared>,
    mut lanes: LanesGuard<'a>,
    lane: LaneId,
    mut request: Request,
    parent: Option<KindId>,
    now: &mut Nanos,
) -> Result<Destination<'a>, Denial<'a>> {
    if request.patience == Patience::Policy && Context::is_inside(shared) {
        request.patience = Patience::OwnThread;
    }
    loop {
        let denial = match lanes.admit(lane, &request, *now) {
            Admission::Queue => return Ok(Destination::Lanes(lanes, Accepted::Queue(parent))),
            Admission::Displace(victim) => {
                return Ok(Destination::Lanes(lanes, Accepted::Displace(victim)));
            }
            Admission::CallerRuns(charge) => {
                return Ok(Destination::Lanes(lanes, Accepted::CallerRuns(charge)));
            }
            Admission::Wait(ticket) => Ok(ticket),
            Admission::Refuse(refusal) => Err(refusal),
        };
        // The caller may have been woken for room that it has not used.
        lanes.offer_room(lane);
        drop(lanes);
        shared.note_activity();

        let ticket = denial.map_err(Denial::Refused)?;
        let mut wait = Wait::new(shared, ticket, lane);
        (request.deadline).inspect(|&at| shared.call_controller(wait.timer(), at));
        match request.patience {
            Patience::Policy => block_on(wait),
            _ => return Err(Denial::NoRoom(wait)),
        }
        (*now, lanes) = (clock::now(), shared.lanes());
    }
}

impl Permit<'_> {
    #[inline(always)]
    pub(crate) fn execute(self, closure: impl FnOnce() + Send + 'static, origin: Origin) {
        self.give(|| Job::Call(Call::new(closure, origin)), false);
    }

    #[inline(always)]
    pub(crate) fn spawn<F>(
        self,
        body: F,
        is_future: bool,
        origin: Origin,
        ambient: Ambient,
    ) -> Spawned<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let header = Header::new(origin, self.kind, is_future);
        let address = LaneAddress::new(self.shared, self.lane);
        ambient.queue_with(|ambient| {
            let (runnable, spawned) = joinable::spawn(body, header, ambient, address);
            self.give(|| Job::Poll(runnable), is_future);
            spawned
        })
    }

    /// Builds the run late to spare it a copy, which would stall on the stores that have just built it.
    #[inline(always)]
    fn give(self, job: impl FnOnce() -> Job, is_future: bool) {
        let (shared, lane, kind, at) = (self.shared, self.lane, self.kind, self.now);
        let run = || Run {
            ready_at: at,
            kind,
            is_fresh: self.is_fresh,
            charge: Charge::None,
            job: job(),
        };
        match self.destination {
            Destination::Deque(context) => {
                let deque = context.deque.as_ref().expect("it is a worker");
                let urgency = if is_future {
                    context.urgency(deque)
                } else {
                    Urgency::Now
                };
                shared
                    .ledger
                    .note(deque.meter(), kind, Entry::Accepted { at });
                deque.push_child(run());
                context.announce_own(deque, urgency);
            }
            Destination::Backlog(mut lanes) => lanes.join_direct_backlog(run()),
            Destination::Lanes(lanes, accepted) => {
                give_to_lanes(shared, lanes, lane, run(), accepted)
            }
        }
    }
}

fn give_to_lanes(
    shared: &Arc<Shared>,
    mut lanes: LanesGuard<'_>,
    lane: LaneId,
    run: Run,
    accepted: Accepted,
) {
    match accepted {
        Accepted::Queue(parent) => {
            lanes.push(lane, run, parent);
            lanes.offer_room(lane);
        }
        Accepted::Displace(victim) => {
            lanes.push(lane, run, None);
            drop(lanes);
            serve::cancel_displaced(shared, *victim);
        }
        Accepted::CallerRuns(charge) => {
            drop(lanes);
            let start = Start {
                run: Run { charge, ..run },
                lane,
                released_at: 0,
                verdict: None,
            };
            serve::serve_here(shared, start);
        }
    }
}
