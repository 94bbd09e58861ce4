//! Each kind's load and counters.

use std::time::Duration;

use littlepool::sizing::Limit;
use littlepool::unstable::{CpuUse, FinishedRun, KindId, KindReading};

use crate::load::{Arrival, Load};
use crate::outcome::{Recorder, nanos};
use crate::sim::setup::Member;

/// The weight of one finished run in a kind's share of CPU.
const CPU_SAMPLE_WEIGHT: f64 = 1.0 / 16.0;
/// As in a live pool, sizing is told of runs this long, and of so many at one look.
const LISTED_RUNS: (Duration, usize) = (Duration::from_micros(100), 256);

pub(super) struct Kind {
    pub load: Load,
    pub next: Option<Arrival>,
    pub dependency: usize,
    /// The keys of its tasks that wait at a meeting.
    pub meeting: Vec<usize>,
    pub limit: Option<Limit>,
    /// Its runs in progress, and those of them that are on a core or wait for one.
    pub running: usize,
    pub computing: usize,
    /// What sizing will be told, but for the runs in progress and the age of the backlog.
    pub totals: KindReading,
    pub finished_when_read: u64,
    /// The recent runs' time on a core, their whole time, and how many runs those are worth.
    recent: [f64; 3],
    pub recorder: Option<Recorder>,
}

impl Kind {
    /// `recorded_with` is the wait target, if the kind is to have an outcome of its own.
    pub fn new(id: KindId, mut member: Member, recorded_with: Option<Duration>) -> Self {
        Self {
            next: member.load.arrivals.next(),
            dependency: member.dependency,
            meeting: Vec::new(),
            limit: None,
            running: 0,
            computing: 0,
            totals: KindReading {
                id,
                max_running: member.max_running,
                ..KindReading::default()
            },
            finished_when_read: 0,
            recent: [0.0; 3],
            recorder: recorded_with.map(|target| Recorder::new(target, member.load.scored_from)),
            load: member.load,
        }
    }

    pub fn count_finish(&mut self, run: FinishedRun, on_core: Duration) {
        self.running -= 1;
        let totals = &mut self.totals;
        totals.runs_finished += 1;
        totals.finished_time = totals.finished_time.saturating_add(run.length);
        if run.length >= LISTED_RUNS.0 && totals.finished.len() < LISTED_RUNS.1 {
            totals.finished.push(run);
        }
        let sample = [on_core.as_secs_f64(), run.length.as_secs_f64(), 1.0];
        for (sum, value) in self.recent.iter_mut().zip(sample) {
            *sum = (1.0 - CPU_SAMPLE_WEIGHT) * *sum + value;
        }
    }

    /// When its next task comes.
    pub fn next_arrival(&self) -> Option<u64> {
        let clients = self.load.clients.as_ref();
        let client = clients.and_then(|clients| clients.next_due(self.load.length));
        let open = self.next.map(|next| next.at);
        open.into_iter().chain(client).min().map(nanos)
    }

    pub fn take_reading(&mut self) -> KindReading {
        let [on_core, time, runs] = self.recent;
        KindReading {
            finished: std::mem::take(&mut self.totals.finished),
            cpu: (time > 0.0).then(|| CpuUse {
                share: on_core / time,
                per_run: Duration::from_secs_f64(on_core / runs),
            }),
            ..self.totals.clone()
        }
    }
}
