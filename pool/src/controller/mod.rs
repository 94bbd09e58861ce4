//! The one thread that observes the pool, asks sizing, and acts.

pub(crate) mod cpu;
