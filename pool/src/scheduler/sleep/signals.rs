//! The sleep and wake protocol: every step that pairs a write with a fence and a read.
//!
//! Whoever queues work fences and then reads who is free. Whoever stops being free says so, fences,
//! and then reads the queues. Of two fences one is first, so at least one side sees the other.

use std::sync::Arc;

use super::flag::Flag;
use super::workers::{Available, Parker, Workers};
use crate::clock::Nanos;
use crate::scheduler::timers::{AT_ONCE, Duty, Timers};
use crate::sync::Ordering::SeqCst;
use crate::sync::fence;

pub(crate) struct Signals {
    pub workers: Workers,
    pub timers: Timers,
    /// Up from when work finds no free worker until the controller sees no backlog.
    pub backlog: Flag,
    /// Up while a deque may hold runs, which a long run of its worker would strand.
    pub watch: Flag,
    /// Up while the controller must look out for stuck tasks and other trouble.
    pub activity: Flag,
}

impl Signals {
    pub(crate) fn new(workers: Workers) -> Self {
        Self {
            workers,
            timers: Timers::default(),
            backlog: Flag::default(),
            watch: Flag::default(),
            activity: Flag::default(),
        }
    }
}

/// How soon queued work should get another worker.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    Now,
    /// Its own worker will probably take it next; the controller's watch covers the other case.
    IfStranded,
}

pub(crate) enum Next<T> {
    Work(T),
    /// It is listed as asleep, and must wait on its parker. It is a searcher when it wakes.
    Sleep,
    Retire,
}

/// The protocol, over the real queues or a model's.
pub(crate) trait Wakeups {
    fn signals(&self) -> &Signals;
    fn has_work_in_lanes(&self) -> bool;

    fn has_work_in_deques(&self) -> bool;

    #[inline]
    fn has_work(&self) -> bool {
        self.has_work_in_lanes() || self.has_work_in_deques()
    }
    /// Sets a timer, and starts the controller's thread if there is none.
    fn call_controller(&self, duty: Duty, at: Nanos);

    /// Call after queuing work.
    #[inline]
    fn announce(&self, urgency: Urgency) {
        fence(SeqCst);
        self.announce_fenced(urgency);
    }

    /// Call after pushing to a worker's own deque.
    #[inline]
    fn announce_in_deque(&self, urgency: Urgency) {
        self.announce(urgency);
        self.start_watch();
    }

    #[inline]
    fn start_watch(&self) {
        if self.signals().watch.raise() {
            self.call_controller(Duty::Watch, AT_ONCE);
        }
    }

    #[inline]
    fn announce_fenced(&self, urgency: Urgency) {
        let Signals {
            workers, backlog, ..
        } = self.signals();
        let is_unserved = match workers.available() {
            Available::Searcher => false,
            Available::Sleeper => urgency == Urgency::Now && !workers.wake_one(),
            Available::Nobody => true,
        };
        if is_unserved && backlog.raise() {
            self.call_controller(Duty::Size, AT_ONCE);
        }
    }

    /// Call after ceasing to search or to be a worker: others may have counted on the caller.
    fn hand_over(&self) {
        fence(SeqCst);
        if self.has_work() {
            self.announce_fenced(Urgency::Now);
        }
    }

    /// What a worker does next. `take` looks at every queue.
    #[inline]
    fn next_work<T>(
        &self,
        parker: &Arc<Parker>,
        is_searching: bool,
        must_retire: bool,
        take: impl FnOnce() -> Option<T>,
    ) -> Next<T>
    where
        Self: Sized,
    {
        let workers = &self.signals().workers;
        if !is_searching && (must_retire || workers.has_surplus()) && workers.retire(must_retire) {
            self.hand_over();
            return Next::Retire;
        }
        if let Some(work) = take() {
            if is_searching {
                workers.stop_searching();
                self.hand_over();
            }
            return Next::Work(work);
        }
        let stays = workers.sleep(parker, is_searching);
        // If there is work after all, this wakes the latest sleeper: most likely the caller.
        self.hand_over();
        if stays { Next::Sleep } else { Next::Retire }
    }

    /// Lets the controller's thread end. If it must stay, its next wait returns at once.
    fn try_leave(&self) -> bool {
        let Signals {
            timers, backlog, ..
        } = self.signals();
        if backlog.lower(|| self.has_work()) {
            // The flag is up again, so whoever queued the work may never call.
            timers.set(Duty::Size, AT_ONCE);
        }
        timers.try_leave()
    }

    /// One round of the controller's watch. True if there must be another.
    fn keep_watch(&self) -> bool {
        let stays_up = self.signals().watch.fade(|| self.has_work_in_deques());
        self.hand_over();
        stays_up
    }
}
