//! What is wrong with a pool, and what to change: the findings of
//! [`Pool::diagnosis`](crate::Pool::diagnosis).
//!
//! The text of [`Stats`](crate::Stats), the `tracing` events and the live page show these findings.

pub(crate) mod figures;
mod finding;
pub(crate) mod history;
pub(crate) mod live;
pub(crate) mod rules;
mod summary;
#[cfg(test)]
mod tests;
mod words;

pub use finding::{Cause, Finding};

/// The rules without a live pool, for the simulator. Outside the compatibility promise.
#[doc(hidden)]
pub mod unstable {
    pub use super::figures::{CallbackFigures, Figures, KindFigures, LaneFigures};
    pub use super::rules::diagnose;
}
