//! The shares and the time scales that the parts of sizing have in common. Times are in seconds.

/// The share of runs that must start within the wait target.
pub(super) const ON_TIME: f64 = 0.99;

/// The period of a CPU quota. One pause of the machine can decide a shorter measurement.
pub(super) const SHORTEST_MEASUREMENT: f64 = 0.1;

/// What happened within this time still counts: a need for workers, a sample or a limit.
pub(super) const RECENT: f64 = 0.25;

/// Work that has stopped for less than this may come back. tokio keeps its threads as long.
pub(super) const LONGEST_PAUSE: f64 = 10.0;

/// The cores are full once this share of them is used. Other processes take some of the rest.
pub(super) const SATURATED: f64 = 0.75;

/// The runs that chance seldom takes a mean of `usual` past: four standard deviations of a Poisson
/// count, and two more for a mean near zero.
pub(super) fn level(usual: f64) -> f64 {
    usual + 4.0 * usual.sqrt() + 2.0
}
