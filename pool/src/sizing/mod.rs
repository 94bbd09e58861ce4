//! How a pool chooses its number of workers.

pub(crate) mod reading;
mod resize;

pub use resize::{Limit, Resize};
