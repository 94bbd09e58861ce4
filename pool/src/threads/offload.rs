//! The one queue for user code that the pool must run where it cannot afford to block.
//!
//! One thread takes the jobs in order. While jobs wait, a spare thread stands by, and it takes over
//! if none has begun for a while. So a job that hangs blocks only its own thread.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::table::{Callback, Role, Threads};
use crate::clock::{self, Nanos};
use crate::sync::{Condvar, Mutex, MutexGuard};
use crate::unwind;

/// When no job has begun for this long, the spare thread takes the next. No time passes in a model.
const PATIENCE: Nanos = if cfg!(littlepool_loom) { 0 } else { 10_000_000 };

/// How long a thread waits for another job. Wakers and policies are called again and again.
const KEEP_ALIVE: Nanos = 250_000_000;

const MOST_THREADS: usize = 64;

/// Events that may wait behind a subscriber that hangs. Further ones are dropped.
const MOST_EVENTS: usize = 1024;

/// What a job runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UserCode {
    Destructor,
    Waker,
    Policy,
    /// These jobs run one at a time, so that events keep their order.
    Subscriber,
}

impl UserCode {
    fn name(self) -> &'static str {
        match self {
            Self::Destructor => "task destructor",
            Self::Waker => "waker",
            Self::Policy => "sizing policy",
            Self::Subscriber => "tracing subscriber",
        }
    }
}

struct Job {
    code: UserCode,
    location: &'static Location<'static>,
    run: Box<dyn FnOnce() + Send>,
}

/// Starts a thread that calls [`Offload::serve`]. False if the system has none to give.
type StartThread = Box<dyn Fn(Arc<Offload>) -> bool + Send + Sync>;

pub(crate) struct Offload {
    state: Mutex<State>,
    changed: Condvar,
    start_thread: StartThread,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    events: VecDeque<Job>,
    is_emitting: bool,
    threads: usize,
    busy: usize,
    last_begun: Nanos,
    is_closed: bool,
}

impl State {
    fn has_job(&self) -> bool {
        !self.jobs.is_empty() || (!self.is_emitting && !self.events.is_empty())
    }

    fn pop(&mut self) -> Option<Job> {
        let event = || self.events.pop_front_if(|_| !self.is_emitting);
        let job = self.jobs.pop_front().or_else(event)?;
        self.is_emitting |= job.code == UserCode::Subscriber;
        Some(job)
    }
}

impl Offload {
    pub(crate) fn new(threads: Arc<Threads>) -> Arc<Self> {
        Self::with(Box::new(move |offload| {
            let table = Arc::clone(&threads);
            let serve = move |thread| offload.serve(&|code| table.set_callback(thread, code));
            threads.spawn(Role::Offload, None, serve, || ()).is_ok()
        }))
    }

    pub(crate) fn with(start_thread: StartThread) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            changed: Condvar::default(),
            start_thread,
        })
    }

    pub(crate) fn submit(
        self: &Arc<Self>,
        code: UserCode,
        location: &'static Location<'static>,
        run: impl FnOnce() + Send + 'static,
    ) {
        let run = Box::new(run);
        let job = Job {
            code,
            location,
            run,
        };
        let mut state = self.state.lock();
        match code {
            UserCode::Subscriber if state.events.len() == MOST_EVENTS => return drop(state),
            UserCode::Subscriber => state.events.push_back(job),
            _ => state.jobs.push_back(job),
        }
        self.changed.notify_one();
        state = self.keep_a_spare_thread(state);

        // If the system has no thread to give, accepted tasks must still end.
        while state.threads == 0
            && let Some(job) = state.pop()
        {
            state = self.run(state, job, &|_| ());
        }
    }

    /// Lets the threads end as soon as they have no job.
    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }

    /// The body of a thread. It tells `list` which user code it is in.
    pub(crate) fn serve(self: &Arc<Self>, list: &dyn Fn(Option<Callback>)) {
        let mut state = self.state.lock();
        let (mut is_spare, mut worked_at) = (true, clock::now());
        loop {
            let now = clock::now();
            let is_stalled = now >= state.last_begun + PATIENCE;
            if (!is_spare || state.busy == 0 || is_stalled)
                && let Some(job) = state.pop()
            {
                (state.busy, state.last_begun) = (state.busy + 1, now);
                if state.has_job() || state.is_closed {
                    self.changed.notify_one();
                }
                state = self.keep_a_spare_thread(state);
                state = self.run(state, job, list);
                state.busy -= 1;
                (is_spare, worked_at) = (false, clock::now());
                continue;
            }
            let pause = match state.has_job() {
                true => PATIENCE,
                false if state.is_closed || now >= worked_at + KEEP_ALIVE => break,
                false => worked_at + KEEP_ALIVE - now,
            };
            is_spare = true;
            (self.changed).wait_for(&mut state, Duration::from_nanos(pause));
        }
        state.threads -= 1;
        state.jobs.shrink_to_fit();
    }

    fn run<'a>(
        &'a self,
        state: MutexGuard<'a, State>,
        job: Job,
        list: &dyn Fn(Option<Callback>),
    ) -> MutexGuard<'a, State> {
        drop(state);
        list(Some(Callback::new(job.code.name(), job.location)));
        unwind::contain(job.run);
        list(None);
        let mut state = self.state.lock();
        state.is_emitting &= job.code != UserCode::Subscriber;
        state
    }

    fn keep_a_spare_thread<'a>(
        self: &'a Arc<Self>,
        mut state: MutexGuard<'a, State>,
    ) -> MutexGuard<'a, State> {
        if !state.has_job() || state.busy < state.threads || state.threads == MOST_THREADS {
            return state;
        }
        state.threads += 1;
        drop(state);
        let has_started = (self.start_thread)(Arc::clone(self));
        let mut state = self.state.lock();
        state.threads -= usize::from(!has_started);
        state
    }
}
