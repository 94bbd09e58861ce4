//! tokio's cooperative budget, which makes a future yield although its channels and sockets are
//! always ready. Without the `tokio` feature there is none.

use crate::coop;

/// Polls a future with a whole budget, as a worker of tokio's does, if `has_budget`.
#[inline(always)]
pub(crate) fn fresh_if<T>(has_budget: bool, poll: impl FnOnce() -> T) -> T {
    without_tokios(|| {
        if has_budget {
            refill::refill();
        }
        coop::with_budget(has_budget, poll)
    })
}

/// Polls a future for `block_on`, free of the caller's budget. A thread that blocks on a future with
/// its task's budget spent would spin for ever.
#[inline(always)]
pub(crate) fn unconstrained<T>(poll: impl FnOnce() -> T) -> T {
    without_tokios(|| coop::with_budget(true, poll))
}

#[inline(always)]
fn without_tokios<T>(code: impl FnOnce() -> T) -> T {
    #[cfg(feature = "tokio")]
    {
        use std::pin::Pin;
        use std::task::{Context, Poll, Waker};

        let mut code = Some(code);
        let once = std::future::poll_fn(|_| Poll::Ready(code.take().map(|code| code())));
        let mut once = tokio::task::unconstrained(once);
        match Pin::new(&mut once).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(Some(output)) => output,
            _ => unreachable!("the first poll runs the code"),
        }
    }
    #[cfg(not(feature = "tokio"))]
    code()
}

/// tokio gives a budget only inside a runtime, where blocking calls such as `blocking_lock` panic.
/// But a `RestoreOnPending` sets the thread's budget back to what it was, wherever it is dropped.
/// So each worker keeps one that remembers a whole budget.
#[cfg(feature = "tokio")]
mod refill {
    use std::cell::Cell;
    use std::future::poll_fn;
    use std::task::{Context, Poll, Waker};

    use tokio::task::coop::{RestoreOnPending, poll_proceed};

    thread_local!(static WHOLE: Cell<Option<RestoreOnPending>> = const { Cell::new(None) });

    #[inline]
    pub(super) fn refill() {
        WHOLE.with(|whole| {
            drop(whole.take().or_else(take_from_a_runtime));
            if let Poll::Ready(next) = poll_proceed(&mut Context::from_waker(Waker::noop())) {
                whole.set(Some(next));
            }
        });
    }

    #[cold]
    fn take_from_a_runtime() -> Option<RestoreOnPending> {
        let runtime = tokio::runtime::Builder::new_current_thread().build().ok()?;
        Some(runtime.block_on(poll_fn(poll_proceed)))
    }
}

#[cfg(not(feature = "tokio"))]
mod refill {
    pub(super) fn refill() {}
}
