//! How workers sleep and wake, and how work that finds no worker reaches the controller.
//!
//! These files use only [`crate::sync`], so loom checks the real code. `docs/architecture.md` gives
//! the argument.

mod flag;
mod signals;
mod workers;

pub(crate) use signals::{Next, Signals, Urgency, Wakeups};
pub(crate) use workers::{Available, Parker, Workers};
