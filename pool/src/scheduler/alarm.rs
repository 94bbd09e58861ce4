//! How the controller is woken, and how it is known whether it has a thread.

use std::time::Duration;

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU8, Condvar, Mutex, fence};

#[derive(Default)]
struct State {
    has_rung: bool,
    is_attended: bool,
}

#[derive(Default)]
pub(crate) struct Bell {
    state: Mutex<State>,
    rung: Condvar,
}

impl Bell {
    /// Wakes the controller. True if it has no thread, and the caller must start one.
    #[must_use]
    pub(super) fn ring(&self) -> bool {
        let was_attended = {
            let mut state = self.state.lock();
            state.has_rung = true;
            std::mem::replace(&mut state.is_attended, true)
        };
        self.rung.notify_one();
        !was_attended
    }

    /// For news that is no reason to start a thread.
    pub(super) fn ring_if_attended(&self) {
        self.state.lock().has_rung = true;
        self.rung.notify_one();
    }

    /// Waits for a ring since the last wait, or for the timeout.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let mut state = self.state.lock();
        if !state.has_rung {
            match timeout {
                Some(timeout) => _ = self.rung.wait_for(&mut state, timeout),
                None => self.rung.wait(&mut state),
            }
        }
        state.has_rung = false;
    }

    /// Lets the controller's thread end, unless the bell has rung since its last wait.
    pub(crate) fn try_leave(&self) -> bool {
        let mut state = self.state.lock();
        state.is_attended = state.has_rung;
        !state.is_attended
    }

    /// The thread that [`Self::ring`] asked for did not start, so the next ring asks again.
    pub(super) fn stand_down(&self) {
        self.state.lock().is_attended = false;
    }
}

const LOWERED: u8 = 0;
const FADING: u8 = 1;
const RAISED: u8 = 2;

/// A request for the controller's attention that costs one load while it is already made.
#[derive(Default)]
pub(crate) struct Flag(AtomicU8);

impl Flag {
    /// True if it was down, and the caller must ring. The caller has fenced since it queued work.
    #[inline]
    #[must_use]
    pub(super) fn raise(&self) -> bool {
        self.0.load(Relaxed) != RAISED && self.0.swap(RAISED, SeqCst) == LOWERED
    }

    pub(crate) fn is_up(&self) -> bool {
        self.0.load(Relaxed) != LOWERED
    }

    /// Lowers it unless it is still needed, and says whether it is up.
    pub(crate) fn lower(&self, is_needed: impl FnOnce() -> bool) -> bool {
        self.0.store(LOWERED, Relaxed);
        // Whoever saw it up, and so did not ring, had queued their work before this fence.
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
