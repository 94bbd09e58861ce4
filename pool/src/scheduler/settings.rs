//! What a pool is built with.

use std::ops::RangeInclusive;
use std::panic::Location;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::clock::{self, Nanos};
use crate::error::BoxError;
use crate::lane::Sharing;
use crate::sizing::reading::Settings;
use crate::sync::Mutex;
use crate::task::TaskReport;
use crate::unwind;

/// Systems run out of memory maps soon after this, and Rust then aborts in the new thread.
pub(crate) const MOST_WORKERS: usize = 10_000;

/// The settings that can change while the pool runs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PoolSettings {
    /// `None` unless the user set it, as is the next.
    pub workers: Option<RangeInclusive<usize>>,
    pub wait_target: Option<Duration>,
    pub keep_alive: Option<Duration>,
    pub stuck_after: Duration,
    pub sharing: Sharing,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self {
            workers: None,
            wait_target: None,
            keep_alive: None,
            stuck_after: Duration::from_secs(10),
            sharing: Sharing::default(),
        }
    }
}

impl PoolSettings {
    pub(crate) fn validate(&self) -> Result<(), String> {
        let Some(workers) = &self.workers else {
            return self.sharing.validate();
        };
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

    pub(crate) fn worker_range(&self) -> RangeInclusive<usize> {
        let Settings { min, max, .. } = self.for_sizing();
        min..=max
    }

    /// Whether a ready run gets a new worker at once.
    pub(super) fn is_eager(&self) -> bool {
        self.wait_target.is_none()
    }

    pub(crate) fn for_sizing(&self) -> Settings {
        let settings = Settings {
            wait_target: self.wait_target,
            keep_alive: self.keep_alive,
            ..Settings::DEFAULT
        };
        match &self.workers {
            Some(range) => settings.with_workers(*range.start(), MOST_WORKERS.min(*range.end())),
            None => settings,
        }
    }
}

/// A pool's settings while it runs.
pub(crate) struct LiveSettings {
    all: Mutex<PoolSettings>,
    /// The wait past which a run is late. Every run reads it.
    wait_target: AtomicU64,
}

impl LiveSettings {
    pub(super) fn new(settings: PoolSettings) -> Self {
        Self {
            wait_target: AtomicU64::new(clock::nanos(settings.for_sizing().target())),
            all: Mutex::new(settings),
        }
    }

    pub(crate) fn get(&self) -> PoolSettings {
        self.all.lock().clone()
    }

    #[inline]
    pub(crate) fn wait_target(&self) -> Nanos {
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
            .store(clock::nanos(settings.for_sizing().target()), Relaxed);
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
