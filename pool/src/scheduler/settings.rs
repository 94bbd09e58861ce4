//! What a pool is built with.

use std::ops::RangeInclusive;
use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{self, Nanos};
use crate::error::BoxError;
use crate::lane::Sharing;
use crate::sizing::reading::Settings;
use crate::task::TaskReport;
use crate::unwind;

/// Systems run out of memory maps soon after this, and Rust then aborts in the new thread.
pub(crate) const MOST_WORKERS: usize = 10_000;

/// The settings that can change while the pool runs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PoolSettings {
    pub workers: RangeInclusive<usize>,
    pub wait_target: Duration,
    pub keep_alive: Option<Duration>,
    pub stuck_after: Duration,
    pub sharing: Sharing,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self {
            workers: 1..=512,
            wait_target: Duration::from_millis(10),
            keep_alive: None,
            stuck_after: Duration::from_secs(10),
            sharing: Sharing::default(),
        }
    }
}

impl PoolSettings {
    pub(crate) fn validate(&self) -> Result<(), String> {
        let workers = &self.workers;
        if workers.is_empty() {
            Err(format!(
                "the worker range {workers:?} is empty: its minimum must not be above its maximum"
            ))
        } else if *workers.end() == 0 {
            Err(format!(
                "the worker range {workers:?} allows no worker: its maximum must be at least 1"
            ))
        } else if *workers.start() > MOST_WORKERS {
            Err(format!(
                "the worker range {workers:?} is too high: a pool has at most {MOST_WORKERS} workers"
            ))
        } else {
            self.sharing.validate()
        }
    }

    pub(super) fn worker_range(&self) -> RangeInclusive<usize> {
        *self.workers.start()..=MOST_WORKERS.min(*self.workers.end())
    }

    pub(crate) fn for_sizing(&self) -> Settings {
        let (min, max) = self.worker_range().into_inner();
        Settings {
            min,
            max,
            wait_target: self.wait_target,
            keep_alive: self.keep_alive,
        }
    }
}

/// A pool's settings while it runs.
pub(crate) struct LiveSettings {
    all: Mutex<PoolSettings>,
    /// A copy, which every run reads.
    wait_target: AtomicU64,
}

impl LiveSettings {
    pub(super) fn new(settings: PoolSettings) -> Self {
        Self {
            wait_target: AtomicU64::new(clock::nanos(settings.wait_target)),
            all: Mutex::new(settings),
        }
    }

    pub(crate) fn get(&self) -> PoolSettings {
        self.all.lock().clone()
    }

    #[inline]
    pub(super) fn wait_target(&self) -> Nanos {
        self.wait_target.load(Relaxed)
    }

    /// Returns the new settings, or changes nothing if they would be invalid.
    pub(super) fn change(
        &self,
        change: impl FnOnce(&mut PoolSettings),
    ) -> Result<PoolSettings, String> {
        let mut current = self.all.lock();
        let mut settings = current.clone();
        change(&mut settings);
        settings.validate()?;
        self.wait_target
            .store(clock::nanos(settings.wait_target), Relaxed);
        current.clone_from(&settings);
        Ok(settings)
    }
}

type StartHook = Box<dyn Fn() -> Result<(), BoxError> + Send + Sync>;
type TaskEndHook = Box<dyn Fn(&TaskReport) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    pub on_worker_start: Vec<StartHook>,
    pub on_worker_stop: Vec<Box<dyn Fn() + Send + Sync>>,
    pub on_task_end: Vec<TaskEndHook>,
    /// Where the first hook of each sort was added.
    pub start_location: Option<&'static Location<'static>>,
    pub stop_location: Option<&'static Location<'static>>,
}

impl Hooks {
    pub(super) fn start_worker(&self) -> Result<(), BoxError> {
        let started = unwind::catch(|| self.on_worker_start.iter().try_for_each(|hook| hook()));
        started.unwrap_or_else(|payload| {
            let message = unwind::message(&payload).unwrap_or("no message");
            let error = format!("the start hook panicked: {message}");
            unwind::discard(payload);
            Err(error.into())
        })
    }
}
