//! Starting and joining the pool's threads, and backing off when they fail to start.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{fmt, io};

use slab::Slab;

use super::signals::Wakeups;
use super::{Context, Shared, worker};
use crate::clock::{self, Nanos};
use crate::error::BoxError;
use crate::{events, unwind};

const FIRST_BACKOFF: Nanos = 10_000_000;
const LONGEST_BACKOFF: Nanos = 1_000_000_000;

#[derive(Default)]
pub(super) struct Threads {
    /// The numbers in use, which name the workers.
    live: Slab<()>,
    /// Each thread that ends joins the one before it, so joining this one joins them all.
    last_ended: Option<JoinHandle<()>>,
    pub starts: u64,
    pub failures: u64,
    pub start_time: Nanos,
    pub outage: Option<Outage>,
}

/// A spell in which no worker has started.
#[derive(Clone, Copy)]
pub(crate) struct Outage {
    pub since: Nanos,
    pub last_failure: Nanos,
    pub retry_at: Nanos,
}

impl Threads {
    /// The one handle left to join, once every thread has ended.
    pub(super) fn all_ended(&mut self) -> Option<Option<JoinHandle<()>>> {
        self.live.is_empty().then(|| self.last_ended.take())
    }

    pub(super) fn count(&self) -> usize {
        self.live.len()
    }

    fn note_start(&mut self, took: Nanos) {
        self.start_time = if self.starts == 0 {
            took
        } else {
            self.start_time - self.start_time / 4 + took / 4
        };
        self.starts += 1;
        self.outage = None;
    }

    fn note_failure(&mut self, tried_at: Nanos, now: Nanos) {
        self.failures += 1;
        // If nobody has tried for a while, an old failure says nothing about how long this one is.
        let ongoing = self
            .outage
            .filter(|outage| tried_at < outage.retry_at + 2 * LONGEST_BACKOFF);
        let since = ongoing.map_or(tried_at, |outage| outage.since);
        let backoff = now
            .saturating_sub(since)
            .clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        self.outage = Some(Outage {
            since,
            last_failure: now,
            retry_at: now + backoff,
        });
    }
}

/// Where a start's result goes while the pool is being built.
type Witness = Option<mpsc::Sender<Result<(), BoxError>>>;

impl Shared {
    pub(super) fn start_first_threads(self: &Arc<Self>) -> Result<(), BoxError> {
        let (witness, results) = mpsc::channel();
        let crew = &self.signals.crew;
        // A failed start frees its booking, so the bookings alone would never run out.
        for _ in 0..crew.headcount().target {
            if crew.book_start(0) {
                self.start_worker(Some(witness.clone()))?;
            }
        }
        drop(witness);
        results.into_iter().collect::<Result<(), _>>()?;
        if self.signals.bell.ring() {
            self.start_controller()?;
        }
        Ok(())
    }

    /// Starts workers until there are as many as the target, or, in winding down, the runs `at_hand`.
    ///
    /// After a failure only one is tried at a time, and only when the back-off has passed.
    pub(crate) fn start_workers(self: &Arc<Self>, at_hand: usize) {
        let crew = &self.signals.crew;
        // Workers may exit as fast as they start, so the bookings alone might never run out.
        for _ in 0..crew.headcount().target {
            let outage = self.threads.lock().outage;
            let must_wait = outage.is_some_and(|outage| {
                clock::now() < outage.retry_at || crew.headcount().starting > 0
            });
            if must_wait || !crew.book_start(at_hand) || self.start_worker(None).is_err() {
                return;
            }
        }
    }

    pub(crate) fn outage(&self) -> Option<Outage> {
        self.threads.lock().outage
    }

    pub(super) fn start_controller(self: &Arc<Self>) -> io::Result<()> {
        self.start_thread("ctl", None, |shared| (shared.control)(shared))
            .inspect_err(|error| {
                self.signals.bell.stand_down();
                _ = self.signals.backlog.lower(|| false);
                _ = self.signals.watch.lower(|| false);
                self.note_failure(clock::now(), error);
            })
    }

    fn start_worker(self: &Arc<Self>, witness: Witness) -> io::Result<()> {
        let booked_at = clock::now();
        self.start_thread("", self.stack_size, move |shared| {
            shared.live_as_worker(booked_at, witness)
        })
        .inspect_err(|error| {
            self.note_failure(booked_at, error);
            self.signals.crew.end_start(false);
        })
    }

    fn live_as_worker(self: &Arc<Self>, booked_at: Nanos, witness: Witness) {
        // Hooks run as the pool's own code, so that waiting for the pool inside one returns.
        let context = Context::new(self, None);
        let started = context.enter(|| self.run_start_hooks());
        let is_ready = started.is_ok();
        let ends_outage = self.outage().is_some();
        match &started {
            Ok(()) => self
                .threads
                .lock()
                .note_start(clock::now().saturating_sub(booked_at)),
            Err(error) => self.note_failure(booked_at, error),
        }
        self.signals.crew.end_start(is_ready);
        match witness {
            Some(witness) => _ = witness.send(started),
            None if ends_outage || !is_ready => self.ring(),
            None => {}
        }
        if is_ready {
            worker::work(self);
            self.progress.notify(usize::MAX);
            let count = self.signals.crew.headcount();
            if count.ready + count.starting < count.target && !count.is_winding_down {
                self.ring();
            }
            context.enter(|| self.hooks.on_worker_stop.iter().for_each(unwind::contain));
        }
    }

    fn run_start_hooks(&self) -> Result<(), BoxError> {
        unwind::catch(|| {
            self.hooks
                .on_worker_start
                .iter()
                .try_for_each(|hook| hook())
        })
        .unwrap_or_else(|payload| {
            let message = format!(
                "the start hook panicked: {}",
                unwind::message(&payload).unwrap_or("no message")
            );
            unwind::discard(payload);
            Err(message.into())
        })
    }

    fn note_failure(&self, tried_at: Nanos, error: &dyn fmt::Display) {
        self.threads.lock().note_failure(tried_at, clock::now());
        events::start_failed(&self.name, error);
    }

    /// Names the thread after the pool and its role, or its number if it has no role.
    fn start_thread(
        self: &Arc<Self>,
        role: &str,
        stack_size: Option<usize>,
        body: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<()> {
        let slot = self.threads.lock().live.insert(());
        let name = match (role, &self.worker_name) {
            ("", Some(exact)) => exact.clone(),
            ("", None) => Some(format!("{}-{slot}", self.name)),
            _ => Some(format!("{}-{role}", self.name)),
        };
        let mut builder = thread::Builder::new();
        if let Some(name) = name {
            builder = builder.name(name);
        }
        if let Some(size) = stack_size {
            builder = builder.stack_size(size);
        }
        let (shared, (handle_to, handle_from)) = (Arc::clone(self), mpsc::sync_channel(1));
        let spawned = builder.spawn(move || {
            body(&shared);
            shared.end_thread(slot, handle_from.recv().ok());
        });
        match spawned {
            Ok(handle) => _ = handle_to.send(handle),
            Err(error) => {
                self.threads.lock().live.remove(slot);
                self.progress.notify(usize::MAX);
                return Err(error);
            }
        }
        Ok(())
    }

    fn end_thread(&self, slot: usize, handle: Option<JoinHandle<()>>) {
        let mut threads = self.threads.lock();
        threads.live.remove(slot);
        let before = std::mem::replace(&mut threads.last_ended, handle);
        drop(threads);
        self.progress.notify(usize::MAX);
        if self.signals.crew.headcount().is_winding_down {
            self.signals.bell.ring_if_attended();
        }
        if let Some(before) = before {
            _ = before.join();
        }
    }
}

/// The id by which Linux lists the calling thread; zero elsewhere.
pub(super) fn os_id() -> u32 {
    #[cfg(target_os = "linux")]
    return rustix::thread::gettid().as_raw_pid().cast_unsigned();
    #[cfg(not(target_os = "linux"))]
    0
}
