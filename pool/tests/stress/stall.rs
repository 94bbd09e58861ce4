//! Code that hangs now and then, for long enough that the pool works round it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use crate::support::ms;

/// Longer than the pool waits for a destructor before it goes on without it.
const HANG: Duration = Duration::from_millis(15);

/// Makes one call in `every` hang.
pub struct Stall {
    calls: AtomicUsize,
    every: usize,
    time: Duration,
}

impl Stall {
    pub fn new(every: usize) -> Self {
        Self {
            calls: AtomicUsize::new(0),
            every,
            time: HANG,
        }
    }

    /// For long enough that the pool gives the start up.
    pub fn for_starts(every: usize) -> Self {
        Self {
            time: ms(120),
            ..Self::new(every)
        }
    }

    pub fn pass(&self) {
        if self.calls.fetch_add(1, Relaxed) % self.every == self.every - 1 {
            thread::sleep(self.time);
        }
    }
}
