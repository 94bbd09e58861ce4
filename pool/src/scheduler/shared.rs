//! The state that a pool's handles, workers and controller share.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;
use event_listener::Event;
use parking_lot::Mutex;

use super::alarm::Flag;
use super::crew::Crew;
use super::door::Door;
use super::gate::Gate;
use super::observe::Status;
use super::queues::Queues;
use super::shutdown::Timeout;
use super::signals::{Signals, Wakeups};
use super::suspended::Suspended;
use super::threads::Threads;
use super::{Hooks, PoolSettings};
use crate::clock::{self, Nanos};
use crate::sizing::Resize;
use crate::stats::Ledger;
use crate::{SetupError, events};

/// The body of the controller's thread. It is called again if the pool needs a new one.
type Control = Box<dyn Fn(&Arc<Shared>) + Send + Sync>;

/// What is fixed when a pool is built.
pub(crate) struct Launch {
    pub name: String,
    /// If set, every worker has exactly this name, or none, in place of a numbered one.
    pub worker_name: Option<Option<String>>,
    pub stack_size: Option<usize>,
    pub hooks: Hooks,
    pub control: Control,
}

pub(crate) struct Shared {
    pub(crate) name: String,
    pub(crate) born_at: Nanos,
    pub(super) worker_name: Option<Option<String>>,
    pub(super) stack_size: Option<usize>,
    pub(super) hooks: Hooks,
    pub(super) control: Control,
    wait_target: AtomicU64,
    /// A timed shutdown has run out, so every run is cancelled instead of served.
    pub(super) is_cancelling: AtomicBool,
    /// The workers that a deadline can count on: the maximum, or fewer at a limit.
    pub(super) attainable_workers: AtomicUsize,
    /// Up while the controller must look out for stuck tasks.
    pub(crate) activity: Flag,

    pub(super) queues: CachePadded<Queues>,
    pub(crate) signals: CachePadded<Signals>,
    pub(super) gate: CachePadded<Gate>,
    pub(super) door: Door,
    pub(super) suspended: Suspended,
    pub(super) ledger: CachePadded<Ledger>,

    /// Notified when the pool may have become idle, a thread has ended, or a timeout has passed.
    pub(super) progress: Event,
    pub(super) timeouts: Mutex<Vec<Timeout>>,
    pub(super) threads: Mutex<Threads>,
    pub(super) status: Mutex<Status>,
    settings: Mutex<PoolSettings>,
}

impl Shared {
    /// Starts the controller and the minimum of workers, and waits for their start hooks.
    pub(crate) fn launch(launch: Launch, settings: PoolSettings) -> Result<Arc<Self>, SetupError> {
        settings.validate().map_err(SetupError::invalid)?;
        let Launch {
            name,
            worker_name,
            stack_size,
            hooks,
            control,
        } = launch;
        let range = settings.worker_range();
        let shared = Arc::new(Self {
            name,
            born_at: clock::now(),
            worker_name,
            stack_size,
            hooks,
            control,
            wait_target: AtomicU64::new(clock::nanos(settings.wait_target)),
            is_cancelling: AtomicBool::new(false),
            attainable_workers: AtomicUsize::new(*range.end()),
            activity: Flag::default(),
            queues: CachePadded::new(Queues::new()),
            signals: CachePadded::new(Signals::new(Crew::new(range.clone()))),
            gate: CachePadded::new(Gate::new()),
            door: Door::default(),
            suspended: Suspended::default(),
            ledger: CachePadded::new(Ledger::new()),
            progress: Event::new(),
            timeouts: Mutex::default(),
            threads: Mutex::default(),
            status: Mutex::new(Status::new(*range.start())),
            settings: Mutex::new(settings.clone()),
        });
        shared.lanes().configure(settings.sharing, clock::now());
        match shared.start_first_threads() {
            Ok(()) => Ok(shared),
            Err(error) => {
                shared.signals.crew.wind_down();
                Err(SetupError::no_thread(error))
            }
        }
    }

    pub(crate) fn settings(&self) -> PoolSettings {
        self.settings.lock().clone()
    }

    /// Changes the settings at once, or not at all if they would be invalid.
    pub(crate) fn configure(
        self: &Arc<Self>,
        change: impl FnOnce(&mut PoolSettings),
    ) -> Result<(), SetupError> {
        let mut current = self.settings.lock();
        let mut settings = current.clone();
        change(&mut settings);
        settings.validate().map_err(SetupError::invalid)?;
        let crew = &self.signals.crew;
        let from = crew.headcount().target;
        crew.set_range(settings.worker_range());
        let to = crew.headcount().target;
        self.wait_target
            .store(clock::nanos(settings.wait_target), Relaxed);
        self.attainable_workers
            .store(*settings.worker_range().end(), Relaxed);
        // The lanes are locked first, so that two changes reach them in the same order.
        let mut lanes = self.lanes();
        lanes.configure(settings.sharing.clone(), clock::now());
        *current = settings;
        drop(current);
        drop(lanes);
        self.announce_lanes();
        if from != to {
            self.log(Resize::by_hand(self.age(clock::now()), from, to));
        }
        if !crew.headcount().is_winding_down {
            self.start_workers(0);
            self.ring();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn wait_target(&self) -> Nanos {
        self.wait_target.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_cancelling(&self) -> bool {
        self.is_cancelling.load(Acquire)
    }

    /// A worker is awake. Only someone who listens for stuck tasks pays for the timer.
    pub(super) fn note_activity(self: &Arc<Self>) {
        if events::are_stuck_tasks_wanted() && self.activity.raise() {
            self.ring();
        }
    }
}

impl Wakeups for Arc<Shared> {
    #[inline]
    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn has_work(&self) -> bool {
        self.gate.has_startable() || self.queues.has_work()
    }

    #[inline(never)]
    fn ring(&self) {
        if self.signals.bell.ring() {
            // A failure is counted, and the next ring tries again.
            _ = self.start_controller();
        }
    }
}
