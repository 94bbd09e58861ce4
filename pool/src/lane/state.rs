//! Everything that one lane holds.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::active::Activity;
use super::kind_queues::KindQueues;
use super::purge::Purge;
use super::run_times::RunTimes;
use super::usage::{Budget, Usage};
use super::{DEFAULT_LANE, Inbox, LaneId, LaneSettings, WorkerId};
use crate::admission::{Breaker, BreakerState};
use crate::clock::{self, Nanos};
use crate::stats::LaneLedger;

/// What a lane's handles share. While one exists the lane is in use.
pub(crate) struct LaneKey {
    pub id: LaneId,
    pub name: Arc<str>,
    pub inbox: Inbox,
}

pub(super) struct LaneState {
    pub key: Arc<LaneKey>,
    pub settings: LaneSettings,
    pub usage: Usage,
    /// The tasks in the inbox come after those of the free kinds.
    pub queues: KindQueues,
    pub inbox_budget: Budget,
    /// The workers in a slice of this lane. Each takes one of its `max_running`.
    pub workers: BTreeSet<WorkerId>,
    /// Those of them that have a lease.
    pub leases: BTreeSet<WorkerId>,
    /// Those of them whose local queues may hold runs, and the last that was looked at.
    pub stealable: BTreeSet<WorkerId>,
    pub last_victim: WorkerId,
    /// The runs of free kinds in its queue that free workers could start now.
    pub startable: usize,
    /// The runs of held kinds that its own limits would let start as well.
    pub held_back: usize,
    /// It has a run that its own limits let start.
    pub is_waiting: bool,
    pub activity: Activity,
    /// It has runs, and its own limits keep all of them from starting.
    pub is_throttled: bool,
    /// When it was last throttled. Waiting until then does not count against the wait target.
    pub released_at: Nanos,
    /// When pacing releases it.
    pub timer: Option<Nanos>,
    pub purge: Purge,
    pub breaker: Option<Box<Breaker>>,
    /// Of its free kinds.
    pub run_times: RunTimes,
    pub ledger: Option<Box<LaneLedger>>,
    /// When it was made, and the pool's worker time then.
    pub born: (Nanos, Duration),
    pub used_at: Nanos,
    /// A configuration file names it, so it never expires.
    pub is_pinned: bool,
    pub is_removed: bool,
}

impl LaneState {
    pub(super) fn new(id: LaneId, name: Arc<str>, born: (Nanos, Duration)) -> Self {
        let inbox = Inbox::default();
        Self {
            key: Arc::new(LaneKey { id, name, inbox }),
            settings: LaneSettings::default(),
            usage: Usage::default(),
            queues: KindQueues::default(),
            inbox_budget: Budget::default(),
            workers: BTreeSet::new(),
            leases: BTreeSet::new(),
            stealable: BTreeSet::new(),
            last_victim: 0,
            startable: 0,
            held_back: 0,
            is_waiting: false,
            activity: Activity::Inactive,
            is_throttled: false,
            released_at: 0,
            timer: None,
            purge: Purge::default(),
            breaker: None,
            run_times: RunTimes::default(),
            ledger: None,
            born,
            used_at: born.0,
            is_pinned: false,
            is_removed: false,
        }
    }

    pub(super) fn free_slots(&self) -> usize {
        let most = self.settings.max_running;
        most.map_or(usize::MAX, |most| most.saturating_sub(self.workers.len()))
    }

    /// The next worker in turn whose local queue may hold runs.
    pub(super) fn next_victim(&mut self) -> Option<WorkerId> {
        let later = self.stealable.range(self.last_victim + 1..).next();
        self.last_victim = *later.or(self.stealable.first())?;
        Some(self.last_victim)
    }

    /// Runs `record` on a named lane's statistics. The default lane's are the pool's.
    pub(super) fn note<T>(&mut self, record: impl FnOnce(&mut LaneLedger) -> T) -> Option<T> {
        let new = || LaneLedger::named(&self.key.name);
        (self.key.id != DEFAULT_LANE).then(|| record(self.ledger.get_or_insert_with(new)))
    }

    /// Whether nothing refers to it any more, and forgetting it would let nobody past a limit.
    pub(super) fn has_expired(&self, keep_alive: Duration, now: Nanos) -> bool {
        let has_work =
            self.usage.in_flight > 0 || !self.workers.is_empty() || self.queues.len() > 0;
        if Arc::strong_count(&self.key) > 1 || has_work || self.activity != Activity::Inactive {
            return false;
        }
        let at = Duration::from_nanos(now);
        let (limiter, breaker) = (self.usage.limiter.as_ref(), self.breaker.as_ref());
        self.is_removed
            || (!self.is_pinned
                && !self.settings.switched_off
                && now.saturating_sub(self.used_at) >= clock::nanos(keep_alive)
                && limiter.is_none_or(|limiter| limiter.is_rested(at))
                && breaker.is_none_or(|breaker| breaker.state(at) != BreakerState::Open))
    }
}
