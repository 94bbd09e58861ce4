//! A rate limit that replicas share through Redis.

mod bucket;
mod client;
mod quota;
mod renewal;

use std::fmt;
use std::time::Duration;

use littlepool::admission::RateLimit;
use redis::{ConnectionInfo, ProtocolVersion};

use self::client::Client;
pub use self::quota::Quota;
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
    server: ConnectionInfo,
    tls: Option<Tls>,
    timeout: Duration,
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

    /// A limit for a pool or a lane, shared by all processes that give this key and quota.
    ///
    /// A thread leases tokens ahead, so spawning never waits for Redis. While Redis is away or
    /// slow, the limit is the quota's fallback rate. Each change between the two is a `tracing`
    /// event. A refusal's `retry_after` is an estimate, since other processes compete.
    ///
    /// Call this once for each key. Clones draw on the same tokens, and the thread ends with the
    /// last of them. The call blocks for a first lease, or for a few seconds if Redis is silent.
    ///
    /// ```no_run
    /// use littlepool_cluster::{Quota, Redis};
    ///
    /// let quota = Quota { per_second: 1_000.0, burst: 100, fallback_per_second: 250.0 };
    /// let limit = Redis::new("redis://cache.internal")?.rate_limit("limits:mail", quota)?;
    /// let pool = littlepool::Pool::builder().rate_limit(limit).build()?;
    /// # anyhow::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a setting is invalid, the login, a command or a certificate is refused, or the key holds
    /// other data. A server that is away is no error: the limit starts in its fallback.
    pub fn rate_limit(&self, key: &str, quota: Quota) -> Result<RateLimit, Error> {
        quota.validate()?;
        if key.is_empty() {
            return Err(Error::new("a shared rate limit's key must not be empty"));
        }
        let tokens = renewal::start(Client::new(self, key, quota)?)?;
        Ok(littlepool::unstable::rate_limit_from(tokens))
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
