//! Making, configuring and forgetting lanes.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::active::{ActiveLanes, Activity};
use super::lanes::Lanes;
#[cfg(feature = "config")]
use super::settings::FileSettings;
use super::settings::{CodeSettings, LaneSettings, Limits, Sharing};
use super::state::{DEFAULT_LANE, LaneKey, LaneState};
use crate::admission::{Breaker, BreakerState};
use crate::clock::{self, Nanos};
use crate::task::{Charge, LaneId, Queued};

impl<J: Queued> Lanes<J> {
    /// The lane of this name. A new one is given the pool's `worker_time` so far.
    pub(crate) fn find_or_create(
        &mut self,
        name: &str,
        worker_time: impl FnOnce() -> Duration,
        now: Nanos,
    ) -> Arc<LaneKey> {
        self.sweep(now);
        let found = self.by_name.get(name).copied();
        let id = found.unwrap_or_else(|| self.create(name, (now, worker_time())));
        self.lanes[id].used_at = now;
        Arc::clone(&self.lanes[id].key)
    }

    fn create(&mut self, name: &str, born: (Nanos, Duration)) -> LaneId {
        // Lanes can be made faster than they are swept, so the table never grows unswept.
        if self.lanes.len() == self.lanes.capacity() {
            self.forget_expired(born.0);
            self.lanes.reserve(self.lanes.len());
        }
        let id = self.lanes.vacant_key();
        let mut lane = LaneState::new(id, name.into(), born);
        lane.from_code = self.remembered.take(name);
        let switched_off = self.lane_defaults.switches_off(false);
        self.by_name.insert(Arc::clone(&lane.key.name), id);
        self.lanes.insert(lane);
        self.fair.open_account(id);
        self.reset_shedding(id);
        self.combine_settings(id, switched_off, born.0);
        id
    }

    pub(crate) fn named(&mut self, now: Nanos) -> Vec<Arc<LaneKey>> {
        self.sweep(now);
        let ids = self.by_name.values();
        ids.map(|&id| Arc::clone(&self.lanes[id].key)).collect()
    }

    pub(crate) fn name(&self, id: LaneId) -> Option<Arc<str>> {
        let lane = self.lanes.get(id).filter(|_| id != DEFAULT_LANE)?;
        Some(Arc::clone(&lane.key.name))
    }

    pub(crate) fn settings(&self, id: LaneId) -> &LaneSettings {
        &self.lanes[id].settings
    }

    pub(crate) fn breaker_state(&self, id: LaneId, now: Nanos) -> Option<BreakerState> {
        Some((self.lanes[id].breaker.as_ref()?).state(Duration::from_nanos(now)))
    }

    /// Applies a builder's valid settings, and keeps those that it leaves unsaid.
    pub(crate) fn configure_in_code(
        &mut self,
        id: LaneId,
        given: CodeSettings,
        place: &'static Location<'static>,
        now: Nanos,
    ) {
        let (lane, unset) = (&mut self.lanes[id], CodeSettings::default());
        let old = lane.from_code.as_ref().map_or(&unset, |(old, _)| old);
        let new = given.or(old);
        if new != *old {
            lane.from_code = Some((Arc::new(new), place));
            let switched_off = lane.settings.switched_off;
            self.combine_settings(id, switched_off, now);
        }
    }

    /// Applies a file's valid settings for one lane, and keeps those that it leaves unsaid.
    #[cfg(feature = "config")]
    pub(crate) fn configure_from_file(&mut self, id: LaneId, given: &FileSettings, now: Nanos) {
        let lane = &mut self.lanes[id];
        lane.from_file.get_or_insert_default().extend(given);
        let switched_off = given.switches_off(lane.settings.switched_off);
        self.combine_settings(id, switched_off, now);
    }

    /// The same for a file's defaults for every lane.
    #[cfg(feature = "config")]
    pub(crate) fn configure_defaults(&mut self, given: &FileSettings, now: Nanos) {
        self.lane_defaults.extend(given);
        for id in self.ids().into_iter().filter(|&id| id != DEFAULT_LANE) {
            let lane = &self.lanes[id];
            let switched_off = match given.switches_off(lane.settings.switched_off) {
                same if same == lane.settings.switched_off => same,
                other => (lane.from_file.as_ref()).map_or(other, |own| own.switches_off(other)),
            };
            self.combine_settings(id, switched_off, now);
        }
    }

    /// A later source overrides an earlier one. Whatever is unchanged keeps its state.
    ///
    /// Being switched off is not a setting but a state: whoever changed it last decides.
    pub(crate) fn combine_settings(&mut self, id: LaneId, switched_off: bool, now: Nanos) {
        let (lane, mut new) = (&mut self.lanes[id], LaneSettings::default());
        self.lane_defaults.apply(&mut new);
        lane.from_code.iter().for_each(|(it, _)| it.apply(&mut new));
        lane.from_file.iter().for_each(|it| it.apply(&mut new));
        new.switched_off = switched_off;
        if lane.settings == new {
            return;
        }
        lane.usage.adopt(&lane.settings.limits, &new.limits, now);
        if lane.settings.circuit_breaker != new.circuit_breaker {
            lane.breaker = (new.circuit_breaker.as_ref()).map(|it| Box::new(Breaker::new(it)));
        }
        self.fair.set_terms(id, new.weight, new.priority, now);
        lane.settings = new;
        self.reset_shedding(id);
        self.review(id, now);
        self.wake_submitters(id);
    }

    /// Applies the pool's valid settings.
    pub(crate) fn configure(&mut self, sharing: Sharing, now: Nanos) {
        if self.sharing == sharing {
            return;
        }
        let old = std::mem::replace(&mut self.sharing, sharing);
        self.usage.adopt(&old.limits, &self.sharing.limits, now);
        self.has_pool_limits = self.sharing.limits != Limits::default();
        if self.has_pool_limits {
            self.charge_direct_tasks();
        }
        if old.max_active_lanes != self.sharing.max_active_lanes {
            self.active = ActiveLanes::new(self.sharing.max_active_lanes);
            (self.lanes.iter_mut()).for_each(|(_, lane)| lane.activity = Activity::Inactive);
        }
        for id in self.ids() {
            self.reset_shedding(id);
            self.review(id, now);
        }
        self.wake_submitters(DEFAULT_LANE);
    }

    /// Makes tasks that were queued while the pool had no limits count against the new ones.
    fn charge_direct_tasks(&mut self) {
        let lane = &mut self.lanes[DEFAULT_LANE];
        let runs = lane.queues.iter_mut().flat_map(|queue| &mut queue.fresh);
        for run in runs.filter(|run| run.charge == Charge::None) {
            run.charge = Charge::Held;
            lane.usage.in_flight += 1;
            self.usage.in_flight += 1;
        }
    }

    /// Frees the name and refuses new tasks. Accepted ones still run.
    pub(crate) fn remove(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id];
        if !std::mem::replace(&mut lane.is_removed, true) {
            self.by_name.remove(&lane.key.name);
            self.wake_submitters(id);
        }
    }

    /// Forgets unused lanes. It is done in passing, so that an idle pool needs no timer.
    pub(crate) fn sweep(&mut self, now: Nanos) {
        // Rarely enough, for the size of the table, to be a small share of anyone's time.
        let interval = (clock::nanos(self.sharing.lane_keep_alive) / 4)
            .min(1_000_000_000)
            .max(self.lanes.capacity() as Nanos * 5_000);
        if now.saturating_sub(self.swept_at) >= interval {
            self.forget_expired(now);
        }
    }

    fn forget_expired(&mut self, now: Nanos) {
        self.swept_at = now;
        self.lanes.retain(|id, lane| {
            if id == DEFAULT_LANE || !lane.has_expired(self.sharing.lane_keep_alive, now) {
                return true;
            }
            if !lane.is_removed {
                self.by_name.remove(&lane.key.name);
                if let Some(settings) = lane.from_code.take() {
                    self.remembered.insert(&lane.key.name, settings);
                }
            }
            self.with_aborts.remove(&id);
            false
        });
    }

    /// The pool's rule watches each lane's queue apart, so that a quiet lane is never shed.
    fn reset_shedding(&mut self, id: LaneId) {
        let lane = &mut self.lanes[id];
        let own = lane.settings.limits.shedding.as_ref();
        (lane.queues).set_shedding(own.or(self.sharing.limits.shedding.as_ref()));
    }
}
