//! Users' code that the pool must set going where it cannot afford to block.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::threads::Role;
use super::{Context, Shared, launch};
use crate::lane::Cancellation;
use crate::unwind;

/// When no job has begun for this long, a spare thread takes the next.
const PATIENCE: Duration = Duration::from_millis(10);

/// Events that may wait behind a subscriber that hangs. Further ones are dropped.
const MOST_EVENTS: usize = 1024;

/// What a job runs. Each sort has its own queue, so that one which hangs stops no other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UserCode {
    Destructors,
    Wakers,
    Subscriber,
    Policy,
}

impl UserCode {
    fn name(self) -> &'static str {
        match self {
            Self::Destructors => "task destructor",
            Self::Wakers => "waker",
            Self::Subscriber => "tracing subscriber",
            Self::Policy => "sizing policy",
        }
    }

    /// Jobs that belong to different tasks must not wait for each other. The rest keep their order.
    fn most_threads(self) -> usize {
        match self {
            Self::Destructors | Self::Wakers => 64,
            Self::Subscriber | Self::Policy => 1,
        }
    }

    /// How long a thread waits for another job. Wakers and policies are called again and again.
    fn keep_alive(self) -> Duration {
        match self {
            Self::Destructors | Self::Subscriber => Duration::ZERO,
            Self::Wakers | Self::Policy => Duration::from_millis(250),
        }
    }
}

type Code = Box<dyn FnOnce(&Arc<Shared>) + Send>;

struct Job {
    location: &'static Location<'static>,
    run: Code,
}

#[derive(Default)]
pub(crate) struct Offloads([Queue; 4]);

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    busy: usize,
    last_begun: Option<Instant>,
}

pub(crate) fn offload(
    shared: &Arc<Shared>,
    code: UserCode,
    job: impl FnOnce(&Arc<Shared>) + Send + 'static,
) {
    let (location, run) = (shared.built_at, Box::new(job));
    submit(shared, code, [Job { location, run }]);
}

/// Drops tasks that have left the lanes, and resolves their handles.
pub(super) fn cancel(shared: &Arc<Shared>, tasks: Vec<Cancellation>) {
    if !tasks.is_empty() {
        let jobs = tasks.into_iter().map(|task| Job {
            location: task.start.run.origin().location,
            run: Box::new(|shared| Context::cancel_here(shared, task)),
        });
        submit(shared, UserCode::Destructors, jobs);
    }
}

impl Offloads {
    /// Has the threads that wait for jobs look whether the pool is winding down.
    pub(super) fn rouse(&self) {
        for queue in &self.0 {
            let _state = queue.state.lock();
            queue.changed.notify_all();
        }
    }
}

fn submit(shared: &Arc<Shared>, code: UserCode, jobs: impl IntoIterator<Item = Job>) {
    let queue = &shared.offloads.0[code as usize];
    let mut state = queue.state.lock();
    if code != UserCode::Subscriber || state.jobs.len() < MOST_EVENTS {
        state.jobs.extend(jobs);
    }
    queue.changed.notify_one();
    keep_a_spare_thread(shared, code, &mut state);
    // If the system has no thread to give, accepted tasks must still end.
    while state.threads == 0
        && let Some(job) = state.jobs.pop_front()
    {
        MutexGuard::unlocked(&mut state, || unwind::contain(|| (job.run)(shared)));
    }
}

fn keep_a_spare_thread(shared: &Arc<Shared>, code: UserCode, state: &mut MutexGuard<'_, State>) {
    if state.jobs.is_empty() || state.busy < state.threads || state.threads == code.most_threads() {
        return;
    }
    let role = match code {
        UserCode::Wakers => Role::Relay,
        _ => Role::Auxiliary,
    };
    let serve = move |shared: &Arc<Shared>, thread| serve(shared, code, thread);
    state.threads += 1;
    if MutexGuard::unlocked(state, || launch::start_thread(shared, role, serve)).is_err() {
        state.threads -= 1;
    }
}

fn serve(shared: &Arc<Shared>, code: UserCode, thread: usize) {
    let queue = &shared.offloads.0[code as usize];
    let mut state = queue.state.lock();
    let (mut is_spare, mut worked_at) = (true, Instant::now());
    loop {
        let is_stalled = state.last_begun.is_some_and(|at| at.elapsed() >= PATIENCE);
        if (!is_spare || state.busy == 0 || is_stalled)
            && let Some(job) = state.jobs.pop_front()
        {
            (state.busy, state.last_begun) = (state.busy + 1, Some(Instant::now()));
            if state.jobs.is_empty() && code.keep_alive().is_zero() {
                queue.changed.notify_all();
            } else if !state.jobs.is_empty() {
                queue.changed.notify_one();
            }
            keep_a_spare_thread(shared, code, &mut state);
            MutexGuard::unlocked(&mut state, || {
                launch::enter_callback(shared, thread, code.name(), job.location);
                unwind::contain(|| (job.run)(shared));
                shared.threads.set_callback(thread, None);
            });
            state.busy -= 1;
            (is_spare, worked_at) = (false, Instant::now());
            continue;
        }
        let time_left = code.keep_alive().saturating_sub(worked_at.elapsed());
        let pause = match state.jobs.is_empty() {
            false => PATIENCE,
            true if time_left.is_zero() || shared.signals.workers.count().is_winding_down => break,
            true => time_left,
        };
        is_spare = true;
        queue.changed.wait_for(&mut state, pause);
    }
    state.threads -= 1;
    state.jobs.shrink_to_fit();
}
