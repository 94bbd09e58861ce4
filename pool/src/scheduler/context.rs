//! A thread's state while it serves a pool, and how code on that thread finds it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;

use async_task::Runnable;

use super::cpu_sampler::CpuSampler;
use super::deque::Deque;
use super::shared::Shared;
use super::sleep::Parker;
use super::states::States;
use super::suspended::SuspendedList;
use crate::clock::{self, Nanos};
use crate::kind::KindId;
use crate::lane::{LaneId, Start};
use crate::task::{Charge, Header, Reason};

thread_local! {
    // With no destructor to register, it is one plain load, even while the thread exits.
    static CURRENT: Cell<Option<ManuallyDrop<Rc<Context>>>> = const { Cell::new(None) };
}

/// A worker has one for life. Any other thread has one while it cancels or runs a task itself.
pub(crate) struct Context {
    pub(crate) shared: Arc<Shared>,
    /// Only a worker has one.
    pub(super) deque: Option<Deque>,
    /// The start of the current run, or the end of the last: one clock read serves as both.
    pub(super) now: Cell<Nanos>,
    pub(super) run: CurrentRun,
    pub(super) cpu_sampler: CpuSampler,
    /// The future that a worker has just polled, if it was woken meanwhile.
    pub(super) yielded: Cell<Option<Runnable<Header>>>,
    /// The worker's parker, while it is asleep on the reactor.
    pub(super) polling_reactor: Cell<Option<Arc<Parker>>>,
    pub(super) suspended: OnceCell<Arc<SuspendedList<Shared>>>,
    pub(super) must_retire: Cell<bool>,
    /// Present while the thread cancels displaced tasks: those that it has yet to.
    pub(super) displaced: RefCell<Option<VecDeque<Start>>>,
    /// Set in the contexts of a worker and of its hooks, which share them.
    pub(super) states: OnceCell<Rc<States>>,
    /// The thread only has the pool as its current one, and is not working for it.
    is_visitor: bool,
    /// The context that this one hides, perhaps another pool's.
    outer: Option<Rc<Context>>,
}

#[derive(Default)]
pub(super) struct CurrentRun {
    pub lane: Cell<LaneId>,
    /// The address of the waker of the future that was last polled.
    pub waker: Cell<usize>,
    pub charge: Cell<Charge>,
    pub is_future: Cell<bool>,
    /// When the lane's own limits last stopped holding it back.
    pub released_at: Cell<Nanos>,
    /// Whether the thread is inside a task that has not ended.
    pub is_open: Cell<bool>,
    /// Why it is being cancelled instead of run.
    pub verdict: Cell<Option<Reason>>,
    pub ready_at: Cell<Nanos>,
    pub kind: Cell<KindId>,
    pub gives_way: Cell<bool>,
    pub is_late: Cell<bool>,
    pub has_failed: Cell<bool>,
    /// Its submitter runs it.
    pub was_never_queued: Cell<bool>,
    /// Whether the last run was so short that a clock read would be a real share of one.
    pub was_quick: Cell<bool>,
}

impl Context {
    pub(super) fn new(shared: &Arc<Shared>, deque: Option<Deque>) -> Rc<Self> {
        Self::with_role(shared, deque, false)
    }

    pub(super) fn with_states(self: Rc<Self>, states: &Rc<States>) -> Rc<Self> {
        self.states.get_or_init(|| Rc::clone(states));
        self
    }

    /// Runs code with this as the thread's current pool.
    pub(crate) fn visit<T>(shared: &Arc<Shared>, code: impl FnOnce() -> T) -> T {
        match Self::of(shared) {
            Some(_) => code(),
            None => Self::with_role(shared, None, true).enter(code),
        }
    }

    fn with_role(shared: &Arc<Shared>, deque: Option<Deque>, is_visitor: bool) -> Rc<Self> {
        Rc::new(Self {
            is_visitor,
            shared: Arc::clone(shared),
            deque,
            now: Cell::new(clock::now()),
            run: CurrentRun::default(),
            cpu_sampler: CpuSampler::default(),
            yielded: Cell::new(None),
            polling_reactor: Cell::new(None),
            suspended: OnceCell::new(),
            must_retire: Cell::new(false),
            displaced: RefCell::new(None),
            states: OnceCell::new(),
            outer: Self::current(),
        })
    }

    pub(super) fn enter<T>(self: &Rc<Self>, code: impl FnOnce() -> T) -> T {
        struct Restore(Option<ManuallyDrop<Rc<Context>>>);

        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.replace(self.0.take()).map(ManuallyDrop::into_inner);
            }
        }

        let _outer = Restore(CURRENT.replace(Some(ManuallyDrop::new(Rc::clone(self)))));
        code()
    }

    #[inline]
    pub(crate) fn current() -> Option<Rc<Self>> {
        CURRENT.with(|slot| {
            let held = slot.take()?;
            let context = Rc::clone(&held);
            slot.set(Some(held));
            Some(context)
        })
    }

    /// For code that is only ever reached through [`Self::serve`].
    #[inline]
    pub(super) fn serving() -> Rc<Self> {
        Self::current().expect("a task is polled only by a thread that serves its pool")
    }

    /// Like [`Self::current`], but another pool's threads count as outsiders.
    #[inline]
    pub(super) fn of(shared: &Shared) -> Option<Rc<Self>> {
        Self::current().filter(|context| std::ptr::eq(&*context.shared, shared))
    }

    /// Whether the pool is waiting on this thread, at any depth, so that it must not wait in turn.
    pub(crate) fn is_inside(shared: &Shared) -> bool {
        let innermost = Self::current();
        std::iter::successors(innermost.as_deref(), |context| context.outer.as_deref())
            .any(|context| !context.is_visitor && std::ptr::eq(&*context.shared, shared))
    }

    /// The lane of the task that the thread is in.
    #[inline]
    pub(crate) fn lane(&self) -> Option<LaneId> {
        self.run.is_open.get().then(|| self.run.lane.get())
    }

    /// The same, for the calling thread, if it is in a task of this pool.
    pub(crate) fn lane_in(shared: &Shared) -> Option<LaneId> {
        Self::of(shared)?.lane()
    }

    /// Whether the thread is in a closure, which may block on what it spawns or wakes.
    #[inline]
    pub(super) fn is_in_closure(&self) -> bool {
        self.run.is_open.get() && !self.run.is_future.get()
    }

    /// An unfinished task keeps a draining pool from being idle, so its children are safe to accept.
    #[inline]
    pub(super) fn is_parent(&self) -> bool {
        self.run.is_open.get() && !self.shared.is_cancelling()
    }

    /// The context in which the thread is really working.
    pub(super) fn host(&self) -> &Self {
        match &self.outer {
            Some(outer) if self.is_visitor => outer.host(),
            _ => self,
        }
    }

    /// The thread's states, if it is a worker of the pool that it is working for. Another pool's task
    /// must not get them: the same key may there name a connection to another server.
    pub(crate) fn worker_states(&self) -> Option<&States> {
        let host = self.host();
        std::iter::successors(Some(host), |context| context.outer.as_deref())
            .filter(|context| Arc::ptr_eq(&context.shared, &host.shared))
            .find_map(|context| context.states.get().map(Rc::as_ref))
    }

    /// When the current run began, which tells it from the thread's other runs.
    #[inline]
    pub(crate) fn run_began_at(&self) -> Nanos {
        self.now.get()
    }

    /// The task that is being polled asks that others go first.
    pub(crate) fn give_way(&self) {
        self.run.gives_way.set(true);
    }

    pub(crate) fn report_failure(&self) {
        self.host().run.has_failed.set(true);
    }

    /// False if the thread is not a worker.
    pub(crate) fn retire(&self) -> bool {
        self.host().must_retire.set(true);
        self.host().deque.is_some()
    }
}
