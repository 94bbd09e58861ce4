//! Each worker's own direct runs, and how other workers steal them.

use std::cell::Cell;
use std::sync::Arc;

use crossbeam_deque::{Steal, Stealer, Worker};
use crossbeam_utils::Backoff;
use parking_lot::RwLock;
use slab::Slab;

use crate::stats::Meter;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Held, rank};
use crate::task::Run;

/// The owner's side: two crossbeam deques that take turns, so that neither starves.
pub(super) struct Deque {
    /// Children of its tasks. The newest goes first, so a tree takes memory for its depth only.
    children: Worker<Run>,
    /// Woken futures and batches, in order.
    fifo: Worker<Run>,
    is_fifos_turn: Cell<bool>,
    /// The runs in `fifo` up to the last of a batch.
    batch_left: Cell<usize>,
    peer: Arc<Peer>,
    /// Its place in [`Stealers`], from its first push until its worker next sleeps or blocks.
    key: Cell<Option<usize>>,
}

/// The side that other threads reach.
#[repr(align(128))]
struct Peer {
    deques: [Stealer<Run>; 2],
    meter: Arc<Meter>,
}

/// The deques that may hold runs. Only owners add and remove them, so that needs no protocol.
/// Workers that sleep, or only run closures from the lanes, cost a thief nothing.
#[derive(Default)]
pub(super) struct Stealers {
    peers: RwLock<Slab<Arc<Peer>>>,
    len: AtomicUsize,
}

impl Deque {
    pub(super) fn new(meter: Arc<Meter>) -> Self {
        let (children, fifo) = (Worker::new_lifo(), Worker::new_fifo());
        let deques = [fifo.stealer(), children.stealer()];
        Self {
            children,
            fifo,
            is_fifos_turn: Cell::new(false),
            batch_left: Cell::new(0),
            peer: Arc::new(Peer { deques, meter }),
            key: Cell::new(None),
        }
    }

    #[inline]
    pub(super) fn meter(&self) -> &Meter {
        &self.peer.meter
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.children.is_empty() && self.fifo.is_empty()
    }

    pub(super) fn batch_left(&self) -> usize {
        self.batch_left.get().min(self.fifo.len())
    }

    #[inline(always)]
    pub(super) fn push_child(&self, run: Run) {
        self.children.push(run);
    }

    #[inline(always)]
    pub(super) fn push_in_order(&self, run: Run) {
        self.fifo.push(run);
    }

    pub(super) fn push_batch(&self, runs: impl Iterator<Item = Run>) {
        runs.for_each(|run| self.fifo.push(run));
        self.batch_left.set(self.fifo.len());
    }

    /// May find nothing although there are runs, if a thief was quicker.
    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Run> {
        let is_fifos_turn = !self.is_fifos_turn.get();
        self.is_fifos_turn.set(is_fifos_turn);
        if self.children.is_empty() || (is_fifos_turn && !self.fifo.is_empty()) {
            self.batch_left.update(|left| left.saturating_sub(1));
            self.fifo.pop()
        } else {
            self.children.pop()
        }
    }

    /// Has the oldest child start soon, so that newer ones cannot starve it. The next run is then
    /// the front of the other deque.
    pub(super) fn promote_oldest_child(&self) {
        if !self.children.is_empty()
            && let Some(run) = retry(|| self.peer.deques[1].steal())
        {
            self.fifo.push(run);
            self.is_fifos_turn.set(false);
        }
    }

    pub(super) fn take_all(&self) -> Vec<Run> {
        self.peer.take_all().collect()
    }
}

impl Peer {
    fn take_all(&self) -> impl Iterator<Item = Run> {
        let runs = |deque| std::iter::from_fn(move || retry(|| Stealer::steal(deque)));
        (self.deques.iter()).flat_map(move |deque| runs(deque).take(deque.len()))
    }
}

impl Stealers {
    /// Call after pushing, and before announcing that.
    #[inline]
    pub(super) fn add(&self, deque: &Deque) {
        if deque.key.get().is_none() {
            self.change(|peers| deque.key.set(Some(peers.insert(Arc::clone(&deque.peer)))));
        }
    }

    /// The deque must be empty.
    pub(super) fn remove(&self, deque: &Deque) {
        if let Some(key) = deque.key.take() {
            self.change(|peers| _ = peers.remove(key));
        }
    }

    pub(super) fn have_runs(&self) -> bool {
        self.find_map(0, |peer| {
            peer.deques.iter().find(|it| !it.is_empty()).map(drop)
        })
        .is_some()
    }

    pub(super) fn count_runs(&self) -> usize {
        let mut runs = 0;
        self.for_each(|peer| runs += peer.deques.iter().map(Stealer::len).sum::<usize>());
        runs
    }

    /// Takes the oldest run of another deque, and moves up to half of the rest to the thief's.
    pub(super) fn steal(&self, thief: &Deque) -> Option<Run> {
        self.find_map(thief.meter().worker, |peer| {
            let is_own = std::ptr::eq(peer, &*thief.peer);
            let mut deques = peer.deques.iter().filter(|it| !is_own && !it.is_empty());
            deques.find_map(|deque| retry(|| deque.steal_batch_and_pop(&thief.fifo)))
        })
    }

    /// Takes every run of the workers that are chosen by their meters.
    pub(super) fn take_from(&self, is_chosen: impl Fn(&Meter) -> bool) -> Vec<Run> {
        let mut runs = Vec::new();
        self.for_each(|peer| {
            if is_chosen(&peer.meter) {
                runs.extend(peer.take_all());
            }
        });
        runs
    }

    fn for_each(&self, mut visit: impl FnMut(&Peer)) {
        self.find_map(0, |peer| {
            visit(peer);
            None::<()>
        });
    }

    /// Thieves begin at different peers.
    fn find_map<T>(&self, begin: usize, mut visit: impl FnMut(&Peer) -> Option<T>) -> Option<T> {
        let begin = begin.checked_rem(self.len.load(Relaxed))?;
        let (_held, peers) = (Held::<{ rank::STEALERS }>::new(), self.peers.read());
        let mut in_turn = peers.iter().skip(begin).chain(peers.iter().take(begin));
        in_turn.find_map(|(_, peer)| visit(peer))
    }

    #[inline(never)]
    fn change(&self, change: impl FnOnce(&mut Slab<Arc<Peer>>)) {
        let (_held, mut peers) = (Held::<{ rank::STEALERS }>::new(), self.peers.write());
        change(&mut peers);
        self.len.store(peers.len(), Relaxed);
    }
}

/// `Retry` means that there may be work, so it is never taken for an empty deque.
fn retry(steal: impl Fn() -> Steal<Run>) -> Option<Run> {
    let backoff = Backoff::new();
    loop {
        match steal() {
            Steal::Success(run) => return Some(run),
            Steal::Empty => return None,
            Steal::Retry => backoff.spin(),
        }
    }
}
