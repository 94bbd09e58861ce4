//! Named queues, their limits, and the fair choice among them.
//!
//! [`Lanes`] is a state machine that is given the time; the scheduler keeps it under one lock. A
//! pool's own tasks use the unnamed lane, and only while the pool has lanes or limits.

mod admit;
mod dispatch;
mod fair;
mod loan;
mod seats;
mod settings;
mod state;
mod table;
#[cfg(all(test, not(littlepool_loom)))]
mod tests;

pub(crate) use admit::{Admission, Patience};
pub(crate) use dispatch::{Ending, Ticket};
pub(crate) use loan::Hand;
pub use settings::Overflow;
pub(crate) use settings::{LaneSettings, Limits, Sharing};
pub(crate) use state::LaneKey;
pub(crate) use table::Lanes;

use crate::clock::Nanos;

/// A lane's place in the table. It is not reused while the lane has a handle or a task.
pub(crate) type LaneId = usize;

pub(crate) const UNNAMED: LaneId = 0;

/// What the lanes need to know of a queued run.
pub(crate) trait Queued {
    fn ready_at(&self) -> Nanos;
    /// What starting it takes from a leaky bucket; `None` if it will only be cancelled.
    fn start_cost(&self) -> Option<u64>;
}
