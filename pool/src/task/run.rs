//! What the queues hold.

use std::sync::Arc;

use async_task::Runnable;
use once_cell::race::OnceBox;
use smallbox::{SmallBox, smallbox};

use super::{Ambient, Origin, Reason, Remote, SavedProgress};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sync::AtomicU8;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::unwind;

/// A lane's place in its pool's table. It is not reused while the lane has a handle or a task.
pub(crate) type LaneId = usize;

/// One call of a closure, or one poll of a future, that is ready.
pub(crate) struct Run {
    pub ready_at: Nanos,
    pub job: Job,
}

pub(crate) enum Job {
    /// A closure that nobody can join, and so needs no task around it.
    Call(Call),
    Poll(Runnable<Header>),
}

impl Run {
    #[inline]
    pub(crate) fn kind(&self) -> KindId {
        match &self.job {
            Job::Call(call) => call.kind,
            Job::Poll(runnable) => runnable.metadata().kind,
        }
    }

    /// Whether it is a task's first run, to which bounds, pacing and shedding apply.
    #[inline]
    pub(crate) fn is_fresh(&self) -> bool {
        match &self.job {
            Job::Call(_) => true,
            Job::Poll(runnable) => {
                let header = runnable.metadata();
                header.suspension.get().is_none() && !header.is_unlimited
            }
        }
    }

    pub(crate) fn origin(&self) -> &Origin {
        match &self.job {
            Job::Call(call) => &call.origin,
            Job::Poll(runnable) => &runnable.metadata().origin,
        }
    }

    /// Why it will be cancelled instead of run, if that is settled.
    pub(crate) fn verdict(&self) -> Option<Reason> {
        match &self.job {
            Job::Call(call) => call.origin.is_overdue().then_some(Reason::Deadline),
            Job::Poll(runnable) => runnable.metadata().verdict(),
        }
    }

    /// Whether its task counts against the bounds.
    pub(crate) fn is_charged(&self) -> bool {
        !matches!(&self.job, Job::Poll(runnable) if runnable.metadata().is_unlimited)
    }

    /// What starting it takes from a leaky bucket; `None` if it will only be cancelled.
    pub(crate) fn start_cost(&self) -> Option<u64> {
        self.verdict().is_none().then(|| self.origin().cost())
    }
}

/// A closure that captures up to three words lives in the queue, with no allocation.
pub(crate) struct Call {
    pub origin: Origin,
    pub kind: KindId,
    closure: Closure,
}

type Closure = SmallBox<dyn Consume + Send, [usize; 3]>;

impl Call {
    #[inline(always)]
    pub(crate) fn new(
        closure: impl FnOnce() + Send + 'static,
        origin: Origin,
        kind: KindId,
    ) -> Self {
        let closure: Closure = smallbox!(Some(closure));
        Self {
            origin,
            kind,
            closure,
        }
    }

    pub(crate) fn with_ambient(
        closure: impl FnOnce() + Send + 'static,
        origin: Origin,
        kind: KindId,
        ambient: Ambient,
    ) -> Self {
        let closure: Closure = smallbox!((Some(closure), ambient));
        Self {
            origin,
            kind,
            closure,
        }
    }

    /// Calls the closure, or only drops it. False if that panicked.
    #[inline]
    pub(crate) fn consume(&mut self, call: bool) -> bool {
        unwind::catch(|| self.closure.consume(call))
            .map_err(unwind::discard)
            .is_ok()
    }
}

trait Consume {
    fn consume(&mut self, call: bool);
}

impl<F: FnOnce()> Consume for Option<F> {
    fn consume(&mut self, call: bool) {
        if let Some(closure) = self.take().filter(|_| call) {
            closure();
        }
    }
}

impl<F: FnOnce()> Consume for (Option<F>, Ambient) {
    fn consume(&mut self, call: bool) {
        self.1.enter(|| self.0.consume(call));
    }
}

/// What the pool keeps in a joinable task's allocation.
pub(crate) struct Header {
    pub origin: Origin,
    pub kind: KindId,
    /// It passes every limit, and counts against no bound.
    pub is_unlimited: bool,
    /// It is a future, and not a closure.
    pub can_suspend: bool,
    flags: AtomicU8,
    /// Made when someone asks for its id or an abort handle.
    remote: OnceBox<Arc<Remote>>,
    /// Set at the first `Pending`, before any wake-up can be scheduled. Boxed, because most tasks
    /// end sooner, and one of up to 120 bytes is much cheaper for glibc to free from another thread.
    pub suspension: OnceBox<Suspension>,
}

const ABORTED: u8 = 1;
/// Its end will call a waker.
const AWAITED: u8 = 1 << 1;
const HAS_REMOTE: u8 = 1 << 2;
const ENDED: u8 = 1 << 3;

impl Header {
    #[inline]
    pub(crate) fn new(origin: Origin, kind: KindId, is_unlimited: bool, can_suspend: bool) -> Self {
        Self {
            origin,
            kind,
            is_unlimited,
            can_suspend,
            flags: AtomicU8::new(0),
            remote: OnceBox::new(),
            suspension: OnceBox::new(),
        }
    }

    pub(crate) fn abort(&self) {
        self.flags.fetch_or(ABORTED, Release);
    }

    #[inline]
    pub(crate) fn is_aborted(&self) -> bool {
        let flags = self.flags.load(Acquire);
        flags & (ABORTED | HAS_REMOTE) != 0
            && (flags & ABORTED != 0 || self.remote.get().is_some_and(|it| it.is_aborted()))
    }

    pub(crate) fn set_awaited(&self) {
        if self.flags.load(Relaxed) & AWAITED == 0 {
            self.flags.fetch_or(AWAITED, Relaxed);
        }
    }

    pub(crate) fn remote(&self) -> &Arc<Remote> {
        let remote = self.remote.get_or_init(Box::default);
        if self.flags.fetch_or(HAS_REMOTE, AcqRel) & ENDED != 0 {
            remote.set_ended();
        }
        remote
    }

    /// Says whether the task is awaited.
    #[inline]
    pub(crate) fn set_ended(&self) -> bool {
        // Only the one end adds this, and an addition is a cheaper instruction than `fetch_or`.
        let flags = self.flags.fetch_add(ENDED, AcqRel);
        if flags & HAS_REMOTE != 0 {
            self.remote.get().inspect(|remote| remote.set_ended());
        }
        flags & AWAITED != 0
    }

    /// Why its next run must be cancelled instead, if it must.
    #[inline]
    pub(crate) fn verdict(&self) -> Option<Reason> {
        if self.is_aborted() {
            return Some(Reason::Aborted);
        }
        let may_be_overdue = self.origin.options.is_some() && self.suspension.get().is_none();
        (may_be_overdue && self.origin.is_overdue()).then_some(Reason::Deadline)
    }
}

/// What a future needs between its runs.
pub(crate) struct Suspension {
    pub owner: Arc<dyn FutureOwner>,
    /// Its place in the owner's list, unless that was closed.
    pub key: Option<usize>,
    /// The address of its pool, by which the pool's own workers know it.
    pub pool: usize,
    pub lane: LaneId,
    /// Keeps the lane of a task that it does not count.
    pub _lane_handle: Option<Arc<dyn Send + Sync>>,
    pub progress: SavedProgress,
}

/// A suspended future's way back to its pool.
pub(crate) trait FutureOwner: Send + Sync {
    /// Queues a woken future.
    fn schedule(&self, run: Run, lane: LaneId);
    /// Takes a future that has ended off the list.
    fn release(&self, key: usize);
}
