//! Something with a limited number of slots, such as a connection pool or a lock.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;

/// Which waiting caller gets a slot that comes free.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    /// The one that has waited longest.
    #[default]
    Arrival,
    /// Any, with equal chances.
    Random,
    /// The newest with this probability, and otherwise the one that has waited longest.
    Barging(f64),
}

/// How a load's dependency behaves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dependency {
    /// How many slots it has from each time on, in order of time. It has none before the first.
    pub slots: Vec<(Duration, usize)>,
    /// Who is served next.
    pub order: Order,
    /// The share by which a call gets longer for each waiting caller per slot.
    pub contention: f64,
}

impl Dependency {
    /// One that always has this many slots, and serves in order of arrival.
    pub fn with_slots(slots: usize) -> Self {
        Self {
            slots: vec![(Duration::ZERO, slots)],
            ..Self::default()
        }
    }
}

/// A [`Dependency`] at work, live or simulated.
#[derive(Debug)]
pub(crate) struct Slots<Caller> {
    pub total: usize,
    taken: usize,
    waiting: VecDeque<Caller>,
    order: Order,
    contention: f64,
    rng: Rng,
}

impl<Caller> Slots<Caller> {
    pub fn new(dependency: &Dependency) -> Self {
        Self {
            total: 0,
            taken: 0,
            waiting: VecDeque::new(),
            order: dependency.order,
            contention: dependency.contention,
            rng: Rng::with_seed(0),
        }
    }

    /// Those that have a slot or wait for one.
    pub fn callers(&self) -> usize {
        self.taken + self.waiting.len()
    }

    pub fn request(&mut self, caller: Caller) {
        self.waiting.push_back(caller);
    }

    pub fn release(&mut self) {
        self.taken -= 1;
    }

    /// Gives a free slot to a caller, with the factor by which contention lengthens its call.
    pub fn grant(&mut self) -> Option<(Caller, f64)> {
        if self.taken >= self.total || self.waiting.is_empty() {
            return None;
        }
        self.taken += 1;
        let caller = match self.order {
            Order::Random => {
                let index = self.rng.usize(..self.waiting.len());
                self.waiting.swap_remove_back(index)
            }
            Order::Barging(chance) if self.rng.f64() < chance => self.waiting.pop_back(),
            _ => self.waiting.pop_front(),
        };
        let crowding = self.waiting.len() as f64 / self.total as f64;
        Some((caller?, 1.0 + self.contention * crowding))
    }
}
