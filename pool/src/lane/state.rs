//! Everything that one lane holds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use event_listener::{Event, EventListener};

use super::seats::Seat;
use super::{LaneId, LaneSettings, Limits, Overflow, Queued};
use crate::admission::{Breaker, BreakerState, Codel, Limiter};
use crate::clock::{self, Nanos};
use crate::stats::LaneLedger;
use crate::task::Reason;

/// What a lane's handles share. While one exists the lane is in use.
#[derive(Debug)]
pub(crate) struct LaneKey {
    pub id: LaneId,
    pub name: Arc<str>,
}

/// A bound that has been reached.
#[derive(Clone, Copy)]
pub(super) struct Full {
    pub reason: Reason,
    pub bound: usize,
    pub overflow: Overflow,
}

/// How much of its limits a lane, or the pool, has used.
#[derive(Default)]
pub(super) struct Usage {
    pub unstarted: usize,
    pub in_flight: usize,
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

    pub(super) fn reached(&self, limits: &Limits) -> impl Iterator<Item = Full> {
        let bounds = [
            (Reason::QueueFull, limits.queue_capacity),
            (Reason::InFlightLimit, limits.max_in_flight),
        ];
        bounds.into_iter().filter_map(|(reason, limit)| {
            let (bound, overflow) = limit?;
            (self.against(reason) >= bound).then_some(Full {
                reason,
                bound,
                overflow,
            })
        })
    }

    /// How far its counts may lag and do no harm: not at all if a limiter or a waiter needs them.
    pub(super) fn slack(&self, limits: &Limits) -> usize {
        let is_awaited = |room: &Arc<Event>| room.total_listeners() > 0;
        if self.limiter.is_some() || self.room.as_ref().is_some_and(is_awaited) {
            return 0;
        }
        self.room_left(limits)
    }

    /// The tasks that fit before a bound is reached.
    pub(super) fn room_left(&self, limits: &Limits) -> usize {
        let room_left = |limit: Option<(usize, Overflow)>, used| {
            limit.map_or(usize::MAX, |(bound, _)| bound.saturating_sub(used))
        };
        room_left(limits.queue_capacity, self.unstarted)
            .min(room_left(limits.max_in_flight, self.in_flight))
    }

    /// The tasks that count against the bound with this reason.
    pub(super) fn against(&self, reason: Reason) -> usize {
        if reason == Reason::QueueFull {
            self.unstarted
        } else {
            self.in_flight
        }
    }

    pub(super) fn listen_for_room(&mut self) -> EventListener {
        self.room.get_or_insert_default().listen()
    }

    /// When pacing next lets a task start.
    pub(super) fn next_start(&self) -> Nanos {
        self.limiter
            .as_ref()
            .map_or(0, |limiter| clock::nanos(limiter.next_start()))
    }
}

pub(super) struct LaneState<T> {
    pub key: Arc<LaneKey>,
    pub settings: LaneSettings,
    pub usage: Usage,
    /// Tasks that have not started.
    pub fresh: VecDeque<T>,
    /// Futures that have started and are ready again. No bound or rate limit applies to them.
    pub woken: VecDeque<T>,
    pub running: usize,
    pub seat: Seat,
    /// It has runs, and its own limits keep all of them from starting.
    pub is_held: bool,
    /// When it was last held. Waiting until then does not count against the wait target.
    pub released_at: Nanos,
    /// When pacing releases it.
    pub timer: Option<Nanos>,
    /// Its place among the lanes with unstarted tasks.
    pub backlog_index: Option<usize>,
    pub breaker: Option<Box<Breaker>>,
    pub codel: Option<Box<Codel>>,
    pub mean_run: Nanos,
    pub ledger: Option<Box<LaneLedger>>,
    /// When it was made, and the pool's worker time then.
    pub born: (Nanos, Duration),
    pub used_at: Nanos,
    /// A configuration file names it, so it never expires.
    pub is_pinned: bool,
    pub is_removed: bool,
}

impl<T: Queued> LaneState<T> {
    pub(super) fn new(key: LaneKey, born: (Nanos, Duration)) -> Self {
        Self {
            key: Arc::new(key),
            settings: LaneSettings::default(),
            usage: Usage::default(),
            fresh: VecDeque::new(),
            woken: VecDeque::new(),
            running: 0,
            seat: Seat::None,
            is_held: false,
            released_at: 0,
            timer: None,
            backlog_index: None,
            breaker: None,
            codel: None,
            mean_run: 0,
            ledger: None,
            born,
            used_at: born.0,
            is_pinned: false,
            is_removed: false,
        }
    }

    pub(super) fn queued(&self) -> usize {
        self.fresh.len() + self.woken.len()
    }

    pub(super) fn free_slots(&self) -> usize {
        self.settings
            .max_running
            .map_or(usize::MAX, |most| most.saturating_sub(self.running))
    }

    pub(super) fn oldest_ready_at(&self) -> Option<Nanos> {
        self.fresh
            .front()
            .into_iter()
            .chain(self.woken.front())
            .map(T::ready_at)
            .min()
    }

    /// Runs `record` on a named lane's statistics. The unnamed lane's are the pool's.
    pub(super) fn note(&mut self, record: impl FnOnce(&mut LaneLedger)) {
        if self.key.id != super::UNNAMED {
            record(self.ledger.get_or_insert_default());
        }
    }

    /// Whether nothing refers to it any more, and forgetting it would let nobody past a limit.
    pub(super) fn has_expired(&self, keep_alive: Duration, now: Nanos) -> bool {
        if Arc::strong_count(&self.key) > 1 || self.usage.in_flight > 0 || self.seat != Seat::None {
            return false;
        }
        let at = Duration::from_nanos(now);
        self.is_removed
            || (!self.is_pinned
                && !self.settings.switched_off
                && now.saturating_sub(self.used_at) >= clock::nanos(keep_alive)
                && self
                    .usage
                    .limiter
                    .as_ref()
                    .is_none_or(|limiter| limiter.is_rested(at))
                && self
                    .breaker
                    .as_ref()
                    .is_none_or(|breaker| breaker.state(at) != BreakerState::Open))
    }
}
