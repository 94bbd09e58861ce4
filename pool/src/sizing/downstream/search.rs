//! Finds the knee: the fewest workers that hold throughput.
//!
//! By Little's law the knee is the most throughput seen, times the run time below the knee, where
//! nothing queues. BBR finds a network path's capacity in the same way.

use super::trial::{Measurement, Trial};
use crate::sizing::moment::{Moment, Span};
use crate::sizing::scales::{FINISHES, SIGMAS};

/// The size held, in knees. It leaves an estimate as much room to be too low (93% of the
/// throughput) as too high (twice the workers).
const HEADROOM: f64 = 1.3;
/// The share of throughput that may go to measuring below the knee.
pub(super) const PROBING_SHARE: f64 = 0.015;
/// The comparisons that must find workers of no use before the limit is reported.
const CONFIRMATIONS: u32 = 2;

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// Measuring the size at which suspicion arose, unless recent runs have.
    Baseline,
    /// Halving for as long as throughput holds.
    Descend {
        from: Measurement,
    },
    Hold,
    /// Growing for as long as that helps.
    Climb {
        from: Measurement,
        has_helped: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(in crate::sizing) struct Search {
    stage: Stage,
    pub trial: Trial,
    /// The size that a downward search began at.
    first_size: Option<usize>,
    /// What finished while the dependency was kept busy.
    pub capacity: Span,
    /// What finished below the knee.
    unqueued: Span,
    pub confirmations: u32,
    /// The finishes that probing may yet cost.
    allowance: f64,
    /// When the size was last set above one that was enough, or the search began.
    pub grew_at: f64,
    /// The start of the span in which throughput has just been found to have fallen.
    pub fell_since: Option<f64>,
}

/// Why a search has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sizing) enum End {
    /// Every worker is of use.
    NoLimit,
    /// The load is too light to tell.
    Undecided,
}

impl Search {
    /// Tries half the size of `from`.
    pub fn downward(now: &Moment, from: Measurement, is_exact: bool) -> Self {
        let mut search = Self {
            stage: Stage::Baseline,
            first_size: Some(from.size),
            capacity: from.span,
            confirmations: 0,
            ..Self::upward(now, from.size)
        };
        if is_exact && from.is_baseline() {
            // Half of a size that was not all in use would be too near to tell from it.
            let size = from.size.min(from.span.mean_running().round() as usize);
            search.descend(now, Measurement { size, ..from });
        }
        search
    }

    /// For work that is already held at `size`: tries more.
    pub fn upward(now: &Moment, size: usize) -> Self {
        Self {
            stage: Stage::Hold,
            trial: Trial::new(now, size),
            first_size: None,
            capacity: Span::default(),
            unqueued: Span::default(),
            confirmations: CONFIRMATIONS,
            allowance: 0.0,
            grew_at: now.time,
            fell_since: None,
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmations >= CONFIRMATIONS
    }

    /// Whether no trial has yet found workers of no use.
    pub fn is_unsupported(&self) -> bool {
        self.confirmations == 0
    }

    pub fn is_holding(&self) -> bool {
        matches!(self.stage, Stage::Hold)
    }

    /// The longest that the mean gap between finishes should be at the size being tried.
    pub fn between_finishes(&self) -> f64 {
        let slowdown = match self.stage {
            Stage::Descend { from } => from.size as f64 / self.trial.size as f64,
            _ => 1.0,
        };
        slowdown * self.capacity.time / self.capacity.finished.max(1.0)
    }

    /// To be called when runs have just finished, so that spans hold whole waves of equal runs.
    pub fn advance(&mut self, now: &Moment, is_too_early: bool) -> Option<End> {
        if self.trial.size > now.settings.max {
            self.try_size(now, self.stage, now.settings.max);
        }
        self.trial.update(now);
        match self.stage {
            // The work may be healthy, and then each moment more makes runs late.
            Stage::Descend { from }
                if self.is_unsupported() && self.trial.has_lost_pace(now, &from) =>
            {
                Some(End::NoLimit)
            }
            _ if is_too_early => None,
            Stage::Baseline => {
                let result = self.trial.result(now, FINISHES)?;
                self.capacity = result.span;
                self.descend(now, result);
                (!result.was_fully_busy()).then_some(End::Undecided)
            }
            Stage::Descend { from } => self.descending(now, from),
            Stage::Hold => self.holding(now),
            Stage::Climb { from, has_helped } => self.climbing(now, from, has_helped),
        }
    }

    fn descending(&mut self, now: &Moment, from: Measurement) -> Option<End> {
        // Finishes can come in clumps, so a first trial is as long as its baseline, within reason.
        let most = if self.is_unsupported() { 4.0 } else { 1.0 } * FINISHES;
        let finishes = from.span.finished.clamp(FINISHES, most);
        let result = self.trial.result(now, finishes)?;
        if !result.was_fully_busy() {
            return Some(End::Undecided);
        }
        let keeps_pace = result.keeps_pace(&from, result.size as f64 / from.size as f64);
        let has_fallen = result.span.throughput() < from.span.throughput()
            && !is_close(from.span, result.span, Span::throughput);
        if has_fallen && self.is_unsupported() {
            return Some(End::NoLimit);
        } else if keeps_pace == Some(true) && !self.is_unqueued(result.span) {
            self.confirm();
            self.capacity = pooled(self.capacity, result.span, Span::throughput);
            if result.size > now.settings.min.max(1) {
                let (size, span) = (result.size, self.capacity);
                self.descend(now, Measurement { size, span });
                return None;
            }
        } else if self.is_unsupported() {
            return result.is_overlong().then_some(End::NoLimit);
        } else if result.span.finished < 2.0 * FINISHES {
            return None;
        }
        if self.unqueued.finished > 0.0 {
            let so_far = self.trial.so_far(now);
            let possible = self.capacity.throughput() * so_far.time;
            self.allowance -= (possible - so_far.finished).max(FINISHES / 2.0);
        }
        self.unqueued = pooled(self.unqueued, result.span, Span::run_time);
        let knee = self.capacity.throughput() * self.unqueued.run_time();
        let size = (HEADROOM * knee).max(knee + 1.0).round();
        self.try_size(now, Stage::Hold, size as usize);
        None
    }

    fn holding(&mut self, now: &Moment) -> Option<End> {
        let result = self
            .trial
            .result(now, if self.is_confirmed() { 4.0 } else { 1.0 } * FINISHES)?;
        self.trial = Trial::new(now, result.size);
        if !result.was_fully_busy() {
            return (!self.is_confirmed()).then_some(End::Undecided);
        }
        self.allowance += PROBING_SHARE * result.span.finished;
        // The size held is above the knee, so runs that no longer queue show that it has risen.
        let is_unqueued = self.is_unqueued(result.span);
        let has_changed = !is_close(self.capacity, result.span, Span::throughput);
        if !self.is_confirmed() || is_unqueued || has_changed {
            let change = (result.span.throughput() / self.capacity.throughput()).ln();
            if change < -HEADROOM.ln() {
                self.fell_since = Some(now.time - result.span.time);
            }
            if change.abs() > 2.0 * HEADROOM.ln() {
                // This is no noise, so the search starts over.
                (self.unqueued, self.allowance) = (Span::default(), 0.0);
            }
            self.capacity = result.span;
            return self.climb(now, result, false);
        }
        self.capacity = self.capacity + result.span;
        if self.allowance > 0.0 {
            self.descend(now, result);
        }
        None
    }

    fn climbing(&mut self, now: &Moment, from: Measurement, has_helped: bool) -> Option<End> {
        let result = self.trial.result(now, FINISHES)?;
        let growth = result.span.mean_running() / from.span.mean_running();
        if growth < (result.size as f64 / from.size as f64).sqrt() {
            return Some(End::Undecided);
        }
        if !result.keeps_pace(&from, growth)? {
            self.capacity = result.span;
            return if self.is_confirmed() || self.first_size.is_none() {
                self.climb(now, result, true)
            } else {
                Some(End::NoLimit)
            };
        }
        self.confirm();
        if has_helped {
            self.descend(now, result);
        } else if self.allowance > -8.0 * FINISHES {
            // The knee has probably moved, which is worth a probe ahead of its allowance.
            self.descend(now, from);
        } else {
            self.try_size(now, Stage::Hold, from.size);
        }
        None
    }

    /// Whether runs took no longer than they do below the knee.
    fn is_unqueued(&self, span: Span) -> bool {
        span.run_time() < HEADROOM.sqrt() * self.unqueued.run_time()
    }

    fn confirm(&mut self) {
        self.confirmations += u32::from(!self.is_confirmed());
    }

    fn descend(&mut self, now: &Moment, from: Measurement) {
        self.try_size(now, Stage::Descend { from }, from.size / 2);
    }

    fn climb(&mut self, now: &Moment, from: Measurement, has_helped: bool) -> Option<End> {
        let growth = if has_helped { 2.0 } else { HEADROOM };
        let mut size = (growth * from.size as f64).ceil() as usize;
        if !self.is_confirmed() {
            // The first size is measured again, in case the load was changing the first time.
            size = size.max(self.first_size.unwrap_or(0));
        }
        self.grew_at = now.time;
        self.try_size(now, Stage::Climb { from, has_helped }, size);
        (self.trial.size <= from.size).then_some(End::NoLimit)
    }

    fn try_size(&mut self, now: &Moment, stage: Stage, size: usize) {
        let size = size.max(now.settings.min).clamp(1, now.settings.max);
        (self.stage, self.trial) = (stage, Trial::new(now, size));
    }
}

/// Both spans together, or only the later if the figure has changed.
fn pooled(earlier: Span, later: Span, figure: fn(&Span) -> f64) -> Span {
    if is_close(earlier, later, figure) {
        earlier + later
    } else {
        later
    }
}

/// Whether a figure differs by no more than chance, or than half the headroom absorbs.
pub(super) fn is_close(one: Span, other: Span, figure: fn(&Span) -> f64) -> bool {
    let chance = SIGMAS * (one.finished.recip() + other.finished.recip()).sqrt();
    let difference = (figure(&one) / figure(&other)).ln().abs();
    difference.is_finite() && difference <= chance.max(HEADROOM.ln() / 2.0)
}
