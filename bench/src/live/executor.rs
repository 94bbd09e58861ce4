//! The pool under test.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use littlepool::Pool;
use littlepool::sizing::{Forecast, Observation, Policy};
use littlepool::unstable::Settings;
use tokio::runtime::{self, Runtime};

use super::threads;
use crate::sim::Contender;

const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// A littlepool or tokio's blocking pool, ready for one run.
#[derive(Debug)]
pub struct Executor {
    engine: Engine,
    pub(super) settings: Settings,
    pub(super) warmup: Duration,
    pub(super) census: Arc<Census>,
    threads_before: Option<usize>,
}

#[derive(Debug)]
enum Engine {
    Littlepool(Pool),
    Tokio(Runtime),
}

/// What the workers' own hooks have counted.
#[derive(Debug, Default)]
pub(super) struct Census {
    pub started: AtomicUsize,
    pub alive: AtomicUsize,
}

/// Submits tasks, from outside or from another task.
#[derive(Debug)]
pub(super) enum Submitter {
    Littlepool(littlepool::Spawner),
    Tokio(runtime::Handle),
}

impl Executor {
    /// Starts a pool whose workers each take `warmup` to start. [`Contender::OnDemand`] is tokio's
    /// `spawn_blocking`.
    pub fn new(contender: Contender, mut settings: Settings, warmup: Duration) -> Result<Self> {
        let threads_before = threads::count();
        let census = Arc::new(Census::default());
        let (starts, stops) = (Arc::clone(&census), Arc::clone(&census));
        let on_start = move || {
            starts.started.fetch_add(1, Relaxed);
            starts.alive.fetch_add(1, Relaxed);
            thread::sleep(warmup);
        };
        let on_stop = move || {
            stops.alive.fetch_sub(1, Relaxed);
        };
        if let Contender::Fixed(size) = contender {
            settings = settings.with_workers(size, size);
        }

        let engine = if let Contender::OnDemand = contender {
            settings.max = settings.max_surging;
            let mut builder = runtime::Builder::new_current_thread();
            builder.max_blocking_threads(settings.max);
            Engine::Tokio(
                builder
                    .on_thread_start(on_start)
                    .on_thread_stop(on_stop)
                    .build()?,
            )
        } else {
            let mut builder = Pool::builder()
                .on_worker_start(on_start)
                .on_worker_stop(on_stop);
            if settings.max == settings.max_surging {
                builder = builder.workers(settings.min..=settings.max);
            }
            if let Some(target) = settings.wait_target {
                builder = builder.wait_target(target);
            }
            if let Some(time) = settings.keep_alive {
                builder = builder.keep_alive(time);
            }
            if let Contender::Sized(Some(policy)) = contender {
                builder = builder.policy(Boxed(policy));
            }
            Engine::Littlepool(builder.build()?)
        };
        Ok(Self {
            engine,
            settings,
            warmup,
            census,
            threads_before,
        })
    }

    /// The pool, if it is a littlepool.
    pub fn pool(&self) -> Option<&Pool> {
        match &self.engine {
            Engine::Littlepool(pool) => Some(pool),
            Engine::Tokio(_) => None,
        }
    }

    pub(super) fn submitter(&self) -> Submitter {
        match &self.engine {
            Engine::Littlepool(pool) => Submitter::Littlepool(pool.spawner()),
            Engine::Tokio(runtime) => Submitter::Tokio(runtime.handle().clone()),
        }
    }

    pub(super) fn stop(self) {
        match self.engine {
            Engine::Littlepool(pool) => drop(pool.shutdown_timeout(TIME_TO_STOP)),
            Engine::Tokio(runtime) => runtime.shutdown_timeout(TIME_TO_STOP),
        }
        // A thread that lingers would be missed from the next run's count when it went.
        let deadline = Instant::now() + Duration::from_millis(200);
        while threads::count() > self.threads_before && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Submitter {
    /// A task that is refused is dropped, which is how the run learns of it.
    pub(super) fn submit(&self, task: impl FnOnce() + Send + 'static) {
        match self {
            Self::Littlepool(spawner) => drop(spawner.execute(task)),
            Self::Tokio(handle) => drop(handle.spawn_blocking(task)),
        }
    }
}

struct Boxed(Box<dyn Policy>);

impl Policy for Boxed {
    fn workers(&mut self, observation: &Observation) -> usize {
        self.0.workers(observation)
    }

    fn forecast(&self) -> Option<Forecast> {
        self.0.forecast()
    }
}
