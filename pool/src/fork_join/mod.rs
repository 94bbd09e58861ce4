//! Fork-join that borrows: [`join`] for recursion, and parallel loops.
//!
//! `join` pushes its second closure on the thread's *forks*, runs the first, and pops the second
//! unless it was stolen. Each set of forks has at most one *helper* task queued. A helper steals the
//! oldest closure and spawns its successor. So the scheduler sees ordinary tasks in the right lane.
//!
//! A loop is a scope whose tasks take *batches* from the front of one `plan`. Its `width` says how
//! many tasks it has. `par_map` and rayon's iterators differ only in their sort of batch.

mod batch;
mod forks;
mod join;
#[cfg(feature = "rayon")]
mod on_pool;
mod par_map;
mod parallel_loop;
mod plan;
mod usage;
mod width;

pub use join::join;
#[cfg(feature = "rayon")]
pub use on_pool::{OnPool, PoolIter};
