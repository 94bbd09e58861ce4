//! The confidence and the time scales that the parts of sizing share. Times are in seconds.

/// The share of runs that must start within the wait target.
pub(super) const ON_TIME: f64 = 0.99;

/// The confidence of every decision, in standard deviations: chance passes it 1 time in 4,000.
pub(super) const SIGMAS: f64 = 3.5;
/// The finishes that tell a halved throughput from an unchanged one with that confidence, when run
/// times are exponential: 2 × (SIGMAS / ln 2)², to the next power of two.
pub(super) const FINISHES: f64 = 64.0;

/// One pause of the machine can decide a shorter measurement. It is the period of a CPU quota.
pub(super) const SHORTEST_MEASUREMENT: f64 = 0.1;
/// What happened within this time still counts: a need for workers, a late run or a limit.
pub(super) const RECENT: f64 = 0.25;
/// A condition that has been absent for this long is over.
pub(super) const CALM: f64 = 2.0 * RECENT;
