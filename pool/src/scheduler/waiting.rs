//! Waiting for the pool, from a thread or from a future.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};

use crossbeam_utils::sync::{Parker, Unparker};

use super::offload::{UserCode, offload};
use super::{Context, Shared};
use crate::task::budget;

thread_local! {
    /// The address of the waker that the thread's innermost `block_on` polls with.
    static BLOCKED_WAKER: Cell<usize> = const { Cell::new(0) };
}

struct Signal(Unparker);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    // A parker of its own, so that a nested call cannot take this one's wake-up.
    let parker = Parker::new();
    let waker = Waker::from(Arc::new(Signal(parker.unparker().clone())));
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

/// Passes a wake-up to another thread.
struct Relay(Arc<Shared>, Waker);

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        let shared = Arc::clone(&self.0);
        offload(&shared, UserCode::Wakers, move |_| self.1.wake_by_ref());
    }
}

/// Awaits one of the pool's own events. Those are raised under locks and in the middle of the sleep
/// protocol, where another executor's waker, which may block, must not run.
pub(crate) async fn relayed<F: Future + Unpin>(shared: &Arc<Shared>, mut event: F) -> F::Output {
    poll_fn(|cx| {
        let address = cx.waker().data().addr();
        let is_own_task = || Context::current().is_some_and(|it| it.run.waker.get() == address);
        if address == BLOCKED_WAKER.get() || is_own_task() {
            return Pin::new(&mut event).poll(cx);
        }
        let relay = Waker::from(Arc::new(Relay(Arc::clone(shared), cx.waker().clone())));
        Pin::new(&mut event).poll(&mut task::Context::from_waker(&relay))
    })
    .await
}
