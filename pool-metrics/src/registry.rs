//! The process's exported pools, its recorder, and the thread that attends to both.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use littlepool::Pool;
use parking_lot::Mutex;

use crate::facade::Facade;
use crate::watch::Watch;
use crate::{Options, label};

const TICK: Duration = Duration::from_secs(1);

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    watches: Vec::new(),
    has_sampler: false,
});
/// Held while publishing, so that nothing is published to this crate's own recorder as it is installed.
static FACADE: Mutex<Facade> = Mutex::new(Facade::new());
static RECORDER: OnceLock<Box<dyn OwnRecorder>> = OnceLock::new();

/// The recorder that `serve` installs for the app's own series.
pub(crate) trait OwnRecorder: Send + Sync {
    fn render(&self) -> String;

    /// The samples of the app's histograms are buffered until this is called.
    fn run_upkeep(&self);
}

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

    fn watch(&mut self, pool: &Pool, options: Options) -> Arc<Watch> {
        let watch = Watch::new(self.free_label(pool.name()), pool, options);
        Arc::clone(self.watches.push_mut(Arc::new(watch)))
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
        None => drop(registry.watch(pool, options)),
    }
    let started = registry.start_sampler();
    drop(registry);
    started.expect("cannot start the thread that samples registered pools");
}

/// The exported pools, in the order they came. The global one comes when it is first seen.
pub(crate) fn live() -> Vec<Live> {
    let mut registry = REGISTRY.lock();
    let mut live = registry.live();
    if let Some(global) = littlepool::try_global()
        && live.iter().all(|(_, known)| known != global)
    {
        // An app that appends `render` to its recorder's text would else get each series twice.
        let options = Options::new().recorder(false);
        live.push((registry.watch(global, options), global.clone()));
    }
    if !live.is_empty() {
        // A scrape works without it, and the next one tries again.
        let _ = registry.start_sampler();
    }
    live
}

/// This crate's own recorder, if it is the app's.
pub(crate) fn recorder() -> Option<&'static dyn OwnRecorder> {
    RECORDER.get().map(Box::as_ref)
}

/// Calls `install` unless there is a recorder from an earlier call. Returns whether there is one now.
#[cfg(feature = "server")]
pub(crate) fn install_recorder(install: fn() -> Option<Box<dyn OwnRecorder>>) -> io::Result<bool> {
    let _not_publishing = FACADE.lock();
    let mut registry = REGISTRY.lock();
    registry.start_sampler()?;
    Ok(recorder().is_some() || install().is_some_and(|own| RECORDER.set(own).is_ok()))
}

/// Runs until there is nothing to attend to.
fn sample() {
    loop {
        // The app's recorder may panic, and the live page must outlast that.
        let had_work = catch_unwind(AssertUnwindSafe(tick)).unwrap_or(true);
        #[cfg(feature = "waits")]
        let had_work = crate::waits::sampler::release_if_unused() || had_work;
        {
            let mut registry = REGISTRY.lock();
            if !had_work && registry.watches.is_empty() && recorder().is_none() {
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
    let own = recorder().inspect(|recorder| recorder.run_upkeep());
    facade.publish(&views, own.is_some());
    !views.is_empty()
}
