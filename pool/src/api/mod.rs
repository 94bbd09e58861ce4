//! The handles that users hold. They are thin: the work is done in the modules below.

mod block_on;
mod builder;
mod current;
mod handle;
mod join_set;
mod lane;
mod limits;
mod pool;
mod spawner;
mod task_builder;
mod worker_state;

pub use block_on::block_on;
pub use builder::Builder;
pub use current::{
    global, report_failure, retire_worker, spawn, spawn_blocking, try_global, yield_now,
};
pub use handle::{AbortHandle, JoinHandle};
pub use join_set::JoinSet;
pub use lane::{Lane, LaneBuilder};
pub use pool::{Pool, WeakPool};
pub use spawner::Spawner;
pub use task_builder::TaskBuilder;
pub use worker_state::{WorkerState, WorkerStateError};
