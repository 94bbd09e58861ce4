//! Cores shared equally among the tasks that are computing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Processor sharing. Times are nanoseconds.
#[derive(Debug)]
pub(super) struct SharedCores {
    count: f64,
    /// The CPU time that a task would have had if it had been computing from the start.
    progress: f64,
    used: f64,
    updated: u64,
    /// The `progress` at which each computing task is done.
    tasks: BinaryHeap<Reverse<(u64, usize)>>,
}

impl SharedCores {
    pub fn new(count: f64) -> Self {
        Self {
            count,
            progress: 0.0,
            used: 0.0,
            updated: 0,
            tasks: BinaryHeap::new(),
        }
    }

    fn speed(&self) -> f64 {
        (self.count / self.tasks.len() as f64).min(1.0)
    }

    fn advance(&mut self, now: u64) {
        if !self.tasks.is_empty() {
            let each = (now - self.updated) as f64 * self.speed();
            self.progress += each;
            self.used += each * self.tasks.len() as f64;
        }
        self.updated = now;
    }

    pub fn begin(&mut self, now: u64, task: usize, cpu_time: u64) {
        self.advance(now);
        self.tasks.push(Reverse((
            (self.progress as u64).saturating_add(cpu_time),
            task,
        )));
    }

    /// When the next task is done, if no other begins before.
    pub fn next_end(&self) -> Option<u64> {
        let Reverse((done, _)) = self.tasks.peek()?;
        let left = (*done as f64 - self.progress) / self.speed();
        Some(self.updated.saturating_add(left.ceil() as u64))
    }

    /// Takes the task that is done at `next_end`.
    pub fn end(&mut self, now: u64) -> Option<usize> {
        self.advance(now);
        self.tasks.pop().map(|Reverse((_, task))| task)
    }

    pub fn computing(&self) -> usize {
        self.tasks.len()
    }

    /// The CPU time used so far.
    pub fn used(&mut self, now: u64) -> u64 {
        self.advance(now);
        self.used as u64
    }
}
