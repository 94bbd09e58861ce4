//! Building a pool, changing its settings, and starting its workers and its controller.

use std::io;
use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use crossbeam_utils::CachePadded;

use super::directory::Entry;
use super::offload::{UserCode, offload};
use super::queues::Queues;
use super::settings::LiveSettings;
use super::shared::Control;
use super::signals::{Signals, Wakeups};
use super::states::States;
use super::status::Status;
use super::threads::{self, Callback, Role, ThreadOptions, Threads};
use super::workers::Workers;
use super::{Context, Hooks, PoolSettings, Shared, worker};
use crate::clock::{self, Nanos};
use crate::error::BoxError;
use crate::kind::{KindFlags, Registry};
use crate::sizing::Resize;
use crate::stats::Ledger;
use crate::{SetupError, events, unwind};

/// Where a start's result goes while the pool is being built.
type Witness = Option<mpsc::Sender<Result<(), BoxError>>>;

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
    let range = settings.worker_range();
    let shared = Arc::new_cyclic(|shared| Shared {
        name,
        built_at,
        entry: Entry::new(shared),
        owner: Default::default(),
        expected_workers: Default::default(),
        alarms: Default::default(),
        born_at: clock::now(),
        hooks,
        control,
        settings: LiveSettings::new(settings.clone()),
        kinds: Registry::new(),
        kind_flags: KindFlags::new(),
        queues: Queues::new(),
        signals: CachePadded::new(Signals::new(Workers::new(range.clone()))),
        suspended: Default::default(),
        ledger: CachePadded::new(Ledger::new()),
        threads: CachePadded::new(Threads::new(threads)),
        offloads: Default::default(),
        shutdown: Default::default(),
        status: Status::new(*range.start()),
        history: Default::default(),
    });
    shared.change_lanes(|lanes| {
        lanes.configure(settings.sharing, clock::now());
        lanes.attainable_workers = *range.end();
    });
    start_first_threads(&shared).map_err(|error| {
        shared.signals.workers.wind_down();
        SetupError::no_thread(error)
    })?;
    Ok(shared)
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
    lanes.attainable_workers = *settings.worker_range().end();
    lanes.configure(settings.sharing, clock::now());
    drop(lanes);
    shared.hand_over();
    if from != to {
        let resize = Resize::by_hand(shared.age(clock::now()), from, to);
        events::resized(&shared.name, &resize);
        shared.status.log(resize);
    }
    if !workers.count().is_winding_down {
        start_workers(shared, 0);
        shared.wake_controller();
    }
    Ok(())
}

fn start_first_threads(shared: &Arc<Shared>) -> Result<(), BoxError> {
    let (witness, results) = mpsc::channel();
    let workers = &shared.signals.workers;
    // A failed start frees its booking, so the bookings alone would never run out.
    for _ in 0..workers.count().target {
        if workers.book_start(0) {
            start_worker(shared, Some(witness.clone()))?;
        }
    }
    drop(witness);
    results.into_iter().collect::<Result<(), _>>()?;
    if shared.signals.controller.notify() {
        start_controller(shared)?;
    }
    Ok(())
}

/// Starts workers until there are as many as the target, or, in winding down, the runs `at_hand`.
///
/// After a failure only one is tried at a time, and only when the back-off has passed.
pub(crate) fn start_workers(shared: &Arc<Shared>, at_hand: usize) {
    let workers = &shared.signals.workers;
    // Workers may exit as fast as they start, so the bookings alone might never run out.
    for _ in 0..workers.count().target {
        let outage = shared.threads.starts().outage;
        let must_wait =
            outage.is_some_and(|it| clock::now() < it.retry_at || workers.count().starting > 0);
        if must_wait || !workers.book_start(at_hand) || start_worker(shared, None).is_err() {
            return;
        }
    }
}

pub(super) fn start_controller(shared: &Arc<Shared>) -> io::Result<()> {
    let control = |shared: &Arc<Shared>, _| (shared.control)(shared);
    start_thread(shared, Role::Controller, control).inspect_err(|error| {
        shared.signals.controller.stand_down();
        _ = shared.signals.backlog.lower(|| false);
        _ = shared.signals.watch.lower(|| false);
        shared.threads.note_failure(clock::now());
        events::start_failed(&shared.name, error);
    })
}

fn start_worker(shared: &Arc<Shared>, witness: Witness) -> io::Result<()> {
    let booked_at = clock::now();
    let live =
        move |shared: &Arc<Shared>, thread| live_as_worker(shared, thread, booked_at, witness);
    start_thread(shared, Role::Worker, live).inspect_err(|error| {
        shared.threads.note_failure(booked_at);
        if events::are_warnings_wanted() {
            // The caller may be the controller.
            let error = error.to_string();
            let emit = move |shared: &Arc<Shared>| events::start_failed(&shared.name, &error);
            offload(shared, UserCode::Subscriber, emit);
        }
        shared.signals.workers.end_start(false);
        shared.signals.workers.end_thread();
    })
}

/// Stops counting on a start hook that seems to hang. Says when to ask again.
pub(crate) fn replace_late_start(shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
    shared.hooks.start_location?;
    let give_up = || shared.signals.workers.give_up_start();
    shared.threads.give_up_late_start(now, give_up)
}

fn live_as_worker(shared: &Arc<Shared>, thread: usize, booked_at: Nanos, witness: Witness) {
    let (hooks, workers) = (&shared.hooks, &shared.signals.workers);
    let states = Rc::new(States::default());
    // Hooks run as the pool's own code, so that waiting for the pool inside one returns.
    let context = Context::new(shared, None).with_states(&states);
    if hooks.start_location.is_some() {
        shared.watch_for_stuck();
    }
    let started = context.enter(|| hooks.start_worker());
    if let Err(error) = &started {
        events::start_failed(&shared.name, error);
    }
    let was_given_up = shared.threads.leave_start_hook(thread);
    if was_given_up {
        workers.resume_start();
    }
    let ends_outage = shared.threads.starts().outage.is_some();
    let worker = started
        .is_ok()
        .then(|| worker::enrol(shared, threads::os_id()));
    match started {
        Ok(()) => shared.threads.note_start(booked_at, was_given_up),
        Err(_) => shared.threads.note_failure(booked_at),
    }
    workers.end_start(worker.is_some());
    match witness {
        Some(witness) => _ = witness.send(started),
        // A success restores the patience with other start hooks.
        None if ends_outage || worker.is_none() || workers.count().given_up > 0 => {
            shared.wake_controller();
        }
        None => {}
    }
    if let Some(worker) = worker {
        worker::work(shared, worker, &states);
        shared.shutdown.note_progress();
        let count = workers.count();
        if count.ready + count.starting < count.target && !count.is_winding_down {
            shared.wake_controller();
        }
        if let Some(location) = hooks.stop_location {
            enter_callback(shared, thread, "on_worker_stop", location);
            context.enter(|| hooks.on_worker_stop.iter().for_each(unwind::contain));
        }
    }
    // After a failed start too, and only now, so that a destructor that hangs cannot hide the failure.
    while let Some(state) = states.pop() {
        enter_callback(shared, thread, "worker state destructor", state.location);
        context.enter(|| unwind::contain(|| drop(state)));
    }
    enter_callback(shared, thread, "thread-local destructor", shared.built_at);
}

/// Lists the users' code that a thread is about to run, so that it can be found if it hangs.
pub(super) fn enter_callback(
    shared: &Arc<Shared>,
    thread: usize,
    name: &'static str,
    location: &'static Location<'static>,
) {
    let callback = Callback {
        name,
        location,
        since: clock::now(),
    };
    shared.threads.set_callback(thread, Some(callback));
    shared.watch_for_stuck();
}

/// `body` is given the thread's number.
pub(super) fn start_thread(
    shared: &Arc<Shared>,
    role: Role,
    body: impl FnOnce(&Arc<Shared>, usize) + Send + 'static,
) -> io::Result<()> {
    let location = shared.hooks.start_location.filter(|_| role == Role::Worker);
    let start_hook = location.map(|location| Callback {
        name: "on_worker_start",
        location,
        since: clock::now(),
    });
    let owner = Arc::clone(shared);
    let spawned = (shared.threads).spawn(&shared.name, role, start_hook, move |exit| {
        let (number, shared) = (exit.number, Arc::clone(&owner));
        threads::at_exit(move || shared.threads.end(exit, || note_exit(&shared, role)));
        body(&owner, number);
    });
    if spawned.is_err() && role != Role::Relay {
        shared.shutdown.note_progress();
    }
    spawned
}

fn note_exit(shared: &Arc<Shared>, role: Role) {
    let is_replaced = role == Role::Worker && shared.signals.workers.end_thread();
    shared.shutdown.note_progress();
    if is_replaced || shared.signals.workers.count().is_winding_down {
        shared.signals.controller.notify_if_running();
    }
}
