//! The futures that have been pending, so that a shutdown can reach them.
//!
//! Each worker has a list of its own. A future holds its pool through that list, so neither the
//! list's lock nor a reference count is shared by all workers.

use std::sync::{Arc, Weak};
use std::task::Waker;

use slab::Slab;

use crate::sync::Mutex;

pub(super) struct SuspendedLists<Pool> {
    /// With whether they are closed.
    lists: Mutex<(Vec<Weak<SuspendedList<Pool>>>, bool)>,
}

/// The futures that were first pending on one thread. It lasts as long as any of them.
#[repr(align(128))]
pub(super) struct SuspendedList<Pool> {
    pub pool: Arc<Pool>,
    /// `None` once it is closed.
    wakers: Mutex<Option<Slab<Waker>>>,
}

impl<Pool> SuspendedLists<Pool> {
    pub(super) fn new() -> Self {
        let lists = Mutex::default();
        Self { lists }
    }

    pub(super) fn add(&self, pool: &Arc<Pool>) -> Arc<SuspendedList<Pool>> {
        let (lists, is_closed) = &mut *self.lists.lock();
        if lists.len() == lists.capacity() {
            lists.retain(|list| list.strong_count() > 0);
            lists.reserve(lists.len());
        }
        let list = Arc::new(SuspendedList {
            pool: Arc::clone(pool),
            wakers: Mutex::new((!*is_closed).then(Slab::new)),
        });
        lists.push(Arc::downgrade(&list));
        list
    }

    /// The unfinished futures that have been pending.
    pub(super) fn count(&self) -> usize {
        let lists = self.lists.lock().0.clone();
        let length =
            |list: Weak<SuspendedList<Pool>>| Some(list.upgrade()?.wakers.lock().as_ref()?.len());
        lists.into_iter().filter_map(length).sum()
    }

    /// Closes the lists and gives up the wakers, to be woken or dropped.
    pub(super) fn close(&self) -> impl Iterator<Item = Waker> {
        let (lists, _) = std::mem::replace(&mut *self.lists.lock(), (Vec::new(), true));
        let wakers = lists
            .into_iter()
            .filter_map(|list| list.upgrade()?.wakers.lock().take());
        wakers.flatten().map(|(_, waker)| waker)
    }
}

impl<Pool> SuspendedList<Pool> {
    /// `None` once the list is closed.
    pub(super) fn insert(&self, waker: &Waker) -> Option<usize> {
        Some(self.wakers.lock().as_mut()?.insert(waker.clone()))
    }

    pub(super) fn remove(&self, key: usize) -> Option<Waker> {
        Some(self.wakers.lock().as_mut()?.remove(key))
    }
}
