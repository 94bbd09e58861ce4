//! Keeps few workers on work that only queues on something else.
//!
//! Workers waiting for a lock or a connection look just like workers in slow I/O. Only the response
//! to fewer workers tells them apart, so [`Watch`] decides when to try that and [`Search`] tries it.
//! Work with no [`Test`] is *free*. It is then *testing* until the limit is confirmed, and *limited*.

mod pile_up;
mod search;
mod trial;
mod watch;

use super::moment::{Moment, Span};
use super::scales::{CALM, FINISHES, SIGMAS};
pub(super) use search::End;
pub(super) use search::Search;
pub(super) use trial::Measurement;
use trial::Trial;
pub(super) use watch::{Suspicion, Watch};

/// While nothing finishes, the size grows by this factor for each gap that should not have been.
const ESCAPE_GROWTH: usize = 4;
/// Runs that keep waiting for their children need an escape each time, so the wait has a bound.
const MOST_BACK_OFFS: i32 = 3;

/// A [`Search`] that never keeps back work which the runs in progress may be waiting for.
#[derive(Clone, Debug)]
pub(super) struct Test {
    pub search: Search,
    last_late: f64,
    last_finish: Span,
    /// The workers allowed past the size because nothing was finishing, and when they were.
    escape: Option<(usize, f64)>,
    /// The escapes since throughput was last measured at the size held. Each doubles the wait for
    /// the next, or a dependency that often pauses would never be measured again.
    escapes: i32,
    /// If a steady load is saturated, its runs only move from the dependency's queue to the pool's.
    /// More runs than this show that the workers were of use, long before throughput does.
    pub most_runs: usize,
}

impl Test {
    /// Tries fewer workers than `from` had. Unless it `is_exact`, that size is measured first.
    pub fn downward(now: &Moment, from: Measurement, is_exact: bool) -> Self {
        Self::of(now, Search::downward(now, from, is_exact))
    }

    /// Tries more workers, for when the CPU is busy and nobody knows with what.
    pub fn upward(now: &Moment, size: usize) -> Self {
        Self::of(now, Search::upward(now, size))
    }

    fn of(now: &Moment, search: Search) -> Self {
        Self {
            search,
            last_late: now.time,
            last_finish: now.mark,
            escape: None,
            escapes: 0,
            most_runs: usize::MAX,
        }
    }

    pub fn most_running(&self) -> usize {
        let escape = self.escape.map_or(0, |(workers, _)| workers);
        self.search.trial.size.max(escape)
    }

    /// No trial ends while `is_too_early`.
    pub fn advance(&mut self, now: &Moment, is_too_early: bool) -> Option<End> {
        let has_finished = now.mark.finished > self.last_finish.finished;
        if has_finished {
            self.last_finish = now.mark;
        }
        let size = self.search.trial.size;
        if now.runs() >= size {
            self.last_late = now.time;
        }
        let between_finishes = self.search.between_finishes();
        // Runs of the usual length, equal or random, hardly ever leave such a gap.
        let gap = between_finishes * (size as f64 + SIGMAS * SIGMAS);
        let patience = gap.max(now.stall()) * 2f64.powi(self.escapes.min(MOST_BACK_OFFS));
        let waited = now.time - self.last_finish.time;
        let is_stuck = now.pool.backlog > 0 && waited >= patience;

        let (workers, raised) = self.escape.unwrap_or((size, f64::NEG_INFINITY));
        let since_raised = now.time - raised;
        if is_stuck && since_raised >= gap {
            let busy = workers.max(now.pool.running).min(now.settings.max);
            self.escape = Some((ESCAPE_GROWTH * busy, now.time));
        } else if since_raised >= 2.0 * gap.max(now.stall()) {
            self.escapes += i32::from(self.escape.take().is_some());
        }

        if self.escape.is_some() {
            // What the extra workers finish says nothing of the size being tried.
            self.search.trial = Trial::new(now, size);
        }

        if now.time - self.last_late > CALM.max(FINISHES * between_finishes) {
            Some(End::Undecided)
        } else if size < now.settings.min
            || is_stuck && !self.search.is_confirmed()
            || now.runs() > self.most_runs && self.search.is_unsupported()
        {
            Some(End::NoLimit)
        } else if has_finished {
            let was_holding = self.search.is_holding();
            let end = self.search.advance(now, is_too_early);
            if was_holding && self.search.between_finishes() != between_finishes {
                self.escapes = 0;
            }
            end
        } else {
            None
        }
    }
}
