//! The state that a pool's handles, workers and controller share, and the lock around its lanes.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::{Arc, Weak};
use std::task::Waker;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::deque::Stealers;
use super::reactor::Reactor;
use super::recalls::Recalls;
use super::settings::{Hooks, LiveSettings};
use super::sleep::{Signals, Urgency, Wakeups};
use super::status::Status;
use super::suspended::SuspendedLists;
use super::timers::{AT_ONCE, Duty};
use crate::clock::{self, Nanos};
use crate::diagnosis::history::History;
use crate::events;
use crate::kind::{KindFlags, KindId, KindTable};
use crate::lane::{DEFAULT_LANE, Event, LaneId, Lanes, Startable};
use crate::stats::Ledger;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{self, AtomicBool, AtomicU8, Mutex, MutexGuard, rank};
use crate::threads::{Offload, Role, Threads, UserCode};

/// The body of the controller's thread. It is called again if the pool needs a new one.
pub(crate) type Control = Box<dyn Fn(&Arc<Shared>) + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) built_at: &'static Location<'static>,
    pub(super) born_at: Nanos,
    /// Its place in the directory of pools.
    pub(super) number: u32,
    /// What its handles share, which this module does not know.
    pub(crate) owner: Mutex<Option<Weak<dyn Any + Send + Sync>>>,
    pub(super) hooks: Hooks,
    pub(super) control: Control,
    pub(crate) settings: LiveSettings,
    pub(crate) kinds: KindTable,
    pub(super) kind_flags: KindFlags,
    pub(super) notices: CachePadded<WorkerNotices>,

    pub(super) lanes: CachePadded<Mutex<Lanes, { rank::LANES }>>,
    /// A copy of [`Lanes::startable`], written under their lock.
    pub(super) startable: CachePadded<AtomicU8>,
    pub(super) stealers: CachePadded<Stealers>,
    pub(super) suspended: SuspendedLists<Self>,
    pub(crate) signals: CachePadded<Signals>,

    pub(crate) reactor: Reactor,
    pub(crate) threads: Arc<Threads>,
    pub(super) offload: Arc<Offload>,
    pub(crate) ledger: CachePadded<Ledger>,
    pub(crate) status: Status,
    pub(crate) history: Mutex<History>,
}

/// What workers read for each run, and others seldom write.
#[derive(Default)]
pub(super) struct WorkerNotices {
    /// A timed shutdown has run out, so every run is cancelled instead of served.
    pub is_cancelling: AtomicBool,
    pub has_pool_limits: AtomicBool,
    pub recalls: Recalls,
}

impl Shared {
    #[inline]
    #[track_caller]
    pub(crate) fn lanes(self: &Arc<Self>) -> LanesGuard<'_> {
        LanesGuard::new(self, self.lanes.lock())
    }

    #[inline]
    pub(super) fn startable(&self) -> Startable {
        match self.startable.load(Acquire) {
            0 => Startable::Nothing,
            1 => Startable::OnlyDefault,
            _ => Startable::Others,
        }
    }

    /// Whether a worker may put the run in its deque. A stale answer is put right by a recall.
    #[inline]
    pub(super) fn is_direct(&self, lane: LaneId, kind: KindId, is_fresh: bool) -> bool {
        lane == DEFAULT_LANE
            && !self.kind_flags.is_held(kind)
            && !(is_fresh && self.notices.has_pool_limits.load(Relaxed))
    }

    #[inline]
    pub(super) fn is_cancelling(&self) -> bool {
        self.notices.is_cancelling.load(Acquire)
    }

    /// Runs user code on a thread that can afford to hang.
    pub(crate) fn offload(
        self: &Arc<Self>,
        code: UserCode,
        job: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) {
        self.offload_from(self.built_at, code, job);
    }

    pub(super) fn offload_from(
        self: &Arc<Self>,
        location: &'static Location<'static>,
        code: UserCode,
        job: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) {
        let shared = Arc::clone(self);
        self.offload.submit(code, location, move || job(&shared));
        self.note_activity();
    }

    /// Has the controller look out for stuck tasks and other trouble, until the pool is idle again.
    #[inline]
    pub(super) fn note_activity(&self) {
        if self.signals.activity.raise() {
            self.signals.timers.set(Duty::Report, AT_ONCE);
        }
    }

    pub(crate) fn has_start_hook(&self) -> bool {
        !self.hooks.on_worker_start.is_empty()
    }

    pub(crate) fn age(&self, now: Nanos) -> Duration {
        Duration::from_nanos(now.saturating_sub(self.born_at))
    }

    /// Tells pools apart while they live.
    #[inline]
    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub(super) fn start_controller(self: &Arc<Self>) -> std::io::Result<()> {
        let (shared, at_exit) = (Arc::clone(self), Arc::clone(self));
        let control = move |_| (shared.control)(&shared);
        let exit = move || {
            at_exit.note_progress();
            // Its successor, if it has one, may be waiting to be the last thread.
            at_exit.signals.timers.set(Duty::StartWorkers, AT_ONCE);
        };
        let spawned = self.threads.spawn(Role::Controller, None, control, exit);
        spawned.inspect_err(|_| {
            self.signals.timers.release_thread();
            _ = self.signals.backlog.lower(|| false);
            self.threads.note_failure(clock::now());
        })
    }

    /// The pool may have become idle, or a thread has ended.
    pub(super) fn note_progress(self: &Arc<Self>) {
        self.lanes().waiters.wake_all(Event::Progress);
    }
}

impl Wakeups for Arc<Shared> {
    #[inline]
    fn signals(&self) -> &Signals {
        &self.signals
    }

    #[inline]
    fn has_work_in_lanes(&self) -> bool {
        self.startable() != Startable::Nothing
    }

    #[inline]
    fn has_work_in_deques(&self) -> bool {
        self.stealers.have_runs()
    }

    #[inline(never)]
    fn call_controller(&self, duty: Duty, at: Nanos) {
        if self.signals.timers.set_and_claim_thread(duty, at)
            && let Err(error) = self.start_controller()
        {
            // The next call tries again.
            events::start_failed(&self.name, &error);
        }
    }
}

/// Releasing it publishes what is startable and finds a worker for that. Only then does it wake
/// the wakers and set the timers that the lanes have collected.
pub(crate) struct LanesGuard<'a> {
    shared: &'a Arc<Shared>,
    /// `None` only while dropping.
    lanes: Option<MutexGuard<'a, Lanes, { rank::LANES }>>,
}

impl<'a> LanesGuard<'a> {
    #[inline]
    pub(super) fn new(
        shared: &'a Arc<Shared>,
        lanes: MutexGuard<'a, Lanes, { rank::LANES }>,
    ) -> Self {
        let lanes = Some(lanes);
        Self { shared, lanes }
    }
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
        let (shared, startable) = (self.shared, self.startable());
        if shared.startable() != startable {
            shared.startable.store(startable as u8, Release);
        }
        let notices = self.take_notices();
        self.lanes = None;
        sync::assert_no_lock_is_held();

        if startable != Startable::Nothing {
            shared.announce(Urgency::Now);
        }
        if let Some(notices) = notices {
            for (lane, at) in notices.timers {
                shared.call_controller(Duty::Lane(lane), at);
            }
            notices.wakers.into_iter().for_each(Waker::wake);
        }
    }
}
