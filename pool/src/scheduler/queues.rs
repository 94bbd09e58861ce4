//! The lock around the lanes, what can be known without it, and what must happen when it is let go.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

use super::signals::Wakeups;
use super::{Shared, offload};
use crate::lane::{LaneKey, Lanes};
use crate::sync::{Mutex, MutexGuard};

pub(super) struct Queues {
    pub default_lane: Arc<LaneKey>,
    /// Copies of the lanes' answers, written only when they change.
    has_startable: CachePadded<AtomicBool>,
    has_startable_in_lanes: CachePadded<AtomicBool>,
    lanes: CachePadded<Mutex<Lanes>>,
}

impl Queues {
    pub(super) fn new() -> Self {
        let (lanes, default_lane) = Lanes::new();
        Self {
            default_lane,
            has_startable: CachePadded::default(),
            has_startable_in_lanes: CachePadded::default(),
            lanes: CachePadded::new(Mutex::new(lanes)),
        }
    }

    #[inline]
    pub(super) fn lock<'a>(&'a self, shared: &'a Arc<Shared>) -> LanesGuard<'a> {
        LanesGuard {
            queues: self,
            shared,
            lanes: Some(self.lanes.lock()),
        }
    }

    #[inline]
    pub(super) fn has_startable(&self) -> bool {
        self.has_startable.load(Relaxed)
    }

    #[inline]
    pub(super) fn has_startable_in_lanes(&self) -> bool {
        self.has_startable_in_lanes.load(Relaxed)
    }
}

pub(crate) struct LanesGuard<'a> {
    queues: &'a Queues,
    shared: &'a Arc<Shared>,
    /// `None` only while dropping.
    lanes: Option<MutexGuard<'a, Lanes>>,
}

impl Deref for LanesGuard<'_> {
    type Target = Lanes;

    #[inline]
    fn deref(&self) -> &Lanes {
        self.lanes.as_ref().expect("the lock is held until drop")
    }
}

impl DerefMut for LanesGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Lanes {
        self.lanes.as_mut().expect("the lock is held until drop")
    }
}

impl Drop for LanesGuard<'_> {
    fn drop(&mut self) {
        for (copy, value) in [
            (&self.queues.has_startable, self.has_startable()),
            (
                &self.queues.has_startable_in_lanes,
                self.has_startable_in_lanes(),
            ),
        ] {
            if copy.load(Relaxed) != value {
                copy.store(value, Relaxed);
            }
        }
        let notices = self.take_notices();
        self.lanes = None;
        if let Some(notices) = notices {
            for (room, listeners) in notices.room {
                room.notify(listeners);
            }
            if notices.timer_moved {
                self.shared.wake_controller();
            }
            offload::cancel(self.shared, notices.cancellations);
        }
    }
}
