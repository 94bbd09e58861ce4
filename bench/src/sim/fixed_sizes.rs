//! The usual sizes for a fixed pool.

use std::time::Duration;

use littlepool::queueing::Mms;
use littlepool::unstable::Settings;

use crate::load::Load;

/// The sizes that someone who knew the load beforehand would give a fixed pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedSizes {
    /// The Erlang size for the mean load.
    pub mean: usize,
    /// The Erlang size for the busiest stretch that holds enough tasks to tell load from chance.
    pub peak: usize,
}

impl FixedSizes {
    /// The sizes for the scored part of `load`, within the worker range of `settings`.
    pub fn of(load: Load, settings: Settings) -> Self {
        fixed_sizes(load, settings)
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

fn fixed_sizes(load: Load, settings: Settings) -> FixedSizes {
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
