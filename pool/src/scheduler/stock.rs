//! The workers whose deques may hold runs, so that a thief never looks at the others.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::{Relaxed, SeqCst};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, fence};

/// A thief's view of one worker's deque.
pub(super) trait Shelf {
    fn is_empty(&self) -> bool;
    /// True while the shelf is listed. It changes only under the list's lock.
    fn is_listed(&self) -> &AtomicBool;
}

pub(super) struct Stock<S> {
    len: CachePadded<AtomicUsize>,
    list: Mutex<VecDeque<Arc<S>>>,
}

impl<S: Shelf> Stock<S> {
    pub(super) fn new() -> Self {
        Self {
            len: CachePadded::new(AtomicUsize::new(0)),
            list: Mutex::new(VecDeque::new()),
        }
    }

    /// The owner calls this after it pushes. It returns fenced, ready to announce the work.
    #[inline]
    pub(super) fn restock(&self, shelf: &Arc<S>) {
        fence(SeqCst);
        if !shelf.is_listed().load(Relaxed) {
            self.enlist(shelf);
        }
    }

    #[inline(never)]
    fn enlist(&self, shelf: &Arc<S>) {
        let mut list = self.list.lock();
        if !shelf.is_listed().swap(true, Relaxed) {
            list.push_back(Arc::clone(shelf));
            self.len.store(list.len(), Relaxed);
        }
        drop(list);
        fence(SeqCst);
    }

    /// The next shelf in turn that has runs and is `wanted`. Empty ones are struck off on the way.
    pub(super) fn find(&self, wanted: impl Fn(&S) -> bool) -> Option<Arc<S>> {
        if self.len.load(Relaxed) == 0 {
            return None;
        }
        let mut list = self.list.lock();
        for _ in 0..list.len() {
            let shelf = &list[0];
            if shelf.is_empty() && strike_off(&**shelf) {
                list.pop_front();
                self.len.store(list.len(), Relaxed);
                continue;
            }
            let found = wanted(shelf).then(|| Arc::clone(shelf));
            list.rotate_left(1);
            if found.is_some() {
                return found;
            }
        }
        None
    }

    pub(super) fn sum(&self, measure: impl Fn(&S) -> usize) -> usize {
        self.list.lock().iter().map(|shelf| measure(shelf)).sum()
    }
}

/// Either this sees a racing push, or the pusher sees that it must list the shelf again.
fn strike_off(shelf: &impl Shelf) -> bool {
    shelf.is_listed().store(false, Relaxed);
    fence(SeqCst);
    let is_empty = shelf.is_empty();
    if !is_empty {
        shelf.is_listed().store(true, Relaxed);
    }
    is_empty
}
