//! Forecasters for an arrival rate, or any other series that is never negative.
//!
//! Each learns online, in bounded memory, from one observation per step of equal length. [`Auto`]
//! runs the others side by side and is the one to use unless you are comparing them. Models are
//! chosen by absolute error, so on bursty load a forecast is nearer the median than the mean.
//! Load that is idle on most steps, with bursts at random, is forecast as zero.
//!
//! A forecaster learns on the caller's thread. The same observations give the same forecasts.
//!
//! ```
//! use littlepool::forecast::Auto;
//!
//! // A load that peaks on every tenth step, forecast three steps ahead.
//! let load = |step: u32| if step % 10 == 0 { 500.0 } else { 100.0 };
//! let mut forecaster = Auto::new(3);
//! for step in 0..=497 {
//!     forecaster.observe(load(step));
//! }
//! assert!((forecaster.predict() - load(500)).abs() < 25.0);
//! ```

mod auto;
mod autoregression;
mod average;
mod contest;
mod guarded_average;
mod history;
mod least_squares;
mod lstm;
mod median;
mod moving_average;
mod season;

pub use auto::Auto;
pub use autoregression::Autoregression;
pub use lstm::Lstm;
pub use moving_average::MovingAverage;

/// Predicts a series a fixed number of steps ahead: its horizon.
///
/// A horizon of 1 is the next observation. The forecasters here clamp theirs to `1..=10_000`.
pub trait Forecaster {
    /// Learns from the next step's value.
    ///
    /// NaN or an infinity marks a step whose value is missing. A negative value counts as zero.
    fn observe(&mut self, value: f64);

    /// The value expected a horizon after the latest observation.
    ///
    /// It is finite and not negative, and zero until something has been observed.
    fn predict(&self) -> f64;
}

/// Leaves room to add values up without overflow.
const MAX_VALUE: f64 = 1e300;

fn bounded_horizon(horizon: usize) -> usize {
    horizon.clamp(1, 10_000)
}

/// An observation or a forecast within the range that the models work in, or `None` for a gap.
fn usable(value: f64) -> Option<f64> {
    value.is_finite().then(|| value.clamp(0.0, MAX_VALUE))
}
