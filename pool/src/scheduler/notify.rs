//! How the controller is woken, and how it is known whether it has a thread.

use std::time::Duration;

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicU8, Condvar, Mutex, fence};

#[derive(Default)]
struct State {
    is_notified: bool,
    is_running: bool,
}

#[derive(Default)]
pub(crate) struct Notify {
    state: Mutex<State>,
    changed: Condvar,
}

impl Notify {
    /// Wakes the controller. True if it has no thread, and the caller must start one.
    #[must_use]
    pub(super) fn notify(&self) -> bool {
        let was_running = {
            let mut state = self.state.lock();
            state.is_notified = true;
            std::mem::replace(&mut state.is_running, true)
        };
        self.changed.notify_one();
        !was_running
    }

    /// For news that is no reason to start a thread.
    pub(super) fn notify_if_running(&self) {
        self.state.lock().is_notified = true;
        self.changed.notify_one();
    }

    /// Waits for a notification since the last wait, or for the timeout.
    pub(crate) fn wait(&self, timeout: Option<Duration>) {
        let mut state = self.state.lock();
        if !state.is_notified {
            match timeout {
                Some(timeout) => _ = self.changed.wait_for(&mut state, timeout),
                None => self.changed.wait(&mut state),
            }
        }
        state.is_notified = false;
    }

    /// Lets the controller's thread end, unless it was notified since its last wait.
    pub(crate) fn try_leave(&self) -> bool {
        let mut state = self.state.lock();
        state.is_running = state.is_notified;
        !state.is_running
    }

    /// The thread that [`Self::notify`] asked for did not start, so the next call asks again.
    pub(super) fn stand_down(&self) {
        self.state.lock().is_running = false;
    }
}

const LOWERED: u8 = 0;
const FADING: u8 = 1;
const RAISED: u8 = 2;

/// A request for the controller's attention that costs one load while it is already made.
#[derive(Default)]
pub(crate) struct Flag(AtomicU8);

impl Flag {
    /// True if it was down, and the caller must notify. The caller has fenced since it queued work.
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
        // Whoever saw it up, and so did not notify, had queued their work before this fence.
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
