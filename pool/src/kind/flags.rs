//! What submitters and workers must know of a kind without a lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use super::{KindId, MOST_KINDS};

/// Several runs in a row are sampled, since a future's short and long polls often take turns.
const SAMPLES_IN_A_ROW: u8 = 4;

/// Both are hints: a stale answer lets one run past a new hold, or costs one sample.
pub(crate) struct KindFlags(Box<[Flags; MOST_KINDS]>);

struct Flags {
    is_held: AtomicBool,
    cpu_samples_due: AtomicU8,
}

impl KindFlags {
    pub(crate) fn new() -> Self {
        Self(Box::new(std::array::from_fn(|_| Flags {
            is_held: AtomicBool::new(false),
            cpu_samples_due: AtomicU8::new(SAMPLES_IN_A_ROW),
        })))
    }

    /// A held kind's runs must go through the lanes, and not to a worker's deque.
    #[inline]
    pub(crate) fn is_held(&self, kind: KindId) -> bool {
        self.of(kind).is_held.load(Relaxed)
    }

    pub(crate) fn set_held(&self, kind: KindId, is_held: bool) {
        self.of(kind).is_held.store(is_held, Relaxed);
    }

    /// Whether the run that is about to start should be timed on its thread's CPU clock.
    #[inline]
    pub(crate) fn take_cpu_sample(&self, kind: KindId) -> bool {
        let due = &self.of(kind).cpu_samples_due;
        let left = due.load(Relaxed).checked_sub(1);
        left.inspect(|&left| due.store(left, Relaxed)).is_some()
    }

    pub(crate) fn request_cpu_samples(&self, kind: KindId) {
        (self.of(kind).cpu_samples_due).store(SAMPLES_IN_A_ROW, Relaxed);
    }

    #[inline]
    fn of(&self, kind: KindId) -> &Flags {
        &self.0[usize::from(kind) % MOST_KINDS]
    }
}
