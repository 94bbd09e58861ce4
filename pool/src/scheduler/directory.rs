//! Finds a task's pool from its handle, which has no reference to it: all workers would share the count.

use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::shared::Shared;
use crate::clock;
use crate::lane::LaneId;

static POOLS: RwLock<Vec<Weak<Shared>>> = RwLock::new(Vec::new());

/// Gives a new pool the number of one that has ended, or the next.
pub(super) fn register(build: impl FnOnce(u32) -> Arc<Shared>) -> Arc<Shared> {
    let mut pools = POOLS.write();
    let free = pools.iter().position(|pool| pool.strong_count() == 0);
    let number = free.unwrap_or_else(|| {
        pools.push(Weak::new());
        pools.len() - 1
    });
    let shared = build(number as u32);
    pools[number] = Arc::downgrade(&shared);
    shared
}

/// Where a task was queued. Once that has ended, the address may be another lane's.
#[derive(Clone, Copy)]
pub(super) struct LaneAddress {
    pool: u32,
    lane: u32,
}

impl LaneAddress {
    #[inline]
    pub(super) fn new(shared: &Shared, lane: LaneId) -> Self {
        let (pool, lane) = (shared.number, lane as u32);
        Self { pool, lane }
    }

    /// Has the lane look for aborted tasks in its queue.
    pub(super) fn note_abort(self) {
        let pool = POOLS.read()[self.pool as usize].upgrade();
        if let Some(shared) = pool {
            shared.lanes().note_abort(self.lane as LaneId, clock::now());
        }
    }
}
