//! The futures that have been pending, so that a shutdown can reach them.
//!
//! Each worker has a list of its own. A future holds its pool through that list, so neither the
//! list's lock nor a reference count is shared by all workers.

use std::sync::{Arc, Weak};
use std::task::Waker;

use slab::Slab;

use super::Shared;
use crate::sync::Mutex;
use crate::task::{FutureOwner, LaneId, Run};

#[derive(Default)]
pub(super) struct SuspendedLists(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    lists: Slab<Weak<SuspendedList>>,
    is_closed: bool,
}

/// The futures that were first pending on one thread. It lasts as long as any of them.
#[repr(align(128))]
pub(super) struct SuspendedList {
    shared: Arc<Shared>,
    key: usize,
    /// `None` once it is closed.
    wakers: parking_lot::Mutex<Option<Slab<Waker>>>,
}

impl SuspendedLists {
    /// The unfinished futures that have been pending.
    pub(super) fn count(&self) -> usize {
        let lists = Vec::from_iter(self.0.lock().lists.iter().map(|(_, list)| list.clone()));
        let length =
            |list: Weak<SuspendedList>| Some(list.upgrade()?.wakers.lock().as_ref()?.len());
        lists.into_iter().filter_map(length).sum()
    }

    /// Closes the lists and gives up the wakers, to be woken or dropped.
    pub(super) fn close(&self) -> impl Iterator<Item = Waker> {
        let mut registry = self.0.lock();
        registry.is_closed = true;
        let lists: Vec<_> = registry
            .lists
            .iter()
            .map(|(_, list)| list.clone())
            .collect();
        let wakers = lists
            .into_iter()
            .filter_map(|list| list.upgrade()?.wakers.lock().take());
        wakers.flatten().map(|(_, waker)| waker)
    }
}

impl SuspendedList {
    pub(super) fn new(shared: &Arc<Shared>) -> Arc<Self> {
        let mut registry = shared.suspended.0.lock();
        Arc::new_cyclic(|list| Self {
            shared: Arc::clone(shared),
            key: registry.lists.insert(list.clone()),
            wakers: parking_lot::Mutex::new((!registry.is_closed).then(Slab::new)),
        })
    }

    /// `None` once the list is closed.
    pub(super) fn insert(&self, waker: &Waker) -> Option<usize> {
        Some(self.wakers.lock().as_mut()?.insert(waker.clone()))
    }
}

impl FutureOwner for SuspendedList {
    fn schedule(&self, run: Run, lane: LaneId) {
        self.shared.change_lanes(|lanes| lanes.push(lane, run));
    }

    fn release(&self, key: usize) {
        let waker = self.wakers.lock().as_mut().map(|wakers| wakers.remove(key));
        drop(waker);
    }
}

impl Drop for SuspendedList {
    fn drop(&mut self) {
        self.shared.suspended.0.lock().lists.remove(self.key);
    }
}
