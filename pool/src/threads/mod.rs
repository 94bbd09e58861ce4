//! The pool's threads, whatever they do: starting, listing and joining them.

mod affinity;
mod offload;
mod table;

pub(crate) use affinity::Affinity;
pub(crate) use offload::{Offload, UserCode};
pub(crate) use table::{Callback, Role, ThreadOptions, Threads, os_id};
