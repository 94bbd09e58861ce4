//! Keeps a kind that surges from taking the workers that calm kinds need.
//!
//! A kind's *usual* is a slow mean of its runs in progress, and its *level* is what chance seldom
//! takes that past. It *surges* while it has more than twice its level of runs. Nothing is reserved
//! while no kind surges.

use std::collections::BTreeMap;

use super::Limit;
use super::cap::{Cap, Claim, Means, total};
use super::kind::Kind;
use super::moment::{Moment, Span};
use super::reading::KindId;
use super::scales::LONGEST_PAUSE;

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

/// Four standard deviations above a Poisson mean, and two more for a mean near zero.
fn level(usual: f64) -> f64 {
    usual + 4.0 * usual.sqrt() + 2.0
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
            if running <= before + before.sqrt() && kind.limit.is_none() {
                self.accept(running);
            }
            self.block = (kind.mark, running);
        }
    }

    fn accept(&mut self, running: f64) {
        if running > level(self.running) {
            self.running = running;
        }
    }
}

impl Shares {
    /// Makes a kind's runs in progress usual, since a test has shown that they are all of use.
    pub fn accept(&mut self, kind: KindId, running: usize) {
        if let Some(usual) = self.usuals.get_mut(&kind) {
            usual.accept(running as f64);
        }
    }

    pub fn caps(&mut self, now: &Moment, kinds: &[Kind], claims: &[Claim]) -> Vec<Cap> {
        let (max, max_surging) = (now.settings.max, now.settings.max_surging);
        let harmless = max.saturating_sub(max_surging) / CALM_KINDS;
        let mut surging = Vec::new();
        for (place, kind) in kinds.iter().enumerate() {
            let usual = (self.usuals.entry(kind.reading.id)).or_insert_with(|| Usual::new(kind));
            usual.update(kind);
            if kind.runs() > harmless && kind.runs() as f64 > 2.0 * level(usual.running) {
                surging.push(place);
            }
        }
        if surging.is_empty() {
            return Vec::new();
        }

        // A hold costs a lock for each run, so it waits until it may be needed.
        let cap = |members: Vec<usize>, most_running: usize| {
            let claimed = total(members.iter().map(|&place| &claims[place]));
            (2 * claimed > most_running).then_some(Cap {
                members,
                most_running,
                limit: Some(Limit::Maximum),
                means: Means::HoldLast,
            })
        };
        let mut caps = Vec::new();
        if max_surging < max {
            // Runs that wait for each other, as at a barrier, need all that a plain pool has.
            let (stalled, moving) = surging.iter().partition(|&&place| kinds[place].is_stalled);
            caps.extend(
                [stalled, moving]
                    .into_iter()
                    .filter_map(|it| cap(it, max_surging)),
            );
        }
        if let Some(room) = self.room(now, kinds, &surging) {
            caps.extend(cap(surging, room));
        }
        caps
    }

    /// What the calm kinds leave of the maximum, if there are any.
    fn room(&self, now: &Moment, kinds: &[Kind], surging: &[usize]) -> Option<usize> {
        let is_calm = |id| !surging.iter().any(|&place| kinds[place].reading.id == id);
        let is_active = |usual: &Usual| now.time - usual.updated.time < LONGEST_PAUSE;
        let calm = self
            .usuals
            .iter()
            .filter(|(id, it)| is_active(it) && is_calm(**id));
        let usual = calm.map(|(_, it)| it.running).reduce(|a, b| a + b)?;
        let max = now.settings.max as f64;
        // Under a small maximum, the level of even a trickle would be all of it.
        Some(
            (max - level(usual))
                .max((max - usual) / 4.0)
                .round()
                .max(1.0) as usize,
        )
    }
}
