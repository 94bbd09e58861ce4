//! Watches a simulated pool for what its totals do not show: its worst moments, and what is saturated.

use std::time::Duration;

use littlepool::sizing::Limit;

/// Chance alone makes queues too. One shows saturation once it has stood for this long, and either
/// each slot or core has served this many runs meanwhile, or this many are queued.
const STANDING_TIME: Duration = Duration::from_secs(3);
const STANDING_RUNS: u64 = 50;
/// A moment must be this much worse than the worst so far to replace it, so that few are copied.
const WORSE: f64 = 1.05;

/// One kind at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct KindState {
    /// Its runs in progress.
    pub running: usize,
    /// Those of them that are on a core or wait for one.
    pub computing: usize,
    /// Its ready runs.
    pub queued: usize,
    /// How long the oldest of them has waited.
    pub oldest_ready: Duration,
    /// Its runs that have ended.
    pub finished: u64,
    /// Why sizing gives it no more workers.
    pub limit: Option<Limit>,
    /// The cap in force.
    pub max_running: Option<usize>,
    /// Its dependency's slots. Zero if it has no dependency.
    pub slots: usize,
    /// The calls of any kind that have one of those slots, or wait for one.
    pub calls: usize,
}

/// The pool at one moment.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    /// The workers that can take tasks.
    pub workers: usize,
    /// In the order of the mix.
    pub kinds: Vec<KindState>,
}

/// A dependency or the cores, with none to spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bottleneck {
    /// [`Limit::Downstream`] or [`Limit::Cpu`].
    pub limit: Limit,
    /// The slots or the cores.
    pub size: usize,
    /// The runs in progress that wait for one.
    pub waiting: usize,
}

impl Moment {
    /// The runs in progress.
    pub fn running(&self) -> usize {
        self.kinds.iter().map(|kind| kind.running).sum()
    }

    /// What a kind queues for now, in the pool or in its runs.
    pub fn bottleneck(&self, kind: &KindState, cores: f64) -> Option<Bottleneck> {
        let full = |limit, size: usize, users: usize| {
            let waiting = users.checked_sub(size).filter(|_| size > 0)?;
            (waiting + kind.queued > 0).then_some(Bottleneck {
                limit,
                size,
                waiting,
            })
        };
        if kind.running == 0 {
            None
        } else if kind.limit == Some(Limit::Downstream) {
            // Under its cap a slot is free now and then, while the next call computes.
            full(Limit::Downstream, kind.slots, kind.calls.max(kind.slots))
        } else if kind.computing > 0 && 2 * kind.computing >= kind.running {
            let computing = self.kinds.iter().map(|kind| kind.computing).sum();
            let at_cores = full(Limit::Cpu, cores.ceil() as usize, computing);
            at_cores.or_else(|| full(Limit::Downstream, kind.slots, kind.calls))
        } else {
            full(Limit::Downstream, kind.slots, kind.calls)
        }
    }
}

/// What was seen of one kind.
#[derive(Clone, Debug, Default)]
pub struct KindWatch {
    /// When its queue held the most waiting or, if it was never late, when it had the most workers.
    pub worst: Moment,
    /// How bad that was, in those two measures.
    pressure: (f64, f64),
    /// Since when it has queued at one limit, and its finished runs by then.
    streak: Option<(Limit, Duration, u64)>,
    /// The last bottleneck at which its queue stood, and the runs that it finished in such queues.
    standing: Option<Bottleneck>,
    standing_runs: u64,
    finished: u64,
}

impl KindWatch {
    /// The bottleneck at which a queue stood for over 1% of its runs.
    pub fn saturated(&self) -> Option<Bottleneck> {
        self.standing
            .filter(|_| self.standing_runs > self.finished / 100)
    }
}

/// Is shown the pool whenever time is about to pass.
#[derive(Clone, Debug)]
pub struct Watch {
    /// In the order of the mix.
    pub kinds: Vec<KindWatch>,
    /// The most runs in progress at once.
    pub peak_running: usize,
    /// The machine's.
    pub cores: f64,
    now: Moment,
    target: Duration,
    standing_time: Duration,
}

impl Watch {
    /// For a load whose tasks arrive over `span`.
    pub fn new(cores: f64, target: Duration, span: Duration) -> Self {
        Self {
            kinds: Vec::new(),
            peak_running: 0,
            now: Moment::default(),
            cores,
            target,
            standing_time: STANDING_TIME.min(span / 4),
        }
    }

    /// Takes in a state that lasts until the time `at`.
    pub(super) fn observe(
        &mut self,
        at: Duration,
        workers: usize,
        kinds: impl Iterator<Item = KindState>,
    ) {
        self.now.workers = workers;
        self.now.kinds.clear();
        self.now.kinds.extend(kinds);
        let now = &self.now;
        self.peak_running = self.peak_running.max(now.running());
        self.kinds.resize_with(now.kinds.len(), KindWatch::default);
        for (watch, kind) in self.kinds.iter_mut().zip(&now.kinds) {
            let late = kind.oldest_ready.saturating_sub(self.target);
            let pressure = (kind.queued as f64 * late.as_secs_f64(), kind.running as f64);
            if pressure > watch.pressure {
                watch.worst.clone_from(now);
                watch.pressure = (WORSE * pressure.0, WORSE * pressure.1);
            }
            watch.finished = kind.finished;
            let Some(bottleneck) = now.bottleneck(kind, self.cores) else {
                watch.streak = None;
                continue;
            };
            watch
                .streak
                .take_if(|(limit, ..)| *limit != bottleneck.limit);
            let (_, since, before) =
                watch
                    .streak
                    .get_or_insert((bottleneck.limit, at, kind.finished));
            let runs = kind.finished - *before;
            let (size, queue) = (
                bottleneck.size as u64,
                (bottleneck.waiting + kind.queued) as u64,
            );
            let is_no_chance = runs >= STANDING_RUNS * size || queue >= STANDING_RUNS.max(size);
            if at - *since >= self.standing_time && is_no_chance {
                watch.standing = Some(bottleneck);
                watch.standing_runs += runs;
                *before = kind.finished;
            }
        }
    }
}
