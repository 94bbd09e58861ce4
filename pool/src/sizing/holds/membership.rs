//! When a kind is held, with which others, and when it is freed.

use super::Holds;
use super::held::{Cause, Held};
use super::kind::Kind;
use crate::sizing::cpu_limit::CpuLimit;
use crate::sizing::downstream::{CALM, End, Measurement, Test};
use crate::sizing::group::{Group, Runs};
use crate::sizing::moment::Moment;
use crate::sizing::reading::{CpuProbe, KindId, RunStarts};

/// In a later overload, kinds are tested when they have this many times the runs last found useful.
const RETEST_AT: usize = 3;

impl Holds {
    pub(super) fn advance_tests(&mut self, whole: &Moment) {
        for id in self.holds.iter().map(|held| held.id).collect::<Vec<_>>() {
            let Some(index) = self.holds.iter().position(|held| held.id == id) else {
                continue;
            };
            let (now, members) = (self.moment(whole, index), self.member_ids(Some(id)));
            let held = &mut self.holds[index];
            let Some(test) = &mut held.test else { continue };
            let (end, search) = (test.advance(&now), test.search);
            let is_found =
                search.is_confirmed() && search.is_holding() && search.capacity.finished > 0.0;
            if is_found || end == Some(End::NoLimit) {
                self.known
                    .retain(|(kinds, _)| !kinds.iter().any(|kind| members.contains(kind)));
            }
            if is_found && end != Some(End::NoLimit) {
                let (size, span) = (search.trial.size, search.capacity);
                self.known
                    .push((members.clone(), Measurement { size, span }));
            }

            let marks = members.iter().map(|id| (*id, self.kinds[id].mark));
            if let Some(end) = end {
                for kind in self.kinds.values_mut().filter(|kind| kind.hold == Some(id)) {
                    kind.watch
                        .note_test(&kind.moment(whole), end == End::NoLimit);
                }
                self.release(whole, &members);
            } else if let Some((apart, from)) = held.responses.update(search.trial.size, marks) {
                let rest: Vec<_> = members
                    .into_iter()
                    .filter(|id| !apart.contains(id))
                    .collect();
                self.begin_test(whole, &apart, from, true).search.confirm();
                let size = Runs::of(rest.iter().map(|id| &self.kinds[id].reading)).running;
                let from = Measurement {
                    size,
                    span: search.capacity,
                };
                self.begin_test(whole, &rest, from, false).search.confirm();
            }
        }
    }

    pub(super) fn test_suspects(
        &mut self,
        whole: &Moment,
        free: &Group,
        cpu_limit: &CpuLimit,
        run_starts: RunStarts,
    ) {
        let mut suspect = None;
        for &id in &self.active {
            let Some(kind) = self.kinds.get_mut(&id) else {
                continue;
            };
            let held = self.holds.iter().find(|held| Some(held.id) == kind.hold);
            let (group, cpu_limit) =
                held.map_or((free, cpu_limit), |held| (&held.group, &held.cpu_limit));
            if kind.mark.time < whole.time || held.is_some_and(|held| held.test.is_some()) {
                continue;
            }
            let mut now = kind.moment(whole);
            if group.is_at_maximum && whole.pool.running >= group.size {
                now.settings.max = now.pool.running;
            }
            if cpu_limit.has_lasted(whole) {
                // Run times that a saturated CPU has lengthened are no sign of a dependency.
                kind.watch.restart(&now);
            } else if let Some(from) = kind.watch.suspect(&now, &|| run_starts(id)) {
                suspect = suspect.or(kind.is_worth_holding().then_some((id, from)));
            }
        }
        if let Some((id, from)) = suspect {
            self.test_with_companions(whole, id, from);
        } else if let Some((kinds, found)) =
            self.known.iter().find(|known| self.has_returned(known))
        {
            let size = RETEST_AT * found.size;
            self.begin_test(whole, &kinds.clone(), Measurement { size, ..*found }, false);
        }
    }

    fn has_returned(&self, (kinds, found): &(Vec<KindId>, Measurement)) -> bool {
        let kinds = || kinds.iter().map(|id| &self.kinds[id]);
        kinds().all(|kind| self.hold_of(kind).is_none_or(|held| held.test.is_none()))
            && Runs::of(kinds().map(|kind| &kind.reading)).count() >= RETEST_AT * found.size
    }

    /// One caller of a shared dependency would only lose its turns to the others, so all the kinds
    /// that have slowed down are tested together.
    fn test_with_companions(&mut self, whole: &Moment, suspect: KindId, mut from: Measurement) {
        let is_companion = |kind: &Kind| match self.hold_of(kind) {
            Some(held) if held.cause == Cause::Cpu => false,
            Some(held) if held.test.is_some() && !held.is_confirmed() => true,
            _ => kind.reading.running > 0 && kind.watch.is_slowed(&kind.moment(whole)),
        };
        let mut kinds = vec![suspect];
        for (&id, kind) in self.active.iter().map(|id| (id, &self.kinds[id])) {
            if id != suspect && is_companion(kind) {
                kinds.push(id);
                from.size += kind.reading.running;
            }
        }
        self.begin_test(whole, &kinds, from, kinds.len() == 1);
    }

    fn begin_test(
        &mut self,
        whole: &Moment,
        kinds: &[KindId],
        mut from: Measurement,
        is_exact: bool,
    ) -> &mut Test {
        let index = self.begin_hold(whole, kinds, Cause::Dependency);
        let now = self.moment(whole, index);
        from.size = from.size.min(now.settings.max).max(now.settings.min);
        self.holds[index]
            .test
            .insert(Test::downward(&now, from, is_exact))
    }

    /// Holds the kinds that fill the cores or the pool, so that the others can pass them.
    pub(super) fn hold_back_heavy_kinds(
        &mut self,
        whole: &Moment,
        cpu_limit: &CpuLimit,
        probe: &mut dyn CpuProbe,
    ) {
        let is_saturated = |held: &Held| held.cpu_limit.is_saturated();
        let is_cpu_short = cpu_limit.is_saturated() || self.holds.iter().any(is_saturated);
        let is_crowded =
            2 * whole.pool.running >= whole.settings.max && whole.runs() > whole.settings.max;
        let is_shared = self.active.len() > 1;
        if self.holds.is_empty()
            && !(is_shared && (is_cpu_short || is_crowded) || cpu_limit.needs_trials)
        {
            return;
        }
        let expected = self
            .active
            .iter()
            .filter(|id| self.kinds[id].reserve(whole) > 0)
            .count()
            .max(2);
        let reserved: usize = self
            .active
            .iter()
            .map(|id| self.kinds[id].reserve(whole))
            .sum();
        let heavy_from = probe.cores().count / (2 * expected) as f64;
        for id in self.active.clone() {
            let kind = &self.kinds[&id];
            let held = self.hold_of(kind);
            let Some(cause) = held.map_or(Some(None), |held| {
                held.test.is_none().then_some(Some(held.cause))
            }) else {
                continue;
            };
            let is_short = held
                .map_or(cpu_limit, |held| &held.cpu_limit)
                .is_saturated();
            let room = whole
                .settings
                .max
                .saturating_sub(reserved - kind.reserve(whole));
            let room = room.max(whole.settings.max / expected);
            let due = if !kind.is_worth_holding() {
                None
            } else if is_short && kind.uses(heavy_from, probe) {
                Some(Cause::Cpu)
            } else if is_shared && kind.runs() > room && 2 * kind.reading.running >= room {
                Some(Cause::Crowding).filter(|_| cause != Some(Cause::Cpu))
            } else {
                None
            };
            match due {
                Some(due) => self.join(whole, id, due),
                None if cause.is_some() && whole.time - kind.last_cause > CALM => {
                    self.release(whole, &[id])
                }
                None => {}
            }
        }
        let is_blind = |held: &Held| {
            held.cause == Cause::Cpu && held.cpu_limit.needs_trials && held.test.is_none()
        };
        if let Some(index) = self.holds.iter().position(is_blind) {
            let now = self.moment(whole, index);
            self.holds[index].test = Some(Test::upward(&now, now.size));
        }
    }

    fn join(&mut self, whole: &Moment, id: KindId, cause: Cause) {
        match self.holds.iter().find(|held| held.cause == cause) {
            Some(held) => self.move_kinds(&[id], Some(held.id)),
            None => _ = self.begin_hold(whole, &[id], cause),
        }
        self.kinds.entry(id).or_default().last_cause = whole.time;
    }

    fn release(&mut self, whole: &Moment, kinds: &[KindId]) {
        for &id in kinds {
            let kind = self.kinds.entry(id).or_default();
            kind.watch.restart(&kind.moment(whole));
        }
        self.move_kinds(kinds, None);
    }

    fn begin_hold(&mut self, whole: &Moment, kinds: &[KindId], cause: Cause) -> usize {
        self.last_id += 1;
        let runs = Runs::of(kinds.iter().map(|id| &self.kinds[id].reading));
        self.holds
            .push(Held::new(self.last_id, cause, Group::taking(&runs, whole)));
        self.move_kinds(kinds, Some(self.last_id));
        self.holds.len() - 1
    }

    pub(super) fn move_kinds(&mut self, kinds: &[KindId], hold: Option<u64>) {
        for &id in kinds {
            self.kinds.entry(id).or_default().hold = hold;
            if let Err(place) = self.active.binary_search(&id) {
                self.active.insert(place, id);
            }
        }
        let (active, kinds) = (&self.active, &self.kinds);
        self.holds
            .retain(|held| active.iter().any(|id| kinds[id].hold == Some(held.id)));
    }

    fn hold_of(&self, kind: &Kind) -> Option<&Held> {
        self.holds.iter().find(|held| Some(held.id) == kind.hold)
    }
}
