//! Fork-join that borrows: [`join`] for recursion, and [`Pool::par_map`](crate::Pool::par_map) for loops.

mod forks;
mod join;
mod par_map;

pub use join::join;
