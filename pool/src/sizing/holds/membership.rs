//! When a kind is held, with which others, and when it is freed.

use super::Holds;
use super::held::{Cause, Held};
use super::kind::Kind;
use crate::sizing::Limit;
use crate::sizing::cpu_limit::CpuLimit;
use crate::sizing::downstream::{CALM, End, Measurement, Search, Test};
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
            let is_unseen = |id: &KindId| {
                let kind = &self.kinds[id];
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

            let marks = members.iter().map(|id| (*id, self.kinds[id].mark));
            if let Some(end) = end {
                for kind in self.kinds.values_mut().filter(|kind| kind.hold == Some(id)) {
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
            let reading = &self.kinds[id].reading;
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
        let size = Runs::of(rest.iter().map(|id| &self.kinds[id].reading)).running;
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
            if matches!(group.limit(), Some(Limit::Maximum | Limit::Stalled)) {
                now.settings.max = now.pool.running;
            }
            if cpu_limit.has_lasted(whole) {
                // Run times that a saturated CPU has lengthened are no sign of a dependency.
                kind.watch.restart(&now);
            } else if let Some(from) = kind.watch.suspect(&now, &|| run_starts(id)) {
                suspect = suspect.or(Some((id, from))
                    .filter(|_| kind.is_worth_holding() && !cpu_limit.is_saturated()));
            } else if let Some(test) = testing
                && kind.watch.is_piling_up()
                && kind.is_slowed(whole)
            {
                let (size, span) = (now.pool.running, test.capacity);
                suspect = suspect.or(Some((id, Measurement { size, span })));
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
            Some(held) if held.cause == Cause::Crowding => kind.is_slowed(whole),
            Some(held) => held.is_testing(),
            None => kind.is_slowed(whole),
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
        let mut heavy: Vec<&Kind> = self.active_kinds().filter(may_join).collect();
        if !heavy.is_empty() {
            let sharers = self
                .active_kinds()
                .filter(|kind| kind.reserve(whole) > 0)
                .count();
            let half_a_share = probe.cores().count / (2 * sharers.max(2)) as f64;
            heavy.retain(|kind| kind.uses(half_a_share, probe));
        }
        for id in heavy.iter().map(|kind| kind.reading.id).collect::<Vec<_>>() {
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
        for held in self
            .holds
            .iter()
            .filter(|held| held.cause == Cause::Crowding && held.group.limit().is_some())
        {
            for kind in self
                .kinds
                .values_mut()
                .filter(|kind| kind.hold == Some(held.id))
            {
                kind.last_cause = whole.time;
            }
        }
        let (max, by_free_kinds) = (whole.settings.max, self.reserved_by_free_kinds(whole));
        let reserved = by_free_kinds
            + self
                .holds
                .iter()
                .map(|held| self.reserved_by(whole, held))
                .sum::<usize>();
        let is_crowding = |kind: &&Kind| {
            let by_others = reserved - kind.reserve(whole);
            let room = max.saturating_sub(by_others);
            by_others > 0
                && (kind.runs() > room || kind.reading.running >= room)
                && 2 * kind.reading.running >= room
                && kind.runs() > kind.usual_need(whole).min(max / self.active.len())
                && kind.is_worth_holding()
        };
        let crowding: Vec<_> = self
            .members(None)
            .filter(is_crowding)
            .map(|kind| kind.reading.id)
            .collect();
        for id in crowding {
            self.join(whole, id, None, Cause::Crowding);
        }
    }

    /// Frees the kinds that have long given no cause to be held. A test ends by itself.
    pub(super) fn release_calm_kinds(&mut self, whole: &Moment) {
        let is_calm = |kind: &&Kind| {
            self.hold_of(kind).is_some_and(|held| held.test.is_none())
                && whole.time - kind.last_cause > CALM
        };
        let calm: Vec<_> = self
            .active_kinds()
            .filter(is_calm)
            .map(|kind| kind.reading.id)
            .collect();
        self.release(whole, &calm);
    }

    fn join(&mut self, whole: &Moment, id: KindId, hold: Option<u64>, cause: Cause) {
        match hold {
            Some(_) => self.move_kinds(&[id], hold),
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
