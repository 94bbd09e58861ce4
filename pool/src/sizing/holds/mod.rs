//! Takes the kinds that are in trouble apart from the rest, and sizes each such set on its own.

mod held;
mod kind;
mod membership;
mod split;

use std::collections::BTreeSet;

use super::cpu_guard::Cpu;
use super::cpu_limit::CpuLimit;
use super::downstream::Measurement;
use super::group::{Group, Runs};
use super::keep::{LONGEST_PAUSE, RecentPeaks};
use super::moment::Moment;
use super::pace::TICK;
use super::reading::{CpuProbe, Hold, KindId, KindReading, Reading, RunStarts};
use super::{Limit, ResizeReason};
use held::{Cause, Held};
use kind::{Kind, with_margin};

#[derive(Debug, Default)]
pub(super) struct Holds {
    /// By id.
    kinds: Vec<Kind>,
    /// The kinds that are held or were read at this look, in ascending order.
    present: Vec<KindId>,
    /// The kinds that have had runs lately. They may be many, so it is pruned only once a tick.
    active: BTreeSet<KindId>,
    pruned_at: f64,
    /// The runs in progress of all free kinds together, leaving out those that pile up.
    free_peaks: RecentPeaks,
    holds: Vec<Held>,
    last_id: u64,
    /// The limits that have been confirmed, with their kinds.
    known: Vec<(Vec<KindId>, Measurement)>,
}

impl Holds {
    /// Adds what each kind has done to its group, and gives the free kinds' runs in progress.
    pub fn count(&mut self, whole: &Moment, readings: &[KindReading], free: &mut Group) -> usize {
        let (has_holds, kinds) = (!self.holds.is_empty(), &mut self.kinds);
        self.present
            .retain(|&id| kinds[usize::from(id)].hold.is_some());
        for reading in readings {
            let index = usize::from(reading.id);
            kinds.resize_with(kinds.len().max(index + 1), Kind::default);
            let kind = &mut kinds[index];
            match self
                .holds
                .iter_mut()
                .find(|held| Some(held.id) == kind.hold)
            {
                Some(held) => held.group.count(&kind.reading, reading),
                None if has_holds => free.count(&kind.reading, reading),
                None => {}
            }
            let was_active = kind.is_active(whole);
            kind.update(whole, reading);
            self.active
                .extend((!was_active && kind.is_active(whole)).then_some(reading.id));
            self.present
                .extend(kind.hold.is_none().then_some(reading.id));
        }
        self.present
            .retain(|&id| kinds[usize::from(id)].is_in_use(whole));
        self.present.sort_unstable();
        if (whole.time - self.pruned_at).abs() >= TICK {
            self.pruned_at = whole.time;
            self.active
                .retain(|&id| kinds[usize::from(id)].is_in_use(whole));
        }
        let calm = self.members(None).map(Kind::calm_running).sum();
        self.free_peaks.add(whole.time, calm, LONGEST_PAUSE);
        self.free_runs(&whole.pool).running
    }

    pub fn decide(
        &mut self,
        whole: &Moment,
        free: &Group,
        cpu_limit: &CpuLimit,
        probe: &mut dyn CpuProbe,
        run_starts: RunStarts,
    ) {
        if whole.settings.min == whole.settings.max {
            return self.move_kinds(&self.present.clone(), None);
        }
        self.advance_tests(whole);
        self.join_rivals(whole);
        self.test_suspects(whole, free, cpu_limit, run_starts);
        self.hold_computing_kinds(whole, cpu_limit, probe);
        self.hold_crowding_kinds(whole);
        self.release_calm_kinds(whole);
        for index in 0..self.holds.len() {
            let now = self.moment(whole, index);
            let is_filled_by_others =
                self.holds[index].cause != Cause::Cpu && self.fills_the_cores();
            let (kinds, held) = (&self.kinds, &mut self.holds[index]);
            let hold = Some(held.id);
            let kinds = &|id| {
                kinds
                    .get(usize::from(id))
                    .is_some_and(|kind| kind.hold == hold)
            };
            held.resize(
                &now,
                &mut Cpu {
                    probe,
                    kinds,
                    is_filled_by_others,
                },
            );
        }
    }

    /// A hold as a pool of its own, whose maximum leaves the others what they have lately needed.
    fn moment(&self, whole: &Moment, index: usize) -> Moment {
        let (held, mut settings) = (&self.holds[index], whole.settings);
        let available = settings
            .max
            .saturating_sub(self.reserved_by_free_kinds(whole, None));
        let fair_share = available / self.holds.len();
        let others = || self.holds.iter().filter(|other| other.id != held.id);
        let due = available
            - others()
                .map(|other| other.claim().min(fair_share))
                .sum::<usize>();
        let unused =
            available.saturating_sub(others().map(|other| self.reserved_by(whole, other)).sum());
        settings.max = due.min(unused.max(held.group.size)).max(1);
        settings.min = settings.min.clamp(1, settings.max);
        held.group
            .moment(settings, &whole.pool, &self.runs(Some(held.id)))
    }

    /// The workers that a hold has, or would need at once for its usual load or its next trial.
    fn reserved_by(&self, now: &Moment, held: &Held) -> usize {
        let usual: usize = self
            .members(Some(held.id))
            .map(|kind| kind.usual_need(now))
            .sum();
        let need = if held.test.is_some() {
            held.claim()
        } else {
            usual
        };
        held.workers()
            .max(need.min(now.settings.max / self.active.len()))
    }

    /// The workers that free kinds have lately needed. Their peaks seldom coincide, so it is no more
    /// than they have needed together.
    fn reserved_by_free_kinds(&self, now: &Moment, except: Option<&Kind>) -> usize {
        let is_other = |kind: &&Kind| except.is_none_or(|it| it.reading.id != kind.reading.id);
        let piled_up = |kind: &Kind| kind.reading.running - kind.calm_running();
        let piled_up: usize = self.members(None).filter(is_other).map(piled_up).sum();
        let together = with_margin(&self.free_peaks, now) + piled_up;
        let free = self.active_kinds().filter(|kind| kind.hold.is_none());
        let mut reserves = free.filter(is_other).map(|kind| kind.reserve(now));
        let add = |sum: usize, reserve| Some(sum + reserve).filter(|&sum| sum < together);
        reserves.try_fold(0, add).unwrap_or(together)
    }

    fn kind(&self, id: KindId) -> &Kind {
        &self.kinds[usize::from(id)]
    }

    fn kind_mut(&mut self, id: KindId) -> &mut Kind {
        &mut self.kinds[usize::from(id)]
    }

    fn active_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.active.iter().map(|&id| self.kind(id))
    }

    fn present_kinds(&self) -> impl Iterator<Item = &Kind> {
        self.present.iter().map(|&id| self.kind(id))
    }

    fn members(&self, hold: Option<u64>) -> impl Iterator<Item = &Kind> {
        self.present_kinds().filter(move |kind| kind.hold == hold)
    }

    fn runs_of(&self, kinds: &[KindId]) -> Runs {
        Runs::of(kinds.iter().map(|&id| &self.kind(id).reading))
    }

    fn member_ids(&self, hold: Option<u64>) -> Vec<KindId> {
        ids(self.members(hold))
    }

    fn runs(&self, hold: Option<u64>) -> Runs {
        Runs::of(self.members(hold).map(|kind| &kind.reading))
    }

    pub fn free_runs(&self, pool: &Reading) -> Runs {
        if self.holds.is_empty() {
            Runs::of([KindReading::of_all(pool)].iter())
        } else {
            self.runs(None)
        }
    }

    pub fn is_free(&self, id: KindId) -> bool {
        self.kinds
            .get(usize::from(id))
            .is_none_or(|kind| kind.hold.is_none())
    }

    /// Whether one held kind has all the work, so that the pool's size is cap enough.
    pub fn is_alone(&self) -> bool {
        self.active.len() == 1 && !self.holds.is_empty()
    }

    pub fn fills_the_cores(&self) -> bool {
        self.holds.iter().any(|held| held.cause == Cause::Cpu)
    }

    pub fn workers(&self) -> usize {
        match &self.holds[..] {
            [held] if self.is_alone() => held.group.size,
            holds => holds.iter().map(Held::workers).sum(),
        }
    }

    pub fn running(&self) -> usize {
        self.holds.iter().map(|held| held.running).sum()
    }

    pub fn wanted(&self) -> usize {
        self.holds
            .iter()
            .fold(0, |sum, held| sum.saturating_add(held.wanted))
    }

    pub fn limit(&self) -> Option<Limit> {
        self.holds.iter().find_map(|held| held.group.limit())
    }

    pub fn reason(&self) -> Option<ResizeReason> {
        self.holds.last().map(|held| held.reason)
    }

    pub fn oldest_came(&self) -> f64 {
        let times = self
            .holds
            .iter()
            .map(|held| held.group.backlog.oldest_came());
        times.fold(f64::INFINITY, f64::min)
    }

    /// How soon the next look must come for the watches to tell one run's length from another's.
    pub fn watch_within(&self) -> f64 {
        self.members(None)
            .map(|kind| kind.watch.look_within())
            .fold(f64::INFINITY, f64::min)
    }

    pub fn pause(&self, now: &Moment) -> Option<f64> {
        self.holds
            .iter()
            .map(|held| held.pause(now))
            .reduce(f64::min)
    }

    pub fn to_apply(&self) -> Vec<Hold> {
        let holds = self.holds.iter().filter(|_| !self.is_alone());
        let hold = |held: &Held| Hold {
            kinds: self.member_ids(Some(held.id)),
            most_running: held.group.size,
        };
        holds.map(hold).collect()
    }

    pub fn kind_limits(&self, of_free_kinds: Option<Limit>) -> Vec<(KindId, Limit)> {
        let holds = self
            .holds
            .iter()
            .map(|held| (Some(held.id), held.group.limit()));
        let mut limits = Vec::new();
        for (hold, limit) in holds.chain([(None, of_free_kinds)]) {
            let Some(limit) = limit else { continue };
            let waiting = self
                .members(hold)
                .filter(|kind| hold.is_some() || kind.runs() > 0);
            limits.extend(waiting.map(|kind| (kind.reading.id, limit)));
        }
        limits
    }
}

fn ids<'a>(kinds: impl Iterator<Item = &'a Kind>) -> Vec<KindId> {
    kinds.map(|kind| kind.reading.id).collect()
}
