//! Caps on the runs in progress of some kinds, and the choice among the runs that wait under them.
//!
//! A held kind's runs wait in queues of their own, and start one to a slice. Each hold shares its
//! places among lanes as the pool shares its workers, and within a lane among kinds.

use std::collections::BTreeMap;

use super::fair::FairQueue;
use super::run_times::RunTimes;
use super::{LaneId, Lanes, WorkerId};
use crate::clock::Nanos;
use crate::kind::{KindFlags, KindId};
use crate::sizing::reading::Hold;

/// A hold's place in the list. It changes when any hold's kinds do.
pub(super) type HoldId = usize;

#[derive(Default)]
pub(super) struct Holds {
    pub all: Vec<HoldState>,
    pub kinds: BTreeMap<KindId, HeldKind>,
}

pub(super) struct HoldState {
    pub terms: Hold,
    /// The workers in a slice of one of its kinds.
    pub running: usize,
    /// The lanes that have a run which only this hold keeps from starting.
    pub fair: FairQueue,
}

pub(super) struct HeldKind {
    pub hold: HoldId,
    /// The workers in a slice of it. Worker time alone would let a kind that hangs take every place.
    pub running: usize,
    pub run_times: RunTimes,
}

impl HoldState {
    pub(super) fn room(&self) -> usize {
        self.terms.most_running.saturating_sub(self.running)
    }
}

impl Holds {
    #[inline]
    pub(super) fn hold_of(&self, kind: KindId) -> Option<HoldId> {
        self.kinds.get(&kind).map(|kind| kind.hold)
    }

    #[inline]
    pub(super) fn has_startable(&self) -> bool {
        (self.all.iter()).any(|hold| hold.room() > 0 && hold.fair.has_waiting())
    }

    pub(super) fn mean_run_time(&self, kind: KindId) -> Nanos {
        self.kinds[&kind].run_times.mean()
    }
}

/// The queue that a hold would serve next.
#[derive(Clone, Copy)]
pub(super) struct HeldChoice {
    pub lane: LaneId,
    pub kind: KindId,
    pub ready_at: Nanos,
}

impl Lanes {
    /// Replaces the holds. If their kinds have changed, that visits every queued run.
    pub(crate) fn set_holds(&mut self, holds: Vec<Hold>, flags: &KindFlags, now: Nanos) {
        let old = self.holds.all.iter().map(|hold| &hold.terms.kinds);
        if old.eq(holds.iter().map(|hold| &hold.kinds)) {
            for (state, terms) in self.holds.all.iter_mut().zip(holds) {
                state.terms = terms;
            }
            return;
        }
        let kinds = holds.iter().flat_map(|hold| &hold.kinds);
        let has_new_kinds = kinds.clone().any(|&it| self.holds.hold_of(it).is_none());
        kinds.for_each(|&kind| flags.set_held(kind, true));
        // Without its lease, a worker comes back to the lanes after the run that it is in.
        self.recall_runs(now);
        let busy: Vec<_> = (self.lanes.iter())
            .flat_map(|(_, lane)| lane.workers.iter().copied())
            .map(|worker| (worker, &self.workers[worker]))
            .map(|(worker, state)| (worker, state.held.or_else(|| state.running_kind())))
            .collect();
        for &(worker, _) in &busy {
            self.leave_share(worker, 0, now);
        }

        let mut old = std::mem::take(&mut self.holds).kinds;
        for (hold, terms) in holds.into_iter().enumerate() {
            for &kind in &terms.kinds {
                let run_times = old.remove(&kind).map(|it| it.run_times).unwrap_or_default();
                self.holds.kinds.insert(
                    kind,
                    HeldKind {
                        hold,
                        running: 0,
                        run_times,
                    },
                );
            }
            self.holds.all.push(HoldState {
                terms,
                running: 0,
                fair: FairQueue::default(),
            });
        }
        old.into_keys().for_each(|kind| flags.set_held(kind, false));

        for (worker, kind) in busy {
            let held = kind.filter(|&kind| self.holds.hold_of(kind).is_some());
            self.join_share(worker, held, now);
        }
        for id in self.ids() {
            self.lanes[id].queues.regroup(&self.holds, has_new_kinds);
            self.review(id, now);
        }
        // Who pays at the pool's bound may have changed.
        self.rouse_waiters([]);
    }

    /// Counts a worker among those that serve its lane: in a hold, or with the free kinds.
    pub(super) fn join_share(&mut self, worker: WorkerId, held: Option<KindId>, now: Nanos) {
        let state = &mut self.workers[worker];
        state.held = held;
        let Some(kind) = held.and_then(|kind| self.holds.kinds.get_mut(&kind)) else {
            return self.fair.begin_slice(state.lane, now);
        };
        let (hold, settings) = (
            &mut self.holds.all[kind.hold],
            &self.lanes[state.lane].settings,
        );
        kind.running += 1;
        hold.running += 1;
        (hold.fair).ensure_terms(state.lane, settings.weight, settings.priority, now);
        hold.fair.begin_slice(state.lane, now);
    }

    pub(super) fn leave_share(&mut self, worker: WorkerId, slice_length: Nanos, now: Nanos) {
        let state = &mut self.workers[worker];
        let fair = match state
            .held
            .take()
            .and_then(|kind| self.holds.kinds.get_mut(&kind))
        {
            Some(kind) => {
                let hold = &mut self.holds.all[kind.hold];
                kind.running -= 1;
                hold.running -= 1;
                &mut hold.fair
            }
            None => &mut self.fair,
        };
        fair.end_slice(state.lane, slice_length, now);
    }

    /// Of the runs that the holds with room would start next, the oldest.
    pub(super) fn choose_held(&mut self, now: Nanos) -> Option<HeldChoice> {
        let choices = (0..self.holds.all.len()).filter_map(|hold| self.choose_in(hold, now));
        choices.min_by_key(|choice| choice.ready_at)
    }

    fn choose_in(&mut self, hold: HoldId, now: Nanos) -> Option<HeldChoice> {
        while self.holds.all[hold].room() > 0 {
            let lane = self.holds.all[hold].fair.choose(now)?;
            let may_start_fresh = self.next_start(lane) <= now;
            match self.lanes[lane]
                .queues
                .next_in_hold(hold, &self.holds, may_start_fresh)
            {
                Some((kind, ready_at)) => {
                    return Some(HeldChoice {
                        lane,
                        kind,
                        ready_at,
                    });
                }
                // Another lane's start has moved the pool's pace.
                None => self.review(lane, now),
            }
        }
        None
    }

    /// Tells each hold whether the lane waits for one of its places.
    pub(super) fn review_holds(&mut self, id: LaneId, may_run: bool, now: Nanos) {
        let may_start_fresh = self.next_start(id) <= now;
        let lane = &self.lanes[id];
        for (hold, HoldState { fair, .. }) in self.holds.all.iter_mut().enumerate() {
            fair.ensure_terms(id, lane.settings.weight, lane.settings.priority, now);
            let mut queues = lane.queues.in_hold(hold);
            let has_run = queues.any(|(_, queue)| queue.oldest(may_start_fresh).is_some());
            fair.set_waiting(id, may_run && has_run, now);
        }
    }
}
