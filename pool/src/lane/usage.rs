//! How much of its limits a lane, or the pool, has used.

use std::sync::Arc;
use std::time::Duration;

use event_listener::{Event, EventListener};

use super::{Limits, Overflow};
use crate::admission::Limiter;
use crate::clock::{self, Nanos};
use crate::task::Reason;

/// Tasks that may be accepted with no further check. Every limit keeps room for them meanwhile.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget {
    pub tasks: usize,
    pub expires_at: Nanos,
}

/// A bound that has been reached.
#[derive(Clone, Copy)]
pub(super) struct Full {
    pub reason: Reason,
    pub bound: usize,
    pub overflow: Overflow,
}

/// While budgets are out, one worker may report a task's end before another reports its
/// acceptance. So the counts are signed, and with `reserved` they are never under the truth.
#[derive(Default)]
pub(super) struct Usage {
    pub unstarted: isize,
    pub in_flight: isize,
    /// The sum of the budgets that are out.
    pub reserved: usize,
    pub limiter: Option<Box<Limiter>>,
    /// Exists once somebody has had to wait for room.
    pub room: Option<Arc<Event>>,
}

impl Usage {
    /// Keeps the rate limit's state unless the limit itself has changed.
    pub(super) fn adopt(&mut self, old: &Limits, new: &Limits, now: Nanos) {
        if old.rate_limit != new.rate_limit {
            let limiter = |limit| Box::new(Limiter::new(limit, Duration::from_nanos(now)));
            self.limiter = new.rate_limit.as_ref().map(limiter);
        }
    }

    pub(super) fn accept(&mut self, tasks: usize, cost: u64, now: Nanos) {
        self.unstarted += tasks.cast_signed();
        self.in_flight += tasks.cast_signed();
        if let Some(limiter) = &mut self.limiter {
            limiter.take(Duration::from_nanos(now), cost);
        }
    }

    pub(super) fn reached(&self, limits: &Limits) -> impl Iterator<Item = Full> {
        limits
            .bounds()
            .filter(|full| self.against(full.reason) >= full.bound)
    }

    /// The tasks that surely fit before a bound is reached.
    pub(super) fn room_left(&self, limits: &Limits) -> usize {
        let room = |full: Full| full.bound.saturating_sub(self.against(full.reason));
        limits.bounds().map(room).min().unwrap_or(usize::MAX)
    }

    /// The tasks that count against the bound with this reason, budgets included.
    pub(super) fn against(&self, reason: Reason) -> usize {
        self.reserved
            .saturating_add_signed(if reason == Reason::QueueFull {
                self.unstarted
            } else {
                self.in_flight
            })
    }

    /// Whether the rate limit lets this cost pass, even if every budget is spent.
    pub(super) fn affords(&mut self, cost: u64, now: Nanos) -> bool {
        let cost = cost.saturating_add(self.reserved as u64);
        let limiter = self.limiter.as_mut();
        limiter.is_none_or(|limiter| limiter.check(Duration::from_nanos(now), cost).is_ok())
    }

    /// Whether a task's fate depends on what has become of the budgets.
    pub(super) fn is_near_a_limit(&mut self, limits: &Limits, cost: u64, now: Nanos) -> bool {
        self.room_left(limits) == 0 || (self.reserved > 0 && !self.affords(cost, now))
    }

    pub(super) fn listen_for_room(&mut self) -> EventListener {
        self.room.get_or_insert_default().listen()
    }

    pub(super) fn has_waiters(&self) -> bool {
        let room = self.room.as_ref();
        room.is_some_and(|room| room.total_listeners() > 0)
    }

    pub(super) fn is_paced(&self) -> bool {
        self.limiter.as_ref().is_some_and(|limiter| limiter.paces())
    }

    /// When pacing next lets a task start.
    pub(super) fn next_start(&self) -> Nanos {
        let limiter = self.limiter.as_ref();
        limiter.map_or(0, |limiter| clock::nanos(limiter.next_start()))
    }
}

impl Limits {
    pub(super) fn bounds(&self) -> impl Iterator<Item = Full> + use<> {
        let bounds = [
            (Reason::QueueFull, self.queue_capacity),
            (Reason::InFlightLimit, self.max_in_flight),
        ];
        bounds.into_iter().filter_map(|(reason, limit)| {
            limit.map(|(bound, overflow)| Full {
                reason,
                bound,
                overflow,
            })
        })
    }
}
