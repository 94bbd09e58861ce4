//! Fitting the pool into code that was written for other libraries.
//!
//! | Library | Feature | What it gives |
//! |---|---|---|
//! | threadpool | | [`threadpool`], with that crate's API |
//! | tokio | `tokio` | A task runs, and is dropped, in its submitter's runtime context |
//! | tracing | `tracing` | A task runs in its submitter's span; resizes, panics and stuck tasks are events |
//! | futures | `futures` | `Spawn` for [`Pool`](crate::Pool), [`Lane`](crate::Lane) and [`Spawner`](crate::Spawner) |
//! | hyper | `hyper` | `hyper::Io` for sockets, and `rt::Executor` for [`Pool`](crate::Pool); with `time`, `rt::Timer` too |
//! | tower, axum | `tower` | `tower::LaneLayer`, which runs each request on a lane |
//!
//! # tokio
//!
//! The `tokio` feature is on by default. tokio's timers and sockets, `tokio::spawn` and
//! `Handle::current` work in a task for as long as its submitter's runtime lives. A task that is
//! spawned outside any runtime has no context. `tokio::fs` still uses tokio's own blocking threads.
//! `tokio::task::id` and `spawn_local` work only in tokio's own tasks.
//!
//! The runtime treats a closure as one of its own blocking tasks. Dropping the runtime waits for
//! the closure, `shutdown_timeout` bounds that wait, and a paused clock stands still meanwhile. The
//! runtime does not wait for futures, or for the jobs of [`threadpool`].
//!
//! A future also gets tokio's cooperative budget. So a loop over a channel that is always ready
//! still yields, times out and can be aborted. As on tokio, a future must not call another
//! executor's `block_on` on tokio's resources, because that spins once the budget is spent.
//! [`block_on`](crate::block_on) is safe there.
//!
//! # tracing
//!
//! With the `tracing` feature, a task runs in the span that was current when it was spawned. There
//! are two exceptions:
//!
//! - hyper's tasks have no span, because a connection outlives the request that opened it.
//! - Once 64 tasks in a row have each passed on a new span, the next has none. So a task that
//!   respawns itself cannot build an endless chain of spans.
//!
//! The pool's threads use the global subscriber. Their events have the target `littlepool`.
//!
//! | Event | Level | Fields |
//! |---|---|---|
//! | The size or the limit changed | `DEBUG` | `pool`, `from`, `to`, `reason` |
//! | A run passed [`stuck_after`](crate::Builder::stuck_after), once for each run | `WARN` | `pool`, `task`, `lane`, `location`, `age` |
//! | A thread failed to start | `WARN` | `pool`, `error` |
//! | A task panicked | `ERROR` | `pool`, `task`, `lane`, `location` |

#[cfg(feature = "futures")]
mod futures;
#[cfg(feature = "hyper")]
pub mod hyper;
pub mod threadpool;
#[cfg(feature = "tower")]
pub mod tower;
