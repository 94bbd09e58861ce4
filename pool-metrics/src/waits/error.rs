//! Why there is no wait profile.

use std::time::Duration;
use std::{fmt, io};

pub(super) const LONGEST_PROFILE: Duration = Duration::from_secs(30);
pub(super) const MOST_PROFILES: usize = 2;

/// Why [`profile_waits`](crate::profile_waits) failed. Everything else in the crate still works.
///
/// ```
/// let error = littlepool_metrics::profile_waits(std::time::Duration::MAX).unwrap_err();
/// assert!(error.to_string().contains("at most 30 s"));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum WaitError {
    /// The length is zero, or over 30 s.
    Length,
    /// Two profiles are in progress already.
    Busy,
    /// The system does not show a process what its threads wait in.
    Unavailable(io::Error),
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length => {
                let longest = LONGEST_PROFILE.as_secs();
                write!(f, "a wait profile lasts over 0 and at most {longest} s")
            }
            Self::Busy => write!(
                f,
                "{MOST_PROFILES} wait profiles are in progress; try again when one has ended"
            ),
            Self::Unavailable(cause) => write!(f, "the wait profile is unavailable: {cause}"),
        }
    }
}

impl std::error::Error for WaitError {}
