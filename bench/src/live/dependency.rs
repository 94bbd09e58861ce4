//! Something with a limited number of slots, such as a connection pool.

use std::collections::VecDeque;
use std::sync::mpsc::{self, SyncSender};

use parking_lot::Mutex;

/// Serves callers in the order in which they came.
#[derive(Debug, Default)]
pub(super) struct Dependency(Mutex<Slots>);

#[derive(Debug, Default)]
struct Slots {
    total: usize,
    taken: usize,
    waiting: VecDeque<SyncSender<()>>,
}

impl Dependency {
    /// Blocks until a slot is free, and holds it during `work`.
    pub(super) fn with_slot(&self, work: impl FnOnce()) {
        let (admit, admitted) = mpsc::sync_channel(1);
        self.change(|slots| slots.waiting.push_back(admit));
        let _ = admitted.recv();
        work();
        self.change(|slots| slots.taken -= 1);
    }

    pub(super) fn set_slots(&self, total: usize) {
        self.change(|slots| slots.total = total);
    }

    fn change(&self, change: impl FnOnce(&mut Slots)) {
        let mut slots = self.0.lock();
        change(&mut slots);
        while slots.taken < slots.total
            && let Some(next) = slots.waiting.pop_front()
        {
            slots.taken += 1;
            let _ = next.send(());
        }
    }
}
