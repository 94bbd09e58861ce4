//! The queues, their limits, and the fair choice among them. Every task belongs to a lane; the
//! pool's own belong to the default one.
//!
//! [`Lanes`] is a state machine that is given the time, and the scheduler keeps it under one lock.
//! Tasks pass that lock only in batches. Submitters fill a lane's [inbox](inbox) on a budget, and a
//! worker serves one lane for a slice of time from its [local queue](local), under a [lease].

mod active;
mod admit;
mod dispatch;
mod fair;
mod figures;
mod holds;
mod inbox;
mod kind_queues;
mod lease;
mod local;
mod purge;
mod queue;
mod run_times;
mod settings;
mod state;
mod table;
#[cfg(all(test, not(littlepool_loom)))]
mod tests;
mod usage;
mod victim;

pub(crate) use admit::{Admission, Patience, Request};
pub(crate) use dispatch::{Cancellation, Charge, Ending, SLICE_TIME, Slice, Start};
pub(crate) use figures::KindAdmissions;
pub(crate) use inbox::{Inbox, InboxSlot};
pub(crate) use local::LocalQueue;
#[cfg(all(test, littlepool_loom))]
pub(crate) use local::{Lease, Listing};
pub use settings::Overflow;
pub(crate) use settings::{LaneSettings, Limits, Sharing};
pub(crate) use state::LaneKey;
pub(crate) use table::Lanes;

pub(crate) use crate::task::LaneId;

pub(crate) const DEFAULT_LANE: LaneId = 0;

/// A worker's place in the table.
type WorkerId = usize;
