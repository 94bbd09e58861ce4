//! A load's dependency, on real threads.

use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use parking_lot::Mutex;

use crate::load::{Dependency, Slots};

/// Slots that calls wait for.
#[derive(Debug)]
pub struct LiveDependency(Mutex<Slots<SyncSender<f64>>>);

impl LiveDependency {
    /// It has no slots until [`set_slots`](Self::set_slots).
    pub fn new(dependency: &Dependency) -> Self {
        Self(Mutex::new(Slots::new(dependency)))
    }

    /// Blocks until a slot is free, and holds it for a call of this length.
    pub fn call(&self, length: Duration) {
        let (grant, granted) = mpsc::sync_channel(1);
        self.change(|slots| slots.request(grant));
        std::thread::sleep(length.mul_f64(granted.recv().unwrap_or(0.0)));
        self.change(Slots::release);
    }

    /// Calls in progress keep their slots.
    pub fn set_slots(&self, total: usize) {
        self.change(|slots| slots.total = total);
    }

    fn change(&self, change: impl FnOnce(&mut Slots<SyncSender<f64>>)) {
        let mut slots = self.0.lock();
        change(&mut slots);
        while let Some((caller, slowdown)) = slots.grant() {
            let _ = caller.send(slowdown);
        }
    }
}
