//! Starting and retiring workers, as the live controller and its rivals do.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use littlepool::unstable::{KindId, KindReading, Reading};

use super::{Engine, Event, NEVER};
use crate::outcome::nanos;
use crate::sim::manager::{Manager, Probe};

/// How late the controller wakes, on a timer or an alarm.
const WAKE_UP: u64 = 60_000;
const ON_DEMAND_KEEP_ALIVE: u64 = 10_000_000_000;

#[derive(Debug)]
pub(super) struct Workers {
    manager: Manager,
    /// The number to have.
    size: usize,
    starting: usize,
    /// When each idle worker became so, earliest first. The latest is used first.
    pub idle: VecDeque<u64>,
    pub next_look: u64,
    /// Whether work that finds no free worker brings the next look forward.
    alarm: bool,
    /// As in a live pool, unknown until a worker has started.
    startup: Duration,
    sampling_rng: Rng,
}

impl Workers {
    pub fn new(manager: Manager, first: usize, warmup: Duration) -> Self {
        Self {
            manager,
            size: first,
            starting: 0,
            idle: vec![0; first].into(),
            next_look: 0,
            alarm: false,
            startup: if first > 0 { warmup } else { Duration::ZERO },
            sampling_rng: Rng::with_seed(0),
        }
    }
}

impl Engine {
    fn ready_workers(&self) -> usize {
        self.running.len() + self.workers.idle.len()
    }

    fn threads(&self) -> usize {
        self.ready_workers() + self.workers.starting
    }

    fn record_threads(&mut self) {
        self.recorder
            .workers(Duration::from_nanos(self.now), self.threads());
    }

    /// Whether tasks that wait for a worker, with every running one stuck, may yet get one.
    pub(super) fn may_start_more(&self) -> bool {
        self.kinds.queued() > 0 && self.threads() < self.settings.max
    }

    pub(super) fn found_no_worker(&mut self) {
        match self.workers.manager {
            Manager::Sized(_) if self.workers.alarm => {
                self.workers.alarm = false;
                let soon = self.now.saturating_add(WAKE_UP);
                self.workers.next_look = self.workers.next_look.min(soon);
            }
            Manager::OnDemand => self.resize((self.threads() + 1).min(self.settings.max)),
            _ => {}
        }
    }

    pub(super) fn worker_ready(&mut self) {
        self.workers.starting -= 1;
        self.workers.startup = self.machine.warmup;
        self.worker_free();
    }

    /// A worker, which is in none of the counts, looks for something to do.
    pub(super) fn worker_free(&mut self) {
        if self.ready_workers() >= self.workers.size {
            self.record_threads();
        } else if let Some(task) = self.kinds.take_next() {
            self.start(task);
        } else {
            self.workers.idle.push_back(self.now);
        }
    }

    pub(super) fn manage(&mut self) {
        match self.workers.manager {
            Manager::Sized(_) => self.look(),
            Manager::Fixed => self.workers.next_look = NEVER,
            Manager::OnDemand => {
                let expiry = |since: &u64| since.saturating_add(ON_DEMAND_KEEP_ALIVE);
                let expired = self
                    .workers
                    .idle
                    .partition_point(|at| expiry(at) <= self.now);
                self.resize((self.threads() - expired).max(self.settings.min));
                let next = self
                    .workers
                    .idle
                    .front()
                    .map(expiry)
                    .filter(|&at| at > self.now);
                self.workers.next_look = next.unwrap_or(expiry(&self.now));
            }
        }
    }

    fn look(&mut self) {
        let kinds = self.kinds.readings(self.now);
        let reading = self.reading(&kinds);
        let Manager::Sized(sizer) = &mut self.workers.manager else {
            return;
        };
        let mut probe = Probe {
            machine: self.machine,
            used: Duration::from_nanos(self.cores.used(self.now)),
            busy: &|of| self.kinds.busy_workers(of),
            rng: &mut self.workers.sampling_rng,
        };
        let run_starts = |kind: KindId| {
            let runs = self
                .running
                .iter()
                .filter(|(_, (_, task))| task.kind == usize::from(kind));
            runs.map(|(_, (started, _))| Duration::from_nanos(*started))
                .collect()
        };
        let decision = sizer.look(&self.settings, &reading, &kinds, &mut probe, &run_starts);
        self.peak_running = self.running.len();
        self.workers.alarm = decision.alarm;
        self.workers.next_look = decision.look_again.map_or(NEVER, |pause| {
            self.now
                .saturating_add(nanos(pause))
                .saturating_add(WAKE_UP)
        });
        self.recorder.wake_ups(reading.now, 1);
        if let Some(limit) = decision.limit {
            self.recorder.limit(reading.now, limit);
        }
        if let Some(forecast) = decision.forecast {
            self.recorder
                .forecast(reading.now + reading.startup, forecast.rate());
        }
        self.kinds
            .adopt(reading.now, decision.holds, &decision.kind_limits);
        self.resize(decision.workers);
        self.use_idle_workers();
    }

    fn reading(&self, kinds: &[KindReading]) -> Reading {
        let count = |figure: fn(&KindReading) -> u64| kinds.iter().map(figure).sum();
        let time = |figure: fn(&KindReading) -> Duration| {
            kinds
                .iter()
                .map(figure)
                .fold(Duration::ZERO, Duration::saturating_add)
        };
        Reading {
            now: Duration::from_nanos(self.now),
            workers: self.ready_workers(),
            starting: self.workers.starting,
            startup: self.workers.startup,
            starts_failing: false,
            running: self.running.len(),
            peak_running: self.peak_running,
            backlog: self.kinds.queued(),
            runs_started: count(|kind| kind.runs_started),
            runs_finished: count(|kind| kind.runs_finished),
            runs_over_target: count(|kind| kind.runs_over_target),
            turned_away: 0,
            wait_time: time(|kind| kind.wait_time),
            finished_time: time(|kind| kind.finished_time),
            running_time: time(|kind| kind.running_time),
        }
    }

    fn resize(&mut self, size: usize) {
        if size == self.workers.size {
            return;
        }
        let now = Duration::from_nanos(self.now);
        self.workers.size = size;
        self.recorder.resize(now);
        while self.threads() < size {
            self.workers.starting += 1;
            self.recorder.thread_start(now);
            self.after(self.machine.warmup, Event::WorkerReady);
        }
        while self.ready_workers() > size && self.workers.idle.pop_front().is_some() {}
        self.record_threads();
    }
}
