//! State that a worker builds at its start, lends to its tasks and drops at its end.

mod lending;
mod lifetime;
