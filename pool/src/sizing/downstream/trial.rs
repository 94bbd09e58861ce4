//! Measures throughput at one size, and compares it with that at another.

use std::f64::consts::SQRT_2;

use crate::sizing::moment::{Moment, Span};
use crate::sizing::scales::{FINISHES, SHORTEST_MEASUREMENT, SIGMAS};

/// Workers that are less busy than this say nothing about what more of them could do.
const FULLY_BUSY: f64 = 0.85;

/// What so many workers did.
#[derive(Clone, Copy, Debug)]
pub(in crate::sizing) struct Measurement {
    pub size: usize,
    pub span: Span,
}

impl Measurement {
    pub fn was_fully_busy(&self) -> bool {
        self.span.mean_running() >= FULLY_BUSY * self.size as f64
    }

    /// Whether half the size can be compared with this. A lull would make any size look as good.
    pub fn is_baseline(&self) -> bool {
        self.span.finished >= FINISHES && SQRT_2 * self.span.mean_running() >= self.size as f64
    }

    /// Whether a comparison that is still open lies so near the middle that either answer will do.
    pub fn is_overlong(&self) -> bool {
        self.span.finished >= 8.0 * FINISHES.max(self.size as f64)
    }

    /// Whether throughput is the same as `other`'s, rather than `ratio` times that. This is Wald's
    /// sequential test, so it is `None` until the finishes tell, or have long failed to.
    pub fn keeps_pace(&self, other: &Self, ratio: f64) -> Option<bool> {
        let log_likelihood = |speed: f64| {
            let (own, others) = (speed * self.span.time, other.span.time);
            self.span.finished * (own / (own + others)).ln()
                + other.span.finished * (others / (own + others)).ln()
        };
        let log_odds = log_likelihood(1.0) - log_likelihood(ratio);
        (log_odds.abs() >= SIGMAS * SIGMAS / 2.0 || self.is_overlong()).then_some(log_odds > 0.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::sizing) struct Trial {
    pub size: usize,
    began: Span,
    reached: Option<Span>,
    /// The runs that began at another size have mostly ended by this mark.
    settled: Option<Span>,
}

impl Trial {
    pub fn new(now: &Moment, size: usize) -> Self {
        Self {
            size,
            began: now.mark,
            reached: None,
            settled: None,
        }
    }

    pub fn update(&mut self, now: &Moment) {
        match (self.reached, self.settled) {
            (None, _) if now.pool.running <= self.size && now.pool.starting == 0 => {
                self.reached = Some(now.mark);
            }
            (Some(mark), None) if (now.mark - mark).finished >= self.size as f64 => {
                self.settled = Some(now.mark);
            }
            _ => {}
        }
    }

    /// Whether throughput has clearly fallen from that of a larger size. This is known long before
    /// the result.
    pub fn has_lost_pace(&self, now: &Moment, from: &Measurement) -> bool {
        // A lock that newcomers take first stands idle until they may start again. So the way down
        // counts only below the maximum, where a slow answer would make runs late.
        let is_urgent = from.size < now.settings.max;
        [is_urgent.then_some(self.began), self.reached]
            .into_iter()
            .flatten()
            .any(|mark| {
                let (size, mut span) = (self.size, now.mark - mark);
                // Runs of equal length finish in waves, and one may be just about to.
                span.finished += size as f64 / 2.0;
                Measurement { size, span }.keeps_pace(from, size as f64 / from.size as f64)
                    == Some(false)
            })
    }

    pub fn so_far(&self, now: &Moment) -> Span {
        now.mark - self.began
    }

    /// The steady part, once it has so many finishes and every worker has had a turn.
    pub fn result(&self, now: &Moment, finishes: f64) -> Option<Measurement> {
        let (size, span) = (self.size, now.mark - self.settled?);
        (span.finished >= finishes.max(size as f64) && span.time >= SHORTEST_MEASUREMENT)
            .then_some(Measurement { size, span })
    }
}
