//! A task's way through the pool, the workers that serve it, and shutdown.
//!
//! `docs/architecture.md` is the map. Each file uses only those in the rows below it.
//!
//! | Files | Job |
//! |---|---|
//! | `shutdown` | Waiting for the pool to be idle, and ending it |
//! | `submit`, `observe` | Accepting a task; reading the pool |
//! | `waiting` | Blocking, and awaiting room or progress |
//! | `launch`, `starts` | Building a pool, and starting its workers |
//! | `worker` | A worker's loop |
//! | `joinable` | The future that wraps a task with a handle |
//! | `serve`, `enqueue` | Timing and ending a run; queuing a woken future |
//! | `context`, `holds`, `directory` | A thread's state; applying holds; finding a handle's pool |
//! | `shared` | The parts below, and the lock around the lanes |
//! | `sleep`, `deque`, `suspended` | The wake protocol; work stealing; the lists of pending futures |
//! | `timers`, `recalls`, `reactor`, `settings`, `status`, `states`, `cpu_sampler` | Parts that stand alone |

mod context;
mod cpu_sampler;
mod deque;
mod directory;
mod enqueue;
pub(crate) mod holds;
mod joinable;
pub(crate) mod launch;
#[cfg(all(test, littlepool_loom))]
mod models;
pub(crate) mod observe;
mod reactor;
mod recalls;
mod serve;
mod settings;
mod shared;
pub(crate) mod shutdown;
mod sleep;
pub(crate) mod starts;
mod states;
mod status;
pub(crate) mod submit;
mod suspended;
mod timers;
pub(crate) mod waiting;
mod worker;

pub(crate) use context::Context;
pub(crate) use joinable::{Aborter, Blocking, Spawned};
pub(crate) use serve::cancel_purged;
pub(crate) use settings::{Hooks, PoolSettings};
pub(crate) use shared::Shared;
pub use shutdown::ShutdownReport;
pub(crate) use sleep::Wakeups;
pub(crate) use states::{State, StateKey};
pub(crate) use submit::{Denial, Permit, Route};
pub(crate) use timers::Duty;
