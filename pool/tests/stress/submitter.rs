//! One thread that submits every kind of task in every way.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::channel::oneshot;
use littlepool::{JoinHandle, Pool, Spawner, block_on};

use crate::audit::{Audit, Output, Token};
use crate::settings::{self, Features, KINDS, one_in};
use crate::support::yield_now;
use crate::{children, forks};

/// Asks another thread for a wake-up.
pub type Wakes = Sender<oneshot::Sender<()>>;

/// A task's id in the audit, and its handle.
type Pending = (usize, JoinHandle<Output>);

struct SlowWaker(Arc<Audit>);

impl Wake for SlowWaker {
    fn wake(self: Arc<Self>) {
        self.0.stall.pass();
    }
}

pub struct Submitter {
    pub pool: Pool,
    pub has: Features,
    pub audit: Arc<Audit>,
    pub wakes: Wakes,
    pub rng: Rng,
}

impl Submitter {
    /// Returns the handles that it has not joined, once the round has `tasks` tasks.
    pub fn run(mut self, tasks: usize) -> VecDeque<Pending> {
        // With no handle kept, the pool goes idle between tasks; with many, it has a backlog.
        let room = settings::room(tasks);
        let kept = room + self.rng.choice([0, 8, 200, 2_000]).unwrap();
        let (mut handles, mut spawner) = (VecDeque::new(), self.pool.spawner());
        while self.audit.issued() < tasks
            && let Some(token) = self.audit.issue()
        {
            if self.has.lanes && one_in(&mut self.rng, 32) {
                spawner = match self.rng.u8(..5) {
                    0 => self.pool.spawner(),
                    _ => settings::lane(&self.pool, room, &mut self.rng).spawner(),
                };
            }
            if one_in(&mut self.rng, 400) {
                settings::meddle(&self.pool, self.has, room, &mut self.rng);
            }
            let id = token.id;
            if let Some(handle) = self.submit(&spawner, token) {
                match self.rng.u8(..16) {
                    0 => drop(handle.abort_on_drop()),
                    1..=3 => drop(handle),
                    4 => handles.extend(self.poll_once(id, handle)),
                    _ => handles.push_back((id, handle)),
                }
            }
            if !handles.is_empty() && one_in(&mut self.rng, 16) {
                handles[self.rng.usize(..handles.len())].1.abort();
            }
            if handles.len() > kept {
                for (id, handle) in handles.drain(..=kept / 2) {
                    self.audit.check(id, handle.join());
                }
            }
        }
        handles
    }

    /// Leaves the task with another executor's waker, which may hang.
    fn poll_once(&self, id: usize, mut handle: JoinHandle<Output>) -> Option<Pending> {
        let waker = Waker::from(Arc::new(SlowWaker(Arc::clone(&self.audit))));
        let context = &mut Context::from_waker(&waker);
        if let Poll::Ready(result) = Pin::new(&mut handle).poll(context) {
            self.audit.check(id, result);
            return None;
        }
        Some((id, handle))
    }

    fn submit(&mut self, spawner: &Spawner, token: Token) -> Option<JoinHandle<Output>> {
        let mut task = match self.rng.u8(..24) {
            0 => spawner.task().name("named"),
            1 => spawner
                .task()
                .deadline(Instant::now() + Duration::from_micros(self.rng.u64(..2_000))),
            2 => spawner.task().cost(self.rng.u64(..20)),
            _ => spawner.task(),
        };
        if self.has.kinds && self.rng.bool() {
            task = task.kind(KINDS[self.rng.usize(..KINDS.len())]);
        } else if self.has.many_kinds && one_in(&mut self.rng, 16) {
            task = task.kind(token.id.to_string());
        }
        match self.rng.u8(..16) {
            3 if self.has.forks && one_in(&mut self.rng, 4) => {
                Some(task.spawn_blocking(move || {
                    token.start();
                    forks::fork(token.id);
                    token.end()
                }))
            }
            0..=2 => task.execute(move || drop(token.run())).ok().and(None),
            3..=5 => Some(task.spawn_blocking(move || token.run())),
            6 => task.try_spawn_blocking(move || token.run()).ok(),
            7 => block_on(task.spawn_blocking_when_room(move || token.run())).ok(),
            8 => Some(task.spawn_blocking(move || parent_closure(token))),
            9 => {
                let handle = task.spawn(never_ready(token));
                handle.abort();
                Some(handle)
            }
            10 => task.try_spawn(self.future(token)).ok(),
            11 => block_on(task.spawn_when_room(self.future(token))).ok(),
            _ => Some(task.spawn(self.future(token))),
        }
    }

    fn future(&mut self, token: Token) -> impl Future<Output = Output> + use<> {
        let shape = self.rng.u8(..32);
        let wakes = (shape < 4).then(|| self.wakes.clone());
        async move {
            token.start();
            if let Some(wakes) = wakes {
                let (wake, woken) = oneshot::channel();
                wakes.send(wake).unwrap();
                _ = woken.await;
            }
            if shape % 2 == 1 {
                yield_now().await;
            }
            match shape {
                #[cfg(feature = "time")]
                20 | 21 => children::await_timer(&token.audit, token.id).await,
                22 | 23 => children::await_set(&token.audit, token.id).await,
                24.. => children::await_child(&token.audit).await,
                _ => {}
            }
            token.end()
        }
    }
}

fn parent_closure(token: Token) -> Output {
    token.start();
    for child in std::iter::from_fn(|| token.audit.issue()).take(token.id % 4) {
        littlepool::spawn_blocking(move || child.run());
    }
    if token.id.is_multiple_of(509) {
        littlepool::retire_worker();
    }
    token.end()
}

pub async fn never_ready(token: Token) -> Output {
    token.start();
    std::future::pending().await
}
