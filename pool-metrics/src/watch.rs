//! What is remembered about one registered pool.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use littlepool::stats::Window;
use littlepool::{Pool, Stats, WeakPool};
use parking_lot::Mutex;

use crate::Options;
use crate::kinds::{KindLabels, Kinds};
use crate::lanes::{LaneLabels, Lanes};
use crate::recent::{Recent, SHORTEST};

/// How far back the live page's charts go, in seconds.
pub(crate) const HISTORY: f64 = 60.0;

pub(crate) struct Watch {
    /// Tells apart pools that had the same label in turn.
    id: u64,
    pub label: String,
    pub pool: WeakPool,
    state: Mutex<State>,
}

struct State {
    options: Options,
    recent: Recent,
    last_tick: Stats,
    history: VecDeque<Point>,
    kinds: KindLabels,
    lanes: LaneLabels,
}

/// A pool as it is now.
pub(crate) struct PoolView {
    pub id: u64,
    pub label: String,
    pub options: Options,
    pub stats: Stats,
    pub recent: Window,
    pub kinds: Kinds,
}

/// One tick on the live page's charts. Times are in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// The pool's age.
    pub at: f64,
    pub arrival_rate: f64,
    pub rejection_rate: f64,
    pub forecast: Option<f64>,
    pub workers: f64,
    pub offered_load: f64,
    pub wait_p99: f64,
    pub oldest_ready_age: f64,
    pub wait_target: f64,
    pub in_system: f64,
    pub suspended: f64,
    pub queued_or_running: f64,
    pub mean_sojourn: f64,
}

impl Watch {
    pub(crate) fn new(label: String, pool: &Pool, options: Options) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let state = State {
            options,
            recent: Recent::default(),
            last_tick: pool.stats(),
            history: VecDeque::new(),
            kinds: KindLabels::default(),
            lanes: LaneLabels::default(),
        };
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            label,
            pool: pool.downgrade(),
            state: Mutex::new(state),
        }
    }

    pub(crate) fn set_options(&self, options: Options) {
        self.state.lock().options = options;
    }

    pub(crate) fn view(&self, pool: &Pool) -> PoolView {
        let mut state = self.state.lock();
        let stats = pool.stats();
        let recent = state.recent.window(&stats);
        let most = state.options.max_kind_labels;
        PoolView {
            kinds: state.kinds.read(&pool.kinds(), most, stats.age()),
            id: self.id,
            label: self.label.clone(),
            options: state.options.clone(),
            stats,
            recent,
        }
    }

    /// Takes a view, and adds it to the history.
    pub(crate) fn tick(&self, pool: &Pool) -> PoolView {
        let view = self.view(pool);
        let mut state = self.state.lock();
        let window = view.stats.since(&state.last_tick);
        if window.elapsed() >= SHORTEST {
            let point = Point::new(&view.stats, &window);
            state.history.retain(|old| point.at - old.at <= HISTORY);
            state.history.push_back(point);
            state.last_tick = view.stats.clone();
        }
        view
    }

    /// The last point has the gauges of `view`, so that the page agrees with a scrape.
    pub(crate) fn history(&self, PoolView { stats, recent, .. }: &PoolView) -> Vec<Point> {
        let mut history: Vec<_> = self.state.lock().history.iter().copied().collect();
        let now = Point::new(stats, recent);
        let last = history.pop().map_or(now, |tick| Point {
            forecast: now.forecast,
            workers: now.workers,
            oldest_ready_age: now.oldest_ready_age,
            wait_target: now.wait_target,
            ..tick
        });
        history.push(last);
        history
    }

    /// Lanes are read only on demand, so they cost nothing while nobody looks.
    pub(crate) fn lanes(&self, pool: &Pool, view: &PoolView) -> Lanes {
        self.state
            .lock()
            .lanes
            .read(pool, view.options.max_lane_labels, view.stats.age())
    }
}

impl Point {
    fn new(stats: &Stats, window: &Window) -> Self {
        Self {
            at: stats.age().as_secs_f64(),
            arrival_rate: window.arrival_rate(),
            rejection_rate: window.rejected() as f64 / window.elapsed().as_secs_f64(),
            forecast: stats.forecast().map(|forecast| forecast.rate()),
            workers: stats.workers() as f64,
            offered_load: window.offered_load(),
            wait_p99: window.run_wait().quantile(0.99).as_secs_f64(),
            oldest_ready_age: stats.oldest_ready_age().as_secs_f64(),
            wait_target: stats.wait_target().as_secs_f64(),
            in_system: window.mean_in_system(),
            suspended: stats.suspended() as f64,
            queued_or_running: (stats.queued() + stats.running()) as f64,
            mean_sojourn: window.mean_sojourn().as_secs_f64(),
        }
    }
}
