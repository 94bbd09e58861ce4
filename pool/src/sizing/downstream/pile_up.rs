//! Notices that runs in progress pile up, and that each takes longer than those before it.
//!
//! Without a bottleneck, a run's length has nothing to do with how many began before it, whatever
//! the mix of lengths. So a rank test needs to assume nothing about that mix.

use std::time::Duration;

use crate::sizing::moment::{Moment, Span};
use crate::sizing::scales::SIGMAS;

/// Runs pile up while more than this many start for each one that finishes.
const STARTS_PER_FINISH: f64 = 1.1;

/// Lists when each run in progress started.
pub(super) type RunStarts<'a> = &'a dyn Fn() -> Vec<Duration>;

/// The runs that started between two listings.
#[derive(Debug)]
struct Cohort {
    from: f64,
    to: f64,
    /// Their mean place in the order of starting.
    place: f64,
    unfinished: usize,
}

/// A run whose length is known to lie between two bounds.
#[derive(Clone, Copy, Debug)]
struct Run {
    place: f64,
    shortest: f64,
    longest: f64,
}

#[derive(Debug, Default)]
pub(super) struct PileUp {
    pub began: Span,
    /// The starts beyond those that the finishes allow for (a CUSUM).
    excess: f64,
    /// The starts and the finishes at the last look.
    counts: (u64, u64),
    /// The time and the starts at the last listing.
    listed: (f64, u64),
    cohorts: Vec<Cohort>,
    finished: Vec<Run>,
    /// The finishes at the last rank test, and at the first of those that have passed in a row.
    tested: f64,
    passing_since: Option<f64>,
    /// Whether most of the runs in progress are the pile-up's, and more than chance would leave.
    pub is_steep: bool,
    /// Lengths are known only to the time between two looks, which must be a small part of them.
    pub look_within: Option<f64>,
}

impl PileUp {
    pub fn starting(now: &Moment) -> Self {
        Self {
            began: now.mark,
            counts: (now.pool.runs_started, now.pool.runs_finished),
            listed: (now.time, now.pool.runs_started),
            ..Self::default()
        }
    }

    /// Whether the trend has held while the finishes doubled. One group of long runs makes a trend
    /// too, but the runs that follow it undo that.
    pub fn has_lengthening_runs(&self) -> bool {
        self.passing_since
            .is_some_and(|since| self.tested >= 2.0 * since)
    }

    /// Whether most runs in progress are the pile-up's, with a trend that may not last.
    pub fn may_be_lengthening(&self, now: &Moment) -> bool {
        2.0 * self.excess >= now.pool.running as f64
            && !self.finished.is_empty()
            && self.trend(now) >= SIGMAS
    }

    /// Whether runs are still piling up, and the last rank test passed.
    pub fn is_steep_with_a_trend(&self) -> bool {
        self.is_steep && self.passing_since.is_some()
    }

    pub fn update(&mut self, now: &Moment, run_starts: RunStarts) {
        let counts = (now.pool.runs_started, now.pool.runs_finished);
        let before = std::mem::replace(&mut self.counts, counts);
        self.excess += counts.0.saturating_sub(before.0) as f64
            - STARTS_PER_FINISH * counts.1.saturating_sub(before.1) as f64;
        self.is_steep = self.excess >= (now.pool.running as f64 / 2.0).max(SIGMAS * SIGMAS);
        let span = now.mark - self.began;
        self.look_within =
            (self.is_steep && span.finished > 0.0).then(|| (span.run_time() / 8.0).max(1e-3));
        if self.excess <= 0.0 {
            *self = Self::starting(now);
        } else if 4.0 * self.excess >= now.pool.running as f64 && counts != before {
            self.list(now, run_starts);
            let finishes = self.finished.len() as f64;
            if finishes >= (1.25 * self.tested).max(SIGMAS * SIGMAS) {
                self.tested = finishes;
                let passes = self.trend(now) >= SIGMAS;
                self.passing_since = passes.then(|| self.passing_since.unwrap_or(finishes));
            }
        }
    }

    fn list(&mut self, now: &Moment, run_starts: RunStarts) {
        let started = now.pool.runs_started;
        let (last, started_then) = std::mem::replace(&mut self.listed, (now.time, started));
        self.cohorts.push(Cohort {
            from: last,
            to: now.time,
            place: started_then as f64 / 2.0 + started as f64 / 2.0,
            unfinished: started.saturating_sub(started_then) as usize,
        });
        let mut starts = run_starts();
        starts.sort_unstable();
        let started_by = |time| starts.partition_point(|start| start.as_secs_f64() <= time);
        self.cohorts.retain_mut(|cohort| {
            let left = (started_by(cohort.to) - started_by(cohort.from)).min(cohort.unfinished);
            let run = Run {
                place: cohort.place,
                shortest: last - cohort.to,
                longest: now.time - cohort.from,
            };
            let ended = std::mem::replace(&mut cohort.unfinished, left) - left;
            self.finished.extend(std::iter::repeat_n(run, ended));
            left > 0
        });
    }

    /// How clearly later runs are longer. An unfinished run is at least as long as its age.
    fn trend(&self, now: &Moment) -> f64 {
        let unfinished = self.cohorts.iter().flat_map(|cohort| {
            let run = Run {
                place: cohort.place,
                shortest: now.time - cohort.to,
                longest: f64::INFINITY,
            };
            std::iter::repeat_n(run, cohort.unfinished)
        });
        let runs: Vec<Run> = self.finished.iter().copied().chain(unfinished).collect();
        // Where newcomers barge in, most runs are as quick as ever, and only the rest show it.
        let quick = sorted(&self.finished, |run| run.longest)[self.finished.len() / 2];
        let slow: Vec<Run> = runs
            .iter()
            .copied()
            .filter(|run| run.shortest > quick)
            .collect();
        gehan(&runs).max(gehan(&slow))
    }
}

/// Gehan's test, in standard deviations, that later runs are longer.
fn gehan(runs: &[Run]) -> f64 {
    let (shortest, longest) = (
        sorted(runs, |run| run.shortest),
        sorted(runs, |run| run.longest),
    );
    let count = runs.len() as f64;
    let mean_place = runs.iter().map(|run| run.place).sum::<f64>() / count;
    let (mut products, mut scores, mut places) = (0.0, 0.0, 0.0);
    for run in runs {
        let shorter = longest.partition_point(|&bound| bound < run.shortest);
        let longer = runs.len() - shortest.partition_point(|&bound| bound <= run.longest);
        let (score, place) = (shorter as f64 - longer as f64, run.place - mean_place);
        products += score * place;
        scores += score * score;
        places += place * place;
    }
    products / (scores * places / count).sqrt()
}

fn sorted(runs: &[Run], bound: fn(&Run) -> f64) -> Vec<f64> {
    let mut bounds: Vec<f64> = runs.iter().map(bound).collect();
    bounds.sort_unstable_by(f64::total_cmp);
    bounds
}
