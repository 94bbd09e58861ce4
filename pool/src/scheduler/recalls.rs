//! How workers learn that runs have ceased to be direct, so that they return to the lanes.
//!
//! A worker clears its meter, fences, and reads the count. Whoever recalls raises the count,
//! fences, and reads the meters. So the lanes will hear of the end of any run found in a meter.

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicUsize, fence};

#[derive(Default)]
pub(super) struct Recalls(AtomicUsize);

impl Recalls {
    /// Call under the lanes' lock.
    pub(super) fn add(&self) {
        self.0.fetch_add(1, Relaxed);
        fence(SeqCst);
    }

    /// Call under the lanes' lock.
    pub(super) fn count(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn count_after_run(&self) -> usize {
        fence(SeqCst);
        self.0.load(Relaxed)
    }
}
