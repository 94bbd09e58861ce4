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
//!
//! The same call at other arrival rates shows that one large pool needs less spare capacity than
//! many small ones:
//!
//! | Tasks a second | Offered load | Fewest servers | Utilization |
//! |---:|---:|---:|---:|
//! | 50 | 1 | 4 | 25% |
//! | 200 | 4 | 8 | 50% |
//! | 2,000 | 40 | 47 | 85% |
//! | 20,000 | 400 | 409 | 98% |
//!
//! # Choosing a model
//!
//! λ is the arrival rate, μ is the service rate of one server, and λ/μ is the offered load.
//!
//! | Question | Use |
//! |---|---|
//! | What is one of L, λ and W, given the other two? | [`little`] |
//! | What share of arrivals is lost if there is no queue? | [`erlang_b`] |
//! | What share has to wait if the queue is unbounded? | [`erlang_c`] |
//! | How long is the wait in an unbounded queue (M/M/s)? | [`Mms`] |
//! | How many servers start a share of the tasks in time? | [`Mms::fewest_servers`] |
//! | What does a bounded queue lose, and how long is its wait (M/M/s/K)? | [`Mmsk`] |
//!
//! The capacity K of [`Mmsk`] counts tasks in service, but a pool's
//! [`queue_capacity`](crate::Builder::queue_capacity) does not. For a pool, K is the workers plus
//! the queue capacity.
//!
//! # Range and precision
//!
//! A [`ModelError`] names any input that has no answer. The formulas use no factorials, so they
//! take any number of servers and any capacity. The work grows with the square root of the offered
//! load, which may be up to 10¹⁰. The tests hold results to a relative error of 10⁻¹⁰, with up to a
//! million servers. A probability that is too small for an `f64` is zero.
//!
//! # Where the models are wrong
//!
//! Little's law holds for any stable system. The other formulas assume Poisson arrivals and a
//! steady state. All of those but Erlang B also assume exponential service times.
//!
//! | If | Real waits are |
//! |---|---|
//! | Arrivals come in bursts, or service times have a long tail | Longer |
//! | Arrivals are paced, or service times are nearly constant | Shorter |
//! | Servers share a CPU, a lock or a connection pool, so μ falls as they are added | Longer, and more servers may not help |
//!
//! That is why a pool does not rely on a model alone. See [`sizing`](crate::sizing).

mod erlang;
mod error;
pub mod little;
mod mms;
mod mmsk;

pub use erlang::{erlang_b, erlang_c};
pub use error::ModelError;
pub use mms::Mms;
pub use mmsk::Mmsk;
