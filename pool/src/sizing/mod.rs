//! How a pool chooses its number of workers, and how it explains the choice.
//!
//! Four parts decide the size:
//!
//! - A [`Policy`] says how many workers the measured load needs. The default is [`Erlang`].
//! - A check of the backlog adds workers as soon as ready runs are about to miss the wait target.
//! - The *CPU guard* stops growth once the CPU that the process may use is saturated.
//! - The *downstream guard* keeps the fewest workers that hold throughput when tasks queue on
//!   something else, such as a lock or a connection pool.
//!
//! A kind of task that meets either guard is held, and sized apart from the rest.
//!
//! Only the policy can be replaced. Each change is logged as a [`Resize`], and a pool that cannot
//! meet its target names the [`Limit`] that it has reached.

mod adviser;
mod backlog;
mod cpu_guard;
mod cpu_limit;
mod downstream;
mod estimate;
mod group;
mod holds;
mod keep;
mod moment;
mod observation;
mod pace;
mod policy;
mod progress;
pub(crate) mod reading;
mod reflex;
mod resize;
mod scales;
pub(crate) mod sizer;
mod spare_cores;

pub use observation::Observation;
#[cfg(feature = "forecast")]
pub use policy::Predictive;
pub use policy::{Erlang, Forecast, Little, Policy, WaitProbability};
pub use resize::{Limit, Resize, ResizeReason};
