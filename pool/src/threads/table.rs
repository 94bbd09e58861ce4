//! Naming, starting and joining the pool's threads, and backing off when workers fail to start.

use std::cell::Cell;
use std::io;
use std::panic::Location;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use slab::Slab;

use super::affinity::Affinity;
use crate::clock::{self, Nanos};
use crate::sync::{Mutex, rank};

/// Enough for the pool's own code, in a debug build too.
const SMALLEST_STACK: usize = 256 << 10;

const FIRST_BACKOFF: Nanos = 10_000_000;
const LONGEST_BACKOFF: Nanos = 1_000_000_000;

/// A start hook is taken to hang after four times the usual time, and no sooner than this.
const SHORTEST_PATIENCE: Nanos = 100_000_000;
/// The same, until a start has been timed.
const FIRST_PATIENCE: Nanos = 1_000_000_000;

thread_local! {
    static AT_EXIT: Cell<Option<AtExit>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(crate) struct ThreadOptions {
    /// If set, every worker has exactly this name, or none, in place of a numbered one.
    pub worker_name: Option<Option<String>>,
    pub stack_size: Option<usize>,
    /// `None` is that of the thread that builds the pool.
    pub affinity: Option<Affinity>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Worker,
    Controller,
    /// A shutdown does not wait for it, because it may be what wakes that shutdown.
    Offload,
}

/// User code that one of the pool's threads is in, outside any task.
#[derive(Clone, Copy)]
pub(crate) struct Callback {
    pub name: &'static str,
    pub location: &'static Location<'static>,
    pub since: Nanos,
}

impl Callback {
    pub(crate) fn new(name: &'static str, location: &'static Location<'static>) -> Self {
        let since = clock::now();
        Self {
            name,
            location,
            since,
        }
    }
}

pub(crate) struct Threads {
    pool_name: String,
    options: ThreadOptions,
    affinity: Affinity,
    state: Mutex<State, { rank::THREADS }>,
}

#[derive(Default)]
struct State {
    /// Their keys name the workers.
    live: Slab<Thread>,
    offloads: usize,
    /// The system's id of the controller, while it runs.
    controller: Option<u32>,
    /// Each thread that ends joins the one before it, so joining this one joins them all.
    last_ended: Option<JoinHandle<()>>,
    starts: Starts,
    /// When the latest start that succeeded was tried.
    last_good_try: Nanos,
    /// The starts that were given up since one succeeded. Each doubles the patience.
    given_up: u32,
}

struct Thread {
    os_id: u32,
    callback: Option<Callback>,
    /// It is in a start hook that the pool still counts on.
    is_awaited: bool,
}

/// How the starts of workers have gone.
#[derive(Clone, Copy, Default)]
pub(crate) struct Starts {
    pub count: u64,
    pub failures: u64,
    pub mean_time: Nanos,
    pub outage: Option<Outage>,
}

/// A spell in which no worker has started.
#[derive(Clone, Copy)]
pub(crate) struct Outage {
    pub since: Nanos,
    pub last_failure: Nanos,
    pub retry_at: Nanos,
}

struct AtExit(Option<Box<dyn FnOnce()>>);

impl Drop for AtExit {
    fn drop(&mut self) {
        if let Some(step) = self.0.take() {
            step();
        }
    }
}

impl Threads {
    pub(crate) fn new(pool_name: &str, options: ThreadOptions) -> Arc<Self> {
        Arc::new(Self {
            pool_name: pool_name.to_owned(),
            affinity: options.affinity.unwrap_or_else(Affinity::of_this_thread),
            options,
            state: Mutex::default(),
        })
    }

    /// `body` is given the thread's number. `exit` is called after the destructors of its
    /// thread-locals, when it no longer counts.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        role: Role,
        start_hook: Option<Callback>,
        body: impl FnOnce(usize) + Send + 'static,
        exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut state = self.state.lock();
        let number = state.add(role, start_hook);
        // The controller's own CPUs are the pool's, and follow a change to the whole process's.
        let affinity = state.controller.map_or(self.affinity, Affinity::of_thread);
        drop(state);
        let (threads, (sender, handle)) = (Arc::clone(self), mpsc::sync_channel(1));
        let spawned = self.builder(role, number).spawn(move || {
            affinity.adopt();
            threads.state.lock().note_id(role, number, os_id());
            // Thread-locals are dropped newest first, so this follows all that user code makes.
            let end = move || threads.end(role, number, handle.recv().ok(), exit);
            AT_EXIT.set(Some(AtExit(Some(Box::new(end)))));
            body(number);
        });
        let spawned = spawned.inspect_err(|_| self.state.lock().remove(role, number));
        spawned.map(|handle| _ = sender.send(handle))
    }

    fn builder(&self, role: Role, number: usize) -> thread::Builder {
        let (pool, mut builder) = (&self.pool_name, thread::Builder::new());
        let name = match (role, &self.options.worker_name) {
            (Role::Worker, Some(exact)) => exact.clone(),
            (Role::Worker, None) => Some(format!("{pool}-{number}")),
            (Role::Controller, _) => Some(format!("{pool}-ctl")),
            (Role::Offload, _) => Some(format!("{pool}-aux")),
        };
        if let Some(name) = name {
            builder = builder.name(name);
        }
        // Any of the threads may come to run a task's destructor.
        match self.options.stack_size {
            Some(size) => builder.stack_size(size.max(SMALLEST_STACK)),
            None => builder,
        }
    }

    fn end(&self, role: Role, number: usize, handle: Option<JoinHandle<()>>, exit: impl FnOnce()) {
        let mut state = self.state.lock();
        state.remove(role, number);
        if role == Role::Offload {
            return;
        }
        let before = std::mem::replace(&mut state.last_ended, handle);
        drop(state);
        exit();
        if let Some(before) = before {
            _ = before.join();
        }
    }

    /// The one handle left to join, once every thread has ended.
    pub(crate) fn all_ended(&self) -> Option<Option<JoinHandle<()>>> {
        let mut state = self.state.lock();
        (state.live.len() == state.offloads).then(|| state.last_ended.take())
    }

    pub(crate) fn count(&self) -> usize {
        let state = self.state.lock();
        state.live.len() - state.offloads
    }

    pub(crate) fn set_callback(&self, number: usize, callback: Option<Callback>) {
        self.state.lock().live[number].callback = callback;
    }

    /// Each with the system's id of its thread.
    pub(crate) fn callbacks(&self) -> Vec<(Callback, u32)> {
        let state = self.state.lock();
        (state
            .live
            .iter()
            .filter_map(|(_, it)| it.callback.zip(Some(it.os_id))))
        .collect()
    }

    /// Says whether the start had been given up.
    pub(crate) fn leave_start_hook(&self, number: usize) -> bool {
        let thread = &mut self.state.lock().live[number];
        let was_awaited = std::mem::take(&mut thread.is_awaited);
        thread.callback.take().is_some() && !was_awaited
    }

    /// Stops counting on the oldest start hook if it seems to hang, and calls `then`. Says when to
    /// ask again.
    pub(crate) fn give_up_late_start(&self, now: Nanos, then: impl FnOnce()) -> Option<Nanos> {
        let state = &mut *self.state.lock();
        let usual = match state.starts.count {
            0 => FIRST_PATIENCE,
            _ => SHORTEST_PATIENCE.max(4 * state.starts.mean_time),
        };
        let patience = usual.saturating_mul(1 << state.given_up.min(32));
        let awaited = state.live.iter_mut().filter(|(_, it)| it.is_awaited);
        let (since, oldest) = awaited
            .filter_map(|(_, it)| Some((it.callback?.since, it)))
            .min_by_key(|&(since, _)| since)?;
        let due_at = since.saturating_add(patience);
        if due_at <= now {
            oldest.is_awaited = false;
            state.given_up += 1;
            then();
        }
        Some(due_at)
    }

    pub(crate) fn starts(&self) -> Starts {
        self.state.lock().starts
    }

    pub(crate) fn note_start(&self, tried_at: Nanos, was_given_up: bool) {
        let (took, state) = (
            clock::now().saturating_sub(tried_at),
            &mut *self.state.lock(),
        );
        // One that hung while later ones succeeded says nothing of the usual time.
        let is_outlier = was_given_up && tried_at < state.last_good_try;
        (state.last_good_try, state.given_up) = (state.last_good_try.max(tried_at), 0);
        let starts = &mut state.starts;
        starts.mean_time = match starts.count {
            0 => took,
            _ if is_outlier => starts.mean_time,
            _ => starts.mean_time - starts.mean_time / 4 + took / 4,
        };
        starts.count += 1;
        starts.outage = None;
    }

    pub(crate) fn note_failure(&self, tried_at: Nanos) {
        let (now, starts) = (clock::now(), &mut self.state.lock().starts);
        starts.failures += 1;
        // If nobody has tried for a while, an old failure says nothing about how long this one is.
        let ongoing = (starts.outage).filter(|it| tried_at < it.retry_at + 2 * LONGEST_BACKOFF);
        let since = ongoing.map_or(tried_at, |outage| outage.since);
        let backoff = now.saturating_sub(since);
        starts.outage = Some(Outage {
            since,
            last_failure: now,
            retry_at: now + backoff.clamp(FIRST_BACKOFF, LONGEST_BACKOFF),
        });
    }
}

impl State {
    fn add(&mut self, role: Role, start_hook: Option<Callback>) -> usize {
        self.offloads += usize::from(role == Role::Offload);
        self.live.insert(Thread {
            os_id: 0,
            callback: start_hook,
            is_awaited: start_hook.is_some(),
        })
    }

    fn note_id(&mut self, role: Role, number: usize, os_id: u32) {
        self.live[number].os_id = os_id;
        if role == Role::Controller {
            self.controller = Some(os_id);
        }
    }

    fn remove(&mut self, role: Role, number: usize) {
        self.offloads -= usize::from(role == Role::Offload);
        let thread = self.live.remove(number);
        self.controller.take_if(|id| *id == thread.os_id);
    }
}

/// The id by which Linux lists the calling thread; zero elsewhere.
pub(crate) fn os_id() -> u32 {
    #[cfg(target_os = "linux")]
    return rustix::thread::gettid().as_raw_pid().cast_unsigned();
    #[cfg(not(target_os = "linux"))]
    0
}
