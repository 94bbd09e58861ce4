//! Saying what went wrong, without any secret.

use std::fmt;

/// A setting is invalid, a server failed, or a stored configuration is bad.
///
/// Its text names the cause, and never holds a password, a token or a private key.
///
/// ```
/// let error = littlepool_cluster::Tls::new().root_certificates("not PEM").unwrap_err();
/// assert_eq!(error.to_string(), "the root certificates hold no PEM certificate");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
