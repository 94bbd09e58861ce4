//! The loop that submits tasks on time and collects their reports.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;

use super::executor::Executor;
use super::task::{Report, Stage, Waiter};
use super::watcher::Watcher;
use super::{MAX_BACKLOG, Played, Progress, compute};
use crate::figures;
use crate::load::{Arrival, Clients, Load};
use crate::outcome::{Recorder, nanos};

/// How often threads are counted and reports collected.
const TICK: Duration = Duration::from_millis(5);
/// How often the pool is asked for its statistics, and progress is reported.
const SLOW_TICK: Duration = Duration::from_millis(50);

pub(super) struct Player<'a> {
    load: Load,
    next: Option<Arrival>,
    max_workers: usize,
    watcher: Watcher<'a>,
    recorder: Recorder,
    lateness: Histogram<u64>,
    reports: Vec<Report>,
    finished: u64,
    dropped: u64,
    stage: Arc<Stage>,
}

impl<'a> Player<'a> {
    pub(super) fn new(mut load: Load, executor: &'a Executor) -> Self {
        compute::calibrate();
        let stage = Stage::new(executor.submitter(), &load.dependency);
        Self {
            next: load.arrivals.next(),
            max_workers: executor.settings.max,
            recorder: Recorder::new(executor.settings.target(), load.scored_from),
            lateness: Histogram::new_with_bounds(1, u64::MAX / 2, 2).expect("the bounds are valid"),
            reports: Vec::new(),
            finished: 0,
            dropped: 0,
            load,
            watcher: Watcher::new(executor),
            stage,
        }
    }

    pub(super) fn play(
        mut self,
        on_progress: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<Played> {
        let end = self.run(on_progress);
        self.stage.end();
        let end = end?;
        self.watcher.read_log(end, &mut self.recorder);
        while self.collect() > 0 {
            self.check_for_deadlock()?;
            thread::sleep(TICK);
        }
        Ok(Played {
            outcome: self.recorder.finish(end),
            late_p99: Duration::from_nanos(self.lateness.value_at_quantile(0.99)),
        })
    }

    /// Returns the time at which the run ended.
    fn run(&mut self, on_progress: &mut dyn FnMut(Progress) -> Result<()>) -> Result<Duration> {
        let mut next_slow_tick = Duration::ZERO;
        loop {
            let now = self.stage.now();
            if self.load.cut_off && now >= self.load.length {
                return Ok(self.load.length);
            }
            let workers = self.watcher.count_workers(now, &mut self.recorder);
            let unfinished = self.collect();
            self.check_health(unfinished)?;
            let is_spent = unfinished == 0 && self.next_due().is_none();
            if is_spent && now >= self.load.length {
                return Ok(self.stage.now());
            }
            if now >= next_slow_tick {
                next_slow_tick = now + SLOW_TICK;
                self.watcher.ask_pool(now, &mut self.recorder);
                if is_spent {
                    self.watcher.count_wake_ups(now, &mut self.recorder);
                }
                on_progress(Progress {
                    elapsed: now,
                    finished: self.finished,
                    workers,
                })?;
            }
            let changes = &mut self.load.dependency.slots;
            let due = changes.partition_point(|&(from, _)| from <= now);
            if let Some((_, slots)) = changes.drain(..due).next_back() {
                self.stage.dependency.set_slots(slots);
            }
            self.submit_until(self.stage.now() + TICK);
        }
    }

    fn next_due(&self) -> Option<Duration> {
        let clients = self.load.clients.as_ref();
        let client = clients.and_then(|clients| clients.next_due(self.load.length));
        self.next
            .map(|next| next.at)
            .into_iter()
            .chain(client)
            .min()
    }

    fn submit_until(&mut self, end: Duration) {
        loop {
            let now = self.stage.now();
            match self.next_due() {
                _ if now >= end => return,
                Some(due) if due <= now => self.submit(due),
                due => thread::sleep(due.unwrap_or(end).min(end) - now),
            }
        }
    }

    fn submit(&mut self, due: Duration) {
        let submitted = if let Some(arrival) = self.next.filter(|next| next.at == due) {
            self.next = self.load.arrivals.next();
            self.stage.submit(arrival.work, Waiter::Nobody)
        } else if let Some((client, work)) = self.load.clients.as_mut().and_then(Clients::submit) {
            self.stage.submit(work, Waiter::Client(client))
        } else {
            return;
        };
        self.lateness
            .saturating_record(nanos(submitted.saturating_sub(due)));
    }

    /// Records the tasks that have ended, and returns how many may not have.
    fn collect(&mut self) -> usize {
        let unfinished = self.stage.unfinished();
        self.stage.swap_reports(&mut self.reports);
        for report in self.reports.drain(..) {
            let is_in_time = |&(_, end): &_| !self.load.cut_off || end <= self.load.length;
            let Some((started, finished)) = report.ran.filter(is_in_time) else {
                self.dropped += u64::from(report.ran.is_none());
                self.recorder
                    .unfinished(report.submitted, report.work.length());
                continue;
            };
            self.finished += 1;
            self.recorder.task(report.submitted, started, finished);
            if let Some((clients, client)) = self.load.clients.as_mut().zip(report.client) {
                clients.think(client, finished);
            }
        }
        unfinished
    }

    fn check_health(&self, unfinished: usize) -> Result<()> {
        ensure!(
            self.dropped == 0,
            "the pool dropped {} tasks without running them",
            self.dropped
        );
        ensure!(
            unfinished <= MAX_BACKLOG,
            "more than {} tasks are waiting, so the load is too much for this machine; \
             lower --speed or --scale, or use `littlepool simulate`",
            figures::count(MAX_BACKLOG as u64)
        );
        self.check_for_deadlock()
    }

    fn check_for_deadlock(&self) -> Result<()> {
        ensure!(
            self.stage.waiting_parents() < self.max_workers,
            "deadlock: all {} workers wait for child tasks that have no worker to run on",
            self.max_workers
        );
        Ok(())
    }
}
