//! Timers, with the names and behaviour of tokio's. They work under any executor.
//!
//! They use std's [`Instant`](std::time::Instant), and their clock cannot be paused.
//!
//! One thread fires them, and a second takes over if a waker hangs. Both start at first use, and
//! sleep while no timer is set. They need no file descriptor, and start again in a forked child.
//!
//! ```
//! use std::time::Duration;
//! use littlepool::time::{sleep, timeout};
//!
//! littlepool::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_millis(1), slow).await.is_err());
//! });
//! ```

mod driver;
mod interval;
mod sleep;
mod timeout;

pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Elapsed, Timeout, timeout, timeout_at};
