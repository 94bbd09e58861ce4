//! Starting and retiring workers, as the live controller and its rivals do.

use std::time::Duration;

use littlepool::unstable::{Reading, RunInProgress};

use super::state::{Engine, Event, NEVER};
use crate::outcome::nanos;
use crate::sim::manager::{Manager, Probe};
use crate::sim::setup::Machine;

/// How late the controller wakes, on a timer or an alarm.
const WAKE_UP: u64 = 60_000;
const ON_DEMAND_KEEP_ALIVE: u64 = 10_000_000_000;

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
        let is_fixed = matches!(self.workers.manager, Manager::Fixed);
        !self.queued.is_empty() && self.threads() < self.settings.max && !is_fixed
    }

    pub(super) fn found_no_worker(&mut self) {
        match self.workers.manager {
            Manager::Sized(_) if self.workers.alarm && self.dispatcher.startable() > 0 => {
                self.workers.alarm = false;
                let soon = self.now.saturating_add(WAKE_UP);
                self.workers.next_look = self.workers.next_look.min(soon);
            }
            Manager::OnDemand => self.resize((self.threads() + 1).min(self.settings.max)),
            _ => {}
        }
    }

    /// As in a live pool with no target and no start hook, a worker that joins a queued child starts another.
    pub(super) fn replace_joining_worker(&mut self) {
        let is_bare =
            self.machine.warmup <= Machine::new(1.0).warmup && self.settings.wait_target.is_none();
        let is_stranded = self.workers.idle.is_empty() && self.workers.starting == 0;
        if matches!(self.workers.manager, Manager::Sized(_))
            && is_bare
            && is_stranded
            && self.dispatcher.startable() > 0
        {
            self.resize((self.threads() + 1).min(self.settings.max));
        }
    }

    pub(super) fn worker_ready(&mut self) {
        self.workers.starting -= 1;
        self.workers.startup = self.machine.warmup;
        let worker = self.dispatcher.add_worker();
        self.worker_free(worker);
    }

    /// A worker, which is in none of the counts, looks for something to do.
    pub(super) fn worker_free(&mut self, worker: usize) {
        if self.ready_workers() >= self.workers.size {
            self.dispatcher.remove_worker(worker, self.time());
            self.record_threads();
        } else if !self.start_next(worker) {
            self.workers.idle.push_back((worker, self.now));
        }
    }

    pub(super) fn use_idle_workers(&mut self) {
        while !self.queued.is_empty()
            && let Some(idle) = self.workers.idle.pop_back()
        {
            if !self.start_next(idle.0) {
                return self.workers.idle.push_back(idle);
            }
        }
    }

    pub(super) fn manage(&mut self) {
        match self.workers.manager {
            Manager::Sized(_) => self.look(),
            Manager::Fixed => self.workers.next_look = NEVER,
            Manager::OnDemand => {
                let expiry = |(_, since): &(usize, u64)| since.saturating_add(ON_DEMAND_KEEP_ALIVE);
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
                self.workers.next_look = next.unwrap_or(expiry(&(0, self.now)));
            }
        }
    }

    fn look(&mut self) {
        let reading = self.take_reading();
        let Manager::Sized(sizer) = &mut self.workers.manager else {
            return;
        };
        let mut probe = Probe {
            machine: self.machine,
            used: Duration::from_nanos(self.cores.used(self.now)),
            computes: &|key| self.running[key].computes,
        };
        let decision = sizer.look(&self.settings, &reading, &mut probe);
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
        self.kinds.iter_mut().for_each(|kind| kind.limit = None);
        for (id, limit) in decision.kind_limits {
            let kind = &mut self.kinds[usize::from(id)];
            kind.limit = Some(limit);
            if let Some(recorder) = &mut kind.recorder {
                recorder.limit(reading.now, limit);
            }
        }
        if self.workers.holds != decision.holds {
            self.workers.holds.clone_from(&decision.holds);
            self.dispatcher.set_holds(decision.holds, reading.now);
        }
        self.resize(decision.workers);
    }

    fn take_reading(&mut self) -> Reading {
        let now = self.time();
        let age = |kind| self.dispatcher.oldest_ready_at(kind).map(|at| now - at);
        let mut kinds = Vec::from_iter(self.kinds.iter_mut().map(|kind| kind.take_reading()));
        for kind in kinds.iter_mut().filter(|kind| kind.backlog > 0) {
            kind.oldest_ready = age(Some(kind.id)).unwrap_or_default();
        }
        for (key, run) in &self.running {
            kinds[run.task.kind].running.push(RunInProgress {
                started: Duration::from_nanos(run.started),
                thread: key as u32,
            });
        }
        let times = kinds.iter().map(|kind| kind.finished_time);
        let finished_time = times.fold(Duration::ZERO, Duration::saturating_add);
        let runs_finished = kinds.iter().map(|kind| kind.runs_finished).sum();
        // As in a live pool, a kind is left out unless it has had runs since the last reading.
        kinds.retain(|it| {
            let read = &mut self.kinds[usize::from(it.id)].finished_when_read;
            std::mem::replace(read, it.runs_finished) != it.runs_finished
                || it.backlog + it.running.len() > 0
        });
        Reading {
            now,
            startup: self.workers.startup,
            starts_failing: false,
            starting: self.workers.starting,
            running: self.running.len(),
            peak_running: self.peak_running,
            backlog: self.queued.len(),
            startable: self.dispatcher.startable(),
            oldest_ready: age(None).unwrap_or_default(),
            runs_finished,
            turned_away: 0,
            wait_time: self.wait_time,
            finished_time,
            kinds,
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
        while self.ready_workers() > size
            && let Some((worker, _)) = self.workers.idle.pop_front()
        {
            self.dispatcher.remove_worker(worker, now);
        }
        self.record_threads();
    }
}
