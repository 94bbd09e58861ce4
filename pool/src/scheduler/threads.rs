//! Naming, starting and joining the pool's threads, and backing off when workers fail to start.

use std::io;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use slab::Slab;

use crate::clock::{self, Nanos};

const FIRST_BACKOFF: Nanos = 10_000_000;
const LONGEST_BACKOFF: Nanos = 1_000_000_000;

#[derive(Default)]
pub(crate) struct ThreadOptions {
    /// If set, every worker has exactly this name, or none, in place of a numbered one.
    pub worker_name: Option<Option<String>>,
    pub stack_size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Worker,
    Controller,
    /// Runs what the controller must not.
    Auxiliary,
}

pub(crate) struct Threads {
    options: ThreadOptions,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The numbers in use, which name the workers.
    live: Slab<()>,
    /// Each thread that ends joins the one before it, so joining this one joins them all.
    last_ended: Option<JoinHandle<()>>,
    starts: Starts,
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

/// What a thread must give to [`Threads::end`].
pub(super) struct Exit {
    number: usize,
    handle: mpsc::Receiver<JoinHandle<()>>,
}

impl Threads {
    pub(crate) fn new(options: ThreadOptions) -> Self {
        let state = Mutex::default();
        Self { options, state }
    }

    pub(super) fn spawn(
        &self,
        pool: &str,
        role: Role,
        body: impl FnOnce(Exit) + Send + 'static,
    ) -> io::Result<()> {
        let number = self.state.lock().live.insert(());
        let name = match (role, &self.options.worker_name) {
            (Role::Worker, Some(exact)) => exact.clone(),
            (Role::Worker, None) => Some(format!("{pool}-{number}")),
            (Role::Controller, _) => Some(format!("{pool}-ctl")),
            (Role::Auxiliary, _) => Some(format!("{pool}-aux")),
        };
        let mut builder = thread::Builder::new();
        if let Some(name) = name {
            builder = builder.name(name);
        }
        if let Some(size) = self.options.stack_size.filter(|_| role == Role::Worker) {
            builder = builder.stack_size(size);
        }
        let (sender, handle) = mpsc::sync_channel(1);
        let spawned = builder.spawn(move || body(Exit { number, handle }));
        let spawned = spawned.inspect_err(|_| self.state.lock().live.remove(number));
        spawned.map(|handle| _ = sender.send(handle))
    }

    /// A thread's last step. It no longer counts when `then` is called.
    pub(super) fn end(&self, exit: Exit, then: impl FnOnce()) {
        let handle = exit.handle.recv().ok();
        let mut state = self.state.lock();
        state.live.remove(exit.number);
        let before = std::mem::replace(&mut state.last_ended, handle);
        drop(state);
        then();
        if let Some(before) = before {
            _ = before.join();
        }
    }

    /// The one handle left to join, once every thread has ended.
    pub(super) fn all_ended(&self) -> Option<Option<JoinHandle<()>>> {
        let mut state = self.state.lock();
        state.live.is_empty().then(|| state.last_ended.take())
    }

    pub(super) fn count(&self) -> usize {
        self.state.lock().live.len()
    }

    pub(crate) fn starts(&self) -> Starts {
        self.state.lock().starts
    }

    pub(super) fn note_start(&self, tried_at: Nanos) {
        let (took, starts) = (
            clock::now().saturating_sub(tried_at),
            &mut self.state.lock().starts,
        );
        starts.mean_time = match starts.count {
            0 => took,
            _ => starts.mean_time - starts.mean_time / 4 + took / 4,
        };
        starts.count += 1;
        starts.outage = None;
    }

    pub(super) fn note_failure(&self, tried_at: Nanos) {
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

/// The id by which Linux lists the calling thread; zero elsewhere.
pub(super) fn os_id() -> u32 {
    #[cfg(target_os = "linux")]
    return rustix::thread::gettid().as_raw_pid().cast_unsigned();
    #[cfg(not(target_os = "linux"))]
    0
}
