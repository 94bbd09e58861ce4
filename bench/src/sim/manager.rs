//! What the contenders need in order to decide.

use std::time::Duration;

use littlepool::queueing::Mms;
use littlepool::unstable::{CpuProbe, Settings, Sizer};

use super::{FixedSizes, Machine};
use crate::load::Load;

/// A [`Contender`](super::Contender) at work.
#[derive(Debug)]
pub(super) enum Manager {
    Sized(Box<Sizer>),
    Fixed,
    OnDemand,
}

/// The simulated CPU at one look.
pub(super) struct Probe<'a> {
    pub machine: Machine,
    pub used: Duration,
    /// Whether the running task with this key is on a core or waits for one.
    pub computes: &'a dyn Fn(usize) -> bool,
}

impl CpuProbe for Probe<'_> {
    fn cores(&mut self) -> f64 {
        self.machine.cores
    }

    fn process_time(&mut self) -> Option<Duration> {
        Some(self.used)
    }

    fn is_runnable(&mut self, thread: u32) -> Option<bool> {
        (self.machine.thread_signals).then(|| (self.computes)(thread as usize))
    }
}

/// Tasks that came within some span of time.
#[derive(Clone, Copy, Default)]
struct Stretch {
    from: Duration,
    to: Duration,
    tasks: u64,
    work: f64,
}

impl Stretch {
    fn add(&mut self, at: Duration, length: Duration) {
        self.to = at;
        self.tasks += 1;
        self.work += length.as_secs_f64();
    }

    fn erlang_size(&self, settings: Settings) -> usize {
        // A batch that comes all at once is given a second.
        let span = (self.to - self.from).max(SHORTEST_STRETCH).as_secs_f64();
        let (tasks, wait) = (self.tasks as f64, settings.target().as_secs_f64());
        let size = Mms::fewest_servers(tasks / span, tasks / self.work, wait, 0.99);
        size.unwrap_or(1).clamp(settings.min.max(1), settings.max)
    }
}

const SHORTEST_STRETCH: Duration = Duration::from_secs(1);
const FEWEST_TASKS: u64 = 500;

pub(super) fn fixed_sizes(load: Load, settings: Settings) -> FixedSizes {
    let starting = |from| Stretch {
        from,
        to: from,
        ..Stretch::default()
    };
    let (mut whole, mut stretch) = (starting(load.scored_from), starting(load.scored_from));
    let mut peak = 0;
    for arrival in load
        .arrivals
        .filter(|arrival| arrival.at >= load.scored_from)
    {
        whole.add(arrival.at.max(whole.to), arrival.work.length());
        stretch.add(whole.to, arrival.work.length());
        if stretch.tasks >= FEWEST_TASKS && stretch.to - stretch.from >= SHORTEST_STRETCH {
            peak = peak.max(stretch.erlang_size(settings));
            stretch = starting(stretch.to);
        }
    }
    if let Some(clients) = load.clients {
        whole.to = whole.to.max(load.length);
        let tasks = (whole.to - whole.from).as_secs_f64() * clients.rate;
        whole.tasks = whole.tasks.saturating_add(tasks as u64);
        whole.work += tasks * clients.mean_length.as_secs_f64();
    }
    let mean = whole.erlang_size(settings);
    FixedSizes {
        mean,
        peak: peak.max(mean),
    }
}
