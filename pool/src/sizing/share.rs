//! Keeps a kind that surges from taking the workers that calm kinds need.
//!
//! A kind's *usual* is a slow mean of its runs in progress, and its *level* is what chance seldom
//! takes that past. It *surges* while it has more than twice its level of runs, or is above its level
//! with runs that do not finish. Nothing is reserved while no kind surges.

use std::collections::BTreeMap;

use super::Limit;
use super::cap::{Cap, Claim, Means, total};
use super::kind::Kind;
use super::moment::{Moment, Span};
use super::reading::KindId;
use super::scales::{LONGEST_PAUSE, level};

/// The workers on top of those for surging kinds are for this many calm ones. A kind that fits in
/// its part of them harms nobody, and does not count as surging.
const CALM_KINDS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Shares {
    usuals: BTreeMap<KindId, Usual>,
}

#[derive(Debug)]
struct Usual {
    running: f64,
    /// The time that the mean covers.
    age: f64,
    updated: Span,
    /// Where the present block of finishes began, and the mean runs in progress of the one before.
    block: (Span, f64),
}

impl Usual {
    fn new(kind: &Kind) -> Self {
        Self {
            running: 0.0,
            age: 0.0,
            updated: kind.mark,
            block: (kind.mark, 0.0),
        }
    }

    fn update(&mut self, kind: &Kind) {
        // Runs that never finish must not become usual.
        if !kind.has_finished {
            return;
        }
        let step = kind.mark - std::mem::replace(&mut self.updated, kind.mark);
        if self.age == 0.0 || kind.running as f64 <= level(self.running) {
            self.age = (self.age + step.time).min(LONGEST_PAUSE);
            let weight = (step.time / self.age).min(1.0);
            self.running += weight * (step.mean_running() - self.running);
        }
        // Work that has grown and is being served levels off. An overload goes on rising.
        let block = kind.mark - self.block.0;
        if block.finished >= 2.0 * level(kind.running as f64) {
            let (running, before) = (block.mean_running(), self.block.1);
            let is_served = kind.waiting == 0 && running <= before + before.sqrt();
            if is_served && running > level(self.running) {
                self.running = running;
            }
            self.block = (kind.mark, running);
        }
    }
}

impl Shares {
    pub fn caps(&mut self, now: &Moment, kinds: &[Kind], claims: &[Claim]) -> Vec<Cap> {
        let (max, max_surging) = (now.settings.max, now.settings.max_surging);
        let harmless = max.saturating_sub(max_surging) / CALM_KINDS;
        let fair_share = max / kinds.iter().filter(|it| it.runs() > 0).count().max(1);
        let mut surging = Vec::new();
        for (place, kind) in kinds.iter().enumerate() {
            let usual = (self.usuals.entry(kind.reading.id)).or_insert_with(|| Usual::new(kind));
            usual.update(kind);
            let level = level(usual.running);
            let is_piling_up = kind.running as f64 > level && is_overdue(now, kind);
            // A kind that has been overloaded from its start has no calm past to compare with.
            let is_crowding = kind.limit == Some(Limit::Maximum) && kind.running > fair_share;
            // An overload that builds up slowly takes its usual along.
            let is_far_above = kind.runs() as f64 > (2.0 * level).min(max_surging as f64);
            if kind.runs() > harmless && (is_far_above || is_piling_up || is_crowding) {
                surging.push(place);
            }
        }
        // A hold costs a lock for each run, so it waits until it may be needed.
        let claimed = |members: &[usize]| total(members.iter().map(|&place| &claims[place]));
        let cap = |members, most_running| Cap {
            members,
            most_running,
            limit: Some(Limit::Maximum),
            means: Means::HoldLast,
        };
        let mut caps = Vec::new();
        if max_surging < max {
            // Runs that wait for each other, as at a barrier, need all that a plain pool has.
            let (stalled, moving): (Vec<_>, _) =
                surging.iter().partition(|&&it| kinds[it].is_stalled);
            let near = [stalled, moving]
                .into_iter()
                .filter(|it| 2 * claimed(it) > max_surging);
            caps.extend(near.map(|members| cap(members, max_surging)));
        }

        // A kind's backlog may be another's doing, so it may always have its own level.
        let due = |place: usize| {
            let usual = self.usual(&kinds[place]);
            (level(usual).min(usual.max(fair_share as f64)) as usize).clamp(1, max.div_ceil(2))
        };
        let (above, within): (Vec<_>, Vec<_>) = surging
            .iter()
            .partition(|&&it| kinds[it].running >= due(it));
        if let Some(room) = self.room(now, kinds, &above)
            && 2 * claimed(&surging) > room
        {
            caps.extend(within.into_iter().map(|place| cap(vec![place], due(place))));
            caps.push(cap(above, room));
        }
        caps
    }

    fn usual(&self, kind: &Kind) -> f64 {
        self.usuals
            .get(&kind.reading.id)
            .map_or(0.0, |it| it.running)
    }

    /// What the other kinds leave of the maximum to these, if there are any others.
    fn room(&self, now: &Moment, kinds: &[Kind], surging: &[usize]) -> Option<usize> {
        let surging = || surging.iter().map(|&place| &kinds[place]);
        surging().next()?;
        let is_calm = |id| !surging().any(|kind| kind.reading.id == id);
        let is_active = |usual: &Usual| now.time - usual.updated.time < LONGEST_PAUSE;
        let calm = self
            .usuals
            .iter()
            .filter(|(id, it)| is_active(it) && is_calm(**id));
        // A kind that usually has several runs and now has none has stopped, and needs little.
        let has_runs = |id| kinds.iter().any(|it| it.reading.id == id && it.runs() > 0);
        let need = |(id, usual): (&KindId, &Usual)| match usual.running {
            running if running > 1.0 && !has_runs(*id) => 1.0,
            running => running,
        };
        let usual = calm.map(need).reduce(|a, b| a + b)?;
        let max = now.settings.max as f64;
        // A burst that fits, or growth that is being served, may borrow the calm kinds' margin.
        let runs: f64 = surging().map(|kind| kind.runs() as f64).sum();
        let is_in_trouble = runs > max || surging().any(|kind| is_overdue(now, kind));
        let room = max
            - if is_in_trouble {
                level(usual)
            } else {
                usual + 1.0
            };
        // Under a small maximum, the level of even a trickle would be all of it.
        Some(room.max((max - usual) / 4.0).round().max(1.0) as usize)
    }
}

/// Whether a kind's runs have stopped finishing, or most should have finished by now.
fn is_overdue(now: &Moment, kind: &Kind) -> bool {
    let due = (2.0 * kind.mean_length.unwrap_or(0.0)).max(now.target);
    let overdue = kind.reading.running.iter().filter(|run| now.age(run) > due);
    // At its usual pace, a dozen runs would have finished in that time.
    let has_stopped = kind.since_finish > (6.0 * due / kind.running as f64).max(now.target);
    has_stopped || 2 * overdue.count() > kind.running
}
