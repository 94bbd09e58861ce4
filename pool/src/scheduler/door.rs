//! Where tasks from outside are counted in, and where a shutdown stops them.

use std::cell::Cell;

use crossbeam_utils::CachePadded;

use crate::clock::Nanos;
use crate::stats::Moments;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};

/// Threads are spread over this many counters, so that submitters seldom share one.
pub(super) const SHARDS: usize = if cfg!(littlepool_loom) { 1 } else { 16 };

/// The calling thread's shard.
#[inline]
pub(super) fn shard() -> usize {
    static THREADS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    thread_local!(static SHARD: Cell<Option<usize>> = const { Cell::new(None) });
    let shard = SHARD.get().unwrap_or_else(|| THREADS.fetch_add(1, Relaxed));
    SHARD.set(Some(shard));
    shard % SHARDS
}

#[derive(Default)]
pub(super) struct Door {
    is_closed: AtomicBool,
    accepted: [CachePadded<Mutex<Moments>>; SHARDS],
}

impl Door {
    /// Counts a task in, unless the door is closed and the task has no parent that is still inside.
    ///
    /// The flag is read under the counter's lock, so whoever closes the door and then reads the
    /// counters sees every task that got through.
    #[inline]
    pub(super) fn enter(&self, at: Nanos, has_parent: bool) -> bool {
        let mut accepted = self.accepted[shard()].lock();
        let enters = has_parent || !self.is_closed();
        if enters {
            accepted.add(at);
        }
        enters
    }

    pub(super) fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    pub(super) fn accepted(&self) -> Moments {
        let mut sum = Moments::default();
        self.accepted.iter().for_each(|shard| sum += *shard.lock());
        sum
    }
}
