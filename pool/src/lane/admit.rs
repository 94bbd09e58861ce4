//! Whether a new task is let in, and who pays when there is no room.

use std::time::Duration;

use event_listener::EventListener;

use super::state::Full;
use super::{LaneId, Lanes, Overflow, Queued, Ticket};
use crate::clock::Nanos;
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

pub(crate) enum Admission<T> {
    /// The task is accepted and must be pushed. The displaced one must be cancelled.
    Queue {
        displaced: Option<(T, Ticket)>,
    },
    /// The task is accepted and the caller must run it.
    CallerRuns(Ticket),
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

impl<T: Queued> Lanes<T> {
    /// Decides on one task, and counts it unless it has to wait.
    pub(crate) fn admit(
        &mut self,
        id: LaneId,
        cost: u64,
        patience: Patience,
        now: Nanos,
    ) -> Admission<T> {
        let at = Duration::from_nanos(now);
        self.lanes[id].used_at = now;
        if let Err(refusal) = self.check_permission(id, cost, at) {
            self.note_rejection(id, refusal.reason);
            return Admission::Refuse(refusal);
        }
        let lane = &self.lanes[id];
        let (room, is_pools_bound) = if lane.usage.room_left(&lane.settings.limits) > 0
            && self.usage.room_left(&self.sharing.limits) > 0
        {
            (Room::Free, false)
        } else {
            self.recall_all();
            self.find_room(id, patience)
        };
        let admission = match room {
            Room::Free => Admission::Queue { displaced: None },
            Room::Displace {
                victim,
                oldest,
                reason,
            } => {
                self.note_shortage(victim);
                Admission::Queue {
                    displaced: self.evict(victim, oldest, reason, now),
                }
            }
            Room::CallerRuns => {
                self.note_shortage(id);
                Admission::CallerRuns(Ticket::off_worker(id, None))
            }
            Room::Wait if is_pools_bound => return Admission::Wait(self.usage.listen_for_room()),
            Room::Wait => return Admission::Wait(self.lanes[id].usage.listen_for_room()),
            Room::Refuse(reason) => {
                self.note_shortage(id);
                self.note_rejection(id, reason);
                return Admission::Refuse(reason.into());
            }
        };
        let lane = &mut self.lanes[id];
        for usage in [&mut lane.usage, &mut self.usage] {
            usage.in_flight += 1;
            if let Some(limiter) = &mut usage.limiter {
                limiter.take(at, cost);
            }
        }
        if let Some(breaker) = &mut lane.breaker {
            breaker.admitted(at);
        }
        lane.note(|ledger| ledger.accept(now));
        self.accepted.add(now);
        admission
    }

    pub(crate) fn note_rejection(&mut self, id: LaneId, reason: Reason) {
        self.lanes[id].note(|ledger| ledger.reject(reason));
    }

    /// Counts a lost task as load, unless the lane's own limits are what it was short of.
    pub(crate) fn note_shortage(&mut self, id: LaneId) {
        if self.contest.is_contending(id) {
            self.turned_away += 1;
            self.lanes[id].note(|ledger| ledger.turn_away());
        }
    }

    /// How long a new task would wait in this lane, if the pool can have this many workers.
    pub(crate) fn expected_wait(&self, id: LaneId, workers: usize) -> Nanos {
        let lane = &self.lanes[id];
        let most_running = lane.settings.max_running.unwrap_or(usize::MAX) as f64;
        let servers = (workers as f64 * self.contest.share(id)).min(most_running);
        (lane.queued() as f64 * lane.mean_run as f64 / servers) as Nanos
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

    fn check_permission(&mut self, id: LaneId, cost: u64, at: Duration) -> Result<(), Refusal> {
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
        let delays = limiters.filter_map(|limiter| limiter.check(at, cost).err());
        match delays.max_by_key(|delay| delay.unwrap_or(Duration::MAX)) {
            Some(retry_after) => Err(Refusal {
                reason: Reason::RateLimited,
                retry_after,
            }),
            None => Ok(()),
        }
    }

    /// Also says whether the bound in the way is the pool's.
    fn find_room(&self, id: LaneId, patience: Patience) -> (Room, bool) {
        let lane = &self.lanes[id];
        let own = lane.usage.reached(&lane.settings.limits);
        let pools = self.usage.reached(&self.sharing.limits);
        // A task that one bound lets past must still get past the others.
        let mut caller_runs = false;
        for (full, is_pools) in own
            .map(|full| (full, false))
            .chain(pools.map(|full| (full, true)))
        {
            let room = match is_pools {
                _ if caller_runs && full.reason == Reason::QueueFull => continue,
                true => self.overflow_pool(id, full, patience),
                false => self.overflow(id, full, patience),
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

    /// At the pool's own bound, the lane that is furthest over its share pays.
    fn overflow_pool(&self, id: LaneId, full: Full, patience: Patience) -> Room {
        let (victim, is_within_share) = self.furthest_over_share(id, full);
        let loses_tasks = matches!(full.overflow, Overflow::Reject | Overflow::DropOldest);
        if victim != id && loses_tasks {
            Room::Displace {
                victim,
                oldest: full.overflow == Overflow::DropOldest,
                reason: full.reason,
            }
        } else if victim != id
            && is_within_share
            && self.usage.against(full.reason) / 2 < full.bound
        {
            // Nothing may be dropped, so the other lane pays by waiting that much longer.
            Room::Free
        } else {
            self.overflow(id, full, patience)
        }
    }

    fn overflow(&self, id: LaneId, full: Full, patience: Patience) -> Room {
        match (full.overflow, patience) {
            (_, Patience::Await { .. })
            | (Overflow::Block, Patience::Policy | Patience::AwaitIfBlocking { .. }) => Room::Wait,
            (Overflow::Block, Patience::OwnThread) => Room::Free,
            (Overflow::CallerRuns, Patience::Policy | Patience::OwnThread) => Room::CallerRuns,
            (Overflow::DropOldest, _) if !self.lanes[id].fresh.is_empty() => Room::Displace {
                victim: id,
                oldest: true,
                reason: full.reason,
            },
            _ => Room::Refuse(full.reason),
        }
    }

    /// Of the lanes over their share of the pool's bound, the one of lowest priority that is
    /// furthest over; and whether the submitter, with its new task, is within its own share.
    fn furthest_over_share(&self, submitter: LaneId, full: Full) -> (LaneId, bool) {
        let others = self
            .backlogged
            .iter()
            .copied()
            .filter(|&id| id != submitter);
        // The submitter comes last, so that it pays in a tie.
        let lanes = others.chain([submitter]).map(|id| (id, &self.lanes[id]));
        let fair = full.bound as f64
            / lanes
                .clone()
                .map(|(_, lane)| lane.settings.weight)
                .sum::<f64>();
        let per_weight = |id: LaneId| {
            let lane = &self.lanes[id];
            (lane.usage.against(full.reason) + usize::from(id == submitter)) as f64
                / lane.settings.weight
        };
        let victim =
            lanes
                .filter(|&(id, _)| per_weight(id) > fair)
                .max_by(|(a_id, a), (b_id, b)| {
                    let by_priority = b.settings.priority.cmp(&a.settings.priority);
                    by_priority.then_with(|| per_weight(*a_id).total_cmp(&per_weight(*b_id)))
                });
        (
            victim.map_or(submitter, |(id, _)| id),
            per_weight(submitter) <= fair,
        )
    }
}
