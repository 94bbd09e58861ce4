//! Decides when a test is worth the runs that it may make late.

use super::pile_up::{PileUp, RunStarts};
use super::search::{PROBING_SHARE, is_close};
use super::trial::Measurement;
use crate::sizing::moment::{Moment, Span};
use crate::sizing::scales::{FINISHES, ON_TIME, SHORTEST_MEASUREMENT, SIGMAS};

/// The share of runs that tests may make late: half of what the target allows.
const TESTING_SHARE: f64 = (1.0 - ON_TIME) / 2.0;
/// Halving fewer runs in progress than this cannot save threads worth having.
const FEWEST_RUNNING: usize = 4;
/// Chance seldom makes a block's run time this many times the least.
const SLOWED: f64 = 3.0;

/// A reason to try half as many workers.
#[derive(Clone, Copy, Debug)]
pub(in crate::sizing) struct Suspicion {
    /// What the pool has been doing.
    pub from: Measurement,
    /// Whether it has been keeping up with the load.
    pub is_steady: bool,
}

#[derive(Debug, Default)]
pub(in crate::sizing) struct Watch {
    pile_up: PileUp,
    /// Where the last whole block of finishes began, and where the present one did.
    blocks: [Span; 2],
    /// The best throughput of any block, and of those before the pile-up.
    best_throughput: f64,
    earlier_throughput: f64,
    at_maximum_since: Option<Span>,
    /// The least run time of any block.
    quickest_run_time: Option<f64>,
    response: Response,
    /// The run time at which the workers were last known to be of use.
    cleared_run_time: f64,
    last_test: Span,
    /// The tests in a row that have found no limit.
    empty_tests: i32,
    /// The runs in progress when the last test ended.
    tested_size: usize,
}

impl Watch {
    pub fn suspect(&mut self, now: &Moment, run_starts: RunStarts) -> Option<Suspicion> {
        let running = now.pool.running;
        self.pile_up.update(now, run_starts);
        self.response.update(now);
        let block = now.mark - self.blocks[1];
        if block.finished >= FINISHES.max(running as f64)
            && 2.0 * block.time >= SHORTEST_MEASUREMENT
        {
            self.blocks = [self.blocks[1], now.mark];
            self.best_throughput = self.best_throughput.max(block.throughput());
            let quickest = self.quickest_run_time.get_or_insert(f64::INFINITY);
            *quickest = quickest.min(block.run_time());
        }
        if self.pile_up.began == now.mark {
            self.earlier_throughput = self.best_throughput;
        }
        let is_backlogged = running >= now.settings.max && now.pool.backlog > 0;
        self.at_maximum_since = is_backlogged.then(|| self.at_maximum_since.unwrap_or(now.mark));

        let recent = now.mark - self.blocks[0];
        let size = running.max(recent.mean_running() as usize);
        if size < FEWEST_RUNNING.max(now.settings.min + 1) {
            return None;
        }
        // The runs that a test makes late if there is no limit, and how many have come since one.
        let cost = 2.0 * size as f64 + FINISHES + recent.throughput() * now.startup;
        let untested = (now.mark - self.last_test).finished;
        let back_off = 4f64.powi(self.empty_tests);

        // Taken now, since `is_unexplained` may start the response over.
        let earlier = now.mark - self.response.began;

        // While the load is rising, far more runs come during a test than that.
        let is_level = Measurement { size, span: recent }.is_baseline();
        let is_paid_for = is_level && untested >= back_off * cost / TESTING_SHARE;
        let is_lengthening = self.pile_up.has_lengthening_runs();
        let is_overloaded = is_lengthening && self.is_offered_more_than_ever(now);
        let is_due = is_overloaded
            || is_lengthening && is_paid_for
            || is_level && self.is_unexplained(now, cost / TESTING_SHARE, is_paid_for);
        // At the maximum, runs are late already, so a test costs only throughput. A test that began
        // at half the workers or fewer says nothing of these.
        let at_maximum = (self.at_maximum_since.map(|since| now.mark - since)).filter(|span| {
            span.finished >= FINISHES.max(running as f64)
                && (untested >= (back_off - 1.0) * cost / PROBING_SHARE / 3.0
                    || running > 4 * self.tested_size)
        });
        let span = match at_maximum {
            Some(span) if span.time < recent.time => span,
            Some(_) => recent,
            None => is_due.then(|| baseline(earlier, recent))?,
        };
        Some(Suspicion {
            from: Measurement { size, span },
            is_steady: !is_lengthening && at_maximum.is_none(),
        })
    }

    /// Work that is getting slower piles up too, but it comes no faster than it used to finish.
    fn is_offered_more_than_ever(&self, now: &Moment) -> bool {
        let span = now.mark - self.pile_up.began;
        span.offered - self.earlier_throughput * span.time >= SIGMAS * span.offered.sqrt()
    }

    /// A fixed set of clients makes no pile-up, however long it queues. So each time that a test
    /// has been earned, it is made unless the run time or the throughput shows it to be needless.
    fn is_unexplained(&mut self, now: &Moment, price: f64, is_paid_for: bool) -> bool {
        let span = now.mark - self.response.began;
        // A test that begins in a lull costs far more than the lull suggests.
        if span.finished < price || (now.pool.running as f64) < span.mean_running().floor() {
            return false;
        }
        let response = std::mem::replace(&mut self.response, Response::starting(now));
        if response.is_proportional() || span.run_time() < self.cleared_run_time {
            self.cleared_run_time = span.run_time();
            return false;
        }
        span.run_time() >= 2.0 * self.cleared_run_time && is_paid_for
    }

    /// Whether there are signs, too weak for a test of its own, that this work queues somewhere.
    pub fn is_slowed(&self, now: &Moment) -> bool {
        let recent = now.mark - self.blocks[0];
        let is_longer = |quickest| recent.run_time() >= SLOWED * quickest;
        self.pile_up.may_be_lengthening(now) || self.quickest_run_time.is_some_and(is_longer)
    }

    /// Whether runs are still piling up, with a trend that is too recent for a test of its own.
    pub fn is_piling_up(&self) -> bool {
        self.pile_up.is_steep_with_a_trend()
    }

    pub fn is_steep(&self) -> bool {
        self.pile_up.is_steep
    }

    pub fn look_within(&self) -> f64 {
        self.pile_up.look_within.unwrap_or(f64::INFINITY)
    }

    /// Forgets what was seen while something else decided the size.
    pub fn restart(&mut self, now: &Moment) {
        (self.pile_up, self.at_maximum_since) = (PileUp::starting(now), None);
        (self.blocks, self.response) = ([now.mark; 2], Response::starting(now));
    }

    pub fn note_test(&mut self, now: &Moment, was_empty: bool) {
        let recent = now.mark - self.blocks[0];
        self.best_throughput = self.best_throughput.max(recent.throughput());
        self.earlier_throughput = self.best_throughput;
        self.empty_tests = if was_empty { self.empty_tests + 1 } else { 0 };
        (self.last_test, self.tested_size) = (now.mark, now.pool.running);
    }
}

/// A longer baseline decides a test sooner, if it agrees with the recent one.
fn baseline(earlier: Span, recent: Span) -> Span {
    let agrees = |figure| earlier.time > recent.time && is_close(earlier, recent, figure);
    if agrees(Span::run_time) && agrees(Span::mean_running) {
        earlier
    } else {
        recent
    }
}

/// How throughput responds when chance changes the number of runs in progress.
#[derive(Debug, Default)]
struct Response {
    began: Span,
    step_began: Span,
    /// The steps of half a run time in which fewer runs were in progress than usual, and more.
    steps: [Span; 2],
}

impl Response {
    fn starting(now: &Moment) -> Self {
        Self {
            began: now.mark,
            step_began: now.mark,
            ..Self::default()
        }
    }

    fn update(&mut self, now: &Moment) {
        let step = now.mark - self.step_began;
        if step.finished > now.pool.running as f64 / 2.0 {
            let has_more = step.mean_running() > (now.mark - self.began).mean_running();
            let sum = &mut self.steps[usize::from(has_more)];
            (*sum, self.step_began) = (*sum + step, now.mark);
        }
    }

    fn is_proportional(&self) -> bool {
        let [fewer, more] = self.steps;
        let chance = (fewer.finished.recip() + more.finished.recip()).sqrt();
        // A start from below the knee makes a few steps that are slow for lack of workers.
        let is_even = fewer.finished >= more.finished / 16.0;
        is_even && (more.throughput() / fewer.throughput()).ln() >= SIGMAS * chance
    }
}
