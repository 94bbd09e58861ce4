//! Reading a pool, for users and for the controller.

mod kinds;
mod pool;

pub(crate) use kinds::{KindReader, busiest_kinds};
pub(crate) use pool::{lane_stats, queued, reading, running_tasks, stats, unfinished, worker_time};
