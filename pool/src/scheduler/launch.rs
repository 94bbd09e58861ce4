//! Building a pool, and changing its settings.

use std::panic::Location;
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;

use super::reactor::Reactor;
use super::settings::{Hooks, LiveSettings, PoolSettings};
use super::shared::{Control, LanesGuard, Shared};
use super::sleep::{Signals, Wakeups, Workers};
use super::status::Status;
use super::suspended::SuspendedLists;
use super::timers::{AT_ONCE, Duty};
use super::{directory, holds, starts};
use crate::error::{BoxError, SetupError};
use crate::kind::{KindFlags, KindTable};
use crate::lane::Lanes;
use crate::sizing::Resize;
use crate::stats::Ledger;
use crate::sync::Mutex;
use crate::sync::Ordering::Relaxed;
use crate::threads::{Offload, ThreadOptions, Threads};
use crate::{clock, events};

/// Starts the controller and the minimum of workers, and waits for their start hooks.
pub(crate) fn launch(
    name: String,
    settings: PoolSettings,
    hooks: Hooks,
    threads: ThreadOptions,
    control: Control,
    built_at: &'static Location<'static>,
) -> Result<Arc<Shared>, SetupError> {
    settings.validate().map_err(SetupError::invalid)?;
    let (range, threads) = (settings.worker_range(), Threads::new(&name, threads));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let build = |number, pool: Weak<Shared>| Shared {
        name,
        built_at,
        born_at: clock::now(),
        number,
        owner: Mutex::default(),
        hooks,
        control,
        settings: LiveSettings::new(settings.clone()),
        kinds: KindTable::new(move |name| _ = pool.upgrade().map(|it| holds::add_kind(&it, name))),
        kind_flags: KindFlags::new(),
        notices: CachePadded::default(),
        lanes: CachePadded::new(Mutex::new(Lanes::new())),
        startable: CachePadded::default(),
        stealers: CachePadded::default(),
        suspended: SuspendedLists::new(),
        signals: CachePadded::new(Signals::new(Workers::new(range.clone()))),
        reactor: Reactor::default(),
        offload: Offload::new(Arc::clone(&threads)),
        threads,
        ledger: CachePadded::new(Ledger::new(cores)),
        status: Status::new(*range.start(), cores),
        history: Mutex::default(),
    };
    let shared = directory::register(|number| Arc::new_cyclic(|pool| build(number, pool.clone())));
    configure_lanes(&shared, &mut shared.lanes(), &settings);
    start_first_threads(&shared).map_err(|error| {
        shared.signals.workers.wind_down();
        SetupError::no_thread(error)
    })?;
    Ok(shared)
}

fn start_first_threads(shared: &Arc<Shared>) -> Result<(), BoxError> {
    starts::start_first_workers(shared)?;
    if (shared.signals.timers).set_and_claim_thread(Duty::Size, AT_ONCE) {
        shared.start_controller()?;
    }
    Ok(())
}

/// Changes the settings at once, or not at all if they would be invalid.
pub(crate) fn configure(
    shared: &Arc<Shared>,
    change: impl FnOnce(&mut PoolSettings),
) -> Result<(), SetupError> {
    let workers = &shared.signals.workers;
    // The lanes stay locked, so that two changes reach every part in the same order.
    let mut lanes = shared.lanes();
    let settings = shared
        .settings
        .change(change)
        .map_err(SetupError::invalid)?;
    let from = workers.count().target;
    workers.set_range(settings.worker_range());
    let to = workers.count().target;
    configure_lanes(shared, &mut lanes, &settings);
    drop(lanes);

    if from != to {
        let resize = Resize::by_hand(shared.age(clock::now()), from, to);
        events::resized(&shared.name, &resize);
        shared.status.log(resize);
    }
    if !workers.count().is_winding_down {
        starts::start_workers(shared, 0);
        shared.call_controller(Duty::Size, AT_ONCE);
    }
    Ok(())
}

fn configure_lanes(shared: &Shared, lanes: &mut LanesGuard<'_>, settings: &PoolSettings) {
    let now = clock::now();
    lanes.attainable_workers = *settings.worker_range().end();
    lanes.configure(settings.sharing.clone(), now);
    let has_limits = lanes.has_pool_limits();
    if !shared.notices.has_pool_limits.swap(has_limits, Relaxed) && has_limits {
        holds::recall_all(shared, lanes, now);
    }
}
