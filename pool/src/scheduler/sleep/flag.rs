//! A request for the controller's attention that costs one load while it is already made.

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU8, fence};

const LOWERED: u8 = 0;
const FADING: u8 = 1;
const RAISED: u8 = 2;

#[derive(Default)]
pub(crate) struct Flag(AtomicU8);

impl Flag {
    /// True if it was down, and the caller must call the controller. The caller has fenced since it queued work.
    #[inline]
    #[must_use]
    pub(crate) fn raise(&self) -> bool {
        self.0.load(Relaxed) != RAISED && self.0.swap(RAISED, SeqCst) == LOWERED
    }

    pub(crate) fn is_up(&self) -> bool {
        self.0.load(Relaxed) != LOWERED
    }

    /// Lowers it unless it is still needed, and says whether it is up.
    pub(crate) fn lower(&self, is_needed: impl FnOnce() -> bool) -> bool {
        self.0.store(LOWERED, Relaxed);
        // Whoever saw it up, and so did not call, had queued their work before this fence.
        fence(SeqCst);
        let is_needed = is_needed();
        if is_needed {
            self.0.store(RAISED, Relaxed);
        }
        is_needed
    }

    /// Like [`Self::lower`], but only if nobody has raised it since the last call.
    pub(crate) fn fade(&self, is_needed: impl FnOnce() -> bool) -> bool {
        self.0
            .compare_exchange(RAISED, FADING, SeqCst, Relaxed)
            .is_ok()
            || self.lower(is_needed)
    }
}
