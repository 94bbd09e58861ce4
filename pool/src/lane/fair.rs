//! Which lane the next free worker serves: weighted max-min fairness in worker time.
//!
//! A lane's claim is `(worker time used + workers serving it × horizon) / weight`, and the least
//! claim wins. The second term spreads the workers evenly at every moment. The first settles who
//! gets the odd worker, so that shares of time come out exact whatever the tasks' lengths.

use std::collections::BTreeSet;

use crate::clock::Nanos;
use crate::task::LaneId;

/// How long a priority is passed over before it gets one run regardless.
pub(super) const PATIENCE: Nanos = 250_000_000;

/// The horizon, in a worker's longest recent turns: enough that one turn's charge cannot outweigh a worker.
const HORIZON_TURNS: f64 = 4.0;

/// Claims grow while lanes are served, so their stored order is only nearly right. A choice works
/// out the first few afresh, which makes its cost independent of the lanes and the workers.
const CANDIDATES: usize = 8;

/// A claim's bits, which sort as a non-negative float does; a count that breaks ties; the lane.
type Place = (u64, u64, LaneId);

#[derive(Clone, Default)]
struct Account {
    per_weight: f64,
    priority: i8,
    workers: usize,
    /// Worker time over weight, up to `settled_at`.
    used: f64,
    settled_at: Nanos,
    /// `None` unless it is waiting for a worker.
    place: Option<Place>,
}

impl Account {
    fn used_by(&self, now: Nanos) -> f64 {
        let unsettled = now.saturating_sub(self.settled_at) as f64;
        self.used + self.workers as f64 * unsettled * self.per_weight
    }

    fn claim(&self, horizon: f64, now: Nanos) -> f64 {
        self.used_by(now) + self.workers as f64 * horizon * self.per_weight
    }

    fn settle(&mut self, now: Nanos) {
        self.used = self.used_by(now);
        self.settled_at = self.settled_at.max(now);
    }
}

/// The waiting lanes of one priority.
#[derive(Default)]
struct Level {
    priority: i8,
    order: BTreeSet<Place>,
    /// The least time used by one of them. A lane that joins starts here, so rest earns no credit.
    clock: f64,
    weight: f64,
    passed_over_at: Option<Nanos>,
}

/// The lanes that have a run which could start now, and so wait for a worker.
#[derive(Default)]
pub(super) struct FairQueue {
    accounts: Vec<Account>,
    /// Highest priority first.
    levels: Vec<Level>,
    waiting: usize,
    ties: u64,
    longest_turn: f64,
}

impl FairQueue {
    pub(super) fn open_account(&mut self, id: LaneId) {
        if self.accounts.len() <= id {
            self.accounts.resize(id + 1, Account::default());
        }
        self.accounts[id] = Account {
            per_weight: 1.0,
            ..Account::default()
        };
    }

    /// A change leaves the lane out of the queue, for the caller to enter it again.
    #[inline]
    pub(super) fn set_terms(&mut self, id: LaneId, weight: f64, priority: i8, now: Nanos) {
        if self.accounts.len() <= id {
            self.open_account(id);
        }
        let terms = (weight.recip(), priority);
        if (self.accounts[id].per_weight, self.accounts[id].priority) != terms {
            self.set_waiting(id, false, now);
            let account = &mut self.accounts[id];
            account.settle(now);
            (account.per_weight, account.priority) = terms;
        }
    }

    /// The waiting lanes, roughly in the order that they will be served.
    pub(super) fn waiting(&self) -> impl Iterator<Item = LaneId> {
        let places = self.levels.iter().flat_map(|level| &level.order);
        places.map(|place| place.2)
    }

    pub(super) fn first(&self) -> Option<LaneId> {
        self.waiting().next()
    }

    #[inline]
    pub(super) fn is_waiting(&self, id: LaneId) -> bool {
        self.accounts.get(id).is_some_and(|it| it.place.is_some())
    }

    /// The lane's share of the workers among the waiting lanes of its priority.
    pub(super) fn share(&self, id: LaneId) -> f64 {
        let Some(account) = self.accounts.get(id).filter(|it| it.place.is_some()) else {
            return 1.0;
        };
        let level = self
            .levels
            .iter()
            .find(|it| it.priority == account.priority);
        level.map_or(1.0, |level| {
            (account.per_weight * level.weight).recip().clamp(0.0, 1.0)
        })
    }

    #[inline]
    pub(super) fn set_waiting(&mut self, id: LaneId, is_waiting: bool, now: Nanos) {
        if is_waiting != self.is_waiting(id) {
            self.change_waiting(id, is_waiting, now);
        }
    }

    fn change_waiting(&mut self, id: LaneId, is_waiting: bool, now: Nanos) {
        let (index, horizon) = (self.level_of(id), self.horizon());
        let weight = self.accounts[id].per_weight.recip();
        if !is_waiting {
            let level = &mut self.levels[index];
            self.accounts[id]
                .place
                .take()
                .map(|place| level.order.remove(&place));
            level.weight -= weight;
            self.waiting -= 1;
            return;
        }
        // Only runs in progress make the clock lag. A lane that merely rejoined a moment sooner
        // must not set it, or it would never lose its turn.
        let mut front = self.levels[index].order.iter().take(CANDIDATES);
        if front.all(|place| self.accounts[place.2].workers > 0) {
            self.least_claim(index, now);
        }
        let (level, account) = (&mut self.levels[index], &mut self.accounts[id]);
        if level.order.is_empty() {
            (level.weight, level.passed_over_at) = (0.0, None);
        }
        level.weight += weight;
        account.settle(now);
        // Nor does a lane owe much for what it used while nobody else wanted it.
        account.used =
            (account.used).clamp(level.clock, level.clock + horizon * account.per_weight);
        self.waiting += 1;
        self.place(index, id, now);
    }

    pub(super) fn choose(&mut self, now: Nanos) -> Option<LaneId> {
        let levels = self.levels.iter_mut().enumerate();
        let mut levels = levels.filter(|(_, level)| !level.order.is_empty());
        let (mut chosen, mut longest_passed_over) = (levels.next()?.0, PATIENCE);
        for (index, level) in levels {
            let passed_over = now.saturating_sub(*level.passed_over_at.get_or_insert(now));
            if passed_over >= longest_passed_over {
                (chosen, longest_passed_over) = (index, passed_over);
            }
        }
        self.levels[chosen].passed_over_at = None;
        self.least_claim(chosen, now)
    }

    pub(super) fn add_worker(&mut self, id: LaneId, now: Nanos) {
        self.set_workers(id, self.accounts[id].workers + 1, now);
    }

    pub(super) fn remove_worker(&mut self, id: LaneId, length: Nanos, now: Nanos) {
        self.longest_turn = (self.longest_turn * 0.99).max(length as f64);
        self.set_workers(id, self.accounts[id].workers - 1, now);
    }

    /// Brings the level's clock up to date on the way.
    fn least_claim(&mut self, index: usize, now: Nanos) -> Option<LaneId> {
        let (horizon, level) = (self.horizon(), &mut self.levels[index]);
        let first = level.order.first()?.2;
        let (mut least, mut most) = ((f64::INFINITY, first), (0.0, first));
        let mut least_used = f64::INFINITY;
        for &(_, _, id) in level.order.iter().take(CANDIDATES) {
            let account = &self.accounts[id];
            let claim = (account.claim(horizon, now), id);
            least = if claim.0 < least.0 { claim } else { least };
            most = if claim.0 > most.0 { claim } else { most };
            least_used = least_used.min(account.used_by(now));
        }
        level.clock = level.clock.max(least_used);
        if level.order.len() > CANDIDATES && self.accounts[most.1].workers > 0 {
            // Lanes with long runs would otherwise come to fill the front.
            self.place(index, most.1, now);
        }
        Some(least.1)
    }

    fn horizon(&self) -> f64 {
        HORIZON_TURNS * self.longest_turn.max(1.0)
    }

    fn set_workers(&mut self, id: LaneId, workers: usize, now: Nanos) {
        self.accounts[id].settle(now);
        self.accounts[id].workers = workers;
        // Among so few lanes, the stored order is not used.
        if self.waiting > CANDIDATES && self.is_waiting(id) {
            let level = self.level_of(id);
            self.place(level, id, now);
        }
    }

    fn level_of(&mut self, id: LaneId) -> usize {
        let priority = self.accounts[id].priority;
        let found = self
            .levels
            .binary_search_by(|it| priority.cmp(&it.priority));
        found.unwrap_or_else(|index| {
            let level = Level {
                priority,
                ..Level::default()
            };
            self.levels.insert(index, level);
            index
        })
    }

    fn place(&mut self, level: usize, id: LaneId, now: Nanos) {
        self.ties += 1;
        let claim = self.accounts[id].claim(self.horizon(), now);
        let (order, place) = (
            &mut self.levels[level].order,
            (claim.to_bits(), self.ties, id),
        );
        self.accounts[id]
            .place
            .replace(place)
            .map(|old| order.remove(&old));
        order.insert(place);
    }
}
