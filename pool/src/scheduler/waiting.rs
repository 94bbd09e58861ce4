//! Waiting for the pool, from a thread or from a future.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};

use crossbeam_utils::sync::{Parker, Unparker};

use super::context::Context;
use super::shared::Shared;
use super::timers::Duty;
use crate::lane::{LaneId, Ticket};
use crate::task::budget;
use crate::threads::UserCode;

thread_local! {
    /// The address of the waker that the thread's innermost `block_on` polls with.
    static BLOCKED_WAKER: Cell<usize> = const { Cell::new(0) };
}

struct Unpark(Unparker);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    // A parker of its own, so that a nested call cannot take this one's wake-up.
    let parker = Parker::new();
    let waker = Waker::from(Arc::new(Unpark(parker.unparker().clone())));
    let (mut future, cx) = (pin!(future), &mut task::Context::from_waker(&waker));
    loop {
        let outer = BLOCKED_WAKER.replace(waker.data().addr());
        let poll = budget::unconstrained(|| future.as_mut().poll(cx));
        BLOCKED_WAKER.set(outer);
        if let Poll::Ready(output) = poll {
            return output;
        }
        Context::current().inspect(|context| context.will_block());
        parker.park();
    }
}

/// A place among the lanes' waiters. It is ready once it is woken, or its deadline has passed.
pub(crate) struct Wait<'a> {
    shared: &'a Arc<Shared>,
    ticket: Ticket,
    has_timer: bool,
    /// The lane in which it wants room.
    lane: LaneId,
    is_over: bool,
}

impl<'a> Wait<'a> {
    pub(super) fn new(shared: &'a Arc<Shared>, ticket: Ticket, lane: LaneId) -> Self {
        Self {
            shared,
            ticket,
            has_timer: false,
            lane,
            is_over: false,
        }
    }

    /// The duty that ends this wait. It is cancelled when the wait is dropped.
    pub(super) fn timer(&mut self) -> Duty {
        self.has_timer = true;
        Duty::EndWait(self.ticket)
    }

    /// The pool wakes its own wakers in place. Another executor's may block, so it gets a thread.
    fn safe_waker(&self, waker: &Waker) -> Waker {
        let address = waker.data().addr();
        let is_own_task = || Context::current().is_some_and(|it| it.run.waker.get() == address);
        match address == BLOCKED_WAKER.get() || is_own_task() {
            true => waker.clone(),
            false => Arc::new(Offloaded(Arc::clone(self.shared), waker.clone())).into(),
        }
    }
}

impl Future for Wait<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        // Whichever waker is left over is dropped after the lock is released.
        let mut waker = Some(self.safe_waker(cx.waker()));
        let swap = |known: &mut Option<Waker>| std::mem::swap(known, &mut waker);
        self.is_over = (self.shared.lanes().waiters.waker(self.ticket).map(swap)).is_none();
        match self.is_over {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        if self.has_timer {
            self.shared
                .signals
                .timers
                .cancel(Duty::EndWait(self.ticket));
        }
        if !self.is_over {
            let mut lanes = self.shared.lanes();
            let waker = lanes.waiters.leave(self.ticket);
            // It may have been woken for room that it will not use.
            lanes.offer_room(self.lane);
            drop((lanes, waker));
        }
    }
}

struct Offloaded(Arc<Shared>, Waker);

impl Wake for Offloaded {
    fn wake(self: Arc<Self>) {
        let shared = Arc::clone(&self.0);
        shared.offload(UserCode::Waker, move |_| self.1.wake_by_ref());
    }
}
