//! Notices, while the pool grows, that throughput does not grow with it.

use crate::sizing::moment::{Moment, Span};

/// Fewer threads than this cost too little to be worth an experiment.
const FEWEST_RUNNING: usize = 48;
/// Marks are at least this factor apart in runs in progress.
const RUNG: f64 = 1.1;
/// Flat throughput must be this much likelier, as a natural logarithm, than throughput in step
/// with the runs in progress, while those grew by this factor.
const WHOLE_RAMP: (f64, f64) = (6.0, 5.0);
/// The same for the top of the ramp, since a dependency that has just slowed down also fails the
/// first test.
const TOP_OF_RAMP: (f64, f64) = (2.0, 2.5);
/// The growth over which the latest throughput is taken.
const END_OF_RAMP: f64 = 1.4;
/// The finishes that the top of the ramp must have.
const FEWEST_FINISHES: f64 = 48.0;
/// Throughput has dropped if less than this share is left.
const LEVEL: f64 = 0.7;
/// The odds must be this many times greater after a drop. Runs that have just become longer finish
/// at a low and, by chance, sometimes flat rate until the pool has caught up.
const AFTER_A_DROP: f64 = 3.0;

#[derive(Debug, Default)]
pub(super) struct Ramp {
    /// For rising numbers of runs in progress, the last look that saw so few.
    rungs: Vec<(usize, Span)>,
}

impl Ramp {
    pub fn update(&mut self, now: &Moment) {
        let running = now.pool.running;
        while self.rungs.pop_if(|(rung, _)| *rung >= running).is_some() {}
        if self
            .rungs
            .last()
            .is_none_or(|(rung, _)| running as f64 >= RUNG * *rung as f64)
        {
            self.rungs.push((running, now.mark));
        }
    }

    pub fn clear(&mut self) {
        self.rungs.clear();
    }

    /// Whether the ramp so far looks like workers queueing on something.
    pub fn is_futile(&self, now: &Moment) -> bool {
        let running = now.pool.running;
        if running < FEWEST_RUNNING {
            return false;
        }
        let since = |growth: f64| {
            let low = |(rung, _): &(usize, Span)| *rung as f64 * growth <= running as f64;
            Some(&self.rungs[self.rungs.iter().rposition(low)?..])
        };
        let Some(top) = since(TOP_OF_RAMP.1) else {
            return false;
        };
        let caution = if self.was_faster_than(now.mark - top[0].1) {
            AFTER_A_DROP
        } else {
            1.0
        };
        let flat_since = |(odds, growth): (f64, f64)| {
            let rungs = since(growth)?;
            // A mistake costs more in a larger pool, and a true case has more evidence by then.
            let odds = caution * odds * (running as f64 / FEWEST_RUNNING as f64).powf(0.7);
            (log_odds_of_flat(rungs, now.mark) >= odds).then_some(rungs[0])
        };
        let (Some(whole), Some(top)) = (flat_since(WHOLE_RAMP), flat_since(TOP_OF_RAMP)) else {
            return false;
        };
        let Some(&[(_, end), ..]) = since(END_OF_RAMP) else {
            return false;
        };
        let (before, end) = (end - top.1, now.mark - end);
        // A dependency that has just slowed down finishes fewer runs than it did, not as many.
        let level = end.throughput() >= LEVEL * before.throughput();
        let finishes = before.finished + end.finished;
        level && finishes >= FEWEST_FINISHES && piles_up(whole, now) && piles_up(top, now)
    }

    /// Whether fewer runs in progress have been seen to finish more than `span` did.
    fn was_faster_than(&self, span: Span) -> bool {
        let mut slices = self.rungs.windows(2).map(|pair| pair[1].1 - pair[0].1);
        slices.any(|slice| {
            slice.finished >= FEWEST_FINISHES && LEVEL * slice.throughput() > span.throughput()
        })
    }
}

/// Whether runs in progress have grown too fast, for the finishes meanwhile, to be chance.
fn piles_up((from, mark): (usize, Span), now: &Moment) -> bool {
    let (span, running) = (now.mark - mark, now.pool.running);
    // A few long runs among many short ones pile up too, but slowly, and then the runs that finish
    // are as quick as ever.
    let all_slower = span.finished_time >= 0.85 * span.busy && running >= 2 * FEWEST_RUNNING;
    (running - from) as f64 >= span.finished * if all_slower { 0.03 } else { 0.12 }
}

/// The log-likelihood ratio of "finishes fall evenly in time" to "finishes fall evenly in worker
/// time".
fn log_odds_of_flat(rungs: &[(usize, Span)], end: Span) -> f64 {
    let mean_running = (end - rungs[0].1).mean_running();
    let ends = rungs[1..].iter().map(|(_, mark)| *mark).chain([end]);
    let slices = rungs.iter().zip(ends).map(|((_, start), end)| end - *start);
    slices
        .filter(|slice| slice.time > 0.0 && slice.busy > 0.0)
        .map(|slice| slice.finished * (mean_running / slice.mean_running()).ln())
        .sum()
}
