//! The error of building or changing a pool or a lane.

use std::error::Error;
use std::fmt;

pub(crate) type BoxError = Box<dyn Error + Send + Sync>;

/// A pool or a lane could not be built or changed. Nothing was changed.
///
/// The message names the bad value. If a worker failed to start, [`Error::source`] is the start
/// hook's or the system's own error.
///
/// ```
/// let error = littlepool::Pool::builder().workers(0..=0).build().unwrap_err();
/// assert!(error.to_string().contains("0..=0"));
/// ```
#[derive(Debug)]
pub struct SetupError {
    message: String,
    source: Option<BoxError>,
}

impl SetupError {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            source: None,
        }
    }

    pub(crate) fn no_thread(source: BoxError) -> Self {
        Self {
            message: format!("could not start a thread of the pool: {source}"),
            source: Some(source),
        }
    }
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for SetupError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
