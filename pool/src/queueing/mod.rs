//! Queueing theory: Little's law, Erlang B and C, M/M/s and M/M/s/K.
//!
//! These are the formulas behind the pool's size, for use in capacity planning of your own.
//! Rates may be in any unit, and every time is in that unit: with rates per second, a wait of
//! `0.01` is 10 ms.
//!
//! ```
//! use littlepool::queueing::Mms;
//!
//! // 2,000 tasks a second, 20 ms each; 99% must start within 10 ms.
//! let servers = Mms::fewest_servers(2000.0, 50.0, 0.010, 0.99)?;
//! assert_eq!(servers, 47);
//! assert!(Mms::new(2000.0, 50.0, servers)?.wait_quantile(0.99)? <= 0.010);
//! # Ok::<(), littlepool::queueing::ModelError>(())
//! ```

mod erlang;
mod error;
pub mod little;
mod mms;
mod mmsk;

pub use erlang::{erlang_b, erlang_c};
pub use error::ModelError;
pub use mms::Mms;
pub use mmsk::Mmsk;
