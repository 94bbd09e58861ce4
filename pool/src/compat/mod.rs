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

#[cfg(feature = "futures")]
mod futures;
#[cfg(feature = "hyper")]
pub mod hyper;
pub mod threadpool;
#[cfg(feature = "tower")]
pub mod tower;
