//! What the queues hold.

use async_task::Runnable;
use smallbox::{SmallBox, smallbox};

use super::cell::Header;
use crate::clock::Nanos;
use crate::lane::Queued;
use crate::task::{Ambient, Origin};
use crate::unwind;

/// One call of a closure, or one poll of a future, that is ready.
pub(crate) struct Run {
    pub(super) ready_at: Nanos,
    pub(super) job: Job,
}

pub(super) enum Job {
    /// A closure that nobody can join, and so needs no task around it.
    Call(Origin, Closure),
    Poll(Runnable<Header>),
}

impl Queued for Run {
    fn ready_at(&self) -> Nanos {
        self.ready_at
    }

    fn start_cost(&self) -> Option<u64> {
        match &self.job {
            Job::Call(origin, _) => (!origin.is_overdue()).then(|| origin.cost()),
            Job::Poll(runnable) => {
                let header = runnable.metadata();
                header.verdict().is_none().then(|| header.origin.cost())
            }
        }
    }
}

/// A closure that captures up to three words lives in the queue, with no allocation.
pub(super) struct Closure(SmallBox<dyn Consume + Send, [usize; 3]>);

impl Closure {
    #[inline]
    pub(super) fn new(closure: impl FnOnce() + Send + 'static, ambient: Ambient) -> Self {
        Self(smallbox!((Some(closure), ambient)))
    }

    /// Calls the closure, or only drops it. False if that panicked.
    #[inline]
    pub(super) fn consume(&mut self, call: bool) -> bool {
        unwind::catch(|| self.0.consume(call))
            .map_err(unwind::discard)
            .is_ok()
    }
}

trait Consume {
    fn consume(&mut self, call: bool);
}

impl<F: FnOnce()> Consume for (Option<F>, Ambient) {
    fn consume(&mut self, call: bool) {
        let (closure, ambient) = self;
        ambient.enter(|| {
            if let Some(closure) = closure.take().filter(|_| call) {
                closure();
            }
        });
    }
}
