//! Notices that kinds which are held together do not wait for the same thing.
//!
//! When the size changes, the queue at a shared dependency changes for all its callers alike.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;

use crate::sizing::downstream::Measurement;
use crate::sizing::moment::Span;
use crate::sizing::reading::KindId;
use crate::sizing::scales::FINISHES;

/// Tasks that make several calls each respond that many times as much, up to this many.
const UNLIKE: f64 = 4.0;

#[derive(Debug, Default)]
pub(super) struct Responses {
    /// The present size, and the one before.
    sizes: [usize; 2],
    /// Each kind's mark when the present size was set, and what it did at the size before.
    kinds: BTreeMap<KindId, (Span, Span)>,
}

/// What one kind did at two sizes.
struct Response {
    kind: KindId,
    larger: Span,
    smaller: Span,
}

impl Response {
    /// How much run time rose with the size, in seconds and as a logarithm, if chance has added
    /// this many standard errors.
    fn rise(&self, errors: f64) -> (f64, f64) {
        let error = errors * (self.larger.finished.recip() + self.smaller.finished.recip()).sqrt();
        let (larger, smaller) = (self.larger.run_time(), self.smaller.run_time());
        (
            larger - smaller - error * larger,
            (larger / smaller).ln() - error,
        )
    }
}

impl Responses {
    /// Whether a kind has finished enough at the present size for its response to show.
    pub fn has_shown(&self, kind: KindId, mark: Span) -> bool {
        let began = self.kinds.get(&kind).map_or(mark, |(began, _)| *began);
        (mark - began).finished >= FINISHES
    }

    /// When a size has just been left, gives the kinds whose run time hardly responded to it though
    /// that of others did, and what they did at the larger size.
    pub fn update(
        &mut self,
        size: usize,
        marks: impl Iterator<Item = (KindId, Span)>,
    ) -> Option<(Vec<KindId>, Measurement)> {
        let [last, before_last] = self.sizes;
        if size == last {
            return None;
        }
        self.sizes = [size, last];
        let (earlier, mut responses) = (std::mem::take(&mut self.kinds), Vec::new());
        for (kind, mark) in marks {
            let (began, before) = earlier
                .get(&kind)
                .copied()
                .unwrap_or((mark, Span::default()));
            let after = mark - began;
            self.kinds.insert(kind, (mark, after));
            let (larger, smaller) = if last < before_last {
                (before, after)
            } else {
                (after, before)
            };
            if before.finished.min(after.finished) >= FINISHES / 8.0 {
                responses.push(Response {
                    kind,
                    larger,
                    smaller,
                });
            }
        }
        let surely = responses.iter().map(|one| one.rise(1.0));
        let (seconds, log) = surely.fold((0f64, 0f64), |most, rise| {
            (most.0.max(rise.0), most.1.max(rise.1))
        });
        responses.retain(|one| {
            let at_most = one.rise(-1.0);
            log > LN_2 / 2.0 && (UNLIKE * at_most.0 < seconds || 2.0 * at_most.1 < log)
        });
        let span = responses
            .iter()
            .map(|one| one.larger)
            .reduce(Span::beside)?;
        let size = span.mean_running().ceil() as usize;
        Some((
            responses.iter().map(|one| one.kind).collect(),
            Measurement { size, span },
        ))
    }
}
