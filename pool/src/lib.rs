//! A thread pool that sizes itself.

pub mod admission;
mod controller;
#[cfg(feature = "forecast")]
pub mod forecast;
pub mod queueing;
pub mod sizing;

#[doc(hidden)]
pub mod unstable;
