//! Starting workers, and a worker's life around its loop: its hooks and its state.

use std::io;
use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use super::context::Context;
use super::shared::Shared;
use super::sleep::{Available, Wakeups};
use super::states::States;
use super::timers::{AT_ONCE, Duty};
use super::worker;
use crate::clock::{self, Nanos};
use crate::error::BoxError;
use crate::threads::{self, Callback, Role, UserCode};
use crate::{events, unwind};

/// Where a start's result goes while the pool is being built.
type Witness = Option<mpsc::Sender<Result<(), BoxError>>>;

pub(super) fn start_first_workers(shared: &Arc<Shared>) -> Result<(), BoxError> {
    let (witness, results) = mpsc::channel();
    let workers = &shared.signals.workers;
    // A failed start frees its booking, so the bookings alone would never run out.
    for _ in 0..workers.count().target {
        if workers.book_start(0) {
            start_worker(shared, Some(witness.clone()))?;
        }
    }
    drop(witness);
    results.into_iter().collect()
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

/// Stops counting on a start hook that seems to hang. Says when to ask again.
pub(crate) fn replace_late_start(shared: &Arc<Shared>, now: Nanos) -> Option<Nanos> {
    shared.hooks.start_location?;
    let give_up = || shared.signals.workers.give_up_start();
    shared.threads.give_up_late_start(now, give_up)
}

impl Context {
    /// The thread is about to block, perhaps on a run in its own deque, so it gives those up.
    ///
    /// If no worker is free for that run, an eager pool's worker starts one itself. That spares
    /// each link of a chain of such tasks a round trip through the controller.
    pub(crate) fn will_block(&self) {
        let Self { deque, shared, .. } = self.host();
        let Some(deque) = deque else { return };
        if !deque.is_empty() {
            shared.lanes().put_back(deque.take_all(), clock::now());
        }
        // Thieves need not look at every worker that is blocked.
        shared.stealers.remove(deque);
        let workers = &shared.signals.workers;
        if shared.has_work_in_lanes()
            && workers.available() == Available::Nobody
            && shared.hooks.start_location.is_none()
            && shared.settings.get().is_eager()
            && workers.want_one_more()
        {
            start_workers(shared, 0);
        }
    }
}

fn start_worker(shared: &Arc<Shared>, witness: Witness) -> io::Result<()> {
    let (booked_at, workers) = (clock::now(), &shared.signals.workers);
    let start_hook = (shared.hooks.start_location).map(|at| Callback::new("on_worker_start", at));
    let (owner, at_exit) = (Arc::clone(shared), Arc::clone(shared));
    let live = move |thread| live_as_worker(&owner, thread, booked_at, witness);
    let exit = move || {
        at_exit.signals.workers.end_thread();
        at_exit.note_progress();
        at_exit.signals.timers.set(Duty::StartWorkers, AT_ONCE);
    };
    let spawned = shared.threads.spawn(Role::Worker, start_hook, live, exit);
    spawned.inspect_err(|error| {
        shared.threads.note_failure(booked_at);
        workers.end_start(false);
        workers.end_thread();
        shared.note_progress();
        shared.signals.timers.set(Duty::StartWorkers, AT_ONCE);
        if events::are_warnings_wanted() {
            let error = error.to_string();
            shared.offload(UserCode::Subscriber, move |it| {
                events::start_failed(&it.name, &error)
            });
        }
    })
}

fn live_as_worker(shared: &Arc<Shared>, thread: usize, booked_at: Nanos, witness: Witness) {
    let (hooks, workers) = (&shared.hooks, &shared.signals.workers);
    let states = Rc::new(States::default());
    // Hooks run as the pool's own code, so that waiting for the pool inside one returns.
    let context = Context::new(shared, None).with_states(&states);
    if hooks.start_location.is_some() {
        shared.note_activity();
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
            shared.signals.timers.set(Duty::StartWorkers, AT_ONCE);
        }
        None => {}
    }

    let enter_callback = |name, location: &'static Location<'static>| {
        (shared.threads).set_callback(thread, Some(Callback::new(name, location)));
        shared.note_activity();
    };
    if let Some(worker) = worker {
        worker::work(shared, worker, &states);
        if let Some(location) = hooks.stop_location {
            enter_callback("on_worker_stop", location);
        }
        // Its replacement need not wait for its hooks and destructors, if the maximum has room.
        if workers.count().is_short() {
            shared.signals.timers.set(Duty::StartWorkers, AT_ONCE);
        }
        context.enter(|| hooks.on_worker_stop.iter().for_each(unwind::contain));
    }
    // After a failed start too, and only now, so that a destructor that hangs cannot hide the failure.
    while let Some(state) = states.pop() {
        enter_callback("worker state destructor", state.location);
        context.enter(|| unwind::contain(|| drop(state)));
    }
    enter_callback("thread-local destructor", shared.built_at);
}
