//! How to reach a Redis server.

use std::fmt;
use std::time::Duration;

use redis::{ConnectionInfo, ProtocolVersion};

use crate::{Error, Tls};

/// How to reach a Redis server. Nothing connects until [`rate_limit`](Self::rate_limit).
///
/// ```
/// use std::time::Duration;
///
/// let redis = littlepool_cluster::Redis::new("rediss://cache.internal:6380/2")?
///     .password("shop", "hunter2")
///     .timeout(Duration::from_millis(50));
/// assert!(!format!("{redis:?}").contains("hunter2"));
/// # anyhow::Ok(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Redis {
    pub(super) server: ConnectionInfo,
    pub(super) tls: Option<Tls>,
    pub(super) timeout: Duration,
}

impl Redis {
    /// Takes `redis://[user:password@]host[:port][/database]`, or `rediss://` for TLS.
    ///
    /// # Errors
    ///
    /// If it is not such a URL.
    pub fn new(url: &str) -> Result<Self, Error> {
        let server: ConnectionInfo = url.parse().map_err(|error| {
            Error::new(format!(
                "expected redis://[user:password@]host[:port][/database] or rediss://, \
                 with the password percent-encoded: {error}"
            ))
        })?;
        // A server without RESP3 would quote the password in its answer to HELLO.
        let login = server
            .redis_settings()
            .clone()
            .set_protocol(ProtocolVersion::RESP2);
        Ok(Self {
            server: server.set_redis_settings(login),
            tls: None,
            timeout: Duration::from_millis(100),
        })
    }

    /// Logs in with these in place of the URL's. The user of `requirepass` is `default`.
    pub fn password(mut self, user: &str, password: &str) -> Self {
        let login = self.server.redis_settings().clone();
        let login = login.set_username(user).set_password(password);
        self.server = self.server.set_redis_settings(login);
        self
    }

    /// Sets the certificates for a `rediss://` URL.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self
    }

    /// A reply that takes longer starts the fallback. The default is 100 ms.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redis")
            .field("address", &self.server.addr().to_string())
            .field("tls", &self.tls)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
