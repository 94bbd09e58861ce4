//! Notices that kinds which are held together do not wait for the same thing.
//!
//! When the size changes, the queue at a shared dependency changes for all its callers alike.

use std::collections::BTreeMap;

use crate::sizing::downstream::{FINISHES, Measurement};
use crate::sizing::moment::Span;
use crate::sizing::reading::KindId;

/// Tasks that make several calls each respond that many times as much, up to this many.
const UNLIKE: f64 = 4.0;
/// The standard errors allowed for. A wrong split costs only threads, so they are few.
const ERRORS: f64 = 1.5;

#[derive(Debug, Default)]
pub(super) struct Responses {
    size: usize,
    /// Each kind's mark when that size was set, and what it did at the size before.
    kinds: BTreeMap<KindId, (Span, Span)>,
}

/// How a kind's run time changed, in seconds and as a logarithm, with the error of the latter.
struct Response {
    kind: KindId,
    seconds: f64,
    log: f64,
    error: f64,
    /// What it did at the larger size.
    span: Span,
}

impl Responses {
    /// Gives the kinds whose run time hardly fell at the size that has just been left, though that
    /// of others did, and what they did before.
    pub fn update(
        &mut self,
        size: usize,
        marks: impl Iterator<Item = (KindId, Span)>,
    ) -> Option<(Vec<KindId>, Measurement)> {
        if std::mem::replace(&mut self.size, size) == size {
            return None;
        }
        let (earlier, mut responses) = (std::mem::take(&mut self.kinds), Vec::new());
        for (kind, mark) in marks {
            let (began, before) = earlier
                .get(&kind)
                .copied()
                .unwrap_or((mark, Span::default()));
            let after = mark - began;
            self.kinds.insert(kind, (mark, after));
            if before.finished.min(after.finished) >= FINISHES / 8.0 {
                responses.push(Response {
                    kind,
                    seconds: before.run_time() - after.run_time(),
                    log: (before.run_time() / after.run_time()).ln(),
                    error: ERRORS * (before.finished.recip() + after.finished.recip()).sqrt(),
                    span: before,
                });
            }
        }
        let most = |figure: fn(&Response) -> f64| responses.iter().map(figure).fold(0.0, f64::max);
        let seconds = most(|one| one.seconds - one.error * one.span.run_time());
        let log = most(|one| one.log - one.error);
        responses.retain(|one| {
            log > 0.0
                && (UNLIKE * (one.seconds + one.error * one.span.run_time()) < seconds
                    || UNLIKE * one.log < log)
        });
        let span = responses.iter().map(|one| one.span).reduce(Span::beside)?;
        let size = span.mean_running().ceil() as usize;
        Some((
            responses.iter().map(|one| one.kind).collect(),
            Measurement { size, span },
        ))
    }
}
