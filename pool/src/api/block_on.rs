//! Waiting for a future on a plain thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{self, Poll, Wake, Waker};

use crossbeam_utils::sync::{Parker, Unparker};

use crate::scheduler::Context;

struct Signal(Unparker);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Blocks the calling thread until the future is ready, polling it on that thread.
///
/// It may be called inside a task. No other task ever runs on the caller's stack: the worker
/// blocks, and the pool grows if it must.
///
/// ```
/// let sum = littlepool::block_on(async { littlepool::spawn(async { 2 + 2 }).await })?;
/// assert_eq!(sum, 4);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    // A parker of its own, so that a nested call cannot take this one's wake-up.
    let parker = Parker::new();
    let waker = Waker::from(Arc::new(Signal(parker.unparker().clone())));
    let mut future = pin!(future.into_future());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
            return output;
        }
        Context::current().inspect(|context| context.will_block());
        parker.park();
    }
}
