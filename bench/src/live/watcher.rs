//! Records what the pool is doing, apart from its tasks.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::executor::Executor;
use super::threads::{self, WakeUps};
use crate::outcome::Recorder;

pub(super) struct Watcher<'a> {
    executor: &'a Executor,
    /// The process's threads that are not workers, if the system counts threads.
    other_threads: Option<usize>,
    /// The pool's age when the load began.
    head_start: Duration,
    starts: usize,
    resizes: u64,
    wake_ups: WakeUps,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(executor: &'a Executor) -> Self {
        let stats = executor.pool().map(littlepool::Pool::stats);
        let workers = executor.census.alive.load(Relaxed);
        Self {
            executor,
            other_threads: threads::count().map(|all| all.saturating_sub(workers)),
            head_start: stats
                .as_ref()
                .map_or(Duration::ZERO, littlepool::Stats::age),
            starts: executor.census.started.load(Relaxed),
            resizes: stats.map_or(0, |stats| stats.resizes()),
            wake_ups: WakeUps::default(),
        }
    }

    /// Records and returns the number of worker threads.
    pub(super) fn count_workers(&mut self, now: Duration, recorder: &mut Recorder) -> usize {
        let census = &self.executor.census;
        let by_system = self
            .other_threads
            .and_then(|others| threads::count()?.checked_sub(others));
        let workers = by_system.unwrap_or_else(|| census.alive.load(Relaxed));
        recorder.workers(now, workers);
        for _ in std::mem::replace(&mut self.starts, census.started.load(Relaxed))..self.starts {
            recorder.thread_start(now);
            if self.executor.pool().is_none() {
                recorder.resize(now);
            }
        }
        workers
    }

    /// Records what only the pool can tell.
    pub(super) fn ask_pool(&mut self, now: Duration, recorder: &mut Recorder) {
        let Some(stats) = self.executor.pool().map(littlepool::Pool::stats) else {
            return;
        };
        for _ in std::mem::replace(&mut self.resizes, stats.resizes())..self.resizes {
            recorder.resize(now);
        }
        if let Some(limit) = stats.limit() {
            recorder.limit(now, limit);
        }
        if let Some(forecast) = stats.forecast() {
            recorder.forecast(now + self.executor.warmup, forecast.rate());
        }
    }

    /// This reads a file for each thread, so it is for when the load has stopped.
    pub(super) fn count_wake_ups(&mut self, now: Duration, recorder: &mut Recorder) {
        recorder.wake_ups(now, self.wake_ups.since_last());
    }

    /// Records the limits that came and went between two questions.
    pub(super) fn read_log(&self, end: Duration, recorder: &mut Recorder) {
        for resize in self
            .executor
            .pool()
            .map(littlepool::Pool::resizes)
            .unwrap_or_default()
        {
            let at = resize.at().saturating_sub(self.head_start);
            if let Some(limit) = resize.limit().filter(|_| at <= end) {
                recorder.limit(at, limit);
            }
        }
    }
}
