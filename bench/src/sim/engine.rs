//! The event loop, and the life of a task. Times are nanoseconds.

mod workers;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use littlepool::unstable::Settings;
use slab::Slab;

use super::Machine;
use super::cores::SharedCores;
use super::manager::Manager;
use crate::load::{Arrival, Clients, Load, Slots, Work};
use crate::outcome::{Outcome, Recorder, nanos};
use workers::Workers;

const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The running task with this key has slept enough.
    Woken(usize),
    WorkerReady,
    Slots(usize),
}

/// Who waits for a task.
#[derive(Clone, Copy, Debug)]
enum Origin {
    Nobody,
    Client(usize),
    Parent(usize),
}

#[derive(Clone, Copy, Debug)]
struct Task {
    submitted: u64,
    work: Work,
    origin: Origin,
}

/// The totals that a live pool keeps for its sizing.
#[derive(Debug, Default)]
struct Counters {
    started: u64,
    finished: u64,
    over_target: u64,
    peak_running: usize,
    wait_time: u128,
    finished_time: u128,
    /// The start times of the running tasks, summed.
    start_times: u128,
}

pub(super) struct Engine {
    now: u64,
    load: Load,
    settings: Settings,
    target: u64,
    machine: Machine,
    events: BinaryHeap<Reverse<(u64, Event)>>,
    queue: VecDeque<Task>,
    /// Each with its start time.
    running: Slab<(u64, Task)>,
    cores: SharedCores,
    slots: Slots<usize>,
    workers: Workers,
    counters: Counters,
    recorder: Recorder,
}

impl Engine {
    pub fn new(
        load: Load,
        manager: Manager,
        first: usize,
        settings: Settings,
        machine: Machine,
    ) -> Self {
        let slots = load.dependency.slots.iter();
        let mut engine = Self {
            now: 0,
            settings,
            target: nanos(settings.wait_target),
            machine,
            events: slots
                .map(|&(at, slots)| Reverse((nanos(at), Event::Slots(slots))))
                .collect(),
            queue: VecDeque::new(),
            running: Slab::new(),
            cores: SharedCores::new(machine.cores),
            slots: Slots::new(&load.dependency),
            workers: Workers::new(manager, first, machine.warmup),
            counters: Counters::default(),
            recorder: Recorder::new(settings.wait_target, load.scored_from),
            load,
        };
        engine.recorder.workers(Duration::ZERO, first);
        engine
    }

    pub fn run(mut self) -> Outcome {
        let length = nanos(self.load.length);
        let mut arrival = self.load.arrivals.next();
        loop {
            let arrives = arrival.map_or(NEVER, |arrival| nanos(arrival.at));
            let happens = self.events.peek().map_or(NEVER, |Reverse((at, _))| *at);
            let computed = self.cores.next_end().unwrap_or(NEVER);
            let clients = self.load.clients.as_ref();
            let client_due = clients.and_then(|clients| clients.next_due(self.load.length));
            let client_due = client_due.map_or(NEVER, nanos);
            let work = arrives.min(happens).min(computed).min(client_due);
            let next = work.min(self.workers.next_look);
            let over = self.load.cut_off || (work == NEVER && !self.may_start_more());
            if next == NEVER || (over && next > length) {
                break;
            }
            self.now = self.now.max(next);
            if next == computed {
                self.computed();
            } else if next == happens {
                self.happen();
            } else if next == client_due {
                if let Some((client, work)) = self.load.clients.as_mut().and_then(Clients::submit) {
                    self.submit(work, Origin::Client(client));
                }
            } else if let Some(Arrival { work, .. }) = arrival.filter(|_| next == arrives) {
                self.submit(work, Origin::Nobody);
                arrival = self.load.arrivals.next();
            } else {
                self.manage();
            }
        }
        for task in self
            .queue
            .iter()
            .chain(self.running.iter().map(|(_, (_, task))| task))
        {
            self.recorder
                .unfinished(Duration::from_nanos(task.submitted), task.work.length());
        }
        self.recorder
            .finish(Duration::from_nanos(self.now.max(length)))
    }

    fn after(&mut self, delay: Duration, event: Event) {
        self.events
            .push(Reverse((self.now.saturating_add(nanos(delay)), event)));
    }

    fn happen(&mut self) {
        match self.events.pop().map(|Reverse((_, event))| event) {
            Some(Event::Woken(key)) => self.finish(key),
            Some(Event::WorkerReady) => self.worker_ready(),
            Some(Event::Slots(slots)) => {
                self.slots.total = slots;
                self.fill_slots();
            }
            None => {}
        }
    }

    fn submit(&mut self, work: Work, origin: Origin) {
        let task = Task {
            submitted: self.now,
            work,
            origin,
        };
        if self.workers.idle.pop_back().is_some() {
            self.start(task);
        } else {
            self.queue.push_back(task);
            self.found_no_worker();
        }
    }

    fn start(&mut self, task: Task) {
        let wait = self.now - task.submitted;
        self.counters.started += 1;
        self.counters.over_target += u64::from(wait > self.target);
        self.counters.wait_time += u128::from(wait);
        self.counters.start_times += u128::from(self.now);
        let key = self.running.insert((self.now, task));
        self.counters.peak_running = self.counters.peak_running.max(self.running.len());
        match task.work {
            Work::Sleep(time) => self.after(time, Event::Woken(key)),
            Work::Compute(compute) | Work::Both { compute, .. } => {
                self.cores.begin(self.now, key, nanos(compute));
            }
            Work::Dependency(_) => {
                self.slots.request(key);
                self.fill_slots();
            }
            Work::Nested(time) => self.submit(Work::Sleep(time), Origin::Parent(key)),
        }
    }

    fn computed(&mut self) {
        let Some(key) = self.cores.end(self.now) else {
            return;
        };
        match self.running[key].1.work {
            Work::Both { sleep, .. } => self.after(sleep, Event::Woken(key)),
            _ => self.finish(key),
        }
    }

    fn fill_slots(&mut self) {
        while let Some((key, slowdown)) = self.slots.grant() {
            let length = self.running[key].1.work.length();
            self.after(length.mul_f64(slowdown), Event::Woken(key));
        }
    }

    fn finish(&mut self, key: usize) {
        let (started, task) = self.running.remove(key);
        self.counters.finished += 1;
        self.counters.finished_time += u128::from(self.now - started);
        self.counters.start_times -= u128::from(started);
        self.recorder
            .task_in_nanos(task.submitted, started, self.now);
        if let Work::Dependency(_) = task.work {
            self.slots.release();
            self.fill_slots();
        }
        match task.origin {
            Origin::Nobody => {}
            Origin::Client(client) => {
                if let Some(clients) = &mut self.load.clients {
                    clients.think(client, Duration::from_nanos(self.now));
                }
            }
            Origin::Parent(parent) => self.after(Duration::ZERO, Event::Woken(parent)),
        }
        self.worker_free();
    }
}
