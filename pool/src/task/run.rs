//! What the queues hold.

use std::sync::{Arc, OnceLock};

use async_task::Runnable;
use once_cell::race::OnceBox;
use smallbox::{SmallBox, smallbox};

use super::origin::Origin;
use super::reason::Reason;
use super::remote::Remote;
use super::timing::SavedProgress;
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sync::AtomicU8;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::unwind;

/// A lane's place in its pool's table. It is not reused while the lane has a handle or a task.
pub(crate) type LaneId = usize;

/// One call of a closure, or one poll of a future, that is ready.
pub(crate) struct Run<J = Job> {
    pub ready_at: Nanos,
    pub kind: KindId,
    /// It is the first run of a task that limits apply to.
    pub is_fresh: bool,
    pub charge: Charge,
    pub job: J,
}

/// What a task has of the bounds on unfinished tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Charge {
    /// No bound counts it.
    #[default]
    None,
    /// It holds a place, which its end must free.
    Held,
    /// It gave up its place when it was taken from the queue to be cancelled.
    Freed,
}

pub(crate) enum Job {
    /// A closure that nobody can join, and so needs no task around it.
    Call(Call),
    Poll(Runnable<Header>),
}

/// What the lanes ask of a job.
pub(crate) trait Queued {
    fn is_aborted(&self) -> bool {
        false
    }

    fn deadline(&self) -> Option<Nanos> {
        None
    }

    fn cost(&self) -> u64 {
        1
    }
}

impl Job {
    #[inline]
    pub(crate) fn origin(&self) -> &Origin {
        match self {
            Self::Call(call) => &call.origin,
            Self::Poll(runnable) => &runnable.metadata().origin,
        }
    }
}

impl Queued for Job {
    #[inline]
    fn is_aborted(&self) -> bool {
        matches!(self, Self::Poll(runnable) if runnable.metadata().is_aborted())
    }

    #[inline]
    fn deadline(&self) -> Option<Nanos> {
        self.origin().deadline()
    }

    fn cost(&self) -> u64 {
        self.origin().cost()
    }
}

impl<J: Queued> Run<J> {
    /// A task that has started is left to finish.
    #[inline]
    pub(crate) fn deadline(&self) -> Option<Nanos> {
        self.job.deadline().filter(|_| self.is_fresh)
    }

    /// Why it must be cancelled instead of run, if it must.
    #[inline]
    pub(crate) fn verdict(&self, now: Nanos) -> Option<Reason> {
        if self.job.is_aborted() {
            return Some(Reason::Aborted);
        }
        self.deadline()
            .filter(|&at| at <= now)
            .map(|_| Reason::Deadline)
    }
}

/// A closure that captures up to three words lives in the queue, with no allocation.
pub(crate) struct Call {
    pub origin: Origin,
    closure: Closure,
}

type Closure = SmallBox<dyn Consume + Send, [usize; 3]>;

impl Call {
    #[inline(always)]
    pub(crate) fn new(closure: impl FnOnce() + Send + 'static, origin: Origin) -> Self {
        let closure: Closure = smallbox!(Some(closure));
        Self { origin, closure }
    }

    /// Calls the closure, or only drops it. False if that panicked.
    #[inline]
    pub(crate) fn consume(&mut self, call: bool) -> bool {
        let result = unwind::catch(|| self.closure.consume(call));
        result.map_err(unwind::discard).is_ok()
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

/// What the pool keeps in a joinable task's allocation.
pub(crate) struct Header {
    pub origin: Origin,
    pub kind: KindId,
    pub is_future: bool,
    flags: AtomicU8,
    /// Boxed, because most tasks need none of it, and one of up to 120 bytes is much cheaper for
    /// glibc to free from another thread.
    extras: OnceBox<Extras>,
}

#[derive(Default)]
struct Extras {
    /// Made when someone asks for its id or an abort handle.
    remote: OnceLock<Arc<Remote>>,
    /// Set at the first `Pending`, before any wake-up can be scheduled.
    suspension: OnceLock<Suspension>,
}

const ABORTED: u8 = 1;
/// Its end will call a waker.
const AWAITED: u8 = 1 << 1;
const HAS_REMOTE: u8 = 1 << 2;
const ENDED: u8 = 1 << 3;

impl Header {
    #[inline]
    pub(crate) fn new(origin: Origin, kind: KindId, is_future: bool) -> Self {
        Self {
            origin,
            kind,
            is_future,
            flags: AtomicU8::new(0),
            extras: OnceBox::new(),
        }
    }

    #[inline]
    pub(crate) fn suspension(&self) -> Option<&Suspension> {
        self.extras.get()?.suspension.get()
    }

    pub(crate) fn set_suspension(&self, suspension: Suspension) {
        let extras = self.extras.get_or_init(Box::default);
        extras.suspension.get_or_init(|| suspension);
    }

    fn existing_remote(&self) -> Option<&Arc<Remote>> {
        self.extras.get()?.remote.get()
    }

    #[inline]
    pub(crate) fn saved_progress(&self) -> Option<&SavedProgress> {
        self.suspension().map(|it| &it.progress)
    }

    pub(crate) fn abort(&self) {
        self.flags.fetch_or(ABORTED, Release);
    }

    #[inline]
    pub(crate) fn is_aborted(&self) -> bool {
        let flags = self.flags.load(Acquire);
        flags & (ABORTED | HAS_REMOTE) != 0
            && (flags & ABORTED != 0 || self.existing_remote().is_some_and(|it| it.is_aborted()))
    }

    pub(crate) fn set_awaited(&self) {
        if self.flags.load(Relaxed) & AWAITED == 0 {
            self.flags.fetch_or(AWAITED, Relaxed);
        }
    }

    pub(crate) fn remote(&self) -> &Arc<Remote> {
        let remote = self
            .extras
            .get_or_init(Box::default)
            .remote
            .get_or_init(Arc::default);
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
            self.existing_remote().inspect(|remote| remote.set_ended());
        }
        flags & AWAITED != 0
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
    pub charge: Charge,
    pub progress: SavedProgress,
}

/// A suspended future's way back to its pool.
pub(crate) trait FutureOwner: Send + Sync {
    /// Queues a woken future.
    fn schedule(&self, run: Run, lane: LaneId);
    /// Takes a future that has ended off the list.
    fn release(&self, key: usize);
}
