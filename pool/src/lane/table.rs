//! The table of lanes: making, changing, reading and forgetting them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use event_listener::Event;
use slab::Slab;

use super::active::{ActiveLanes, Activity};
use super::fair::FairQueue;
use super::holds::Holds;
use super::lease::WorkerState;
use super::purge::Purges;
use super::state::LaneState;
use super::usage::Usage;
use super::victim::Victims;
use super::{Cancellation, DEFAULT_LANE, KindAdmissions, LaneId, LaneKey, LaneSettings, Sharing};
use crate::admission::{Breaker, BreakerState};
use crate::clock::{self, Nanos};
use crate::kind::ByKind;
use crate::stats::Admissions;

/// What must be done once the lock is let go, because it may run users' wakers.
#[derive(Default)]
pub(crate) struct Notices {
    /// Events to notify, and how many listeners.
    pub room: Vec<(Arc<Event>, usize)>,
    /// A timer is due sooner than the controller knows.
    pub timer_moved: bool,
    pub cancellations: Vec<Cancellation>,
}

#[derive(Default)]
pub(crate) struct Lanes {
    pub(super) lanes: Slab<LaneState>,
    by_name: HashMap<Arc<str>, LaneId>,
    swept_at: Nanos,
    pub(super) workers: Slab<WorkerState>,
    /// Those of them that are in a slice.
    pub(super) serving: usize,

    pub(super) sharing: Sharing,
    pub(crate) is_closed: bool,
    /// The workers that a free kind's deadline can count on: the maximum, or fewer at a limit.
    pub(crate) attainable_workers: usize,

    /// These five are the sums of the lanes'.
    pub(super) usage: Usage,
    pub(super) queued: usize,
    pub(super) startable: usize,
    pub(super) held_back: usize,
    pub(super) admissions: Admissions,
    pub(super) kind_admissions: ByKind<KindAdmissions>,

    /// The lanes that wait for a worker for their free kinds.
    pub(super) fair: FairQueue,
    pub(super) holds: Holds,
    pub(super) active: ActiveLanes,
    pub(super) victims: Victims,
    pub(super) timers: BTreeSet<(Nanos, LaneId)>,
    pub(super) purges: Purges,
    /// The lanes that may have a budget or a lease out.
    pub(super) with_budgets: BTreeSet<LaneId>,
    pub(super) notices: Notices,
}

impl Lanes {
    /// Also returns the default lane.
    pub(crate) fn new() -> (Self, Arc<LaneKey>) {
        let mut lanes = Self::default();
        let key = lanes.insert("".into(), (0, Duration::ZERO));
        (lanes, key)
    }

    pub(crate) fn take_notices(&mut self) -> Option<Notices> {
        let notices = &mut self.notices;
        (notices.timer_moved || !notices.room.is_empty() || !notices.cancellations.is_empty())
            .then(|| std::mem::take(notices))
    }

    pub(crate) fn find(&mut self, name: &str, now: Nanos) -> Option<&Arc<LaneKey>> {
        self.sweep(now);
        let lane = &mut self.lanes[*self.by_name.get(name)?];
        lane.used_at = now;
        Some(&lane.key)
    }

    /// Makes a lane with default settings. The name must be free.
    pub(crate) fn create(&mut self, name: &str, born: (Nanos, Duration)) -> Arc<LaneKey> {
        // Lanes can be made faster than they are swept, so the table never grows unswept.
        if self.lanes.len() == self.lanes.capacity() {
            self.forget_expired(born.0);
            self.lanes.reserve(self.lanes.len());
        }
        let key = self.insert(name.into(), born);
        self.by_name.insert(Arc::clone(&key.name), key.id);
        self.reset_codel(key.id);
        key
    }

    pub(crate) fn named(&mut self, now: Nanos) -> Vec<Arc<LaneKey>> {
        self.sweep(now);
        self.by_name
            .values()
            .map(|&id| Arc::clone(&self.lanes[id].key))
            .collect()
    }

    pub(crate) fn name(&self, id: LaneId) -> Option<Arc<str>> {
        self.lanes
            .get(id)
            .filter(|_| id != DEFAULT_LANE)
            .map(|lane| Arc::clone(&lane.key.name))
    }

    pub(crate) fn settings(&self, id: LaneId) -> &LaneSettings {
        &self.lanes[id].settings
    }

    pub(crate) fn breaker_state(&self, id: LaneId, now: Nanos) -> Option<BreakerState> {
        self.lanes[id]
            .breaker
            .as_ref()
            .map(|breaker| breaker.state(Duration::from_nanos(now)))
    }

    /// Applies valid settings. Whatever is unchanged keeps its state.
    pub(crate) fn configure_lane(&mut self, id: LaneId, settings: LaneSettings, now: Nanos) {
        if self.lanes[id].settings == settings {
            return;
        }
        self.revoke(id, now);
        let lane = &mut self.lanes[id];
        let old = std::mem::replace(&mut lane.settings, settings);
        let new = &lane.settings;
        lane.usage.adopt(&old.limits, &new.limits, now);
        if old.circuit_breaker != new.circuit_breaker {
            lane.breaker = new
                .circuit_breaker
                .as_ref()
                .map(|breaker| Box::new(Breaker::new(breaker)));
        }
        self.fair.set_terms(id, new.weight, new.priority, now);
        if old.limits.shedding != new.limits.shedding {
            self.reset_codel(id);
        }
        self.review(id, now);
        self.rouse_waiters([id]);
    }

    pub(crate) fn configure(&mut self, sharing: Sharing, now: Nanos) {
        if self.sharing == sharing {
            return;
        }
        self.revoke_all(now);
        let old = std::mem::replace(&mut self.sharing, sharing);
        self.usage.adopt(&old.limits, &self.sharing.limits, now);
        if old.max_active_lanes != self.sharing.max_active_lanes {
            self.active = ActiveLanes::new(self.sharing.max_active_lanes);
            self.lanes
                .iter_mut()
                .for_each(|(_, lane)| lane.activity = Activity::Inactive);
        }
        for id in self.ids() {
            if old.limits.shedding != self.sharing.limits.shedding {
                self.reset_codel(id);
            }
            self.review(id, now);
        }
        self.rouse_waiters([]);
    }

    #[cfg(feature = "config")]
    pub(crate) fn set_pinned(&mut self, id: LaneId, is_pinned: bool) {
        self.lanes[id].is_pinned = is_pinned;
    }

    /// Frees the name and refuses new tasks. Accepted ones still run.
    pub(crate) fn remove(&mut self, id: LaneId, now: Nanos) {
        self.revoke(id, now);
        let lane = &mut self.lanes[id];
        if !std::mem::replace(&mut lane.is_removed, true) {
            self.by_name.remove(&lane.key.name);
            self.rouse_waiters([id]);
        }
    }

    /// Has all who wait for room in these lanes, or in the pool, ask again.
    pub(super) fn rouse_waiters(&mut self, ids: impl IntoIterator<Item = LaneId>) {
        let usages = ids
            .into_iter()
            .map(|id| &self.lanes[id].usage)
            .chain([&self.usage]);
        self.notices
            .room
            .extend(usages.filter_map(|usage| Some((usage.room.clone()?, usize::MAX))));
    }

    pub(super) fn ids(&self) -> Vec<LaneId> {
        self.lanes.iter().map(|(id, _)| id).collect()
    }

    /// Forgets unused lanes. It is done in passing, so that an idle pool needs no timer.
    pub(crate) fn sweep(&mut self, now: Nanos) {
        let keep_alive = self.sharing.lane_keep_alive;
        // Rarely enough, for the size of the table, to be a small share of anyone's time.
        let interval = (clock::nanos(keep_alive) / 4)
            .min(1_000_000_000)
            .max(self.lanes.capacity() as Nanos * 5_000);
        if now.saturating_sub(self.swept_at) >= interval {
            self.forget_expired(now);
        }
    }

    fn forget_expired(&mut self, now: Nanos) {
        let keep_alive = self.sharing.lane_keep_alive;
        self.swept_at = now;
        self.lanes.retain(|id, lane| {
            let expired = id != DEFAULT_LANE && lane.has_expired(keep_alive, now);
            if expired && !lane.is_removed {
                self.by_name.remove(&lane.key.name);
            }
            if expired {
                self.with_budgets.remove(&id);
                self.purges.forget(id, &mut lane.purge);
            }
            !expired
        });
    }

    fn insert(&mut self, name: Arc<str>, born: (Nanos, Duration)) -> Arc<LaneKey> {
        let id = self.lanes.vacant_key();
        self.fair.open_account(id);
        self.lanes.insert(LaneState::new(id, name, born));
        Arc::clone(&self.lanes[id].key)
    }

    /// The pool's rule watches each lane's queue apart, so that a quiet lane is never shed.
    fn reset_codel(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id];
        let rule = lane
            .settings
            .limits
            .shedding
            .as_ref()
            .or(self.sharing.limits.shedding.as_ref());
        lane.queues.set_shedding(rule);
    }
}
