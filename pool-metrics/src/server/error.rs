//! Why the server did not start.

use std::net::SocketAddr;
use std::{fmt, io};

/// Why [`serve`](crate::serve) failed. It has left no port open and no recorder installed.
///
/// ```
/// use littlepool_metrics::{ServeError, serve};
///
/// let first = serve("127.0.0.1:0")?;
/// let error = serve(first.local_addr()).unwrap_err();
/// assert!(error.to_string().contains("in use"));
/// # Ok::<(), ServeError>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum ServeError {
    /// What was given is not a host and a port.
    #[non_exhaustive]
    Address {
        /// What was given.
        address: String,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// The address is in use, is not this machine's, or is not permitted.
    #[non_exhaustive]
    Bind {
        /// The address that was tried last.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// The app has installed a [`metrics`] recorder of its own.
    RecorderInstalled,
    /// The system could not start a thread, or had no file descriptor left.
    Start(io::Error),
}

impl fmt::Display for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address { address, cause } => {
                write!(f, "cannot serve metrics on {address}: {cause}; give a host and a port, such as 127.0.0.1:9464")
            }
            Self::Bind { address, cause } => write!(f, "cannot serve metrics on {address}: {cause}"),
            Self::RecorderInstalled => {
                f.write_str("a `metrics` recorder is already installed; to keep it, call `serve_without_recorder`")
            }
            Self::Start(cause) => write!(f, "cannot start the metrics server: {cause}"),
        }
    }
}

impl std::error::Error for ServeError {}
