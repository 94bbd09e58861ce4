//! A rate limit that replicas share through Redis.

mod bucket;
mod client;
mod quota;
mod renewal;
mod server;

use littlepool::admission::RateLimit;

use self::client::Client;
pub use self::quota::Quota;
pub use self::server::Redis;
use crate::Error;

impl Redis {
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
