//! Closed-loop load.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;

use super::{Arrival, Work, exponential};

/// Each client thinks, submits a task, waits for it to finish and starts over.
pub struct Clients {
    /// How many there are.
    pub count: usize,
    /// The tasks a second that they would submit if none had to wait.
    pub rate: f64,
    /// The mean length of their tasks.
    pub mean_length: Duration,
    next_task: Box<dyn FnMut(usize, Duration) -> Arrival + Send>,
    /// When each thinking client submits its task, and that task.
    thinking: BinaryHeap<Reverse<(Duration, usize, Work)>>,
}

impl Clients {
    /// `next_task` is given a client's number and the time at which it begins to think. `think`
    /// and `mean_length` are the means of what it draws.
    pub fn new(
        count: usize,
        think: Duration,
        mean_length: Duration,
        next_task: impl FnMut(usize, Duration) -> Arrival + Send + 'static,
    ) -> Self {
        let mut clients = Self {
            count,
            rate: count as f64 / (think + mean_length).as_secs_f64(),
            mean_length,
            next_task: Box::new(next_task),
            thinking: BinaryHeap::new(),
        };
        (0..count).for_each(|client| clients.think(client, Duration::ZERO));
        clients
    }

    /// Clients whose think times and sleeps are both [`exponential`], with these means.
    pub fn sleeping(count: usize, think: Duration, sleep: Duration, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self::new(count, think, sleep, move |_, now| Arrival {
            at: now + exponential(&mut rng, think),
            work: Work::Sleep(exponential(&mut rng, sleep)),
        })
    }

    /// The client's task has finished.
    pub(crate) fn think(&mut self, client: usize, now: Duration) {
        let Arrival { at, work } = (self.next_task)(client, now);
        self.thinking.push(Reverse((at, client, work)));
    }

    /// When the next task is submitted, if that is before `end`.
    pub(crate) fn next_due(&self, end: Duration) -> Option<Duration> {
        let Reverse((at, ..)) = self.thinking.peek()?;
        (*at < end).then_some(*at)
    }

    /// That task, and its client.
    pub(crate) fn submit(&mut self) -> Option<(usize, Work)> {
        let Reverse((_, client, work)) = self.thinking.pop()?;
        Some((client, work))
    }
}

impl fmt::Debug for Clients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clients")
            .field("count", &self.count)
            .finish_non_exhaustive()
    }
}
