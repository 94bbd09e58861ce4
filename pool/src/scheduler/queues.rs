//! The plain path's queues: one injector, and a deque for each worker.

use std::cell::Cell;
use std::sync::Arc;

use crossbeam_deque::{Injector, Steal, Stealer, Worker};
use crossbeam_utils::Backoff;

use super::job::Run;
use super::stock::{Shelf, Stock};
use crate::clock::Nanos;
use crate::lane::Hand;
use crate::stats::Meter;
use crate::sync::AtomicBool;

/// A batch should take about this long: many tiny runs, or one slow one.
const BATCH_TIME: Nanos = 25_000;
const LARGEST_BATCH: Nanos = 32;

pub(super) struct Queues {
    pub injector: Injector<Run>,
    pub stock: Stock<Deque>,
}

/// A worker's deque as others see it.
pub(super) struct Deque {
    stealer: Stealer<Run>,
    is_listed: AtomicBool,
    meter: Arc<Meter>,
}

impl Shelf for Deque {
    fn is_empty(&self) -> bool {
        self.stealer.is_empty()
    }

    fn is_listed(&self) -> &AtomicBool {
        &self.is_listed
    }
}

/// What a worker owns.
pub(super) struct Local {
    pub deque: Worker<Run>,
    pub shelf: Arc<Deque>,
    pub meter: Arc<Meter>,
    pub hand: Arc<Hand<Run>>,
    /// The length of its recent runs. It rises at once and falls slowly.
    pace: Cell<Nanos>,
}

impl Local {
    pub(super) fn new(meter: Arc<Meter>) -> Self {
        let deque = Worker::new_fifo();
        let shelf = Arc::new(Deque {
            stealer: deque.stealer(),
            is_listed: AtomicBool::new(false),
            meter: Arc::clone(&meter),
        });
        Self {
            deque,
            shelf,
            meter,
            hand: Hand::new(),
            pace: Cell::new(BATCH_TIME),
        }
    }

    #[inline]
    pub(super) fn note_run(&self, time: Nanos) {
        self.pace.set(
            time.min(4 * BATCH_TIME)
                .max(self.pace.get() - self.pace.get() / 8),
        );
    }

    /// Whether its runs are so short that a clock read is a real share of one.
    #[inline]
    pub(super) fn is_quick(&self) -> bool {
        self.pace.get() < BATCH_TIME / 4
    }

    fn batch(&self) -> usize {
        (BATCH_TIME / self.pace.get().max(1)).clamp(1, LARGEST_BATCH) as usize
    }
}

impl Queues {
    pub(super) fn new() -> Self {
        Self {
            injector: Injector::new(),
            stock: Stock::new(),
        }
    }

    pub(super) fn has_work(&self) -> bool {
        !self.injector.is_empty() || self.stock.find(|_| true).is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.injector.len() + self.stock.sum(|deque| deque.stealer.len())
    }

    /// Takes a run from outside, and perhaps more into the worker's deque.
    pub(super) fn take_injected(&self, local: &Local) -> Option<Run> {
        settle(|| {
            self.injector
                .steal_batch_with_limit_and_pop(&local.deque, local.batch())
        })
    }

    /// Steals from another worker; with a time, only from one that has begun nothing since then.
    pub(super) fn steal(&self, local: &Local, busy_since: Option<Nanos>) -> Option<Run> {
        let is_victim = |deque: &Deque| {
            !std::ptr::eq(deque, &*local.shelf)
                && busy_since.is_none_or(|since| deque.meter.has_begun_nothing_since(since))
        };
        loop {
            let victim = self.stock.find(is_victim)?;
            if let Some(run) = settle(|| {
                victim
                    .stealer
                    .steal_batch_with_limit_and_pop(&local.deque, local.batch())
            }) {
                return Some(run);
            }
        }
    }

    /// Takes one run from anywhere, for a thread that has no deque.
    pub(super) fn take_any(&self) -> Option<Run> {
        settle(|| match self.injector.steal() {
            Steal::Empty => match self.stock.find(|_| true) {
                Some(victim) => victim.stealer.steal().or_else(|| Steal::Retry),
                None => Steal::Empty,
            },
            taken => taken,
        })
    }
}

/// `Retry` means that there may be work, so it is never taken for an empty queue.
#[inline]
fn settle(steal: impl Fn() -> Steal<Run>) -> Option<Run> {
    let backoff = Backoff::new();
    loop {
        match steal() {
            Steal::Success(run) => return Some(run),
            Steal::Empty => return None,
            Steal::Retry => backoff.spin(),
        }
    }
}
