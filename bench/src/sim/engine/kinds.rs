//! Each kind's tasks and counters, and the choice of the next task under the pool's holds.

use std::collections::VecDeque;
use std::time::Duration;

use littlepool::sizing::Limit;
use littlepool::unstable::{CpuUse, Hold, KindId, KindReading};

use super::{NEVER, Task};
use crate::load::{Arrival, Load, Work};
use crate::outcome::{Outcome, Recorder, nanos};
use crate::sim::Member;

/// The weight of one finished run in a kind's share of CPU.
const CPU_SAMPLE_WEIGHT: f64 = 1.0 / 16.0;

pub(super) struct Kind {
    pub load: Load,
    pub next: Option<Arrival>,
    pub dependency: usize,
    pub queue: VecDeque<Task>,
    pub computing: usize,
    totals: KindReading,
    /// The start times of the running tasks, summed.
    start_times: u128,
    /// The recent runs' time on a core, and their whole time.
    recent: (f64, f64),
    /// How many runs those times are worth.
    recent_runs: f64,
    /// Its worker time as fair sharing counts it.
    served: f64,
    recorder: Option<Recorder>,
}

impl Kind {
    pub fn count_start(&mut self, submitted: u64, now: u64, target: Duration) {
        let (wait, totals) = (Duration::from_nanos(now - submitted), &mut self.totals);
        totals.running += 1;
        totals.runs_started += 1;
        totals.runs_over_target += u64::from(wait > target);
        totals.wait_time = totals.wait_time.saturating_add(wait);
        self.start_times += u128::from(now);
    }

    pub fn count_finish(&mut self, task: &Task, started: u64, now: u64) {
        let (length, totals) = (Duration::from_nanos(now - started), &mut self.totals);
        totals.running -= 1;
        totals.runs_finished += 1;
        totals.finished_time = totals.finished_time.saturating_add(length);
        self.start_times -= u128::from(started);
        let on_core = match task.work {
            Work::Compute(compute) | Work::Both { compute, .. } | Work::Call { compute, .. } => {
                compute.as_secs_f64()
            }
            _ => 0.0,
        };
        let kept = 1.0 - CPU_SAMPLE_WEIGHT;
        self.recent_runs = kept * self.recent_runs + 1.0;
        self.recent = (
            kept * self.recent.0 + on_core,
            kept * self.recent.1 + length.as_secs_f64(),
        );
        if let Some(recorder) = &mut self.recorder {
            recorder.task_in_nanos(task.submitted, started, now);
        }
    }

    fn next_arrival(&self) -> u64 {
        let clients = self.load.clients.as_ref();
        let client = clients.and_then(|clients| clients.next_due(self.load.length));
        let open = self.next.map_or(NEVER, |next| nanos(next.at));
        open.min(client.map_or(NEVER, nanos))
    }
}

pub(super) struct Kinds {
    pub all: Vec<Kind>,
    pub holds: Vec<Hold>,
}

impl Kinds {
    pub fn new(members: Vec<Member>, target: Duration) -> Self {
        let is_mix = members.len() > 1;
        let kind = |(
            id,
            Member {
                mut load,
                dependency,
            },
        )| Kind {
            next: load.arrivals.next(),
            dependency,
            queue: VecDeque::new(),
            computing: 0,
            totals: KindReading {
                id,
                ..KindReading::default()
            },
            start_times: 0,
            recent: (0.0, 0.0),
            recent_runs: 0.0,
            served: 0.0,
            recorder: is_mix.then(|| Recorder::new(target, load.scored_from)),
            load,
        };
        Self {
            all: (0..).zip(members).map(kind).collect(),
            holds: Vec::new(),
        }
    }

    /// When the next task comes, and of which kind.
    pub fn next_arrival(&self) -> (u64, usize) {
        let times = self.all.iter().map(Kind::next_arrival);
        times.zip(0..).min().unwrap_or((NEVER, 0))
    }

    pub fn queued(&self) -> usize {
        self.all.iter().map(|kind| kind.queue.len()).sum()
    }

    /// The oldest task of the free kinds and of each hold's next kind, where there is room.
    pub fn take_next(&mut self) -> Option<Task> {
        let kind = |&id: &KindId| &self.all[usize::from(id)];
        let is_free = |kind: &&Kind| {
            !self
                .holds
                .iter()
                .any(|hold| hold.kinds.contains(&kind.totals.id))
        };
        let held = self.holds.iter().filter_map(|hold| {
            let running: usize = hold.kinds.iter().map(|id| kind(id).totals.running).sum();
            let ready = hold
                .kinds
                .iter()
                .map(kind)
                .filter(|kind| !kind.queue.is_empty());
            ready
                .min_by(|a, b| {
                    (a.totals.running.cmp(&b.totals.running)).then(a.served.total_cmp(&b.served))
                })
                .filter(|_| running < hold.most_running)
        });
        let heads = self
            .all
            .iter()
            .filter(is_free)
            .chain(held)
            .filter_map(|kind| kind.queue.front());
        let chosen = heads.min_by_key(|task| task.submitted)?.kind;

        let (served, id) = (self.all[chosen].served, self.all[chosen].totals.id);
        // A kind with nothing queued saves up no claim.
        for &other in self
            .holds
            .iter()
            .filter(|hold| hold.kinds.contains(&id))
            .flat_map(|hold| &hold.kinds)
        {
            let other = &mut self.all[usize::from(other)];
            other.served = other.served.max(served);
        }
        let kind = &mut self.all[chosen];
        kind.served += kind.recent.1.max(f64::EPSILON);
        kind.queue.pop_front()
    }

    pub fn readings(&self, now: u64) -> Vec<KindReading> {
        let reading = |kind: &Kind| {
            let running_time = kind.totals.running as u128 * u128::from(now) - kind.start_times;
            KindReading {
                backlog: kind.queue.len(),
                running_time: Duration::from_nanos_u128(running_time.min(Duration::MAX.as_nanos())),
                cpu: (kind.recent.1 > 0.0).then(|| CpuUse {
                    share: kind.recent.0 / kind.recent.1,
                    per_run: Duration::from_secs_f64(kind.recent.0 / kind.recent_runs),
                }),
                ..kind.totals
            }
        };
        self.all.iter().map(reading).collect()
    }

    /// The chosen kinds' runs in progress, and how many of them are on a core or waiting for one.
    pub fn busy_workers(&self, of: &dyn Fn(KindId) -> bool) -> (usize, usize) {
        let chosen = self.all.iter().filter(|kind| of(kind.totals.id));
        chosen.fold((0, 0), |sum, kind| {
            (sum.0 + kind.totals.running, sum.1 + kind.computing)
        })
    }

    pub fn adopt(&mut self, now: Duration, holds: Vec<Hold>, limits: &[(KindId, Limit)]) {
        let members = |holds: &[Hold]| {
            holds
                .iter()
                .map(|hold| hold.kinds.clone())
                .collect::<Vec<_>>()
        };
        if members(&holds) != members(&self.holds) {
            self.all.iter_mut().for_each(|kind| kind.served = 0.0);
        }
        self.holds = holds;
        for &(id, limit) in limits {
            if let Some(recorder) = &mut self.all[usize::from(id)].recorder {
                recorder.limit(now, limit);
            }
        }
    }

    pub fn finish(self, end: Duration) -> Vec<Outcome> {
        let recorders = self.all.into_iter().filter_map(|kind| kind.recorder);
        recorders.map(|recorder| recorder.finish(end)).collect()
    }
}
