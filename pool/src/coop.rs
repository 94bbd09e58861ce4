//! Makes a future yield although the timers and handles that it awaits are always ready.
//!
//! Each poll by a worker or by `block_on` has a budget of operations. With the `tokio` feature the
//! operations also spend tokio's budget, so they yield in tokio's tasks too. Other code has none.

use std::cell::Cell;
use std::task::{Context, Poll};

/// The operations that may complete in one poll. It is tokio's number.
const BUDGET: u8 = 128;

/// An operation proceeds after this many refusals in a row, because a nested executor never gets
/// a new budget. One would not do: a `select!` would take its next ready branch, and never yield.
const MOST_REFUSALS: u8 = 8;

thread_local! {
    static LEFT: Cell<Option<u8>> = const { Cell::new(None) };
    static REFUSALS: Cell<u8> = const { Cell::new(0) };
}

/// Runs code with a whole budget, or with none, and then restores the caller's.
#[inline(always)]
pub(crate) fn with_budget<T>(has_budget: bool, code: impl FnOnce() -> T) -> T {
    struct Restore(Option<u8>);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            LEFT.set(self.0);
        }
    }

    let _outer = Restore(LEFT.replace(has_budget.then_some(BUDGET)));
    code()
}

/// Polls within the caller's budget, or with a whole one if it has none. Also says whether this
/// poll spent the last of it.
#[cfg(feature = "time")]
pub(crate) fn poll_within_budget<T>(poll: impl FnOnce() -> T) -> (T, bool) {
    let watched = || {
        let had_budget = has_budget();
        (poll(), had_budget && !has_budget())
    };
    match LEFT.get() {
        Some(_) => watched(),
        None => with_budget(true, watched),
    }
}

/// For an operation that is ready. If it must yield instead, the task has been woken.
#[inline]
pub(crate) fn poll_proceed(cx: &mut Context<'_>) -> Poll<()> {
    let refusals = REFUSALS.replace(0);
    if has_budget() {
        LEFT.set(LEFT.get().map(|left| left - 1));
        #[cfg(feature = "tokio")]
        std::task::ready!(tokio::task::coop::poll_proceed(cx)).made_progress();
    } else if refusals < MOST_REFUSALS {
        REFUSALS.set(refusals + 1);
        cx.waker().wake_by_ref();
        return Poll::Pending;
    }
    Poll::Ready(())
}

#[inline]
fn has_budget() -> bool {
    #[cfg(feature = "tokio")]
    if !tokio::task::coop::has_budget_remaining() {
        return false;
    }
    LEFT.get() != Some(0)
}
