//! Those who wait for room or for the pool to be idle, in the order that they came.

use std::collections::BTreeMap;
use std::task::Waker;

use crate::task::LaneId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Event {
    RoomInLane(LaneId),
    RoomInPool,
    /// The pool may have become idle, or one of its threads has ended.
    Progress,
}

/// One waiter's place in line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(Event, u64);

/// Wakers are only moved here. They are woken or dropped after the lock is released.
#[derive(Default)]
pub(crate) struct Waiters {
    /// A waiter has no waker until it is first polled.
    waiting: BTreeMap<Ticket, Option<Waker>>,
    tickets: u64,
    pub(super) to_wake: Vec<Waker>,
}

impl Waiters {
    pub(crate) fn enter(&mut self, event: Event) -> Ticket {
        self.tickets += 1;
        let ticket = Ticket(event, self.tickets);
        self.waiting.insert(ticket, None);
        ticket
    }

    /// The place for a waiter's waker. `None` once it has been woken.
    pub(crate) fn waker(&mut self, ticket: Ticket) -> Option<&mut Option<Waker>> {
        self.waiting.get_mut(&ticket)
    }

    /// `None` if it had been woken.
    pub(crate) fn leave(&mut self, ticket: Ticket) -> Option<Option<Waker>> {
        self.waiting.remove(&ticket)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn wake(&mut self, ticket: Ticket) {
        self.to_wake.extend(self.waiting.remove(&ticket).flatten());
    }

    /// False if nobody waits for the event.
    pub(super) fn wake_first(&mut self, event: Event) -> bool {
        let mut line = (self.waiting).range(Ticket(event, 0)..Ticket(event, u64::MAX));
        let first = line.next().map(|(&ticket, _)| ticket);
        first.map(|ticket| self.wake(ticket)).is_some()
    }

    #[inline]
    pub(crate) fn wake_all(&mut self, event: Event) {
        while !self.is_empty() && self.wake_first(event) {}
    }
}
