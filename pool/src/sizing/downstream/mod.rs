//! Keeps the pool small when its workers only queue on something else.
//!
//! Workers waiting for a lock or a connection look just like workers in slow I/O. A dependency that
//! became slower needs more of them and one that is saturated needs fewer, and only the response
//! to a change of size tells which it is. So suspicion starts a search, and only its trials convict.

mod ramp;
mod search;
mod trial;

use super::moment::Moment;
use super::progress::Progress;
use ramp::Ramp;
use search::Search;

/// A search ends once no run has been late for this long.
const CALM: f64 = 0.5;
/// A pool smaller than this is left alone at its maximum: a trial would cost more than it can save.
const SMALLEST_MAXIMUM: usize = 16;
/// The time at the maximum before the first search, and the same in start-up times.
const FIRST_SEARCH: (f64, f64) = (0.5, 10.0);
/// Each search that finds nothing makes the wait this many times longer, up to so many times over.
const BACK_OFF: (f64, i32) = (8.0, 3);

/// The size that the guard allows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cap {
    pub workers: usize,
    /// Whether this is the size found, rather than one being tried.
    pub holding: bool,
    /// Whether the pool was at its maximum, and nothing is yet known against that.
    pub doubts_maximum: bool,
}

#[derive(Debug, Default)]
pub(super) struct DownstreamGuard {
    ramp: Ramp,
    search: Option<Search>,
    from_maximum: bool,
    last_late: f64,
    at_maximum_since: Option<f64>,
    acquittals: i32,
    escape: Option<Escape>,
}

/// Workers allowed past the cap because nothing was finishing.
#[derive(Clone, Copy, Debug)]
struct Escape {
    workers: usize,
    raised: f64,
    until: f64,
}

impl DownstreamGuard {
    /// `late` is whether runs are late now.
    pub fn cap(&mut self, now: &Moment, late: bool, progress: &Progress) -> Option<Cap> {
        if late {
            self.last_late = now.time;
        } else if now.time - self.last_late > CALM {
            (self.search, self.at_maximum_since) = (None, None);
        }
        match self.search {
            None => self.watch(now, late),
            Some(search) => self.advance(now, search, progress),
        }
        let search = self.search?;
        let escape = self.escape.map_or(0, |escape| escape.workers);
        Some(Cap {
            workers: search.trial.size.max(escape),
            holding: search.is_holding(),
            doubts_maximum: self.from_maximum && !search.proven,
        })
    }

    /// Has the size found by trials from here up, when the CPU is busy and nobody knows with what.
    pub fn take_over(&mut self, now: &Moment) {
        if self.search.is_none() {
            self.begin(now, true);
        }
    }

    fn begin(&mut self, now: &Moment, then_climb: bool) {
        self.search = Some(Search::new(now.size, then_climb));
        self.from_maximum = now.size == now.settings.max;
        (self.at_maximum_since, self.escape) = (None, None);
        self.ramp.clear();
    }

    fn watch(&mut self, now: &Moment, late: bool) {
        self.ramp.update(now);
        let at_maximum = now.size == now.settings.max && now.size >= SMALLEST_MAXIMUM;
        let since = self.at_maximum_since.or(late.then_some(now.time));
        self.at_maximum_since = since.filter(|_| at_maximum && now.pool.backlog > 0);
        let first = FIRST_SEARCH.0.max(FIRST_SEARCH.1 * now.startup);
        let wait = first * BACK_OFF.0.powi(self.acquittals);
        let lasting = self
            .at_maximum_since
            .is_some_and(|since| now.time - since >= wait);
        if late && (lasting || self.ramp.is_futile(now)) {
            self.begin(now, false);
        }
    }

    fn advance(&mut self, now: &Moment, mut search: Search, progress: &Progress) {
        let gap = progress.unusual_gap(now);
        let stuck = progress.since_finish(now) >= gap;
        // A new worker range may leave no room for the trial.
        let in_range = (now.settings.min..=now.settings.max).contains(&search.trial.size);
        if !in_range || stuck && !search.is_settled() {
            return self.acquit();
        }
        self.escape = self.escape.filter(|escape| now.time < escape.until);
        // The runs in progress may be waiting for queued ones, so no verdict may keep those back.
        if stuck
            && self
                .escape
                .is_none_or(|escape| now.time - escape.raised >= now.target)
        {
            self.escape = Some(Escape {
                workers: now.pool.running.max(search.trial.size).saturating_mul(2),
                raised: now.time,
                until: now.time + 4.0 * gap,
            });
        }
        if self.escape.is_some() {
            search.trial.restart();
        }
        let next = match search.trial.update(now) {
            Some(result) => search.next(now, result),
            None => Some(search),
        };
        let Some(next) = next else {
            return self.acquit();
        };
        if next.proven {
            self.acquittals = 0;
        }
        self.search = Some(next);
    }

    fn acquit(&mut self) {
        self.search = None;
        self.acquittals = (self.acquittals + i32::from(self.from_maximum)).min(BACK_OFF.1);
    }
}
