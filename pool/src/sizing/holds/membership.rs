//! When a kind is held, with which others, and when it is freed.

use super::held::{Cause, Held};
use super::kind::Kind;
use super::{Holds, ids};
use crate::sizing::Limit;
use crate::sizing::cpu_limit::CpuLimit;
use crate::sizing::downstream::{End, Measurement, Search, Suspicion, Test};
use crate::sizing::group::Group;
use crate::sizing::moment::Moment;
use crate::sizing::reading::{CpuProbe, KindId, RunStarts};
use crate::sizing::scales::{CALM, SIGMAS};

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
            let is_unseen = |id: &KindId| {
                let kind = &self.kinds[usize::from(*id)];
                kind.reading.backlog > 0
                    && kind.reading.running > 0
                    && !held.responses.has_shown(*id, kind.mark)
            };
            let is_too_early = members.len() > 1 && members.iter().any(is_unseen);
            let (end, search) = (test.advance(&now, is_too_early), test.search);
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

            let marks = members
                .iter()
                .map(|id| (*id, self.kinds[usize::from(*id)].mark));
            if let Some(end) = end {
                for &id in &members {
                    let kind = self.kind_mut(id);
                    kind.watch
                        .note_test(&kind.moment(whole), end == End::NoLimit);
                }
                self.release(whole, &members);
            } else if let Some((apart, from)) = held.responses.update(search.trial.size, marks) {
                self.split(whole, members, apart, from, &search);
            }
        }
    }

    /// The kinds that leave may be healthy, so they get more workers first, for as long as that helps.
    fn split(
        &mut self,
        whole: &Moment,
        mut rest: Vec<KindId>,
        apart: Vec<KindId>,
        from: Measurement,
        search: &Search,
    ) {
        rest.retain(|id| !apart.contains(id));
        let (queued, served): (Vec<_>, Vec<_>) = apart.into_iter().partition(|id| {
            let reading = &self.kind(*id).reading;
            reading.backlog > reading.running
        });
        self.release(whole, &served);
        if !queued.is_empty() {
            let index = self.begin_hold(whole, &queued, Cause::Dependency);
            let now = self.moment(whole, index);
            let size = (2 * now.size).max(from.size).min(now.settings.max);
            let mut test = Test::upward(&now, size);
            (test.search.capacity, test.search.confirmations) = (from.span, 1);
            self.holds[index].test = Some(test);
        }
        let size = self.runs_of(&rest).running;
        let span = search.capacity;
        let test = self.begin_test(whole, &rest, Measurement { size, span }, false);
        test.search.confirmations = search.confirmations.max(1);
    }

    pub(super) fn test_suspects(
        &mut self,
        whole: &Moment,
        free: &Group,
        cpu_limit: &CpuLimit,
        run_starts: RunStarts,
    ) {
        let mut suspect = None;
        let testing = self.holds.iter().find(|held| held.is_testing());
        let testing = testing.and_then(|held| Some(held.test.as_ref()?.search));
        for &id in &self.present {
            let kind = &mut self.kinds[usize::from(id)];
            let held = self.holds.iter().find(|held| Some(held.id) == kind.hold);
            let (group, cpu_limit) =
                held.map_or((free, cpu_limit), |held| (&held.group, &held.cpu_limit));
            if kind.mark.time < whole.time || held.is_some_and(|held| held.test.is_some()) {
                continue;
            }
            let mut now = kind.moment(whole);
            // A kind with less than its share is only kept waiting by the others.
            let has_its_share = now.pool.running >= whole.settings.max / self.active.len();
            if has_its_share && matches!(group.limit(), Some(Limit::Maximum | Limit::Stalled)) {
                now.settings.max = now.pool.running;
            }
            if cpu_limit.has_lasted(whole) {
                // Run times that a saturated CPU has lengthened are no sign of a dependency.
                kind.watch.restart(&now);
            } else if let Some(why) = kind.watch.suspect(&now, &|| run_starts(id)) {
                suspect = suspect.or(Some((id, why))
                    .filter(|_| kind.is_worth_holding() && !cpu_limit.is_saturated()));
            } else if let Some(test) = testing
                && kind.watch.is_piling_up()
                && kind.is_slowed(whole)
            {
                let (size, span) = (now.pool.running, test.capacity);
                let (from, is_steady) = (Measurement { size, span }, false);
                suspect = suspect.or(Some((id, Suspicion { from, is_steady })));
            }
        }
        if let Some((id, why)) = suspect {
            self.test_with_companions(whole, id, why);
        } else if let Some((kinds, found)) =
            self.known.iter().find(|known| self.has_returned(known))
        {
            let size = RETEST_AT * found.size;
            self.begin_test(whole, &kinds.clone(), Measurement { size, ..*found }, false);
        }
    }

    fn has_returned(&self, (kinds, found): &(Vec<KindId>, Measurement)) -> bool {
        let is_untested = |&id| {
            self.hold_of(self.kind(id))
                .is_none_or(|it| it.test.is_none())
        };
        kinds.iter().all(is_untested) && self.runs_of(kinds).count() >= RETEST_AT * found.size
    }

    /// One caller of a shared dependency would only lose its turns to the others, so all the kinds
    /// that have slowed down are tested together.
    fn test_with_companions(&mut self, whole: &Moment, suspect: KindId, why: Suspicion) {
        let Suspicion {
            mut from,
            is_steady,
        } = why;
        let is_companion = |kind: &Kind| match self.hold_of(kind) {
            Some(held) if held.cause == Cause::Crowding => kind.is_slowed(whole),
            Some(held) => held.is_testing(),
            None => kind.is_slowed(whole),
        };
        let others = self
            .present_kinds()
            .filter(|kind| kind.reading.id != suspect);
        let mut kinds = ids(others.filter(|kind| is_companion(kind)));
        from.size += self.runs_of(&kinds).running;
        kinds.push(suspect);
        let test = self.begin_test(whole, &kinds, from, kinds.len() == 1);
        if is_steady && kinds.len() == 1 {
            test.most_runs = 2 * from.size + SIGMAS.powi(2) as usize;
        }
    }

    /// Joins two holds when one lost throughput while the other grew.
    pub(super) fn join_rivals(&mut self, whole: &Moment) {
        let fall = |held: &mut Held| Some((held.id, held.test.as_mut()?.search.fell_since.take()?));
        let Some((id, since)) = self.holds.iter_mut().find_map(fall) else {
            return;
        };
        let is_rival = |held: &&Held| {
            let has_grown = |test: &Test| held.id == id || test.search.grew_at >= since;
            held.cause == Cause::Dependency && held.test.as_ref().is_some_and(has_grown)
        };
        let rivals: Vec<&Held> = self.holds.iter().filter(is_rival).collect();
        if let [first, _, ..] = rivals[..]
            && let Some(search) = first.test.as_ref().map(|test| test.search)
        {
            let kinds: Vec<_> = rivals
                .iter()
                .flat_map(|held| self.member_ids(Some(held.id)))
                .collect();
            let (size, span) = (
                rivals.iter().map(|held| held.group.size).sum(),
                search.capacity,
            );
            let test = self.begin_test(whole, &kinds, Measurement { size, span }, false);
            test.search.confirmations = search.confirmations;
        }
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

    /// Holds the kinds that fill the cores, so that the others can pass them.
    pub(super) fn hold_computing_kinds(
        &mut self,
        whole: &Moment,
        cpu_limit: &CpuLimit,
        probe: &mut dyn CpuProbe,
    ) {
        let is_shared = self.active.len() > 1;
        let may_join = |kind: &&Kind| {
            let is_short = match self.hold_of(kind) {
                Some(held) => held.test.is_none() && held.cpu_limit.is_saturated(),
                None => is_shared && cpu_limit.is_saturated() || cpu_limit.needs_trials,
            };
            is_short && kind.is_worth_holding()
        };
        let mut heavy: Vec<&Kind> = self.present_kinds().filter(may_join).collect();
        if !heavy.is_empty() {
            let sharers = self
                .active_kinds()
                .filter(|kind| kind.reserve(whole) > 0)
                .count();
            let half_a_share = probe.cores().count / (2 * sharers.max(2)) as f64;
            heavy.retain(|kind| kind.uses(half_a_share, probe));
        }
        for id in ids(heavy.into_iter()) {
            let held = self.holds.iter().find(|held| held.cause == Cause::Cpu);
            self.join(whole, id, held.map(|held| held.id), Cause::Cpu);
        }
        let is_blind = |held: &Held| {
            held.cause == Cause::Cpu && held.cpu_limit.needs_trials && held.test.is_none()
        };
        if let Some(index) = self.holds.iter().position(is_blind) {
            let now = self.moment(whole, index);
            self.holds[index].test = Some(Test::upward(&now, now.size));
        }
    }

    /// Holds the free kinds that would take workers which others have lately needed. Each is
    /// held alone, since its runs may never end.
    pub(super) fn hold_crowding_kinds(&mut self, whole: &Moment) {
        let is_capped = |held: &Held| held.cause == Cause::Crowding && held.group.limit().is_some();
        for id in ids(self
            .present_kinds()
            .filter(|it| self.hold_of(it).is_some_and(is_capped)))
        {
            self.kind_mut(id).last_cause = whole.time;
        }
        let max = whole.settings.max;
        let by_holds: usize = self
            .holds
            .iter()
            .map(|it| self.reserved_by(whole, it))
            .sum();
        let is_above_its_need = |kind: &&Kind| {
            kind.is_worth_holding()
                && kind.runs() > kind.usual_need(whole).min(max / self.active.len())
        };
        let is_crowding = |kind: &&Kind| {
            let by_others = by_holds + self.reserved_by_free_kinds(whole, Some(kind));
            let room = max.saturating_sub(by_others);
            by_others > 0
                && (kind.runs() > room || kind.reading.running >= room)
                && 2 * kind.reading.running >= room
        };
        let busy = self.members(None).filter(|kind| kind.reading.running > 0);
        for id in ids(busy.filter(is_above_its_need).filter(is_crowding)) {
            self.join(whole, id, None, Cause::Crowding);
        }
    }

    /// Frees the kinds that have long given no cause to be held. A test ends by itself.
    pub(super) fn release_calm_kinds(&mut self, whole: &Moment) {
        let is_calm = |kind: &&Kind| {
            self.hold_of(kind).is_some_and(|held| held.test.is_none())
                && whole.time - kind.last_cause > CALM
        };
        self.release(whole, &ids(self.present_kinds().filter(is_calm)));
    }

    fn join(&mut self, whole: &Moment, id: KindId, hold: Option<u64>, cause: Cause) {
        match hold {
            Some(_) => self.move_kinds(&[id], hold),
            None => _ = self.begin_hold(whole, &[id], cause),
        }
        self.kind_mut(id).last_cause = whole.time;
    }

    fn release(&mut self, whole: &Moment, kinds: &[KindId]) {
        for &id in kinds {
            let kind = self.kind_mut(id);
            kind.watch.restart(&kind.moment(whole));
        }
        self.move_kinds(kinds, None);
    }

    fn begin_hold(&mut self, whole: &Moment, kinds: &[KindId], cause: Cause) -> usize {
        self.last_id += 1;
        let runs = self.runs_of(kinds);
        self.holds
            .push(Held::new(self.last_id, cause, Group::taking(&runs, whole)));
        self.move_kinds(kinds, Some(self.last_id));
        self.holds.len() - 1
    }

    pub(super) fn move_kinds(&mut self, kinds: &[KindId], hold: Option<u64>) {
        for &id in kinds {
            self.kind_mut(id).hold = hold;
            self.active.insert(id);
            if let Err(place) = self.present.binary_search(&id) {
                self.present.insert(place, id);
            }
        }
        let mut holds = std::mem::take(&mut self.holds);
        holds.retain(|held| self.members(Some(held.id)).next().is_some());
        self.holds = holds;
    }

    fn hold_of(&self, kind: &Kind) -> Option<&Held> {
        self.holds.iter().find(|held| Some(held.id) == kind.hold)
    }
}
