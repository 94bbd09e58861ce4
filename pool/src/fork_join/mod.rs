//! Fork-join that borrows: [`join`] for recursion, and [`Pool::par_map`](crate::Pool::par_map) for loops.
//!
//! `join` pushes its second closure on the thread's *forks*, runs the first, and pops the second
//! unless it was stolen. Each set of forks has at most one *helper* task queued. A helper steals the
//! oldest closure and spawns its successor. So the scheduler sees ordinary tasks in the right lane.
//!
//! `par_map` is a scope whose tasks claim batches from one list of ranges.

mod forks;
mod join;
mod par_map;

pub use join::join;
