//! Little's law, L = λW, solved for each of its terms.
//!
//! It holds for long-run averages of any stable system, whatever the distributions.
//!
//! ```
//! // 400 requests a second that take 250 ms each keep 100 in flight.
//! assert_eq!(littlepool::queueing::little::mean_in_system(400.0, 0.25)?, 100.0);
//! # Ok::<(), littlepool::queueing::ModelError>(())
//! ```

use super::error::{ModelError, check_non_negative, check_positive};

/// L = λW.
///
/// # Errors
///
/// If an input is negative or not finite.
pub fn mean_in_system(arrival_rate: f64, mean_sojourn: f64) -> Result<f64, ModelError> {
    check_non_negative("arrival rate", arrival_rate)?;
    check_non_negative("mean sojourn", mean_sojourn)?;
    Ok(arrival_rate * mean_sojourn)
}

/// W = L/λ.
///
/// # Errors
///
/// If an input is negative or not finite, or the arrival rate is zero.
pub fn mean_sojourn(mean_in_system: f64, arrival_rate: f64) -> Result<f64, ModelError> {
    check_non_negative("mean in system", mean_in_system)?;
    check_positive("arrival rate", arrival_rate)?;
    Ok(mean_in_system / arrival_rate)
}

/// λ = L/W.
///
/// # Errors
///
/// If an input is negative or not finite, or the mean sojourn is zero.
pub fn arrival_rate(mean_in_system: f64, mean_sojourn: f64) -> Result<f64, ModelError> {
    check_non_negative("mean in system", mean_in_system)?;
    check_positive("mean sojourn", mean_sojourn)?;
    Ok(mean_in_system / mean_sojourn)
}
