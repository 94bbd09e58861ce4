//! The thread that keeps a process's bucket filled, and the pool's side of that bucket.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use littlepool::unstable::TokenSource;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::bucket::Bucket;
use super::client::{Client, Failure};
use crate::Error;
use crate::series::{Counter, Gauge};

/// How long a start waits for its first lease to be usable, so that its first tasks are not refused.
const FIRST_LEASE_WAIT: Duration = Duration::from_secs(1);

const FALLBACK: Gauge = Gauge {
    name: "littlepool_cluster_limit_fallback",
    help: "1 while a shared rate limit uses its local fallback, because Redis is away, slow or refuses.",
};
const REFUSED: Gauge = Gauge {
    name: "littlepool_cluster_limit_refused",
    help: "1 while Redis refuses a shared rate limit's login, commands or key. That needs a person.",
};
const FALLBACKS: Counter = Counter {
    name: "littlepool_cluster_limit_fallbacks_total",
    help: "Times that a shared rate limit has changed to its local fallback.",
};

/// What the pool holds. The thread ends when it is dropped.
pub(super) struct LeasedTokens {
    key: String,
    shared: Arc<Shared>,
}

/// The lock is never held during a call to Redis.
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    bucket: Bucket,
    is_dropped: bool,
}

pub(super) fn start(mut client: Client) -> Result<LeasedTokens, Error> {
    let (key, quota) = (client.key.clone(), client.quota);
    let (bucket, outage) = match client.lease(quota.burst) {
        Ok(lease) => {
            let mut bucket = Bucket::empty(quota, Instant::now());
            bucket.receive(lease);
            thread::sleep(lease.wait.min(FIRST_LEASE_WAIT));
            (bucket, None)
        }
        Err(failure) if failure.is_refusal => return Err(failure.error),
        Err(failure) => (Bucket::in_fallback(quota, Instant::now()), Some(failure)),
    };
    let shared = Arc::new(Shared {
        state: Mutex::new(State {
            bucket,
            is_dropped: false,
        }),
        changed: Condvar::new(),
    });
    let mut renewal = Renewal {
        client,
        shared: Arc::clone(&shared),
        outage: None,
    };
    renewal.report(outage);
    thread::Builder::new()
        .name("cluster-redis".to_owned())
        .spawn(move || renewal.run())
        .map_err(|error| {
            Error::new(format!("could not start a thread to lease tokens: {error}"))
        })?;
    Ok(LeasedTokens { key, shared })
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        state.bucket.advance(Instant::now());
        state
    }

    /// Waits until Redis should be asked, and gives the tokens to ask for. `None` ends the thread.
    fn next_request(&self) -> Option<u64> {
        let replied_at = Instant::now();
        loop {
            let mut state = self.lock();
            let left = (state.bucket.request_interval()).saturating_sub(replied_at.elapsed());
            if state.is_dropped {
                return None;
            }
            if left.is_zero() {
                return Some(state.bucket.wanted());
            }
            let pause = state
                .bucket
                .lease_wait()
                .map_or(left, |wait| wait.min(left));
            self.changed.wait_for(&mut state, pause);
        }
    }
}

struct Renewal {
    client: Client,
    shared: Arc<Shared>,
    /// Why the fallback is in use.
    outage: Option<Failure>,
}

impl Renewal {
    fn run(mut self) {
        while let Some(wanted) = self.shared.next_request() {
            let reply = self.client.lease(wanted);
            match reply {
                Ok(lease) => self.shared.lock().bucket.receive(lease),
                Err(_) => self.shared.lock().bucket.fall_back(),
            }
            self.report(reply.err());
        }
        // A gauge cannot be withdrawn.
        FALLBACK.set(&self.client.key, 0.0);
        REFUSED.set(&self.client.key, 0.0);
    }

    fn report(&mut self, outage: Option<Failure>) {
        let key = self.client.key.as_str();
        FALLBACKS.add(key, u64::from(outage.is_some() && self.outage.is_none()));
        FALLBACK.set(key, f64::from(outage.is_some()));
        REFUSED.set(
            key,
            f64::from(outage.as_ref().is_some_and(|it| it.is_refusal)),
        );
        match &outage {
            _ if outage == self.outage => {}
            Some(Failure {
                error,
                is_refusal: true,
            }) => {
                tracing::error!(key, %error, "Redis refuses a shared rate limit, which uses its local fallback")
            }
            Some(Failure { error, .. }) => {
                tracing::warn!(key, %error, "a shared rate limit uses its local fallback")
            }
            None => tracing::info!(key, "a shared rate limit uses Redis again"),
        }
        self.outage = outage;
    }
}

impl TokenSource for LeasedTokens {
    fn time_until(&self, cost: u64) -> Option<Duration> {
        self.shared.lock().bucket.time_until(cost)
    }

    fn take(&self, cost: u64) {
        let mut state = self.shared.lock();
        let before = state.bucket.request_interval();
        state.bucket.take(cost);
        if state.bucket.request_interval() < before {
            self.shared.changed.notify_one();
        }
    }
}

impl Drop for LeasedTokens {
    fn drop(&mut self) {
        self.shared.lock().is_dropped = true;
        self.shared.changed.notify_one();
    }
}

impl fmt::Debug for LeasedTokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LeasedTokens")
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}
