//! Which lane the next free worker serves: weighted max-min fairness in worker time.
//!
//! A lane's claim is `(worker time used + runs in progress × horizon) / weight`, and the least
//! claim wins. The second term spreads the workers evenly at every moment. The first settles who
//! gets the odd worker, so that shares of time come out exact whatever the tasks' lengths.

use std::collections::BTreeSet;

use super::LaneId;
use crate::clock::Nanos;

/// How long a priority is passed over before it gets one run regardless.
pub(super) const PATIENCE: Nanos = 250_000_000;

/// The horizon, in longest recent runs: enough that one run's charge cannot outweigh a worker.
const HORIZON_RUNS: f64 = 4.0;

#[derive(Clone, Default)]
struct Account {
    per_weight: f64,
    priority: i8,
    running: usize,
    /// Worker time over weight, up to `settled_at`.
    used: f64,
    settled_at: Nanos,
    place: Place,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Out,
    /// With the turn that breaks ties in order of arrival.
    Unserved(u64),
    Served(usize),
}

impl Account {
    fn used_by(&self, now: Nanos) -> f64 {
        self.used
            + self.running as f64 * now.saturating_sub(self.settled_at) as f64 * self.per_weight
    }

    fn settle(&mut self, now: Nanos) {
        self.used = self.used_by(now);
        self.settled_at = self.settled_at.max(now);
    }
}

/// The contending lanes of one priority.
#[derive(Default)]
struct Level {
    priority: i8,
    /// Lanes with nothing running. Their claims stand still, so they can be kept in order.
    unserved: BTreeSet<(u64, u64, LaneId)>,
    /// Lanes with runs in progress: never more than there are workers.
    served: Vec<LaneId>,
    /// The least time used by a contender. A lane that joins starts here, so rest earns no credit.
    clock: f64,
    weight: f64,
    passed_over_at: Option<Nanos>,
}

impl Level {
    fn is_empty(&self) -> bool {
        self.unserved.is_empty() && self.served.is_empty()
    }

    /// The lane with the least claim. Brings the clock up to date on the way.
    fn best(&mut self, accounts: &[Account], horizon: f64, now: Nanos) -> Option<LaneId> {
        let mut best = self
            .unserved
            .first()
            .map(|&(used, _, id)| (f64::from_bits(used), id));
        let mut least_used = best.map_or(f64::INFINITY, |(used, _)| used);
        for &id in &self.served {
            let account = &accounts[id];
            let used = account.used_by(now);
            let claim = used + account.running as f64 * horizon * account.per_weight;
            least_used = least_used.min(used);
            if best.is_none_or(|(least, _)| claim < least) {
                best = Some((claim, id));
            }
        }
        let (_, id) = best?;
        self.clock = self.clock.max(least_used);
        Some(id)
    }
}

/// The lanes that have a run which could start now.
#[derive(Default)]
pub(super) struct Contest {
    accounts: Vec<Account>,
    /// Highest priority first.
    levels: Vec<Level>,
    top_priority: i8,
    contenders: usize,
    turns: u64,
    longest_run: f64,
}

impl Contest {
    pub(super) fn open_account(&mut self, id: LaneId) {
        if self.accounts.len() <= id {
            self.accounts.resize(id + 1, Account::default());
        }
        self.accounts[id] = Account {
            per_weight: 1.0,
            ..Account::default()
        };
    }

    /// Leaves the lane out of the contest, for the caller to enter it again.
    pub(super) fn set_terms(&mut self, id: LaneId, weight: f64, priority: i8, now: Nanos) {
        self.set_contending(id, false, now);
        let account = &mut self.accounts[id];
        account.settle(now);
        (account.per_weight, account.priority) = (weight.recip(), priority);
        self.top_priority = self.top_priority.max(priority);
    }

    /// Whether no lane has ever had a higher one.
    pub(super) fn has_top_priority(&self, id: LaneId) -> bool {
        self.accounts[id].priority >= self.top_priority
    }

    pub(super) fn has_contenders(&self) -> bool {
        self.contenders > 0
    }

    pub(super) fn is_contending(&self, id: LaneId) -> bool {
        self.accounts[id].place != Place::Out
    }

    pub(super) fn contenders(&self) -> impl Iterator<Item = LaneId> {
        self.levels.iter().flat_map(|level| {
            level
                .unserved
                .iter()
                .map(|entry| entry.2)
                .chain(level.served.iter().copied())
        })
    }

    /// The lane's share of the workers among the contenders of its priority.
    pub(super) fn share(&self, id: LaneId) -> f64 {
        let account = &self.accounts[id];
        let level = self
            .levels
            .iter()
            .find(|level| level.priority == account.priority);
        match level.filter(|_| self.is_contending(id)) {
            Some(level) => (account.per_weight * level.weight).recip().clamp(0.0, 1.0),
            None => 1.0,
        }
    }

    pub(super) fn set_contending(&mut self, id: LaneId, contending: bool, now: Nanos) {
        if contending == self.is_contending(id) {
            return;
        }
        let (index, horizon) = (self.level_of(id), self.horizon());
        let weight = self.accounts[id].per_weight.recip();
        if contending {
            let level = &mut self.levels[index];
            if level.is_empty() {
                (level.weight, level.passed_over_at) = (0.0, None);
            }
            // Only runs in progress make the clock lag. A lane that merely rejoined a moment sooner
            // must not set it, or it would never lose its turn.
            if level.unserved.is_empty() {
                level.best(&self.accounts, horizon, now);
            }
            level.weight += weight;
            let account = &mut self.accounts[id];
            account.settle(now);
            // Nor does a lane owe much for what it used while nobody else wanted it.
            account.used = account
                .used
                .clamp(level.clock, level.clock + horizon * account.per_weight);
            self.contenders += 1;
            self.place(index, id);
        } else {
            self.levels[index].weight -= weight;
            self.contenders -= 1;
            self.displace(index, id);
        }
    }

    pub(super) fn choose(&mut self, now: Nanos) -> Option<LaneId> {
        let horizon = self.horizon();
        let mut levels = self.levels.iter_mut().filter(|level| !level.is_empty());
        let mut chosen = levels.next()?;
        let mut longest_passed_over = PATIENCE;
        for level in levels {
            let passed_over = now.saturating_sub(*level.passed_over_at.get_or_insert(now));
            if passed_over >= longest_passed_over {
                (chosen, longest_passed_over) = (level, passed_over);
            }
        }
        chosen.passed_over_at = None;
        chosen.best(&self.accounts, horizon, now)
    }

    pub(super) fn begin_run(&mut self, id: LaneId, now: Nanos) {
        self.set_running(id, self.accounts[id].running + 1, now);
    }

    pub(super) fn end_run(&mut self, id: LaneId, length: Nanos, now: Nanos) {
        self.longest_run = (self.longest_run * 0.99).max(length as f64).max(1.0);
        self.set_running(id, self.accounts[id].running - 1, now);
    }

    fn horizon(&self) -> f64 {
        HORIZON_RUNS * self.longest_run.max(1.0)
    }

    fn set_running(&mut self, id: LaneId, running: usize, now: Nanos) {
        let moves = self.is_contending(id) && (running == 0) != (self.accounts[id].running == 0);
        let level = moves.then(|| self.level_of(id));
        level.inspect(|&level| self.displace(level, id));
        self.accounts[id].settle(now);
        self.accounts[id].running = running;
        level.inspect(|&level| self.place(level, id));
    }

    fn level_of(&mut self, id: LaneId) -> usize {
        let priority = self.accounts[id].priority;
        self.levels
            .binary_search_by(|level| priority.cmp(&level.priority))
            .unwrap_or_else(|index| {
                self.levels.insert(
                    index,
                    Level {
                        priority,
                        ..Level::default()
                    },
                );
                index
            })
    }

    fn place(&mut self, level: usize, id: LaneId) {
        let (level, account) = (&mut self.levels[level], &mut self.accounts[id]);
        account.place = if account.running == 0 {
            self.turns += 1;
            // The bits of a non-negative float sort as the float does.
            level
                .unserved
                .insert((account.used.to_bits(), self.turns, id));
            Place::Unserved(self.turns)
        } else {
            level.served.push(id);
            Place::Served(level.served.len() - 1)
        };
    }

    fn displace(&mut self, level: usize, id: LaneId) {
        let level = &mut self.levels[level];
        match std::mem::take(&mut self.accounts[id].place) {
            Place::Out => {}
            Place::Unserved(turn) => {
                level
                    .unserved
                    .remove(&(self.accounts[id].used.to_bits(), turn, id));
            }
            Place::Served(index) => {
                level.served.swap_remove(index);
                if let Some(&moved) = level.served.get(index) {
                    self.accounts[moved].place = Place::Served(index);
                }
            }
        }
    }
}
