//! Whether a new task is let in, and who pays when there is no room.

use std::time::Duration;

use event_listener::EventListener;

use super::usage::Full;
use super::{DEFAULT_LANE, LaneId, Lanes, Overflow, Start};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::{Reason, Refusal};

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
    Await { has_waited: bool },
    /// To await room if the policy is to block, and otherwise as `None`.
    #[cfg_attr(not(feature = "tower"), expect(dead_code))]
    AwaitIfBlocking { has_waited: bool },
}

/// One task that asks to be let in.
pub(crate) struct Request {
    pub kind: KindId,
    pub cost: u64,
    /// The time until its deadline.
    pub time_left: Option<Nanos>,
    pub patience: Patience,
    /// An unfinished task spawned it, so even a closed pool takes it.
    pub has_parent: bool,
}

#[cfg(test)]
impl Request {
    pub(crate) fn plain() -> Self {
        Self {
            kind: 0,
            cost: 1,
            time_left: None,
            patience: Patience::None,
            has_parent: false,
        }
    }
}

pub(crate) enum Admission {
    /// The task is accepted and must be pushed. The displaced one must be cancelled.
    Queue {
        displaced: Option<Start>,
    },
    /// The task is accepted and the caller must run it.
    CallerRuns,
    Wait(EventListener),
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
    Wait,
    Refuse(Reason),
}

impl Lanes {
    /// Decides on one task, and counts it unless it has to wait.
    pub(crate) fn admit(&mut self, id: LaneId, request: &Request, now: Nanos) -> Admission {
        let at = Duration::from_nanos(now);
        self.make_exact_if_near_a_limit(id, request.cost, now);
        let lane = &mut self.lanes[id];
        lane.used_at = now;
        if lane.workers.is_empty() && lane.queues.len() == 0 {
            lane.run_times.begin_spell(now);
        }
        if let Err(refusal) = self.check_permission(id, request, at) {
            self.note_rejection(id, refusal.reason);
            return Admission::Refuse(refusal);
        }
        let (room, is_pools_bound) = self.find_room(id, request);
        let admission = match room {
            Room::Free => Admission::Queue { displaced: None },
            Room::Displace {
                victim,
                oldest,
                reason,
            } => Admission::Queue {
                displaced: self.evict(victim, oldest, reason, now),
            },
            Room::CallerRuns => {
                self.note_shortage(id, request.kind);
                Admission::CallerRuns
            }
            Room::Wait if is_pools_bound => return Admission::Wait(self.usage.listen_for_room()),
            Room::Wait => return Admission::Wait(self.lanes[id].usage.listen_for_room()),
            Room::Refuse(reason) => {
                self.note_shortage(id, request.kind);
                self.note_rejection(id, reason);
                return Admission::Refuse(reason.into());
            }
        };
        let lane = &mut self.lanes[id];
        for usage in [&mut lane.usage, &mut self.usage] {
            usage.accept(1, request.cost, now);
            usage.unstarted -= isize::from(matches!(admission, Admission::CallerRuns));
        }
        if let Some(breaker) = &mut lane.breaker {
            breaker.admitted(at);
        }
        lane.note(|ledger| ledger.accepted.add(now));
        self.admissions.accepted.add(now);
        self.victims.note_change(id);
        if let Some(left) = request.time_left {
            self.purge_by(id, now.saturating_add(left));
        }
        admission
    }

    /// Like [`Self::admit`], for a task that no limit applies to. It is queued as if it had been woken.
    pub(crate) fn admit_unlimited(
        &mut self,
        id: LaneId,
        has_parent: bool,
        now: Nanos,
    ) -> Result<(), Refusal> {
        if self.is_closed && !has_parent {
            self.note_rejection(id, Reason::Shutdown);
            return Err(Reason::Shutdown.into());
        }
        self.lanes[id].note(|ledger| ledger.accepted.add(now));
        self.admissions.accepted.add(now);
        Ok(())
    }

    /// Refuses tasks from outside from now on, those that wait for room included.
    pub(crate) fn close(&mut self, now: Nanos) {
        self.is_closed = true;
        self.close_inboxes(now);
        self.rouse_waiters(self.ids());
    }

    /// Takes back the budgets, unless the task would get in even if they were all spent.
    fn make_exact_if_near_a_limit(&mut self, id: LaneId, cost: u64, now: Nanos) {
        self.close_inbox(id, now);
        if self.usage.is_near_a_limit(&self.sharing.limits, cost, now) {
            self.revoke_all(now);
        }
        let lane = &mut self.lanes[id];
        if lane.usage.is_near_a_limit(&lane.settings.limits, cost, now) {
            self.revoke(id, now);
        }
        let lane = &self.lanes[id];
        let is_full = lane.usage.room_left(&lane.settings.limits) == 0;
        if is_full || self.usage.room_left(&self.sharing.limits) == 0 {
            self.purge_aborted(now);
        }
    }

    fn idle_workers(&self) -> usize {
        self.workers.len() - self.serving
    }

    /// Whether a queue is at its bound even without the tasks that idle workers are about to take.
    fn is_queue_full(&self, id: LaneId, kind: KindId, bound: usize, is_pools: bool) -> bool {
        let (lane, idle) = (&self.lanes[id], self.idle_workers());
        let is_active = id == DEFAULT_LANE || self.active.has_room_for(lane.activity);
        let has_place = self
            .holds
            .hold_of(kind)
            .is_none_or(|hold| self.holds.all[hold].room() > lane.held_back);
        let starts_at_once = idle > self.startable
            && lane.free_slots() > lane.startable + lane.held_back
            && is_active
            && has_place
            && !(lane.usage.is_paced() || self.usage.is_paced());
        let (usage, taken) = match is_pools {
            true => (&self.usage, self.startable.min(idle)),
            false => (
                &lane.usage,
                (lane.startable + idle)
                    .saturating_sub(self.startable)
                    .min(lane.startable),
            ),
        };
        !starts_at_once && usage.against(Reason::QueueFull).saturating_sub(taken) >= bound
    }

    fn note_rejection(&mut self, id: LaneId, reason: Reason) {
        self.admissions.reject(reason);
        self.lanes[id].note(|ledger| ledger.reject(reason));
    }

    /// Counts a lost task as load, unless the lane's own limits are what it was short of.
    pub(super) fn note_shortage(&mut self, id: LaneId, kind: KindId) {
        if self.lanes[id].is_waiting {
            self.kind_admissions.change(kind).turned_away += 1;
            self.admissions.turned_away += 1;
            self.lanes[id].note(|ledger| ledger.turned_away += 1);
        }
    }

    /// How long a new task would wait in its queue, with all the workers that its kind can have.
    fn expected_wait(&self, id: LaneId, kind: KindId) -> Nanos {
        let lane = &self.lanes[id];
        let (work_ahead, workers) = match self.holds.hold_of(kind) {
            None => (
                lane.queues
                    .free
                    .len()
                    .saturating_sub(self.idle_workers().min(lane.startable)) as f64
                    * lane.run_times.least_mean() as f64,
                self.attainable_workers.max(1) as f64 * self.fair.share(id),
            ),
            Some(hold) => {
                let work = || {
                    let queues = lane.queues.in_hold(hold);
                    queues.map(|(it, queue)| {
                        (it, queue.len() as f64 * self.holds.mean_run_time(it) as f64)
                    })
                };
                let own = work().find(|&(it, _)| it == kind).map_or(0.0, |it| it.1);
                let hold = &self.holds.all[hold];
                // Kinds take turns, so no other does more work meanwhile than this one.
                (
                    work().map(|(_, work)| work.min(own)).sum(),
                    hold.terms.most_running as f64 * hold.fair.share(id),
                )
            }
        };
        let most_running = lane.settings.max_running.unwrap_or(usize::MAX) as f64;
        (work_ahead / workers.min(most_running)) as Nanos
    }

    /// Wakes one waiter for each bound that has room. A woken waiter calls this in its turn.
    pub(crate) fn offer_room(&mut self, id: LaneId) {
        let lane = &self.lanes[id];
        for (usage, limits) in [
            (&lane.usage, &lane.settings.limits),
            (&self.usage, &self.sharing.limits),
        ] {
            if let Some(room) = usage.room.as_ref().filter(|_| usage.room_left(limits) > 0) {
                self.notices.room.push((room.clone(), 1));
            }
        }
    }

    fn check_permission(
        &mut self,
        id: LaneId,
        request: &Request,
        at: Duration,
    ) -> Result<(), Refusal> {
        if self.is_closed && !request.has_parent {
            return Err(Reason::Shutdown.into());
        }
        if request
            .time_left
            .is_some_and(|left| left <= self.expected_wait(id, request.kind))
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
        if let Some(Err(delay)) = lane.breaker.as_mut().map(|breaker| breaker.check(at)) {
            return Err(Refusal {
                reason: Reason::CircuitOpen,
                retry_after: Some(delay),
            });
        }
        if lane.usage.limiter.is_none() && self.usage.limiter.is_none() {
            return Ok(());
        }
        // A retry has to pass both limits, so it takes the longer delay; `None` is never.
        let limiters = lane.usage.limiter.iter_mut().chain(&mut self.usage.limiter);
        let delays = limiters.filter_map(|limiter| limiter.check(at, request.cost).err());
        match delays.max_by_key(|delay| delay.unwrap_or(Duration::MAX)) {
            Some(retry_after) => Err(Refusal {
                reason: Reason::RateLimited,
                retry_after,
            }),
            None => Ok(()),
        }
    }

    /// Also says whether the bound in the way is the pool's.
    fn find_room(&mut self, id: LaneId, request: &Request) -> (Room, bool) {
        let lane = &self.lanes[id];
        let own = lane.usage.reached(&lane.settings.limits);
        let pools = self.usage.reached(&self.sharing.limits);
        // A task that one bound lets past must still get past the others.
        let mut caller_runs = false;
        let reached = own.map(|full| (full, false));
        let reached: Vec<_> = reached.chain(pools.map(|full| (full, true))).collect();
        for (full, is_pools) in reached {
            if full.reason == Reason::QueueFull
                && (caller_runs || !self.is_queue_full(id, request.kind, full.bound, is_pools))
            {
                continue;
            }
            let room = match is_pools {
                true => self.overflow_pool(id, full, request),
                false => self.overflow(id, full, request.patience),
            };
            match room {
                Room::Free => {}
                Room::CallerRuns => caller_runs = true,
                // That would make no room in this lane's own queue.
                Room::Displace { victim, .. } if caller_runs && victim != id => {}
                room => return (room, is_pools),
            }
        }
        (
            if caller_runs {
                Room::CallerRuns
            } else {
                Room::Free
            },
            false,
        )
    }

    /// At the pool's own bound, the lane that is furthest over its share pays. Within a lane, the
    /// longest queue does.
    fn overflow_pool(&mut self, id: LaneId, full: Full, request: &Request) -> Room {
        let (victim, is_within_share) = self.victims.choose(&self.lanes, id, full);
        let queues = &self.lanes[id].queues;
        let held = self.holds.hold_of(request.kind).map(|_| request.kind);
        let own = queues.iter().find(|&(kind, _)| kind == held);
        let with_new_task = own.map_or(0, |(_, queue)| queue.fresh.len()) + 1;
        let has_longer_queue = queues.longest().1 > with_new_task;
        let loses_tasks = matches!(full.overflow, Overflow::Reject | Overflow::DropOldest);
        if loses_tasks && (victim != id || has_longer_queue) {
            Room::Displace {
                victim,
                oldest: full.overflow == Overflow::DropOldest,
                reason: full.reason,
            }
        } else if (victim != id && is_within_share || has_longer_queue)
            && self.usage.against(full.reason) / 2 < full.bound
        {
            // Nothing may be dropped, so the other queue pays by waiting that much longer.
            Room::Free
        } else {
            self.overflow(id, full, request.patience)
        }
    }

    fn overflow(&self, id: LaneId, full: Full, patience: Patience) -> Room {
        match (full.overflow, patience) {
            (_, Patience::Await { .. })
            | (Overflow::Block, Patience::Policy | Patience::AwaitIfBlocking { .. }) => Room::Wait,
            (Overflow::Block, Patience::OwnThread) => Room::Free,
            (Overflow::CallerRuns, Patience::Policy | Patience::OwnThread) => Room::CallerRuns,
            (Overflow::DropOldest, _) if self.lanes[id].queues.has_fresh() => Room::Displace {
                victim: id,
                oldest: true,
                reason: full.reason,
            },
            _ => Room::Refuse(full.reason),
        }
    }
}
