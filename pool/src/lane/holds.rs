//! Caps on the runs in progress of some kinds, and the choice of which held kind goes next.

use std::collections::BTreeMap;

use super::fair::FairQueue;
use super::run_times::RunTimes;
use crate::kind::KindId;
use crate::sizing::reading::Hold;

#[derive(Default)]
pub(super) struct Holds {
    pub by_sizing: Vec<Hold>,
    /// From `Pool::limit_kind`, by name.
    pub by_user: BTreeMap<Box<str>, Hold>,
    /// Sizing's holds, and then the user's.
    caps: Vec<Cap>,
    pub kinds: BTreeMap<KindId, HeldKind>,
}

#[derive(Clone, Copy)]
struct Cap {
    most_running: usize,
    running: usize,
    /// Only the user's caps hold a kind that has no run in progress.
    is_users: bool,
}

#[derive(Default)]
pub(super) struct HeldKind {
    /// Indices into [`Holds::caps`].
    holds: Vec<usize>,
    pub goes_last: bool,
    pub running: usize,
    /// Its ready runs that the lanes' own limits let start.
    pub due: usize,
    /// The lanes that have such a run.
    pub fair: FairQueue,
    pub run_times: RunTimes,
}

impl Hold {
    pub(crate) fn by_user(kinds: Vec<KindId>, most_running: usize) -> Self {
        Self {
            kinds,
            most_running: most_running.max(1),
            goes_last: false,
        }
    }
}

impl Holds {
    /// `Some` if the kind has queues of its own.
    #[inline]
    pub(super) fn held(&self, kind: KindId) -> Option<KindId> {
        Some(kind).filter(|kind| self.kinds.contains_key(kind))
    }

    pub(super) fn share_a_hold(&self, one: KindId, other: KindId) -> bool {
        let both = self.kinds.get(&one).zip(self.kinds.get(&other));
        both.is_some_and(|(one, other)| one.holds.iter().any(|it| other.holds.contains(it)))
    }

    /// How many more of the kind's runs may start.
    pub(super) fn room(&self, kind: &HeldKind) -> usize {
        kind.room(&self.caps)
    }

    /// The tightest cap on the kind.
    pub(super) fn most_running(&self, kind: &HeldKind) -> usize {
        let caps = kind.holds.iter().map(|&it| self.caps[it].most_running);
        caps.min().unwrap_or(usize::MAX)
    }

    pub(super) fn users_cap(&self, kind: KindId) -> Option<usize> {
        let mut caps = self.kinds.get(&kind)?.holds.iter().map(|&it| self.caps[it]);
        caps.find(|cap| cap.is_users).map(|cap| cap.most_running)
    }

    /// The kinds that have a run which a free worker could start.
    pub(super) fn startable_kinds(&self) -> impl Iterator<Item = (KindId, &HeldKind)> {
        let kinds = self.kinds.iter().map(|(&id, kind)| (id, kind));
        kinds.filter(|(_, kind)| kind.due > 0 && self.room(kind) > 0)
    }

    /// How many held runs free workers could start.
    pub(super) fn startable_runs(&self) -> usize {
        let mut caps = self.caps.clone();
        let start = |kind: &HeldKind| {
            let runs = kind.due.min(kind.room(&caps));
            kind.holds
                .iter()
                .for_each(|&hold| caps[hold].running += runs);
            runs
        };
        self.kinds.values().map(start).sum()
    }

    /// Counts a run's start or end, and gives its kind.
    pub(super) fn count(&mut self, kind: KindId, change: isize) -> &mut HeldKind {
        let kind = self.kinds.get_mut(&kind).expect("the kind is held");
        kind.running = kind.running.strict_add_signed(change);
        for &hold in &kind.holds {
            self.caps[hold].running = self.caps[hold].running.strict_add_signed(change);
        }
        kind
    }

    /// The kinds that the holds name, and [`Self::kinds`] lacks or still has in vain.
    pub(super) fn changes(&self) -> (Vec<KindId>, Vec<KindId>) {
        let holds = self.by_sizing.iter().chain(self.by_user.values());
        let mut named: Vec<_> = holds.flat_map(|hold| &hold.kinds).copied().collect();
        named.sort_unstable();
        named.dedup();
        let kinds = self.kinds.keys().copied();
        let lifted = kinds
            .filter(|it| named.binary_search(it).is_err())
            .collect();
        named.retain(|kind| !self.kinds.contains_key(kind));
        (named, lifted)
    }

    /// Links each kind to its holds, after the holds have changed.
    pub(super) fn link(&mut self) {
        for kind in self.kinds.values_mut() {
            (kind.holds, kind.goes_last) = (Vec::new(), false);
        }
        self.caps.clear();
        for (index, hold) in self
            .by_sizing
            .iter()
            .chain(self.by_user.values())
            .enumerate()
        {
            let mut running = 0;
            for &kind in &hold.kinds {
                let kind = self.kinds.entry(kind).or_default();
                kind.holds.push(index);
                kind.goes_last |= hold.goes_last;
                running += kind.running;
            }
            self.caps.push(Cap {
                most_running: hold.most_running,
                running,
                is_users: index >= self.by_sizing.len(),
            });
        }
    }
}

impl HeldKind {
    fn room(&self, caps: &[Cap]) -> usize {
        let room = |cap: Cap| {
            let least = usize::from(self.running == 0 && !cap.is_users);
            cap.most_running.saturating_sub(cap.running).max(least)
        };
        self.holds
            .iter()
            .map(|&it| room(caps[it]))
            .min()
            .unwrap_or(usize::MAX)
    }
}
