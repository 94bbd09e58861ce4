//! What is built on top of the pool, and its integrations, each against the real library.

#[cfg(feature = "config")]
mod config;
#[cfg(feature = "config")]
mod config_watch;
mod fallback;
mod fork_join;
#[cfg(feature = "futures")]
mod futures;
#[cfg(feature = "hyper")]
mod hyper;
#[cfg(all(feature = "hyper", feature = "time"))]
mod io;
mod isolation;
#[cfg(feature = "time")]
mod like_tokio;
mod map;
#[cfg(feature = "rayon")]
mod rayon;
#[cfg(feature = "tokio")]
mod runtime_hold;
mod scope;
mod single_flight;
mod support;
mod threadpool;
#[cfg(feature = "tokio")]
mod tokio;
#[cfg(feature = "tower")]
mod tower;
