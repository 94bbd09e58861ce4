//! The table of lanes: making, changing, reading and forgetting them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use event_listener::Event;
use slab::Slab;

use super::fair::Contest;
use super::loan::Loan;
use super::seats::{Seat, Seats};
use super::state::{LaneState, Usage};
use super::{LaneId, LaneKey, LaneSettings, Queued, Sharing, UNNAMED};
use crate::admission::{Breaker, BreakerState, Codel};
use crate::clock::{self, Nanos};
use crate::stats::{LaneLedger, Moments};

/// What must be done once the lock is let go, because it may run users' wakers.
#[derive(Default)]
pub(crate) struct Notices {
    /// Events to notify, and how many listeners.
    pub room: Vec<(Arc<Event>, usize)>,
    /// A timer is due sooner than the controller knows.
    pub timer_moved: bool,
}

/// One lane's figures, copied out so that histograms are built without the lock.
pub(crate) struct LaneFigures {
    pub ledger: LaneLedger,
    pub born: (Nanos, Duration),
    pub queued: usize,
    pub running: usize,
    pub oldest_ready_at: Option<Nanos>,
}

pub(crate) struct Lanes<T> {
    pub(super) lanes: Slab<LaneState<T>>,
    by_name: HashMap<Arc<str>, LaneId>,
    pub(super) sharing: Sharing,
    /// The pool's usage: the sum of the lanes'.
    pub(super) usage: Usage,
    pub(super) contest: Contest,
    pub(super) seats: Seats,
    pub(super) loans: Vec<Loan<T>>,
    pub(super) timers: BTreeSet<(Nanos, LaneId)>,
    /// The lanes with unstarted tasks.
    pub(super) backlogged: Vec<LaneId>,
    pub(super) queued: usize,
    pub(super) accepted: Moments,
    pub(super) turned_away: u64,
    pub(super) notices: Notices,
    swept_at: Nanos,
}

impl<T: Queued> Lanes<T> {
    pub(crate) fn new() -> Self {
        let mut lanes = Self {
            lanes: Slab::new(),
            by_name: HashMap::new(),
            sharing: Sharing::default(),
            usage: Usage::default(),
            contest: Contest::default(),
            seats: Seats::default(),
            loans: Vec::new(),
            timers: BTreeSet::new(),
            backlogged: Vec::new(),
            queued: 0,
            accepted: Moments::default(),
            turned_away: 0,
            notices: Notices::default(),
            swept_at: 0,
        };
        lanes.insert("".into(), (0, Duration::ZERO));
        lanes
    }

    /// Whether the pool's own tasks must pass through here.
    pub(crate) fn is_engaged(&self) -> bool {
        self.lanes.len() > 1 || !self.sharing.limits.is_empty()
    }

    pub(crate) fn has_startable(&self) -> bool {
        self.contest.has_contenders()
    }

    pub(crate) fn queued(&self) -> usize {
        self.queued
    }

    pub(crate) fn accepted(&self) -> Moments {
        self.accepted
    }

    /// Tasks refused or shed that more workers could have served.
    pub(crate) fn turned_away(&self) -> u64 {
        self.turned_away
    }

    pub(crate) fn take_notices(&mut self) -> Option<Notices> {
        (self.notices.timer_moved || !self.notices.room.is_empty())
            .then(|| std::mem::take(&mut self.notices))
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
        let id = self.insert(name.into(), born);
        let key = Arc::clone(&self.lanes[id].key);
        self.by_name.insert(Arc::clone(&key.name), id);
        self.reset_codel(id);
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
            .filter(|_| id != UNNAMED)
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

    pub(crate) fn figures(&self, id: LaneId) -> LaneFigures {
        let lane = &self.lanes[id];
        LaneFigures {
            ledger: lane.ledger.as_deref().cloned().unwrap_or_default(),
            born: lane.born,
            queued: lane.queued(),
            running: lane.running,
            oldest_ready_at: lane.oldest_ready_at(),
        }
    }

    /// Applies valid settings. Whatever is unchanged keeps its state.
    pub(crate) fn configure_lane(&mut self, id: LaneId, settings: LaneSettings, now: Nanos) {
        let lane = &mut self.lanes[id];
        if lane.settings == settings {
            return;
        }
        let old = std::mem::replace(&mut lane.settings, settings);
        let new = &lane.settings;
        lane.usage.adopt(&old.limits, &new.limits, now);
        if old.circuit_breaker != new.circuit_breaker {
            lane.breaker = new
                .circuit_breaker
                .as_ref()
                .map(|breaker| Box::new(Breaker::new(breaker)));
        }
        self.contest.set_terms(id, new.weight, new.priority, now);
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
        let old = std::mem::replace(&mut self.sharing, sharing);
        self.usage.adopt(&old.limits, &self.sharing.limits, now);
        if old.max_active_lanes != self.sharing.max_active_lanes {
            self.seats = Seats::new(self.sharing.max_active_lanes);
            self.lanes
                .iter_mut()
                .for_each(|(_, lane)| lane.seat = Seat::None);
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
    pub(crate) fn remove(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id];
        if !std::mem::replace(&mut lane.is_removed, true) {
            self.by_name.remove(&lane.key.name);
            self.rouse_waiters([id]);
        }
    }

    /// Has all who wait for room in these lanes, or in the pool, ask again.
    pub(crate) fn rouse_waiters(&mut self, ids: impl IntoIterator<Item = LaneId>) {
        let usages = ids
            .into_iter()
            .map(|id| &self.lanes[id].usage)
            .chain([&self.usage]);
        self.notices
            .room
            .extend(usages.filter_map(|usage| Some((usage.room.clone()?, usize::MAX))));
    }

    pub(crate) fn ids(&self) -> Vec<LaneId> {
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
            let expired = id != UNNAMED && lane.has_expired(keep_alive, now);
            if expired && !lane.is_removed {
                self.by_name.remove(&lane.key.name);
            }
            !expired
        });
    }

    fn insert(&mut self, name: Arc<str>, born: (Nanos, Duration)) -> LaneId {
        let id = self.lanes.vacant_key();
        self.contest.open_account(id);
        self.lanes
            .insert(LaneState::new(LaneKey { id, name }, born))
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
        lane.codel = rule.map(|rule| Box::new(Codel::new(rule)));
    }
}
