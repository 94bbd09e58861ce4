//! Cores on which computing tasks take turns.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A turn on a core, as in Linux.
const TIME_SLICE: u64 = 3_000_000;

/// Round-robin scheduling. A fractional count is modelled as slower cores. Times are nanoseconds.
#[derive(Debug)]
pub(super) struct SharedCores {
    count: usize,
    speed: f64,
    /// When each turn ends, its task, the time on a core that the task then still needs, and what
    /// is then left of the slice.
    turns: BinaryHeap<Reverse<(u64, usize, u64, u64)>>,
    waiting: VecDeque<(usize, u64)>,
    /// What is left of the turn in which a task has just finished, for its worker's next task.
    left_over: u64,
    /// The lengths of all turns begun.
    given: u64,
}

impl SharedCores {
    pub fn new(count: f64) -> Self {
        Self {
            count: count.ceil() as usize,
            speed: count / count.ceil(),
            turns: BinaryHeap::new(),
            waiting: VecDeque::new(),
            left_over: 0,
            given: 0,
        }
    }

    pub fn begin(&mut self, now: u64, task: usize, cpu_time: u64) {
        let needed = (cpu_time as f64 / self.speed) as u64;
        match std::mem::take(&mut self.left_over) {
            0 => self.waiting.push_back((task, needed)),
            slice => self.give_turn(now, task, needed, slice),
        }
        self.fill(now);
    }

    /// Gives the free cores to the tasks that wait.
    pub fn fill(&mut self, now: u64) {
        self.left_over = 0;
        while self.turns.len() < self.count
            && let Some((task, needed)) = self.waiting.pop_front()
        {
            self.give_turn(now, task, needed, TIME_SLICE);
        }
    }

    fn give_turn(&mut self, now: u64, task: usize, needed: u64, slice: u64) {
        let turn = needed.min(slice);
        self.given = self.given.saturating_add(turn);
        let end = now.saturating_add(turn);
        self.turns
            .push(Reverse((end, task, needed - turn, slice - turn)));
    }

    /// When the next turn ends.
    pub fn next_end(&self) -> Option<u64> {
        self.turns.peek().map(|Reverse((at, ..))| *at)
    }

    /// Ends that turn, and gives its task if that has computed enough. Call `fill` next.
    pub fn end(&mut self) -> Option<usize> {
        let Reverse((_, task, needed, left_over)) = self.turns.pop()?;
        if needed > 0 {
            self.waiting.push_back((task, needed));
        }
        self.left_over = left_over;
        (needed == 0).then_some(task)
    }

    /// The CPU time used so far.
    pub fn used(&self, now: u64) -> u64 {
        let to_come: u64 = self.turns.iter().map(|Reverse((at, ..))| at - now).sum();
        ((self.given - to_come) as f64 * self.speed) as u64
    }
}
