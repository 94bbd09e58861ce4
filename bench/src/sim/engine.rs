//! The event loop. Times are nanoseconds.

mod kinds;
mod state;
mod tasks;
mod workers;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use littlepool::unstable::{Dispatcher, Settings};
use slab::Slab;

use super::cores::SharedCores;
use super::manager::Manager;
use super::setup::{Machine, Member, MixOutcome};
use super::watch::{KindState, Watch};
use crate::load::{Clients, Slots};
use crate::outcome::{Outcome, Recorder, nanos};
use kinds::Kind;
pub(super) use state::Engine;
use state::{Event, NEVER, Origin, Workers};

impl Engine {
    /// The first member's load says how long the run lasts, and what is scored.
    pub fn new(
        members: Vec<Member>,
        manager: Manager,
        first: usize,
        settings: Settings,
        machine: Machine,
    ) -> Self {
        let (mut events, mut dispatcher) = (BinaryHeap::new(), Dispatcher::new());
        for (member, id) in members.iter().zip(0..) {
            dispatcher.limit_kinds(&[id], member.max_running, Duration::ZERO);
            for &(at, total) in &member.load.dependency.slots {
                let dependency = usize::from(id);
                events.push(Reverse((nanos(at), Event::Slots { dependency, total })));
            }
        }
        let mut recorder = Recorder::new(settings.target(), members[0].load.scored_from);
        recorder.workers(Duration::ZERO, first);
        let recorded_with = (members.len() > 1).then_some(settings.target());
        let idle = (0..first).map(|_| dispatcher.add_worker());
        Self {
            now: 0,
            settings,
            machine,
            events,
            queued: Slab::new(),
            workers: Workers::new(manager, idle, machine.warmup),
            dispatcher,
            running: Slab::new(),
            peak_running: 0,
            wait_time: Duration::ZERO,
            cores: SharedCores::new(machine.cores),
            dependencies: Vec::from_iter(members.iter().map(|it| Slots::new(&it.load.dependency))),
            kinds: (members.into_iter().zip(0..))
                .map(|(member, id)| Kind::new(id, member, recorded_with))
                .collect(),
            recorder,
            overflowed_at: None,
        }
    }

    pub fn run(mut self, mut watch: Option<&mut Watch>) -> MixOutcome {
        let (length, cut_off) = (nanos(self.kinds[0].load.length), self.kinds[0].load.cut_off);
        let mut arrival = self.next_arrival();
        let has_clients = self.kinds.iter().any(|kind| kind.load.clients.is_some());
        while self.overflowed_at.is_none() {
            let (arrives, kind) = arrival;
            let happens = self.events.peek().map_or(NEVER, |Reverse((at, _))| *at);
            let computed = self.cores.next_end().unwrap_or(NEVER);
            let work = arrives.min(happens).min(computed);
            let next = work.min(self.workers.next_look);
            let over = cut_off || (work == NEVER && !self.may_start_more());
            if next == NEVER || (over && next > length) {
                break;
            }
            if let Some(watch) = watch.as_deref_mut().filter(|_| next > self.now) {
                self.show(watch, Duration::from_nanos(next));
            }
            self.now = self.now.max(next);
            if next == computed {
                self.computed();
                self.cores.fill(self.now);
            } else if next == happens {
                self.happen();
            } else if next == arrives {
                self.arrive(kind);
            } else {
                self.manage();
            }
            self.use_idle_workers();
            if next == arrives || has_clients {
                arrival = self.next_arrival();
            }
        }
        let end = Duration::from_nanos(self.now.max(length));
        self.outcome(end)
    }

    fn outcome(mut self, end: Duration) -> MixOutcome {
        let queued = self.queued.iter().map(|(_, task)| task);
        for task in queued.chain(self.running.iter().map(|(_, run)| &run.task)) {
            self.recorder
                .unfinished(Duration::from_nanos(task.submitted), task.work.length());
        }
        let is_still = self.events.is_empty() && self.cores.next_end().is_none();
        let may_grow = self.workers.next_look != NEVER && self.may_start_more();
        let recorders = self.kinds.into_iter().filter_map(|kind| kind.recorder);
        MixOutcome {
            whole: Outcome {
                has_deadlocked: is_still && !may_grow && !self.running.is_empty(),
                overflowed_at: self.overflowed_at,
                ..self.recorder.finish(end)
            },
            kinds: recorders.map(|recorder| recorder.finish(end)).collect(),
        }
    }

    /// Shows the present state, which lasts `until` then.
    fn show(&self, watch: &mut Watch, until: Duration) {
        let state = |kind: &Kind| {
            let (totals, dependency) = (&kind.totals, &self.dependencies[kind.dependency]);
            let oldest =
                (totals.backlog > 0).then(|| self.dispatcher.oldest_ready_at(Some(totals.id)));
            let holds = self
                .workers
                .holds
                .iter()
                .filter(|it| it.kinds.contains(&totals.id));
            let caps = holds.map(|it| it.most_running).chain(totals.max_running);
            KindState {
                running: kind.running,
                computing: kind.computing,
                queued: totals.backlog,
                oldest_ready: until - oldest.flatten().unwrap_or(until),
                finished: totals.runs_finished,
                limit: kind.limit,
                max_running: kind.limit.map_or(totals.max_running, |_| caps.min()),
                slots: dependency.total,
                calls: dependency.callers(),
            }
        };
        if until >= self.kinds[0].load.scored_from {
            let workers = self.running.len() + self.workers.idle.len();
            watch.observe(until, workers, self.kinds.iter().map(state));
        }
    }

    /// When the next task comes, and of which kind.
    fn next_arrival(&self) -> (u64, usize) {
        let kinds = self.kinds.iter().enumerate();
        let times = kinds.filter_map(|(place, kind)| Some((kind.next_arrival()?, place)));
        times.min().unwrap_or((NEVER, 0))
    }

    fn arrive(&mut self, kind: usize) {
        let source = &mut self.kinds[kind];
        if let Some(arrival) = source.next.filter(|next| nanos(next.at) <= self.now) {
            source.next = source.load.arrivals.next();
            self.submit(kind, arrival.work, Origin::Nobody);
        } else if let Some((client, work)) = source.load.clients.as_mut().and_then(Clients::submit)
        {
            self.submit(kind, work, Origin::Client(client));
        }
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
}
