//! The event loop, and the life of a task. Times are nanoseconds.

mod kinds;
mod workers;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use littlepool::unstable::Settings;
use slab::Slab;

use super::cores::SharedCores;
use super::manager::Manager;
use super::{MAX_QUEUED, Machine, Member, MixOutcome};
use crate::load::{Clients, Slots, Work};
use crate::outcome::{Outcome, Recorder, nanos};
use kinds::Kinds;
use workers::Workers;

const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The running task with this key has slept enough.
    Woken(usize),
    WorkerReady,
    /// A dependency has this many slots from now on.
    Slots {
        dependency: usize,
        total: usize,
    },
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
    kind: usize,
    submitted: u64,
    work: Work,
    origin: Origin,
}

pub(super) struct Engine {
    now: u64,
    kinds: Kinds,
    settings: Settings,
    machine: Machine,
    events: BinaryHeap<Reverse<(u64, Event)>>,
    /// Each with its start time.
    running: Slab<(u64, Task)>,
    peak_running: usize,
    cores: SharedCores,
    dependencies: Vec<Slots<usize>>,
    workers: Workers,
    recorder: Recorder,
    overflowed_at: Option<Duration>,
}

impl Engine {
    /// The first member's load says how long the run lasts, and what is scored.
    pub fn new(
        members: Vec<Member>,
        manager: Manager,
        first: usize,
        settings: Settings,
        machine: Machine,
    ) -> Self {
        let dependencies = members.iter().map(|member| &member.load.dependency);
        let changes = dependencies
            .clone()
            .enumerate()
            .flat_map(|(dependency, spec)| {
                let slots = spec.slots.iter();
                slots.map(move |&(at, total)| {
                    Reverse((nanos(at), Event::Slots { dependency, total }))
                })
            });
        let mut engine = Self {
            now: 0,
            overflowed_at: None,
            settings,
            machine,
            events: changes.collect(),
            running: Slab::new(),
            peak_running: 0,
            cores: SharedCores::new(machine.cores),
            dependencies: dependencies.map(Slots::new).collect(),
            workers: Workers::new(manager, first, machine.warmup),
            recorder: Recorder::new(settings.wait_target, members[0].load.scored_from),
            kinds: Kinds::new(members, settings.wait_target),
        };
        engine.recorder.workers(Duration::ZERO, first);
        engine
    }

    pub fn run(mut self) -> MixOutcome {
        let (length, cut_off) = (
            nanos(self.kinds.all[0].load.length),
            self.kinds.all[0].load.cut_off,
        );
        while self.overflowed_at.is_none() {
            let (arrives, kind) = self.kinds.next_arrival();
            let happens = self.events.peek().map_or(NEVER, |Reverse((at, _))| *at);
            let computed = self.cores.next_end().unwrap_or(NEVER);
            let work = arrives.min(happens).min(computed);
            let next = work.min(self.workers.next_look);
            let over = cut_off || (work == NEVER && !self.may_start_more());
            if next == NEVER || (over && next > length) {
                break;
            }
            self.now = self.now.max(next);
            if next == computed {
                self.computed();
            } else if next == happens {
                self.happen();
            } else if next == arrives {
                self.arrive(kind);
            } else {
                self.manage();
            }
        }
        let queued = self.kinds.all.iter().flat_map(|kind| &kind.queue);
        for task in queued.chain(self.running.iter().map(|(_, (_, task))| task)) {
            self.recorder
                .unfinished(Duration::from_nanos(task.submitted), task.work.length());
        }
        let end = Duration::from_nanos(self.now.max(length));
        let is_still = self.events.is_empty() && self.cores.next_end().is_none();
        let may_grow = self.workers.next_look != NEVER && self.may_start_more();
        MixOutcome {
            whole: Outcome {
                has_deadlocked: is_still && !may_grow && !self.running.is_empty(),
                overflowed_at: self.overflowed_at,
                ..self.recorder.finish(end)
            },
            kinds: self.kinds.finish(end),
        }
    }

    fn arrive(&mut self, kind: usize) {
        let source = &mut self.kinds.all[kind];
        if let Some(arrival) = source.next.filter(|next| nanos(next.at) <= self.now) {
            source.next = source.load.arrivals.next();
            self.submit(kind, arrival.work, Origin::Nobody);
        } else if let Some((client, work)) = source.load.clients.as_mut().and_then(Clients::submit)
        {
            self.submit(kind, work, Origin::Client(client));
        }
    }

    fn after(&mut self, delay: Duration, event: Event) {
        self.events
            .push(Reverse((self.now.saturating_add(nanos(delay)), event)));
    }

    fn happen(&mut self) {
        match self.events.pop().map(|Reverse((_, event))| event) {
            Some(Event::Woken(key)) => self.finish(key),
            Some(Event::WorkerReady) => self.worker_ready(),
            Some(Event::Slots { dependency, total }) => {
                self.dependencies[dependency].total = total;
                self.fill_slots(dependency);
            }
            None => {}
        }
    }

    fn submit(&mut self, kind: usize, work: Work, origin: Origin) {
        self.kinds.all[kind].queue.push_back(Task {
            kind,
            submitted: self.now,
            work,
            origin,
        });
        if self.workers.idle.is_empty() {
            self.found_no_worker();
        }
        self.use_idle_workers();
        if self.kinds.queued() as u64 > MAX_QUEUED {
            self.overflowed_at = Some(Duration::from_nanos(self.now));
        }
    }

    fn use_idle_workers(&mut self) {
        while !self.workers.idle.is_empty()
            && let Some(task) = self.kinds.take_next()
        {
            self.workers.idle.pop_back();
            self.start(task);
        }
    }

    fn start(&mut self, task: Task) {
        self.kinds.all[task.kind].count_start(task.submitted, self.now, self.settings.wait_target);
        let key = self.running.insert((self.now, task));
        self.peak_running = self.peak_running.max(self.running.len());
        match task.work {
            Work::Sleep(time) => self.after(time, Event::Woken(key)),
            Work::Compute(compute) | Work::Both { compute, .. } | Work::Call { compute, .. } => {
                self.kinds.all[task.kind].computing += 1;
                self.cores.begin(self.now, key, nanos(compute));
            }
            Work::Dependency(_) => self.call(task.kind, key),
            Work::Nested(time) => self.submit(task.kind, Work::Sleep(time), Origin::Parent(key)),
        }
    }

    fn computed(&mut self) {
        let Some(key) = self.cores.end(self.now) else {
            return;
        };
        let task = self.running[key].1;
        self.kinds.all[task.kind].computing -= 1;
        match task.work {
            Work::Both { sleep, .. } => self.after(sleep, Event::Woken(key)),
            Work::Call { .. } => self.call(task.kind, key),
            _ => self.finish(key),
        }
    }

    fn call(&mut self, kind: usize, key: usize) {
        let dependency = self.kinds.all[kind].dependency;
        self.dependencies[dependency].request(key);
        self.fill_slots(dependency);
    }

    fn fill_slots(&mut self, dependency: usize) {
        while let Some((key, slowdown)) = self.dependencies[dependency].grant() {
            let length = match self.running[key].1.work {
                Work::Call { call, .. } => call,
                work => work.length(),
            };
            self.after(length.mul_f64(slowdown), Event::Woken(key));
        }
    }

    fn finish(&mut self, key: usize) {
        let (started, task) = self.running.remove(key);
        let kind = &mut self.kinds.all[task.kind];
        kind.count_finish(&task, started, self.now);
        self.recorder
            .task_in_nanos(task.submitted, started, self.now);
        let dependency = kind.dependency;
        match (task.origin, &mut kind.load.clients) {
            (Origin::Client(client), Some(clients)) => {
                clients.think(client, Duration::from_nanos(self.now))
            }
            (Origin::Parent(parent), _) => self.after(Duration::ZERO, Event::Woken(parent)),
            _ => {}
        }
        if let Work::Dependency(_) | Work::Call { .. } = task.work {
            self.dependencies[dependency].release();
            self.fill_slots(dependency);
        }
        self.worker_free();
        self.use_idle_workers();
    }
}
