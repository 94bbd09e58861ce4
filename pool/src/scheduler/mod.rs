//! Workers, queues, stealing, sleep and wake, and shutdown.
//!
//! `docs/architecture.md` argues why no wake-up is lost. The types that the argument is about
//! ([`crew`], [`alarm`], [`stock`], [`door`]) use only [`crate::sync`], and loom checks them.

mod alarm;
mod cell;
mod context;
mod crew;
mod door;
mod enqueue;
mod gate;
mod job;
#[cfg(all(test, littlepool_loom))]
mod models;
mod observe;
mod queues;
mod serve;
mod settings;
mod shared;
mod shutdown;
mod signals;
mod stock;
mod submit;
mod suspended;
mod threads;
mod worker;

pub(crate) use cell::{Blocking, Spawned};
pub(crate) use context::Context;
pub(crate) use settings::{Hooks, PoolSettings};
pub(crate) use shared::{Launch, Shared};
pub use shutdown::ShutdownReport;
pub(crate) use signals::Wakeups;
pub(crate) use submit::{Denial, Pass, Route};
