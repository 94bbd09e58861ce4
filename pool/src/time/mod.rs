//! Timers, with the names and behaviour of tokio's. They work under any executor.
//!
//! They are driven by [`async-io`](https://docs.rs/async-io), whose one thread also serves the
//! sockets of `async-net`. That thread starts at first use, and never ends.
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

mod interval;
mod sleep;
mod timeout;

pub use interval::{Interval, interval};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Elapsed, Timeout, timeout};
