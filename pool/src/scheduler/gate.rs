//! The lock around the lanes, and what must happen when it is let go.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::{Backoff, CachePadded};
use parking_lot::{Mutex, MutexGuard};

use super::Shared;
use super::job::Run;
use super::signals::{Urgency, Wakeups};
use crate::clock::Nanos;
use crate::lane::Lanes;

/// Tries at the lock before the thread gives up its core: a few microseconds in all.
const SPINS: usize = 8;

pub(super) struct Gate {
    /// Mirrors of the lanes' state, so that a pool without lanes never takes the lock.
    is_engaged: AtomicBool,
    has_startable: CachePadded<AtomicBool>,
    lanes: Mutex<Lanes<Run>>,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            is_engaged: AtomicBool::new(false),
            has_startable: CachePadded::default(),
            lanes: Mutex::new(Lanes::new()),
        }
    }

    /// Settling a loan takes longer than the mutex spins for, and less than yielding the core does.
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Lanes<Run>> {
        let backoff = Backoff::new();
        for _ in 0..SPINS {
            if let Some(lanes) = self.lanes.try_lock() {
                return lanes;
            }
            backoff.spin();
        }
        self.lanes.lock()
    }

    #[inline]
    pub(super) fn is_engaged(&self) -> bool {
        self.is_engaged.load(Relaxed)
    }

    #[inline]
    pub(super) fn has_startable(&self) -> bool {
        self.has_startable.load(Relaxed)
    }
}

pub(crate) struct LanesGuard<'a> {
    shared: &'a Arc<Shared>,
    /// `None` only while dropping.
    lanes: Option<MutexGuard<'a, Lanes<Run>>>,
}

impl Shared {
    /// Locks the lanes, with every count exact. Whoever makes a run startable through this must
    /// announce it afterwards.
    pub(crate) fn lanes(self: &Arc<Self>) -> LanesGuard<'_> {
        let mut lanes = self.lanes_with_loans_out();
        lanes.recall_all();
        lanes
    }

    /// The same for the steps of a run, which recall loans themselves when they must.
    #[inline]
    pub(super) fn lanes_with_loans_out(self: &Arc<Self>) -> LanesGuard<'_> {
        LanesGuard {
            shared: self,
            lanes: Some(self.gate.lock()),
        }
    }

    /// Changes the lanes in a way that may release runs.
    pub(crate) fn change_lanes<T>(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Lanes<Run>) -> T,
    ) -> T {
        let changed = change(&mut self.lanes());
        self.announce_lanes();
        changed
    }

    /// Releases the paced lanes that are due and forgets unused ones. Says when the next is due.
    pub(crate) fn tend_lanes(self: &Arc<Self>, now: Nanos) -> Option<Nanos> {
        self.change_lanes(|lanes| {
            lanes.sweep(now);
            lanes.release_due(now)
        })
    }

    pub(super) fn announce_lanes(self: &Arc<Self>) {
        if self.gate.has_startable() {
            self.announce(Urgency::Now);
        }
    }
}

impl Deref for LanesGuard<'_> {
    type Target = Lanes<Run>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        self.lanes.as_ref().expect("the lock is held until drop")
    }
}

impl DerefMut for LanesGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.lanes.as_mut().expect("the lock is held until drop")
    }
}

impl Drop for LanesGuard<'_> {
    fn drop(&mut self) {
        let gate = &self.shared.gate;
        for (mirror, value) in [
            (&gate.is_engaged, self.is_engaged()),
            (&*gate.has_startable, self.has_startable()),
        ] {
            if mirror.load(Relaxed) != value {
                mirror.store(value, Relaxed);
            }
        }
        let notices = self.take_notices();
        self.lanes = None;
        if let Some(notices) = notices {
            for (room, listeners) in notices.room {
                room.notify(listeners);
            }
            if notices.timer_moved {
                self.shared.ring();
            }
        }
    }
}
