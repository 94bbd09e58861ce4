//! Measures throughput at one size.

use crate::sizing::moment::{Moment, Span};

/// The finishes that tell a halved or doubled throughput from an unchanged one, by three standard
/// deviations or so even if run times are exponential.
pub(super) const FINISHES: f64 = 128.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub size: usize,
    finishes: f64,
    time: f64,
    phase: Phase,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Resizing,
    /// New workers finish nothing until a run time has passed.
    Settling(Span),
    Measuring(Span),
}

impl Trial {
    /// A trial that lasts for at least so many finishes and so much time.
    pub fn new(size: usize, finishes: f64, time: f64) -> Self {
        Self {
            size,
            finishes,
            time,
            phase: Phase::Resizing,
        }
    }

    pub fn restart(&mut self) {
        self.phase = Phase::Resizing;
    }

    /// The measurement, once it is complete.
    pub fn update(&mut self, now: &Moment) -> Option<Span> {
        match self.phase {
            Phase::Resizing if now.pool.running <= self.size && now.pool.starting == 0 => {
                self.phase = Phase::Settling(now.mark);
            }
            Phase::Settling(mark) if (now.mark - mark).finished >= self.size as f64 / 2.0 => {
                self.phase = Phase::Measuring(now.mark);
            }
            Phase::Measuring(mark) => {
                let span = now.mark - mark;
                // Runs of equal length finish in waves, so it takes more than one of those.
                let finishes = self.finishes.max(2.0 * self.size as f64);
                return (span.finished >= finishes && span.time > self.time).then_some(span);
            }
            _ => {}
        }
        None
    }
}
