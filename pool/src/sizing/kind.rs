//! What has been measured of one kind. Every part of sizing reads it, and none changes it.

use super::Limit;
use super::moment::{Moment, Span};
use super::reading::KindReading;
use super::scales::{RECENT, SHORTEST_MEASUREMENT};

/// A kind's run time is taken from about this many runs: enough for an error of a quarter.
const RUNS_REMEMBERED: f64 = 16.0;
/// A kind that has yet to finish a run is stalled after this long.
const FIRST_STALL: f64 = 1.0;

#[derive(Debug, Default)]
pub(super) struct History {
    last: Totals,
    pub mark: Span,
    /// The arithmetic and the geometric mean of its recent runs' lengths.
    lengths: Option<(f64, f64)>,
    /// Where the present group of `RUNS_REMEMBERED` runs began.
    group: Totals,
    quickest: Option<f64>,
    shortest: Option<f64>,
    /// When it last finished a run, or had none to finish.
    progressed_at: f64,
    escape: Option<Escape>,
    /// The limit that it has been meeting, since when, and when last.
    met: Option<(Limit, f64, f64)>,
    pub limit: Option<Limit>,
}

/// The runs allowed to a kind because it had stalled.
#[derive(Clone, Copy, Debug)]
struct Escape {
    runs: usize,
    since: f64,
    /// Fixed at the start. In an overload, the usual gap grows faster than time passes.
    until: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    finished: u64,
    time: f64,
    turned_away: u64,
    running: usize,
}

impl Totals {
    /// How many runs have finished since `earlier`, and their mean length.
    fn since(self, earlier: Self) -> (f64, f64) {
        let count = self.finished.saturating_sub(earlier.finished) as f64;
        (count, ((self.time - earlier.time) / count).max(1e-9))
    }
}

/// A kind at one look.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kind<'a> {
    pub reading: &'a KindReading,
    pub running: usize,
    /// The runs that only the pool's size or a hold keeps back, and those just turned away.
    pub waiting: usize,
    pub is_late: bool,
    pub mark: Span,
    pub has_finished: bool,
    /// The mean length of its recent runs, once one has finished.
    pub mean_length: Option<f64>,
    /// Their geometric mean. Like a median, it hardly moves for a few long runs.
    pub typical_length: Option<f64>,
    /// The least that the mean has been.
    pub quickest: Option<f64>,
    /// Whether its runs take at least twice as long as some have.
    pub is_slowed: bool,
    /// For how long it has had runs in progress and finished none.
    pub since_finish: f64,
    /// Whether it has gone far longer without a finish than its runs would by chance.
    pub is_stalled: bool,
    /// The runs that no guard may refuse it, since those in progress may wait for queued ones.
    pub escape: Option<usize>,
    /// What was reported at the last look.
    pub limit: Option<Limit>,
    /// For how long it has been meeting a limit.
    pub limited_for: f64,
}

impl Kind<'_> {
    pub fn runs(&self) -> usize {
        self.running.saturating_add(self.waiting)
    }

    /// The cores that its runs keep busy, once some have been timed.
    pub fn cores_used(&self) -> Option<f64> {
        Some(self.running as f64 * self.reading.cpu?.share)
    }
}

impl History {
    pub fn update<'a>(&mut self, now: &Moment, reading: &'a KindReading) -> Kind<'a> {
        let running = reading.running.len();
        let totals = Totals {
            finished: reading.runs_finished,
            time: reading.finished_time.as_secs_f64(),
            turned_away: reading.turned_away,
            running,
        };
        let last = std::mem::replace(&mut self.last, totals);
        let has_finished = totals.finished > last.finished;
        if has_finished {
            self.note_lengths(last, totals);
        }
        if has_finished || running == 0 || last.running == 0 {
            self.progressed_at = now.time;
        }
        let ages: f64 = reading.running.iter().map(|run| now.age(run)).sum();
        self.mark = Span {
            time: now.time,
            finished: totals.finished as f64,
            busy: totals.time + ages,
            finished_time: totals.time,
            ..Span::default()
        };

        // Refusals with workers to spare are not for lack of workers.
        let is_full = now.runs() >= now.size || self.limit.is_some();
        let refused = u64::from(is_full) * totals.turned_away.saturating_sub(last.turned_away);
        let allowed = reading.max_running.unwrap_or(usize::MAX);
        let waiting = (reading.backlog.min(now.pool.backlog))
            .saturating_add(refused as usize)
            .min(allowed.saturating_sub(running));
        let is_overdue = reading.oldest_ready.as_secs_f64() >= now.patience();

        let gap = self.unusual_gap(running);
        let is_stalled = now.time - self.progressed_at >= gap;
        self.escape.take_if(|it| now.time >= it.until);
        if is_stalled && waiting > 0 && self.escape.is_none_or(|it| now.time - it.since >= gap) {
            self.escape = Some(Escape {
                runs: 2 * running,
                since: now.time,
                until: now.time + 2.0 * gap,
            });
        }
        Kind {
            reading,
            running,
            waiting,
            is_late: waiting > 0 && (is_overdue || refused > 0),
            mark: self.mark,
            has_finished,
            mean_length: self.lengths.map(|(mean, _)| mean),
            typical_length: self.lengths.map(|(_, typical)| typical),
            quickest: self.quickest,
            is_slowed: (self.lengths.zip(self.shortest))
                .is_some_and(|((mean, _), least)| mean >= 2.0 * least),
            since_finish: now.time - self.progressed_at,
            is_stalled,
            escape: self.escape.map(|it| it.runs),
            limit: self.limit,
            limited_for: self.met.map_or(0.0, |(_, since, last)| last - since),
        }
    }

    fn note_lengths(&mut self, last: Totals, totals: Totals) {
        let (count, length) = totals.since(last);
        let weight = (count / RUNS_REMEMBERED.min(totals.finished as f64)).min(1.0);
        let (mean, typical) = self.lengths.get_or_insert((length, length));
        *mean += weight * (length - *mean);
        *typical *= (length / *typical).powf(weight);
        self.shortest = Some(self.shortest.unwrap_or(length).min(length));

        let (count, length) = totals.since(self.group);
        if count >= RUNS_REMEMBERED {
            self.quickest = Some(self.quickest.map_or(length, |least| least.min(length)));
            self.group = totals;
        }
    }

    /// A gap between finishes that runs of equal lengths never leave, and runs of exponential
    /// lengths leave once in e¹² times.
    fn unusual_gap(&self, running: usize) -> f64 {
        let gap = |(mean, _)| mean * (2.0 + 12.0 / running.max(1) as f64);
        self.lengths
            .map_or(FIRST_STALL, gap)
            .max(SHORTEST_MEASUREMENT)
    }

    /// Notes the limit that keeps its late runs back, if one does. A limit is reported once it has
    /// lasted, and it lingers, so that a moment's contention changes no report.
    pub fn report(&mut self, now: &Moment, kind: &Kind, met: Option<Limit>) {
        self.met = match (met, self.met) {
            (Some(limit), earlier) => {
                let since = earlier.map_or(now.time, |(_, since, _)| since);
                Some((limit, since, now.time))
            }
            (None, earlier) => {
                earlier.filter(|(.., last)| kind.waiting > 0 && now.time - last < RECENT)
            }
        };
        let has_lasted = |(_, since, last): &(_, f64, f64)| last - since >= now.patience();
        self.limit = self.met.filter(has_lasted).map(|(limit, ..)| match limit {
            Limit::Maximum if kind.is_stalled => Limit::Stalled,
            other => other,
        });
    }
}
