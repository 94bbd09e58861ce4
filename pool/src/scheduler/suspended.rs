//! The futures that have been pending, so that a shutdown can reach them.

use std::task::Waker;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use slab::Slab;

use super::door::{SHARDS, shard};

#[derive(Default)]
struct Shard {
    wakers: Slab<Waker>,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Suspended([CachePadded<Mutex<Shard>>; SHARDS]);

/// A future's place in the list.
#[derive(Clone, Copy)]
pub(super) struct Entry(usize);

impl Suspended {
    /// `None` once the list is closed.
    pub(super) fn insert(&self, waker: &Waker) -> Option<Entry> {
        let index = shard();
        let mut shard = self.0[index].lock();
        (!shard.is_closed).then(|| Entry(shard.wakers.insert(waker.clone()) * SHARDS + index))
    }

    pub(super) fn remove(&self, Entry(place): Entry) {
        let waker = self.0[place % SHARDS]
            .lock()
            .wakers
            .try_remove(place / SHARDS);
        drop(waker);
    }

    /// Closes the list and gives up the wakers, to be woken or dropped.
    pub(super) fn close(&self) -> impl Iterator<Item = Waker> {
        let closed = || Shard {
            wakers: Slab::new(),
            is_closed: true,
        };
        let shards = self
            .0
            .iter()
            .map(move |shard| std::mem::replace(&mut *shard.lock(), closed()));
        shards
            .flat_map(|shard| shard.wakers)
            .map(|(_, waker)| waker)
    }
}
