//! Lets idle workers wait on async-io's reactor, so that an event runs its task on the same thread.
//!
//! A pool does so only once async-io's own thread has woken one of its futures. A program with no
//! such sockets never starts the reactor. Without the `async-io` feature, no pool does.

use std::task::{Poll, Waker};

use crate::sync::AtomicBool;
use crate::sync::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Reactor {
    is_used: AtomicBool,
}

impl Reactor {
    #[inline]
    pub(super) fn is_used(&self) -> bool {
        cfg!(feature = "async-io") && self.is_used.load(Relaxed)
    }

    /// Call when a thread that is not one of the pool's workers wakes a future.
    #[inline]
    pub(super) fn note_outside_wake(&self) {
        thread_local! {
            static IS_REACTOR: bool = std::thread::current().name() == Some("async-io");
        }
        if cfg!(feature = "async-io") && !self.is_used() && IS_REACTOR.with(bool::clone) {
            self.is_used.store(true, Relaxed);
        }
    }

    /// Calls `serve` until it is ready, and waits for events or for its waker in between.
    ///
    /// It is one call for a worker's whole life, because each return gives async-io's thread the
    /// reactor back.
    pub(super) fn block_on(&self, mut serve: impl FnMut(&Waker) -> Poll<()>) {
        #[cfg(feature = "async-io")]
        async_io::block_on(std::future::poll_fn(|cx| serve(cx.waker())));
        #[cfg(not(feature = "async-io"))]
        while serve(Waker::noop()).is_pending() {
            std::thread::park();
        }
    }

    /// Has async-io's thread take over if no worker is polling, as when the last one's task blocks.
    /// That thread would else look only every 10 ms.
    pub(crate) fn ensure_polled(&self) {
        if self.is_used() {
            self.block_on(|_| Poll::Ready(()));
        }
    }
}
