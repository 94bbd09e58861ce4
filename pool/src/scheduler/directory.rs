//! Finds a task's pool from its handle, which has no reference to it: all workers would share the count.

use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use slab::Slab;

use super::Shared;
use crate::clock;
use crate::lane::LaneId;

static POOLS: RwLock<Slab<Weak<Shared>>> = RwLock::new(Slab::new());

/// A pool's place in the directory.
pub(super) struct Entry(u32);

impl Entry {
    pub(super) fn new(shared: &Weak<Shared>) -> Self {
        Self(POOLS.write().insert(shared.clone()) as u32)
    }

    #[inline]
    pub(super) fn address(&self, lane: LaneId) -> LaneAddress {
        LaneAddress {
            pool: self.0,
            lane: lane as u32,
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        POOLS.write().remove(self.0 as usize);
    }
}

/// Where a task was queued. Once that has ended, the address may be another lane's.
#[derive(Clone, Copy)]
pub(super) struct LaneAddress {
    pool: u32,
    lane: u32,
}

impl LaneAddress {
    /// Has the lane look for aborted tasks in its queue.
    pub(super) fn note_abort(self) {
        if let Some(shared) = self.pool() {
            shared.lanes().note_abort(self.lane as LaneId, clock::now());
        }
    }

    fn pool(self) -> Option<Arc<Shared>> {
        POOLS.read().get(self.pool as usize)?.upgrade()
    }
}
