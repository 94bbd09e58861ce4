//! One thread that submits every kind of task in every way.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::channel::oneshot;
use littlepool::{JoinHandle, Pool, Spawner, block_on};

use crate::audit::{Audit, Output, Token};
use crate::settings::{self, one_in};
use crate::support::yield_now;

/// Asks another thread for a wake-up.
pub type Wakes = Sender<oneshot::Sender<()>>;

pub struct Submitter {
    pub pool: Pool,
    pub has_lanes: bool,
    pub audit: Arc<Audit>,
    pub wakes: Wakes,
    pub rng: Rng,
}

impl Submitter {
    /// Returns the handles that it has not joined, once the round has `tasks` tasks.
    pub fn run(mut self, tasks: usize) -> VecDeque<(usize, JoinHandle<Output>)> {
        // With no handle kept, the pool goes idle between tasks; with many, it has a backlog.
        let room = settings::room(tasks);
        let kept = room + self.rng.choice([0, 8, 200, 2_000]).unwrap();
        let (mut handles, mut spawner) = (VecDeque::new(), self.pool.spawner());
        while self.audit.issued() < tasks
            && let Some(token) = self.audit.issue()
        {
            if self.has_lanes && one_in(&mut self.rng, 32) {
                spawner = match self.rng.u8(..5) {
                    0 => self.pool.spawner(),
                    _ => settings::lane(&self.pool, room, &mut self.rng).spawner(),
                };
            }
            if one_in(&mut self.rng, 400) {
                settings::meddle(&self.pool, self.has_lanes, room, &mut self.rng);
            }
            let id = token.id;
            if let Some(handle) = self.submit(&spawner, token) {
                match self.rng.u8(..16) {
                    0 => drop(handle.abort_on_drop()),
                    1..=3 => drop(handle),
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

    fn submit(&mut self, spawner: &Spawner, token: Token) -> Option<JoinHandle<Output>> {
        let task = match self.rng.u8(..24) {
            0 => spawner.task().name("named"),
            1 => spawner
                .task()
                .deadline(Instant::now() + Duration::from_micros(self.rng.u64(..2_000))),
            2 => spawner.task().cost(self.rng.u64(..20)),
            _ => spawner.task(),
        };
        match self.rng.u8(..16) {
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
        let kind = self.rng.u8(..8);
        let wakes = (kind == 0).then(|| self.wakes.clone());
        async move {
            token.start();
            if let Some(wakes) = wakes {
                let (wake, woken) = oneshot::channel();
                wakes.send(wake).unwrap();
                _ = woken.await;
            }
            if kind % 2 == 1 {
                yield_now().await;
            }
            if kind >= 6
                && let Some(child) = token.audit.issue()
            {
                let id = child.id;
                let result = littlepool::spawn(async move { child.run() }).await;
                token.audit.check(id, result);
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
