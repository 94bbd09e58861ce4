//! What a worker holds of the lane that it serves: runs, and a lease. It uses both without a lock.

use std::cell::Cell;
use std::sync::Arc;

use crossbeam_deque::{Steal, Stealer, Worker};
use crossbeam_utils::Backoff;

use super::{LaneId, WorkerId};
use crate::clock::Nanos;
use crate::stats::Meter;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicBool, AtomicIsize, AtomicU64, fence};
use crate::task::Run;

/// The worker's side. Every run in it belongs to the lane that the worker serves.
pub(crate) struct LocalQueue {
    pub(super) id: WorkerId,
    /// Children of its tasks. The newest goes first, so a tree takes memory for its depth only.
    children: Worker<Run>,
    /// Woken futures and batches, in order.
    pub(super) fifo: Worker<Run>,
    pub(super) remote: Arc<Remote>,
    pub(super) terms: Cell<Terms>,
    /// The two deques take turns, so that neither starves.
    is_fifos_turn: Cell<bool>,
    /// The runs in `fifo` up to the last of a batch.
    pub(super) batch_left: Cell<usize>,
}

/// What a worker was told when its slice began.
#[derive(Clone, Copy, Default)]
pub(super) struct Terms {
    /// `None` between slices.
    pub lane: Option<LaneId>,
    /// Zero if it has no budget.
    pub budget_expires_at: Nanos,
    /// A submitter may come to wait for the room that its runs make.
    pub is_bounded: bool,
    /// A bound, a rate limit or a shedding rule applies to its lane.
    pub is_limited: bool,
    pub has_breaker: bool,
    /// With a circuit breaker, the service time above which an ending must be reported at once.
    pub routine_time: Option<Nanos>,
}

/// The side that other threads reach, under the lock of the lanes.
#[repr(align(128))]
pub(super) struct Remote {
    children: Stealer<Run>,
    fifo: Stealer<Run>,
    pub listing: Listing,
    pub lease: Lease,
    pub meter: Arc<Meter>,
}

impl LocalQueue {
    pub(super) fn new(id: WorkerId, meter: Arc<Meter>) -> Self {
        let (children, fifo) = (Worker::new_lifo(), Worker::new_fifo());
        let remote = Arc::new(Remote {
            children: children.stealer(),
            fifo: fifo.stealer(),
            listing: Listing::default(),
            lease: Lease::default(),
            meter,
        });
        Self {
            id,
            children,
            fifo,
            remote,
            terms: Cell::default(),
            is_fifos_turn: Cell::new(false),
            batch_left: Cell::new(0),
        }
    }

    #[inline]
    pub(crate) fn meter(&self) -> &Meter {
        &self.remote.meter
    }

    #[inline]
    pub(crate) fn serves(&self, lane: LaneId) -> bool {
        self.terms.get().lane == Some(lane)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.children.is_empty() && self.fifo.is_empty()
    }

    pub(super) fn children(&self) -> usize {
        self.children.len()
    }

    #[inline]
    pub(crate) fn has_batch(&self) -> bool {
        self.batch_left.get() > 0 && !self.fifo.is_empty()
    }

    #[inline(always)]
    pub(crate) fn push_child(&self, run: Run) {
        self.children.push(run);
    }

    #[inline(always)]
    pub(crate) fn push_in_order(&self, run: Run) {
        self.fifo.push(run);
    }

    /// Call after pushing. It returns fenced, and says whether the queue must be listed.
    #[inline]
    pub(crate) fn is_unlisted(&self) -> bool {
        self.remote.listing.is_missing()
    }

    /// May find nothing although there are runs, if a thief was quicker.
    #[inline(always)]
    pub(crate) fn pop(&self) -> Option<Run> {
        let is_fifos_turn = !self.is_fifos_turn.get();
        self.is_fifos_turn.set(is_fifos_turn);
        if self.children.is_empty() || (is_fifos_turn && !self.fifo.is_empty()) {
            self.batch_left.set(self.batch_left.get().saturating_sub(1));
            self.fifo.pop()
        } else {
            self.children.pop()
        }
    }

    /// Puts a child, if there is one, ahead of what is pushed next. False if the queue is empty.
    pub(crate) fn let_children_go_first(&self) -> bool {
        self.promote_oldest_child();
        !self.is_empty()
    }

    /// Has the oldest child start soon, so that newer ones cannot starve it. The next run is then
    /// the front of the other deque.
    pub(crate) fn promote_oldest_child(&self) {
        if !self.children.is_empty()
            && let Some(run) = retry(|| self.remote.children.steal())
        {
            self.fifo.push(run);
            self.is_fifos_turn.set(false);
        }
    }

    /// Accepts a child on the lease's budget, if there is any.
    #[inline]
    pub(crate) fn try_accept(&self, now: Nanos) -> bool {
        now < self.terms.get().budget_expires_at && self.remote.lease.try_spend()
    }

    #[inline]
    pub(crate) fn is_limited(&self) -> bool {
        self.terms.get().is_limited
    }

    pub(crate) fn has_breaker(&self) -> bool {
        self.terms.get().has_breaker
    }

    /// Whether asking for a new budget is likely to give one.
    pub(crate) fn may_renew(&self) -> bool {
        self.terms.get().budget_expires_at != 0 && self.has_lease()
    }

    #[inline]
    pub(crate) fn has_lease(&self) -> bool {
        self.remote.lease.is_valid.load(Relaxed)
    }

    /// Counts a task's first run. False if the lanes must be told now.
    #[inline]
    #[must_use]
    pub(crate) fn count_start(&self) -> bool {
        self.remote.lease.count_start(self.terms.get().is_bounded)
    }

    /// Counts a task's end. False if the lanes must be told now.
    #[inline]
    #[must_use]
    pub(crate) fn count_end(&self) -> bool {
        self.remote.lease.count_end(self.terms.get().is_bounded)
    }

    /// Whether counting this ending tells a circuit breaker all that it needs to know.
    #[inline]
    pub(crate) fn is_routine(&self, has_succeeded: bool, service_time: Nanos) -> bool {
        let routine_time = self.terms.get().routine_time;
        routine_time.is_none_or(|longest| has_succeeded && service_time <= longest)
    }
}

impl Remote {
    pub(super) fn len(&self) -> usize {
        self.children.len() + self.fifo.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.children.is_empty() && self.fifo.is_empty()
    }

    /// Takes the oldest run of a deque, and moves some more to the thief's.
    pub(super) fn steal(&self, thief: &LocalQueue, most: usize) -> Option<Run> {
        [&self.fifo, &self.children]
            .into_iter()
            .filter(|deque| !deque.is_empty())
            .find_map(|deque| retry(|| deque.steal_batch_with_limit_and_pop(&thief.fifo, most)))
    }

    /// Takes the runs that are there now, oldest first.
    pub(super) fn take_all(&self) -> Vec<Run> {
        let mut runs = Vec::with_capacity(self.len());
        for deque in [&self.fifo, &self.children] {
            runs.extend(std::iter::from_fn(|| retry(|| deque.steal())).take(deque.len()));
        }
        runs.sort_by_key(|run| run.ready_at);
        runs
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

/// Whether the lane knows that a local queue may hold runs. Thieves look only at those that it does.
#[derive(Default)]
pub(crate) struct Listing(AtomicBool);

impl Listing {
    #[inline]
    pub(crate) fn is_missing(&self) -> bool {
        fence(SeqCst);
        !self.0.load(Relaxed)
    }

    pub(crate) fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// Either this sees a racing push, or the pusher sees that it must list the queue again.
    pub(crate) fn clear_if(&self, is_empty: impl Fn() -> bool) -> bool {
        if !self.0.load(Relaxed) || !is_empty() {
            return false;
        }
        self.0.store(false, Relaxed);
        fence(SeqCst);
        let is_empty = is_empty();
        if !is_empty {
            self.set();
        }
        is_empty
    }
}

/// A worker's leave to accept, start and end tasks, and to report them later.
#[derive(Default)]
pub(crate) struct Lease {
    is_valid: AtomicBool,
    /// The tasks that it may still accept, if above zero.
    budget: AtomicIsize,
    started: AtomicU64,
    ended: AtomicU64,
}

impl Lease {
    #[inline]
    pub(crate) fn try_spend(&self) -> bool {
        self.budget.fetch_sub(1, Relaxed) > 0
    }

    #[inline]
    pub(crate) fn count_start(&self, is_bounded: bool) -> bool {
        self.count(&self.started, is_bounded)
    }

    #[inline]
    fn count_end(&self, is_bounded: bool) -> bool {
        self.count(&self.ended, is_bounded)
    }

    /// With the fence, either a revoker sees the count or the worker sees the revocation. Without
    /// a bound nobody waits for the count, and it can be left until the slice ends.
    #[inline]
    fn count(&self, counter: &AtomicU64, is_bounded: bool) -> bool {
        counter.store(counter.load(Relaxed) + 1, Release);
        if is_bounded {
            fence(SeqCst);
        }
        self.is_valid.load(Relaxed)
    }

    pub(crate) fn grant(&self, budget: usize) {
        self.budget.store(budget.cast_signed(), Relaxed);
        self.is_valid.store(true, Relaxed);
    }

    /// Returns what was left of the budget.
    pub(crate) fn revoke(&self) -> usize {
        self.is_valid.store(false, Relaxed);
        fence(SeqCst);
        self.budget.swap(0, Relaxed).max(0).cast_unsigned()
    }

    /// The tasks started and ended since the worker began.
    pub(crate) fn counts(&self) -> (u64, u64) {
        (self.started.load(Acquire), self.ended.load(Acquire))
    }
}
