//! Everything that one lane holds.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::active::Activity;
use super::queue::Queues;
use super::run_times::RunTimes;
use super::settings::{CodeSettings, FileSettings, LaneSettings};
use super::usage::Usage;
use crate::admission::{Breaker, BreakerState};
use crate::clock::{self, Nanos};
use crate::stats::LaneLedger;
use crate::task::LaneId;

pub(crate) const DEFAULT_LANE: LaneId = 0;

/// What a lane's handles share. While one exists the lane is in use.
pub(crate) struct LaneKey {
    pub id: LaneId,
    pub name: Arc<str>,
}

pub(super) struct LaneState<J> {
    pub key: Arc<LaneKey>,
    /// What its sources of settings add up to.
    pub settings: LaneSettings,
    /// What builders have set, and where the last one that changed anything was.
    pub from_code: Option<(Arc<CodeSettings>, &'static Location<'static>)>,
    /// If a configuration file names the lane, it never expires.
    pub from_file: Option<FileSettings>,
    pub usage: Usage,
    pub queues: Queues<J>,
    pub breaker: Option<Box<Breaker>>,
    /// The workers that serve it. Each takes one of its `max_running`.
    pub workers: usize,
    /// The runs of all kinds that its own limits let start.
    pub due: usize,
    pub activity: Activity,
    /// It has runs, and its own limits keep all of them from starting.
    pub is_throttled: bool,
    /// When it was last throttled. Waiting until then does not count against the wait target.
    pub released_at: Nanos,
    /// When the controller has been asked to call `Lanes::on_timer`.
    pub timer: Option<Nanos>,
    pub purge_at: Option<Nanos>,
    pub no_purge_before: Nanos,
    /// Of its free kinds.
    pub run_times: RunTimes,
    /// Made with a named lane's first task. The default lane's statistics are the pool's.
    pub ledger: Option<Box<LaneLedger>>,
    /// When it was made, and the pool's worker time then.
    pub born: (Nanos, Duration),
    pub used_at: Nanos,
    pub is_removed: bool,
}

impl<J> LaneState<J> {
    pub(super) fn new(id: LaneId, name: Arc<str>, born: (Nanos, Duration)) -> Self {
        Self {
            key: Arc::new(LaneKey { id, name }),
            settings: LaneSettings::default(),
            from_code: None,
            from_file: None,
            usage: Usage::default(),
            queues: Queues::new(),
            breaker: None,
            workers: 0,
            due: 0,
            activity: Activity::Inactive,
            is_throttled: false,
            released_at: 0,
            timer: None,
            purge_at: None,
            no_purge_before: 0,
            run_times: RunTimes::default(),
            ledger: None,
            born,
            used_at: born.0,
            is_removed: false,
        }
    }

    /// How many more runs its `max_running` lets start.
    #[inline]
    pub(super) fn free_places(&self) -> usize {
        let most = self.settings.max_running;
        most.map_or(usize::MAX, |most| most.saturating_sub(self.workers))
    }

    /// `None` for the default lane.
    #[inline]
    pub(super) fn ledger(&mut self) -> Option<&mut LaneLedger> {
        (self.key.id != DEFAULT_LANE).then(|| &mut **self.ledger.get_or_insert_default())
    }

    /// Whether nothing refers to it any more, and forgetting it would let nobody past a limit.
    pub(super) fn has_expired(&self, keep_alive: Duration, now: Nanos) -> bool {
        let has_tasks = self.ledger.as_ref().is_some_and(|it| it.has_tasks());
        let is_in_use = has_tasks || self.workers > 0 || self.activity != Activity::Inactive;
        if is_in_use || Arc::strong_count(&self.key) > 1 {
            return false;
        }
        let at = Duration::from_nanos(now);
        let (limiter, breaker) = (self.usage.limiter.as_ref(), self.breaker.as_ref());
        self.is_removed
            || (self.from_file.is_none()
                && !self.settings.switched_off
                && now.saturating_sub(self.used_at) >= clock::nanos(keep_alive)
                && limiter.is_none_or(|limiter| limiter.is_rested(at))
                && breaker.is_none_or(|breaker| breaker.state(at) != BreakerState::Open))
    }
}
