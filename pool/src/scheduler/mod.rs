//! Workers, sleep and wake, a task's way through the pool, and shutdown.
//!
//! [`Shared`] holds the parts. Each part has its own state and methods, and what needs several is
//! a function in the file that is named after the job.
//!
//! `docs/architecture.md` argues why no wake-up is lost. The types that the argument is about
//! ([`signals`], [`workers`], [`notify`]) use only [`crate::sync`], and loom checks them.

mod affinity;
pub(crate) mod alarms;
mod context;
mod cpu_sampler;
mod directory;
mod enqueue;
mod joinable;
pub(crate) mod kinds;
pub(crate) mod launch;
#[cfg(all(test, littlepool_loom))]
mod models;
mod notify;
pub(crate) mod observe;
pub(crate) mod offload;
mod queues;
mod serve;
mod settings;
mod shared;
pub(crate) mod shutdown;
mod signals;
mod status;
pub(crate) mod submit;
mod suspended;
mod threads;
pub(crate) mod waiting;
mod worker;
mod workers;

pub(crate) use affinity::Affinity;
pub(crate) use context::Context;
pub(crate) use joinable::{Aborter, Blocking, Spawned};
pub(crate) use settings::{Hooks, PoolSettings};
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use signals::Wakeups;
pub(crate) use submit::{Denial, Permit, Route};
pub(crate) use threads::ThreadOptions;
