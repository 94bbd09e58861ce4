//! How a pool chooses its number of workers, and how it explains the choice.
//!
//! Each kind of task may have the least of four numbers of runs in progress:
//!
//! - **Demand.** With no wait target, every ready run gets a worker. With one, a [`Policy`] sizes
//!   the pool for the load, and runs that are about to be late get workers on top.
//! - **Cores.** Runs that compute share the cores.
//! - **Knee.** A kind that queues on a lock or a connection pool gets the fewest workers that hold
//!   its throughput.
//! - **Share of the maximum.** A kind that surges leaves the others the workers that they need.
//!
//! Only the policy can be replaced. Each change is logged as a [`Resize`], and a pool that cannot
//! meet its target names the [`Limit`] that it has reached.

mod adviser;
mod cap;
mod cores;
mod demand;
mod estimate;
mod kind;
mod knee;
mod moment;
mod observation;
mod pace;
mod policy;
pub(crate) mod reading;
mod resize;
mod scales;
mod share;
pub(crate) mod sizer;

pub use observation::Observation;
#[cfg(feature = "forecast")]
pub use policy::Predictive;
pub use policy::{Erlang, Forecast, Little, Policy, WaitProbability};
pub use resize::{Limit, Resize, ResizeReason};
