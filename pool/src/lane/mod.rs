//! The shared queues, their limits, and the choice of which run starts next.
//!
//! Every task belongs to a lane, and the pool's own tasks belong to the default one. [`Lanes`] is a
//! state machine: it is given the time, and it owns no thread, lock or clock. The scheduler keeps
//! it under one lock, and the simulator drives it on virtual time.
//!
//! A run is *direct* if no limit applies to it: it is in the default lane, its kind is not held,
//! and it is not a new task of a pool with limits. Workers take direct runs in batches and keep them in their deques.
//! Every other run leaves here one at a time, so limits and shares are exact.

mod active;
mod admit;
mod dispatch;
mod fair;
mod figures;
mod holds;
mod lanes;
mod places;
mod purge;
mod queue;
mod remembered;
mod review;
mod run_times;
mod settings;
mod state;
mod table;
#[cfg(all(test, not(littlepool_loom)))]
mod tests;
mod usage;
mod victim;
mod waiters;

pub(crate) use admit::{Admission, Patience, Request};
pub(crate) use dispatch::Ending;
pub(crate) use figures::Startable;
pub(crate) use lanes::{KindAdmissions, Lanes, Start};
#[cfg(feature = "config")]
pub(crate) use settings::FileSettings;
pub use settings::Overflow;
pub(crate) use settings::{CodeSettings, LaneSettings, Limits, Sharing};
pub(crate) use state::{DEFAULT_LANE, LaneKey};
pub(crate) use waiters::{Event, Ticket};

pub(crate) use crate::task::LaneId;
