//! The state that a pool's handles, workers and controller share.

use std::any::Any;
use std::panic::Location;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::alarms::Alarms;
use super::directory::Entry;
use super::offload::Offloads;
use super::queues::{LanesGuard, Queues};
use super::settings::LiveSettings;
use super::shutdown::Shutdown;
use super::signals::{Signals, Urgency, Wakeups};
use super::status::Status;
use super::suspended::SuspendedLists;
use super::threads::Threads;
use super::{Hooks, launch};
use crate::clock::Nanos;
use crate::diagnosis::history::History;
use crate::kind::{KindFlags, Registry};
use crate::lane::Lanes;
use crate::stats::Ledger;

/// The body of the controller's thread. It is called again if the pool needs a new one.
pub(crate) type Control = Box<dyn Fn(&Arc<Shared>) + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) built_at: &'static Location<'static>,
    /// What its handles share, which this module does not know.
    pub(crate) owner: Mutex<Option<Weak<dyn Any + Send + Sync>>>,
    /// Workers that a caller will have work for as soon as its present wait ends.
    pub(crate) expected_workers: AtomicUsize,
    pub(super) entry: Entry,
    pub(crate) alarms: Alarms,
    pub(super) born_at: Nanos,
    pub(super) hooks: Hooks,
    pub(super) control: Control,
    pub(crate) settings: LiveSettings,
    pub(crate) kinds: Registry,
    pub(super) kind_flags: KindFlags,
    pub(super) queues: Queues,
    pub(crate) signals: CachePadded<Signals>,
    pub(super) suspended: SuspendedLists,
    pub(crate) ledger: CachePadded<Ledger>,
    pub(crate) threads: CachePadded<Threads>,
    pub(crate) offloads: Offloads,
    pub(crate) shutdown: Shutdown,
    pub(crate) status: Status,
    pub(crate) history: Mutex<History>,
}

impl Shared {
    /// Whoever makes a run startable through this must announce it afterwards.
    #[inline]
    pub(crate) fn lanes(self: &Arc<Self>) -> LanesGuard<'_> {
        self.queues.lock(self)
    }

    /// Changes the lanes in a way that may release runs, in their queues or in a worker's.
    pub(crate) fn change_lanes<T>(self: &Arc<Self>, change: impl FnOnce(&mut Lanes) -> T) -> T {
        let changed = change(&mut self.lanes());
        self.hand_over();
        changed
    }

    /// Call after unlocking the lanes, if a run may have come into a lane's queue or been released.
    pub(super) fn announce_lanes(self: &Arc<Self>) {
        if self.queues.has_startable_in_lanes() {
            self.announce(Urgency::Now);
        }
    }

    /// Starts the controller's timer for the diagnosis and for stuck tasks.
    pub(super) fn watch_for_stuck(&self) {
        if self.signals.activity.raise() {
            // The controller is the last to leave a pool, so this is no reason to start one.
            self.signals.controller.notify_if_running();
        }
    }

    pub(crate) fn has_start_hook(&self) -> bool {
        !self.hooks.on_worker_start.is_empty()
    }

    pub(crate) fn cores(&self) -> usize {
        static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        *CORES.get_or_init(crate::controller::cpu::parallelism)
    }

    pub(crate) fn age(&self, now: Nanos) -> Duration {
        Duration::from_nanos(now.saturating_sub(self.born_at))
    }

    /// Tells pools apart while they live.
    #[inline]
    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Wakeups for Arc<Shared> {
    #[inline]
    fn signals(&self) -> &Signals {
        &self.signals
    }

    #[inline]
    fn has_work(&self) -> bool {
        self.queues.has_startable()
    }

    #[inline(never)]
    fn wake_controller(&self) {
        if self.signals.controller.notify() {
            // A failure is counted, and the next call tries again.
            _ = launch::start_controller(self);
        }
    }
}
