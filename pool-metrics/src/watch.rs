//! What is remembered about one exported pool.

use std::sync::atomic::{AtomicU64, Ordering};

use littlepool::diagnosis::Finding;
use littlepool::stats::Window;
use littlepool::{Pool, Stats, WeakPool};
use parking_lot::Mutex;

use crate::Options;
use crate::kinds::{KindLabels, Kinds};
use crate::lanes::{LaneLabels, Lanes};
#[cfg(feature = "server")]
use crate::page::{history::History, snapshots::Snapshots};
use crate::recent::Recent;

pub(crate) struct Watch {
    /// Tells apart pools that had the same label in turn.
    id: u64,
    pub label: String,
    pub pool: WeakPool,
    state: Mutex<State>,
    #[cfg(feature = "server")]
    pub history: Mutex<History>,
    #[cfg(feature = "server")]
    pub snapshots: Mutex<Snapshots>,
}

struct State {
    options: Options,
    recent: Recent,
    kinds: KindLabels,
    lanes: LaneLabels,
}

/// A pool as it is now.
pub(crate) struct PoolView {
    pub id: u64,
    pub label: String,
    pub options: Options,
    pub stats: Stats,
    pub findings: Vec<Finding>,
    pub recent: Window,
    pub kinds: Kinds,
    pub lanes: Lanes,
}

impl Watch {
    pub(crate) fn new(label: String, pool: &Pool, options: Options) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let state = State {
            options,
            recent: Recent::default(),
            kinds: KindLabels::default(),
            lanes: LaneLabels::default(),
        };
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            label,
            pool: pool.downgrade(),
            state: Mutex::new(state),
            #[cfg(feature = "server")]
            history: Mutex::new(History::new(pool.stats())),
            #[cfg(feature = "server")]
            snapshots: Mutex::default(),
        }
    }

    pub(crate) fn set_options(&self, options: Options) {
        self.state.lock().options = options;
    }

    pub(crate) fn view(&self, pool: &Pool) -> PoolView {
        let mut state = self.state.lock();
        let (stats, options) = (pool.stats(), state.options.clone());
        let (findings, now) = (stats.diagnosis().to_vec(), stats.age());
        PoolView {
            id: self.id,
            label: self.label.clone(),
            recent: state.recent.window(&stats),
            kinds: (state.kinds).read(&pool.kinds(), &findings, options.max_kind_labels, now),
            lanes: (state.lanes).read(pool, &findings, options.max_lane_labels, now),
            options,
            stats,
            findings,
        }
    }

    /// Takes a view, and adds it to the charts.
    pub(crate) fn tick(&self, pool: &Pool) -> PoolView {
        let view = self.view(pool);
        #[cfg(feature = "server")]
        self.history.lock().add(&view.stats);
        view
    }
}
