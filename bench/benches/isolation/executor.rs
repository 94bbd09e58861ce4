//! What runs a mix.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use littlepool::{Pool, Spawner};
use tokio::runtime::Runtime;

use crate::cases::Case;

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    OnePool,
    PoolEach,
    Tokio,
}

pub struct Executor {
    pools: Vec<Pool>,
    /// For each pool, its lanes or else itself.
    spawners: Vec<Vec<Spawner>>,
    tokio: Option<Runtime>,
    pub threads: Arc<AtomicUsize>,
}

impl Executor {
    pub fn new(contender: Contender, case: &Case, bottlenecks: usize) -> anyhow::Result<Self> {
        let threads = Arc::new(AtomicUsize::new(0));
        let (up, down) = (Arc::clone(&threads), Arc::clone(&threads));
        let started = move || _ = up.fetch_add(1, Relaxed);
        let stopped = move || _ = down.fetch_sub(1, Relaxed);
        let (mut pools, mut spawners, mut tokio) = (Vec::new(), Vec::new(), None);
        let count = match contender {
            Contender::OnePool => 1,
            Contender::PoolEach => bottlenecks,
            Contender::Tokio => {
                let mut builder = tokio::runtime::Builder::new_multi_thread();
                builder.on_thread_start(started.clone());
                tokio = Some(builder.on_thread_stop(stopped.clone()).build()?);
                0
            }
        };
        for _ in 0..count {
            let builder = Pool::builder().on_worker_start(started.clone());
            let pool = builder.on_worker_stop(stopped.clone()).build()?;
            let lane = |name| pool.lane(name).build().map(|lane| lane.spawner());
            spawners.push(if case.has_lanes {
                vec![lane("first")?, lane("second")?]
            } else {
                vec![pool.spawner()]
            });
            pools.push(pool);
        }
        Ok(Self {
            pools,
            spawners,
            tokio,
            threads,
        })
    }

    /// Every task passes this one helper, and only its type tells its kind.
    pub fn spawn(
        &self,
        bottleneck: usize,
        turn: usize,
        is_future: bool,
        task: impl FnOnce() + Send + 'static,
    ) {
        match &self.tokio {
            Some(runtime) if is_future => drop(runtime.spawn(async { task() })),
            Some(runtime) => drop(runtime.spawn_blocking(task)),
            None => {
                let lanes = &self.spawners[bottleneck % self.spawners.len()];
                let spawner = &lanes[turn % lanes.len()];
                if is_future {
                    spawner.spawn(async { task() });
                } else {
                    spawner.spawn_blocking(task);
                }
            }
        }
    }

    /// The limits that kinds are at now.
    pub fn limits(&self) -> impl Iterator<Item = &'static str> {
        let limits = self.pools.iter().filter_map(|pool| pool.stats().limit());
        limits.map(|limit| limit.as_str())
    }

    /// Runs what is still queued, so that every wait is counted.
    pub fn finish(self, queued: &AtomicUsize) {
        while queued.load(Relaxed) > 0 {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.pools.iter().for_each(Pool::shutdown);
    }
}
