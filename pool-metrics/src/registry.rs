//! The process's registered pools, its recorder, and the thread that attends to both.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use littlepool::Pool;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use parking_lot::Mutex;

use crate::facade::Facade;
use crate::watch::Watch;
use crate::{Options, ServeError, label};

const TICK: Duration = Duration::from_secs(1);

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    watches: Vec::new(),
    has_sampler: false,
});
/// Held while publishing, so that nothing is published to this crate's own recorder as it is installed.
static FACADE: Mutex<Facade> = Mutex::new(Facade::new());
static RECORDER: OnceLock<PrometheusHandle> = OnceLock::new();

/// A registered pool, kept alive while it is read.
///
/// This may turn out to be its last handle, and dropping that runs the destructors of users' tasks,
/// which may call this crate. So it is never dropped under a lock.
pub(crate) type Live = (Arc<Watch>, Pool);

struct Registry {
    watches: Vec<Arc<Watch>>,
    has_sampler: bool,
}

impl Registry {
    /// Forgets the pools that have been dropped, and gives the others.
    fn live(&mut self) -> Vec<Live> {
        let mut live = Vec::new();
        self.watches.retain(|watch| {
            watch
                .pool
                .upgrade()
                .map(|pool| live.push((Arc::clone(watch), pool)))
                .is_some()
        });
        live
    }

    fn free_label(&self, name: &str) -> String {
        let (mut label, mut number) = (label::of(name), 1);
        while self.watches.iter().any(|watch| watch.label == label) {
            number += 1;
            label = label::of(&format!("{name}#{number}"));
        }
        label
    }

    fn start_sampler(&mut self) -> io::Result<()> {
        if !self.has_sampler {
            thread::Builder::new()
                .name("metrics-sampler".to_owned())
                .spawn(sample)?;
            self.has_sampler = true;
        }
        Ok(())
    }
}

pub(crate) fn add(pool: &Pool, options: Options) {
    let mut registry = REGISTRY.lock();
    let live = registry.live();
    match live.iter().find(|(_, known)| known == pool) {
        Some((watch, _)) => watch.set_options(options),
        None => {
            let watch = Watch::new(registry.free_label(pool.name()), pool, options);
            registry.watches.push(Arc::new(watch));
        }
    }
    let started = registry.start_sampler();
    drop(registry);
    started.expect("cannot start the thread that samples registered pools");
}

/// The registered pools, in the order they came.
pub(crate) fn live() -> Vec<Live> {
    REGISTRY.lock().live()
}

/// This crate's own recorder, if it is the app's.
pub(crate) fn recorder() -> Option<&'static PrometheusHandle> {
    RECORDER.get()
}

pub(crate) fn install_recorder() -> Result<(), ServeError> {
    let _not_publishing = FACADE.lock();
    if recorder().is_none() {
        let mut registry = REGISTRY.lock();
        registry.start_sampler().map_err(ServeError::Start)?;
        let handle = PrometheusBuilder::new()
            .install_recorder()
            .map_err(|_| ServeError::RecorderInstalled)?;
        RECORDER.get_or_init(|| handle);
    }
    Ok(())
}

/// Runs until there is neither a pool nor a recorder to attend to.
fn sample() {
    loop {
        // The app's recorder may panic, and the live page must outlast that.
        let had_pools = catch_unwind(AssertUnwindSafe(tick)).unwrap_or(true);
        {
            let mut registry = REGISTRY.lock();
            if !had_pools && registry.watches.is_empty() && recorder().is_none() {
                registry.has_sampler = false;
                return;
            }
        }
        thread::sleep(TICK);
    }
}

/// Returns whether there was any pool.
fn tick() -> bool {
    let views: Vec<_> = live()
        .iter()
        .map(|(watch, pool)| watch.tick(pool))
        .collect();
    let mut facade = FACADE.lock();
    // The exporter buffers the samples of the app's histograms until this is called.
    let own = recorder().inspect(|recorder| recorder.run_upkeep());
    facade.publish(&views, own.is_some());
    !views.is_empty()
}
