//! Rate limits and settings that all replicas of a [`littlepool`] service share.
//!
//! | Feature | Start at | Gives |
//! |---|---|---|
//! | `redis` | `Redis::rate_limit` | One rate limit for a pool or a lane, across processes |
//! | `etcd` | `Etcd::watch_config` | The pool's TOML configuration from a key, followed as it changes |
//!
//! Each limit and each watch runs on its own threads, so the app needs no async runtime. Both
//! report their state to the [`metrics`] recorder, which `littlepool_metrics::serve` installs.

#![cfg(any(feature = "etcd", feature = "redis"))]

mod error;
#[cfg(feature = "etcd")]
mod etcd;
#[cfg(feature = "redis")]
mod redis;
mod series;
mod tls;

pub use self::error::Error;
#[cfg(feature = "etcd")]
pub use self::etcd::{Etcd, Reload, Watcher};
#[cfg(feature = "redis")]
pub use self::redis::{Quota, Redis};
pub use self::tls::Tls;

#[cfg(all(doctest, feature = "etcd", feature = "redis"))]
#[doc = include_str!("../../../docs/cluster.md")]
mod manual {}
