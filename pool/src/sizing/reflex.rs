//! Adds workers for runs that are about to miss the wait target.

use super::backlog::Backlog;
use super::estimate::Load;
use super::moment::{Moment, Span};
use super::scales::ON_TIME;

/// A run is late once it has waited for this share of the target.
const LATE: f64 = 0.5;
/// The share of the target between looks at a backlog. With `LATE` it leaves time for a start.
const LOOK_EVERY: f64 = 0.3;
/// The share of runs that may be left to miss, of the 1% that the target allows. Without this,
/// every chance queue would start a thread, and the pool would stay well above the size it needs.
const SPARE_MISSES: f64 = 0.4 * (1.0 - ON_TIME);
/// Spare misses are saved up for this long.
const SAVED_FOR: f64 = 1.0;
/// Misses beyond the spare ones are made up for, up to this many.
const DEEPEST_DEBT: f64 = 8.0;
/// In a pool that is large enough for its load, a queue of up to this many targets may be chance.
const CHANCE_WAIT: f64 = 2.0;
/// Such a queue drains by itself, so a look adds only one worker for each so many.
const CHANCE_STEP: usize = 24;

#[derive(Debug, Default)]
pub(super) struct Reflex {
    /// The runs that may yet miss; below zero after too many have.
    credit: f64,
    mark: Span,
    started: u64,
    missed: u64,
    turned_away: u64,
}

impl Reflex {
    /// The size that the late runs call for, if there are any.
    pub fn demand(&mut self, now: &Moment, backlog: &Backlog, load: &Load) -> Option<usize> {
        let pool = &now.pool;
        let since =
            |last: &mut u64, total: u64| total.saturating_sub(std::mem::replace(last, total));
        let earned = SPARE_MISSES * since(&mut self.started, pool.runs_started) as f64;
        let spent = since(&mut self.missed, pool.runs_over_target) as f64;
        let turned_away = since(&mut self.turned_away, pool.turned_away) as usize;
        let lately = now.mark - std::mem::replace(&mut self.mark, now.mark);
        let most = SPARE_MISSES * SAVED_FOR * load.rate;
        self.credit = (self.credit + earned - spent)
            .min(most)
            .max(-most.max(DEEPEST_DEBT));

        if now.size == 0 && pool.backlog > 0 {
            return Some(1);
        }
        let patience = (LATE * now.target - now.startup).max(LATE * now.target / 2.0);
        let is_in_debt = self.credit <= -most.max(1.0);
        let late = backlog.came_by(now.time - if is_in_debt { 0.0 } else { patience });
        // Half of a chance queue, if that, goes on to miss.
        let waited = now.time - backlog.oldest_came();
        let reach = CHANCE_WAIT * now.target;
        let affordable = pool.backlog as f64 <= 2.0 * self.credit && waited < reach;
        // Refusals with workers to spare are not for lack of workers, or are over.
        let turned_away = if now.runs() >= now.size {
            turned_away
        } else {
            0
        };
        if turned_away == 0 && (late == 0 || affordable) {
            return None;
        }

        // Short runs need less than a worker each, and so do any that a slow starter is too late for.
        let late = late.saturating_add(turned_away);
        let mut run_time = load.run_time;
        if !now.slow_start() {
            run_time = run_time.max(lately.run_time());
        }
        let within = now.startup.max(patience);
        let queued = late.max(pool.backlog) as f64;
        let mut enough = (load.offered() + queued * run_time / within).ceil() as usize;
        if !now.slow_start() && pool.starting == 0 {
            enough = enough.max(now.size.saturating_add(1));
        }
        let by_chance =
            waited < reach && queued <= load.rate * reach && load.offered() < now.size as f64;
        if by_chance && !now.slow_start() {
            enough = enough.min(now.size + now.size.div_ceil(CHANCE_STEP));
        }
        Some(enough.min(pool.running.saturating_add(late)))
    }

    /// How soon a backlog must be looked at again.
    pub fn look_within(&self, now: &Moment, load: &Load) -> f64 {
        // Were the pool to seize up, the credit would cover the arrivals of about this long. Part
        // of a miss does not cover even the run that is already waiting.
        let credit = if self.credit < 1.0 { 0.0 } else { self.credit };
        let affordable = credit / load.rate.max(1.0);
        (LOOK_EVERY * now.target.max(now.startup / 20.0)).max(affordable)
    }
}
