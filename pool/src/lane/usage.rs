//! How much of its limits a lane, or the pool, has used.

use std::time::Duration;

use super::settings::{Limits, Overflow};
use crate::admission::Limiter;
use crate::clock::{self, Nanos};
use crate::task::Reason;

/// A bound on queued or unfinished tasks.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub reason: Reason,
    pub tasks: usize,
    pub overflow: Overflow,
}

#[derive(Default)]
pub(super) struct Usage {
    /// The tasks in the queues that have not started.
    pub unstarted: usize,
    /// The tasks that hold a place under `max_in_flight`.
    pub in_flight: usize,
    pub limiter: Option<Box<Limiter>>,
}

impl Usage {
    /// Keeps the rate limit's state unless the limit itself has changed.
    pub(super) fn adopt(&mut self, old: &Limits, new: &Limits, now: Nanos) {
        if old.rate_limit != new.rate_limit {
            let limiter = |limit| Box::new(Limiter::new(limit, Duration::from_nanos(now)));
            self.limiter = new.rate_limit.as_ref().map(limiter);
        }
    }

    /// The bounds that have been reached: on queued tasks, and on unfinished ones.
    #[inline]
    pub(super) fn reached(&self, limits: &Limits) -> [Option<Bound>; 2] {
        let reached = |reason, limit: Option<(usize, Overflow)>| {
            let (tasks, overflow) = limit?;
            (self.against(reason) >= tasks).then_some(Bound {
                reason,
                tasks,
                overflow,
            })
        };
        [
            reached(Reason::QueueFull, limits.queue_capacity),
            reached(Reason::InFlightLimit, limits.max_in_flight),
        ]
    }

    #[inline]
    pub(super) fn has_room(&self, limits: &Limits) -> bool {
        matches!(self.reached(limits), [None, None])
    }

    /// The tasks that count against the bound with this reason.
    #[inline]
    pub(super) fn against(&self, reason: Reason) -> usize {
        match reason {
            Reason::QueueFull => self.unstarted,
            _ => self.in_flight,
        }
    }

    #[inline]
    pub(super) fn is_paced(&self) -> bool {
        self.limiter.as_ref().is_some_and(|limiter| limiter.paces())
    }

    /// When pacing next lets a task start. Zero if nothing paces.
    #[inline]
    pub(super) fn next_start(&self) -> Nanos {
        let limiter = self.limiter.as_ref();
        limiter.map_or(0, |limiter| clock::nanos(limiter.next_start()))
    }
}
