//! A thread pool that sizes itself.
//!
//! It runs closures and futures, and times every one. It gives a ready task a worker at once, caps
//! a kind of work that more workers would not help, and says what is wrong.
//!
//! ```
//! let pool = littlepool::Pool::new();
//!
//! let closure = pool.spawn_blocking(|| 2 + 2);
//! let future = pool.spawn(async { closure.await });
//! assert_eq!(future.join()??, 4);
//!
//! println!("{}", pool.stats());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`Pool`], or call [`spawn_blocking`] and use the [`global`] one. The rest is there
//! when you need it:
//!
//! | To | See |
//! |---|---|
//! | read waits, λ, W and L | [`stats`] |
//! | learn what is wrong | [`Pool::diagnosis`] |
//! | learn why the pool is the size it is | [`sizing`] |
//! | share it fairly, and shed load | [`Lane`], [`Overflow`], [`admission`] |
//! | run an async program | [`Pool::block_on`], [`JoinSet`], and `time` with that feature |
//! | borrow, and run loops in parallel | [`Pool::join`], [`Pool::par_map`], [`Pool::scope`] |
//! | give each worker a connection | [`WorkerState`] |
//! | map over an iterator | [`Pool::map`] |
//! | use it from tokio, tower or `threadpool` code | [`compat`] |
//! | plan capacity | [`queueing`], [`record`] |

pub mod admission;
mod api;
mod clock;
pub mod compat;
#[cfg(feature = "config")]
pub mod config;
mod controller;
mod coop;
pub mod diagnosis;
mod dispatcher;
mod error;
mod events;
pub mod fallback;
#[cfg(feature = "forecast")]
pub mod forecast;
mod fork_join;
mod kind;
mod lane;
#[cfg(doctest)]
mod manual;
pub mod map;
pub mod queueing;
pub mod record;
mod scheduler;
pub mod scope;
pub mod single_flight;
pub mod sizing;
pub mod stats;
mod sync;
mod task;
mod threads;
#[cfg(feature = "time")]
pub mod time;
#[doc(hidden)]
pub mod unstable;
mod unwind;

pub use api::{
    AbortHandle, Builder, JoinHandle, JoinSet, Lane, LaneBuilder, Pool, Spawner, TaskBuilder,
    WeakPool, WorkerState, WorkerStateError, block_on, global, report_failure, retire_worker,
    spawn, spawn_blocking, try_global, yield_now,
};
pub use error::SetupError;
pub use fork_join::join;
#[cfg(feature = "rayon")]
pub use fork_join::{OnPool, PoolIter};
pub use lane::Overflow;
pub use scheduler::ShutdownReport;
pub use stats::Stats;
pub use task::{JoinError, Reason, Rejected, TaskId};
