//! The sizing machinery, for the simulator. Outside the compatibility promise.

pub use crate::sizing::reading::{Decision, Reading, Settings};
