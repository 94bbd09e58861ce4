//! Whether a new task is accepted, and which task loses when there is no room.

use std::time::Duration;

use super::lanes::{Lanes, Start};
use super::settings::Overflow;
use super::state::DEFAULT_LANE;
use super::usage::Bound;
use super::waiters::{Event, Ticket};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::{Charge, Job, LaneId, Queued, Reason, Refusal};

/// What a submitter can put up with when a bound is reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Patience {
    /// Whatever the overflow policy says.
    Policy,
    /// The same, except to block: this is one of the pool's own threads.
    OwnThread,
    /// Neither blocking nor running the task.
    None,
    /// To await room, whatever the policy.
    Await,
    /// To await room if the policy is to block, and otherwise as `None`.
    #[cfg_attr(not(feature = "tower"), expect(dead_code))]
    AwaitIfBlocking,
}

/// One task that asks to be accepted.
pub(crate) struct Request {
    pub kind: KindId,
    pub cost: u64,
    pub deadline: Option<Nanos>,
    pub patience: Patience,
    /// An unfinished task spawned it, so even a closed pool takes it.
    pub has_parent: bool,
    /// It is part of work that was admitted, so no limit applies.
    pub is_unlimited: bool,
}

#[cfg(all(test, not(littlepool_loom)))]
impl Request {
    pub(crate) fn plain() -> Self {
        Self {
            kind: 0,
            cost: 1,
            deadline: None,
            patience: Patience::None,
            has_parent: false,
            is_unlimited: false,
        }
    }
}

pub(crate) enum Admission<J = Job> {
    /// The task is accepted and must be pushed.
    Queue,
    /// The same, and the caller must cancel the task that it displaced.
    Displace(Box<Start<J>>),
    /// The task is accepted and the caller must run it.
    CallerRuns(Charge),
    /// The caller must wait, and ask again.
    Wait(Ticket),
    Refuse(Refusal),
}

enum Room {
    Free,
    Displace {
        victim: LaneId,
        oldest: bool,
        reason: Reason,
    },
    CallerRuns,
    Wait(Event),
    Refuse(Reason),
}

impl<J: Queued> Lanes<J> {
    /// Decides on one task, and counts it unless it has to wait. This may purge.
    #[inline]
    pub(crate) fn admit(&mut self, id: LaneId, request: &Request, now: Nanos) -> Admission<J> {
        let lane = &mut self.lanes[id];
        if lane.workers == 0 && lane.queues.len() == 0 {
            lane.run_times.begin_spell(now);
        }
        let has_checks = self.is_limited(id) || request.deadline.is_some();
        let admission = if self.is_closed && !request.has_parent {
            Admission::Refuse(Reason::Shutdown.into())
        } else if has_checks && !request.is_unlimited {
            self.check_limits(id, request, now)
        } else {
            Admission::Queue
        };
        let of_lane = self.lanes[id].ledger().map(|ledger| &mut ledger.admissions);
        for admissions in of_lane.into_iter().chain([&mut self.admissions]) {
            match &admission {
                Admission::Wait(_) => {}
                Admission::Refuse(refusal) => admissions.reject(refusal.reason, now),
                _ => admissions.accepted.add(now),
            }
        }
        admission
    }

    /// Refuses tasks from outside from now on, those that wait for room included.
    pub(crate) fn close(&mut self) {
        self.is_closed = true;
        self.ids()
            .into_iter()
            .for_each(|id| self.wake_submitters(id));
    }

    fn check_limits(&mut self, id: LaneId, request: &Request, now: Nanos) -> Admission<J> {
        self.lanes[id].used_at = now;
        if let Err(refusal) = self.check_permission(id, request, now) {
            return Admission::Refuse(refusal);
        }
        let admission = match self.find_room(id, request, now) {
            Room::Free => Admission::Queue,
            Room::Displace {
                victim,
                oldest,
                reason,
            } => (self.displace(victim, oldest, reason, now))
                .map_or(Admission::Queue, |start| Admission::Displace(start.into())),
            Room::CallerRuns => {
                self.note_shortage(id, request.kind);
                Admission::CallerRuns(self.charge(id))
            }
            Room::Wait(event) => return Admission::Wait(self.waiters.enter(event)),
            Room::Refuse(reason) => {
                self.note_shortage(id, request.kind);
                return Admission::Refuse(reason.into());
            }
        };
        let lane = &mut self.lanes[id];
        for limiter in lane.usage.limiter.iter_mut().chain(&mut self.usage.limiter) {
            limiter.take(Duration::from_nanos(now), request.cost);
        }
        if let Some(breaker) = &mut lane.breaker {
            breaker.admitted(Duration::from_nanos(now));
        }
        admission
    }

    fn check_permission(
        &mut self,
        id: LaneId,
        request: &Request,
        now: Nanos,
    ) -> Result<(), Refusal> {
        if let Some(deadline) = request.deadline
            && deadline.saturating_sub(now) <= self.expected_wait(id, request.kind)
        {
            self.note_shortage(id, request.kind);
            return Err(Reason::Deadline.into());
        }
        let lane = &mut self.lanes[id];
        if lane.is_removed {
            return Err(Reason::LaneRemoved.into());
        }
        if lane.settings.switched_off {
            return Err(Reason::SwitchedOff.into());
        }
        let at = || Duration::from_nanos(now);
        if let Some(Err(delay)) = lane.breaker.as_mut().map(|breaker| breaker.check(at())) {
            return Err(Refusal {
                reason: Reason::CircuitOpen,
                retry_after: Some(delay),
            });
        }
        // A retry has to pass both limits, so it takes the longer delay; `None` is never.
        let limiters = lane.usage.limiter.iter_mut().chain(&mut self.usage.limiter);
        let delays = limiters.filter_map(|limiter| limiter.check(at(), request.cost).err());
        match delays.max_by_key(|delay| delay.unwrap_or(Duration::MAX)) {
            Some(retry_after) => Err(Refusal {
                reason: Reason::RateLimited,
                retry_after,
            }),
            None => Ok(()),
        }
    }

    /// How long a new task would wait in its queue, with all the workers that its kind can have.
    fn expected_wait(&self, id: LaneId, kind: KindId) -> Nanos {
        let lane = &self.lanes[id];
        let (runs_ahead, run_time, workers) = match self.holds.kinds.get(&kind) {
            None => (
                lane.queues.free.len() - self.idle_workers().min(lane.queues.free.due),
                lane.run_times.least_mean(),
                self.attainable_workers.max(1) as f64 * self.fair.share(id),
            ),
            Some(held) => (
                (lane.queues.get(Some(kind))).map_or(0, |queue| queue.len()),
                held.run_times.mean(),
                self.holds.most_running(held) as f64 * held.fair.share(id),
            ),
        };
        let most_running = lane.settings.max_running.unwrap_or(usize::MAX) as f64;
        (runs_ahead as f64 * run_time as f64 / workers.min(most_running)) as Nanos
    }

    fn idle_workers(&self) -> usize {
        self.places.len() - self.busy_workers
    }

    fn find_room(&mut self, id: LaneId, request: &Request, now: Nanos) -> Room {
        let lane = &self.lanes[id];
        if lane.usage.has_room(&lane.settings.limits) && self.usage.has_room(&self.sharing.limits) {
            return Room::Free;
        }
        self.purge_aborted(now);
        let lane = &self.lanes[id];
        let own = lane
            .usage
            .reached(&lane.settings.limits)
            .map(|it| (it, false));
        let pools = self
            .usage
            .reached(&self.sharing.limits)
            .map(|it| (it, true));

        // A task that one bound lets past must still get past the others.
        let mut result = Room::Free;
        for (bound, is_pools) in own.into_iter().chain(pools) {
            let Some(bound) = bound else { continue };
            let caller_runs = matches!(result, Room::CallerRuns);
            if bound.reason == Reason::QueueFull
                && (caller_runs || !self.is_queue_full(id, request.kind, bound.tasks, is_pools))
            {
                continue;
            }
            let room = match is_pools {
                true => self.overflow_pool(id, bound, request),
                false => self.overflow(id, bound, request.patience, Event::RoomInLane(id)),
            };
            match room {
                Room::Free => {}
                Room::CallerRuns => result = room,
                // That would make no room in this lane's own queue.
                Room::Displace { victim, .. } if caller_runs && victim != id => {}
                room => return room,
            }
        }
        result
    }

    /// Whether a queue is at its bound even without the tasks that idle workers are about to take.
    fn is_queue_full(&self, id: LaneId, kind: KindId, bound: usize, is_pools: bool) -> bool {
        let (lane, idle) = (&self.lanes[id], self.idle_workers());
        let held = self.holds.kinds.get(&kind);
        let starts_at_once = idle > self.free_due
            && lane.free_places() > lane.due
            && (id == DEFAULT_LANE || self.active.has_room_for(lane.activity))
            && held.is_none_or(|held| self.holds.room(held) > held.due)
            && !(lane.usage.is_paced() || self.usage.is_paced());
        let own = lane.queues.free.due;
        let (usage, about_to_start) = match is_pools {
            true => (&self.usage, self.free_due.min(idle)),
            false => (
                &lane.usage,
                (own + idle).saturating_sub(self.free_due).min(own),
            ),
        };
        !starts_at_once && usage.unstarted.saturating_sub(about_to_start) >= bound
    }

    /// At the pool's own bound, the lane that is furthest over its share loses. Within a lane, the
    /// longest queue does.
    fn overflow_pool(&mut self, id: LaneId, bound: Bound, request: &Request) -> Room {
        let (victim, is_within_share) = self.victims.choose(&self.lanes, id, bound);
        let queues = &self.lanes[id].queues;
        let own = queues.get(self.holds.held(request.kind));
        let with_new_task = own.map_or(0, |queue| queue.fresh.len()) + 1;
        let has_longer_queue = queues.longest().fresh.len() > with_new_task;
        let loses_tasks = matches!(bound.overflow, Overflow::Reject | Overflow::DropOldest);
        if loses_tasks && (victim != id || has_longer_queue) {
            Room::Displace {
                victim,
                oldest: bound.overflow == Overflow::DropOldest,
                reason: bound.reason,
            }
        } else if (victim != id && is_within_share || has_longer_queue)
            && self.usage.against(bound.reason) / 2 < bound.tasks
        {
            // Nothing may be dropped, so the other queue waits that much longer instead.
            Room::Free
        } else {
            self.overflow(id, bound, request.patience, Event::RoomInPool)
        }
    }

    fn overflow(&self, id: LaneId, bound: Bound, patience: Patience, room: Event) -> Room {
        match (bound.overflow, patience) {
            (_, Patience::Await)
            | (Overflow::Block, Patience::Policy | Patience::AwaitIfBlocking) => Room::Wait(room),
            (Overflow::Block, Patience::OwnThread) => Room::Free,
            (Overflow::CallerRuns, Patience::Policy | Patience::OwnThread) => Room::CallerRuns,
            (Overflow::DropOldest, _) if self.lanes[id].usage.unstarted > 0 => Room::Displace {
                victim: id,
                oldest: true,
                reason: bound.reason,
            },
            _ => Room::Refuse(bound.reason),
        }
    }
}
