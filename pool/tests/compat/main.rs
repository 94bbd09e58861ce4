//! What is built on top of the pool, and its integrations, each against the real library.

#[cfg(feature = "config")]
mod config;
#[cfg(feature = "config")]
mod config_watch;
mod fallback;
#[cfg(feature = "futures")]
mod futures;
#[cfg(feature = "_interop")]
mod hyper;
mod map;
mod scope;
mod single_flight;
mod support;
mod threadpool;
#[cfg(feature = "_interop")]
mod tokio;
#[cfg(feature = "_interop")]
mod tower;
#[cfg(feature = "_interop")]
mod tracing;
