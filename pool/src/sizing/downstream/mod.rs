//! Keeps few workers on work that only queues on something else.
//!
//! Workers waiting for a lock or a connection look just like workers in slow I/O. Only the response
//! to fewer workers tells them apart, so [`Watch`] decides when to try that and [`Search`] tries it.
//! The guard sees only the [`Moment`]s that it is given, which may be of any part of a pool's work.

mod pile_up;
mod search;
mod trial;
mod watch;

use super::moment::{Moment, Span};
use super::reading::RunStarts;
use search::{End, Search};
use trial::Measurement;
use watch::Watch;

/// The confidence of every decision, in standard deviations: chance passes it 1 time in 4,000.
const SIGMAS: f64 = 3.5;
/// The finishes that tell a halved throughput from an unchanged one with that confidence, when run
/// times are exponential: 2 × (SIGMAS / ln 2)², to the next power of two.
const FINISHES: f64 = 64.0;
/// A limit ends once no run has been late for this long, and for the time that `FINISHES` take.
const CALM: f64 = 0.5;
/// In a later overload, the pool is tested when it wants this many times the size last found.
const RETEST_AT: usize = 3;

/// The size that the guard allows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cap {
    pub workers: usize,
    /// Whether this is the size found, rather than one being tried.
    pub is_holding: bool,
    /// Whether tests have confirmed the limit.
    pub is_confirmed: bool,
}

/// The guard is *free* with no search, *testing* until that is confirmed, and then *limited*.
#[derive(Debug, Default)]
pub(super) struct DownstreamGuard {
    watch: Watch,
    search: Option<Search>,
    /// The size and the capacity of the last limit.
    known: Option<(usize, Span)>,
    last_late: f64,
    last_finish: Span,
    /// The workers allowed past the cap because nothing was finishing, and when they were.
    escape: Option<(usize, f64)>,
}

impl DownstreamGuard {
    /// `wanted` is the size that the work would have without the guard.
    pub fn cap(
        &mut self,
        now: &Moment,
        wanted: usize,
        is_late: bool,
        run_starts: RunStarts,
    ) -> Option<Cap> {
        let has_finished = now.mark.finished > self.last_finish.finished;
        if has_finished {
            self.last_finish = now.mark;
        }
        if is_late
            || self
                .search
                .is_some_and(|search| now.pool.running >= search.trial.size)
        {
            self.last_late = now.time;
        }
        if self.search.is_some() {
            self.advance(now, has_finished);
        } else if let Some(from) = self.suspect(now, wanted, run_starts) {
            self.begin(now, Search::downward(now, from));
        }
        let search = self.search.as_ref()?;
        Some(Cap {
            workers: (search.trial.size).max(self.escape.map_or(0, |(workers, _)| workers)),
            is_holding: search.is_holding(),
            is_confirmed: search.is_confirmed(),
        })
    }

    /// Has the size found by trials from here up, when the CPU is busy and nobody knows with what.
    pub fn take_over(&mut self, now: &Moment) {
        if self.search.is_none() {
            self.begin(now, Search::upward(now, now.size));
        }
    }

    /// Run times that a saturated CPU has lengthened are no sign of a dependency.
    pub fn ignore_the_past(&mut self, now: &Moment) {
        self.watch.restart(now);
    }

    fn suspect(&mut self, now: &Moment, wanted: usize, starts: RunStarts) -> Option<Measurement> {
        let retest = self.known.map(|(size, span)| Measurement {
            size: RETEST_AT * size,
            span,
        });
        let suspicion = self.watch.suspect(now, starts);
        suspicion.or(retest.filter(|retest| wanted.min(now.runs()) >= retest.size))
    }

    fn begin(&mut self, now: &Moment, search: Search) {
        (self.search, self.escape, self.last_late) = (Some(search), None, now.time);
        self.last_finish = now.mark;
    }

    fn advance(&mut self, now: &Moment, has_finished: bool) {
        let Some(search) = &mut self.search else {
            return;
        };
        let between_finishes = search.between_finishes();
        let size = search.trial.size;
        // Runs of the usual length, equal or random, hardly ever leave such a gap.
        let gap = (between_finishes * (size as f64 + SIGMAS * SIGMAS)).max(now.stall());
        let waited = now.time - self.last_finish.time;
        let is_stuck = now.pool.backlog > 0 && waited >= gap;

        // The runs in progress may be waiting for queued ones, so no cap may keep those back.
        let (workers, raised) = self.escape.unwrap_or((size, f64::NEG_INFINITY));
        if is_stuck && now.time - raised >= gap {
            self.escape = Some((
                2 * workers.max(now.pool.running).min(now.settings.max),
                now.time,
            ));
        } else if now.time - raised >= 2.0 * gap {
            self.escape = None;
        }

        let end = if now.time - self.last_late > CALM.max(FINISHES * between_finishes) {
            Some(End::Undecided)
        } else if !(now.settings.min..=now.settings.max).contains(&size)
            || is_stuck && search.is_unsupported()
        {
            Some(End::NoLimit)
        } else if has_finished {
            search.advance(now)
        } else {
            None
        };

        let is_confirmed = search.is_confirmed();
        if is_confirmed && search.is_holding() && search.capacity.finished > 0.0 {
            self.known = Some((search.trial.size, search.capacity));
        }
        match end {
            None => return,
            Some(End::NoLimit) => self.known = None,
            Some(End::Undecided) => {}
        }
        self.watch.note_test(now, end == Some(End::NoLimit));
        self.watch.restart(now);
        self.search = None;
    }
}
