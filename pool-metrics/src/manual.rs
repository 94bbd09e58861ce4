//! Compiles and runs the manual's samples that use this crate.

#[doc = include_str!("../../docs/metrics.md")]
mod metrics {}

#[doc = include_str!("../../README.md")]
mod readme {}
