//! What is wrong with a pool, and what to change.

pub(crate) mod figures;
mod finding;
pub(crate) mod rules;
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
