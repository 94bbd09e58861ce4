//! Makes a tokio runtime wait for the pool's closures, as it waits for its own blocking tasks.
//!
//! While closures from a runtime are unfinished, one blocking task of that runtime stays open: the
//! *keeper*. tokio does the rest. Dropping the runtime waits for the keeper, `shutdown_timeout`
//! bounds that wait, and a paused clock stands still.

use std::cell::Cell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::{Handle, Id};

use crate::unwind;

/// A keeper stays this long after the last closure, so that closures in a row share one keeper.
const LINGER: Duration = Duration::from_millis(1);

/// After this long a keeper queues its successor and returns. Otherwise a runtime with
/// `max_blocking_threads(1)` could never run a blocking task of its own.
const TURN: Duration = Duration::from_millis(20);

type Kept = HashMap<Id, (Arc<Runtime>, u64)>;

/// The runtimes that have a hold or a keeper, each with the number of holds taken so far.
static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

thread_local! {
    static IS_SPAWNING_KEEPER: Cell<bool> = const { Cell::new(false) };
    /// The hold of the closure that has just returned on this thread.
    static ENDING: Cell<Option<RuntimeHold>> = const { Cell::new(None) };
}

struct Runtime {
    handle: Handle,
    /// Rises only under the lock of `KEPT`.
    holds: AtomicUsize,
    /// Set once, under the same lock.
    has_keeper: AtomicBool,
    released: Condvar,
}

/// One unfinished closure's claim on its runtime.
pub(crate) struct RuntimeHold(Arc<Runtime>);

impl RuntimeHold {
    /// It takes effect once [`Self::missing_keeper`] has been started.
    pub(super) fn new(handle: Handle) -> Self {
        let mut kept = KEPT.lock();
        let (runtime, taken) = kept.entry(handle.id()).or_insert_with(|| {
            let runtime = Runtime {
                handle,
                holds: AtomicUsize::new(0),
                has_keeper: AtomicBool::new(false),
                released: Condvar::new(),
            };
            (Arc::new(runtime), 0)
        });
        *taken += 1;
        runtime.holds.fetch_add(1, Relaxed);
        Self(Arc::clone(runtime))
    }

    pub(super) fn missing_keeper(&self) -> Option<MissingKeeper> {
        (!self.0.has_keeper.load(Acquire)).then(|| MissingKeeper(Arc::clone(&self.0)))
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.0.handle
    }

    pub(super) fn keep_until_run_ends(self) -> Handle {
        let handle = self.handle().clone();
        _ = ENDING.try_with(|ending| ending.set(Some(self)));
        handle
    }

    #[inline]
    pub(super) fn end_run() {
        _ = ENDING.try_with(Cell::take);
    }
}

impl Drop for RuntimeHold {
    fn drop(&mut self) {
        if self.0.holds.fetch_sub(1, Release) == 1 {
            // Under the lock, a keeper has either not yet read the count or is already waiting.
            let (runtime, mut kept) = (&self.0, KEPT.lock());
            if runtime.has_keeper.load(Relaxed) {
                drop(kept);
                runtime.released.notify_one();
            } else if let Entry::Occupied(entry) = kept.entry(runtime.handle.id())
                && entry.get().0.holds.load(Relaxed) == 0
                && Arc::ptr_eq(&entry.get().0, runtime)
            {
                entry.remove();
            }
        }
    }
}

pub(super) struct MissingKeeper(Arc<Runtime>);

impl MissingKeeper {
    /// Does nothing if the closure has ended, or the runtime has shut down or has no thread.
    pub(super) fn start(self) {
        // Under the lock, so that no other thread relies on a keeper that tokio has yet to accept.
        let (runtime, _kept) = (&self.0, KEPT.lock());
        if runtime.holds.load(Acquire) > 0 && !runtime.has_keeper.load(Relaxed) {
            runtime.has_keeper.store(Keeper::spawn(runtime), Release);
        }
    }
}

/// It waits in its destructor, because a runtime that shuts down drops its queued blocking tasks
/// instead of running them. It does either on a thread that it waits for.
struct Keeper(Arc<Runtime>);

impl Keeper {
    /// False if tokio refused, which it does by dropping the task within the call.
    fn spawn(runtime: &Arc<Runtime>) -> bool {
        let keeper = Self(Arc::clone(runtime));
        IS_SPAWNING_KEEPER.set(true);
        unwind::contain(|| drop(runtime.handle.spawn_blocking(move || drop(keeper))));
        IS_SPAWNING_KEEPER.replace(false)
    }

    /// True if the last hold ended within one turn, and the runtime has been let go.
    fn wait_for_a_turn(&self) -> bool {
        let (runtime, id) = (&self.0, self.0.handle.id());
        let ends_at = Instant::now() + TURN;
        let mut kept = KEPT.lock();
        while Instant::now() < ends_at {
            if runtime.holds.load(Acquire) > 0 {
                runtime.released.wait_until(&mut kept, ends_at);
                continue;
            }
            let taken = |kept: &Kept| kept.get(&id).map(|&(_, taken)| taken);
            let before = taken(&kept);
            MutexGuard::unlocked(&mut kept, || thread::sleep(LINGER));
            if taken(&kept) == before {
                kept.remove(&id);
                return true;
            }
        }
        false
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let was_refused = IS_SPAWNING_KEEPER.replace(false);
        while !(was_refused || self.wait_for_a_turn() || Self::spawn(&self.0)) {}
    }
}
