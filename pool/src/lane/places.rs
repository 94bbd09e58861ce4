//! Which lane and holds each worker counts under, also while the holds change.

use std::collections::BTreeMap;

use super::lanes::{Lanes, Place};
use super::state::DEFAULT_LANE;
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sizing::reading::Hold;
use crate::task::LaneId;

impl<J> Lanes<J> {
    pub(crate) fn add_worker(&mut self) -> usize {
        self.places.insert(None)
    }

    /// The worker must have left its place.
    pub(crate) fn remove_worker(&mut self, worker: usize) {
        self.places.remove(worker);
    }

    /// Gives a place to a worker that finds its runs in the deques.
    pub(crate) fn enter_default_lane(&mut self, worker: usize, now: Nanos) {
        self.enter(worker, DEFAULT_LANE, None, now);
    }

    /// Ends the worker's place, if it has one. It has served this many runs there.
    pub(crate) fn leave(&mut self, worker: usize, runs: u64, now: Nanos) {
        let Some(place) = self.vacate(worker, now) else {
            return;
        };
        let held = place.kind.filter(|_| place.is_held);
        let run_times = match held.and_then(|kind| self.holds.kinds.get_mut(&kind)) {
            Some(kind) => &mut kind.run_times,
            None => &mut self.lanes[place.lane].run_times,
        };
        run_times.add(runs, now.saturating_sub(place.since), now);
        self.review(place.lane, now);
    }

    pub(super) fn enter(&mut self, worker: usize, id: LaneId, kind: Option<KindId>, now: Nanos) {
        let (lane, held) = (&mut self.lanes[id], kind.and_then(|it| self.holds.held(it)));
        let fair = match held {
            Some(kind) => {
                let (fair, settings) = (&mut self.holds.count(kind, 1).fair, &lane.settings);
                fair.set_terms(id, settings.weight, settings.priority, now);
                fair
            }
            None => &mut self.fair,
        };
        fair.add_worker(id, now);
        lane.workers += 1;
        self.busy_workers += 1;
        self.places[worker] = Some(Place {
            lane: id,
            kind,
            is_held: held.is_some(),
            since: now,
        });
    }

    fn vacate(&mut self, worker: usize, now: Nanos) -> Option<Place> {
        let place = self.places[worker].take()?;
        let fair = match place.kind.filter(|_| place.is_held) {
            Some(kind) => &mut self.holds.count(kind, -1).fair,
            None => &mut self.fair,
        };
        fair.remove_worker(place.lane, now.saturating_sub(place.since), now);
        self.lanes[place.lane].workers -= 1;
        self.busy_workers -= 1;
        Some(place)
    }

    /// Says which kind a worker with direct runs is in now, so that a new hold counts that run.
    pub(crate) fn note_direct_run(&mut self, worker: usize, kind: Option<KindId>) {
        let place = self.places.get_mut(worker).and_then(Option::as_mut);
        if let Some(place) = place.filter(|it| it.lane == DEFAULT_LANE && !it.is_held) {
            place.kind = kind;
        }
    }

    /// Changes sizing's holds and the user's. It gives the kinds that are newly held, and those
    /// that no longer are. The caller must then call [`Self::apply_holds`].
    pub(crate) fn change_holds(
        &mut self,
        change: impl FnOnce(&mut Vec<Hold>, &mut BTreeMap<Box<str>, Hold>),
    ) -> (Vec<KindId>, Vec<KindId>) {
        change(&mut self.holds.by_sizing, &mut self.holds.by_user);
        self.holds.changes()
    }

    /// If a kind is newly held, this visits every queued run of the free kinds.
    pub(crate) fn apply_holds(&mut self, now: Nanos) {
        let (new, lifted) = self.holds.changes();
        let has_changed = |kind: KindId| new.contains(&kind) || lifted.contains(&kind);
        let places = self
            .places
            .iter()
            .filter_map(|(it, place)| Some((it, (*place)?)));
        let moved: Vec<_> = places
            .filter(|(_, it)| it.kind.is_some_and(has_changed))
            .collect();
        for &(worker, _) in &moved {
            self.vacate(worker, now);
        }
        lifted
            .iter()
            .for_each(|kind| _ = self.holds.kinds.remove(kind));
        self.holds.link();
        for (worker, place) in moved {
            self.enter(worker, place.lane, place.kind, now);
        }
        if new.is_empty() && lifted.is_empty() {
            return;
        }
        for id in self.ids() {
            let is_held = |kind| self.holds.held(kind).is_some();
            self.lanes[id].queues.regroup(is_held, !new.is_empty());
            self.review(id, now);
        }
        // Who pays at the pool's bound may have changed.
        self.wake_submitters(DEFAULT_LANE);
    }
}
