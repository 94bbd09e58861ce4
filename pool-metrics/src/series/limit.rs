//! The series of a pool's or a kind's limit.

use littlepool::sizing::Limit;

use super::{Family, Sink};

const LIMITS: [Limit; 5] = [
    Limit::Cpu,
    Limit::Downstream,
    Limit::Maximum,
    Limit::Stalled,
    Limit::StartFailure,
];

/// A 1 for each limit that is met. The zeros let a rule average over time.
pub(super) fn limits(out: &mut impl Sink, family: Family, met: &[Limit]) {
    let unlisted = met.iter().filter(|limit| !LIMITS.contains(limit));
    for limit in LIMITS.iter().chain(unlisted) {
        let label = Some(("limit", limit.as_str()));
        out.sample(family, label, met.contains(limit).into());
    }
}
