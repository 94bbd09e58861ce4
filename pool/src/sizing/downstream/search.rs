//! Finds the fewest workers that hold throughput, and keeps checking the answer.

use super::trial::{FINISHES, Trial};
use crate::sizing::moment::{Moment, Span};

/// Halving the size has cost throughput if less than this share is left.
const DROPPED: f64 = 0.75;
/// Workers kept beyond the fewest that would do, as a factor, so that the dependency never waits.
const HEADROOM: f64 = 1.2;
/// The factor by which a probe grows the pool.
const PROBE: f64 = 1.4;
/// The shortest time between probes, and the same in start-up times.
const HOLD: (f64, f64) = (0.75, 10.0);
/// Shorter trials are at the mercy of one hiccup of the machine.
const SHORTEST_TRIAL: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// Measuring the size at which suspicion arose, before trying fewer or more.
    Baseline { then_climb: bool },
    /// Halving for as long as throughput stays at that of `best`.
    Descend { best: Span },
    /// At the size found, which gave this throughput.
    Hold { capacity: f64 },
    /// A little above the size held, to see if that helps by now.
    Probe {
        size: usize,
        held: Span,
        capacity: f64,
    },
    /// Doubling for as long as it helps.
    Climb { last: Span },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    stage: Stage,
    pub trial: Trial,
    /// Whether workers have been shown to be of no use.
    pub proven: bool,
}

impl Search {
    pub fn new(size: usize, then_climb: bool) -> Self {
        Self {
            stage: Stage::Baseline { then_climb },
            trial: Trial::new(size, FINISHES, SHORTEST_TRIAL),
            proven: false,
        }
    }

    /// Whether it has found its size, though it may be probing beside it.
    pub fn is_settled(&self) -> bool {
        matches!(self.stage, Stage::Hold { .. } | Stage::Probe { .. })
    }

    pub fn is_holding(&self) -> bool {
        matches!(self.stage, Stage::Hold { .. })
    }

    /// What follows from the trial's result. `None` is that nothing downstream limits the pool.
    pub fn next(self, now: &Moment, result: Span) -> Option<Self> {
        let size = self.trial.size;
        // Workers that were not all busy say nothing about what more of them could do.
        if result.mean_running() < 0.85 * size as f64 {
            return match self.stage {
                Stage::Hold { capacity } => Some(self.hold(now, size, capacity)),
                Stage::Probe { size, capacity, .. } => Some(self.hold(now, size, capacity)),
                _ => None,
            };
        }
        match self.stage {
            Stage::Baseline { then_climb: true } => self.climb(now, result),
            Stage::Baseline { then_climb: false } => Some(self.descend(now, result)),
            Stage::Descend { best } => self.descended(now, best, result),
            Stage::Hold { capacity } => {
                let more = ((PROBE * size as f64).ceil() as usize).min(now.settings.max);
                let stage = Stage::Probe {
                    size,
                    held: result,
                    capacity,
                };
                let trial = Trial::new(more, 2.0 * FINISHES, SHORTEST_TRIAL);
                (more > size).then_some(Self {
                    stage,
                    trial,
                    ..self
                })
            }
            Stage::Probe { held: last, .. } | Stage::Climb { last } if helped(last, result) => {
                self.climb(now, result)
            }
            Stage::Probe {
                size,
                held,
                capacity,
            } => {
                let lost_capacity = (held + result).throughput() < DROPPED * capacity;
                Some(if lost_capacity {
                    self.descend(now, result)
                } else {
                    self.hold(now, size, capacity)
                })
            }
            Stage::Climb { .. } => Some(self.descend(now, result)),
        }
    }

    fn descended(self, now: &Moment, best: Span, result: Span) -> Option<Self> {
        let size = self.trial.size;
        let share = result.throughput() / best.throughput();
        if share >= DROPPED && size > now.settings.min.max(1) {
            // A trial just below the knee passes too, and must not lower the estimate.
            let best = if share >= 0.92 { best + result } else { best };
            return Some(Self {
                proven: true,
                ..self.descend(now, best)
            });
        }
        // Below the knee throughput is in step with size, so the line through this trial finds it.
        let knee = (result.mean_running() / share.min(1.0)).min(2.5 * size as f64);
        let at_minimum = share >= DROPPED && size > 1;
        let enough = if at_minimum {
            size
        } else {
            (HEADROOM * knee + 0.5).round() as usize
        };
        let proven = self.proven || share >= DROPPED;
        proven.then(|| self.hold(now, enough.min(now.settings.max), best.throughput()))
    }

    fn descend(self, now: &Moment, best: Span) -> Self {
        let fewer = self.trial.size.div_ceil(2).max(now.settings.min);
        Self {
            stage: Stage::Descend { best },
            trial: Trial::new(fewer, FINISHES, SHORTEST_TRIAL),
            ..self
        }
    }

    fn climb(self, now: &Moment, last: Span) -> Option<Self> {
        let more = self.trial.size.saturating_mul(2).min(now.settings.max);
        (more > self.trial.size).then_some(Self {
            stage: Stage::Climb { last },
            trial: Trial::new(more, FINISHES, SHORTEST_TRIAL),
            ..self
        })
    }

    fn hold(self, now: &Moment, size: usize, capacity: f64) -> Self {
        Self {
            stage: Stage::Hold { capacity },
            trial: Trial::new(size, 2.0 * FINISHES, HOLD.0.max(HOLD.1 * now.startup)),
            proven: true,
        }
    }
}

/// Whether throughput rose by at least half as much, in ratio, as the runs in progress did.
fn helped(before: Span, after: Span) -> bool {
    let growth = after.mean_running() / before.mean_running();
    after.throughput() / before.throughput() > growth.sqrt()
}
