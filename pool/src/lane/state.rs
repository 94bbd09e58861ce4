//! Everything that one lane holds.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::active::Activity;
use super::queue::RunQueue;
use super::usage::{Budget, Usage};
use super::{DEFAULT_LANE, Inbox, LaneId, LaneSettings, WorkerId};
use crate::admission::{Breaker, BreakerState, Codel};
use crate::clock::{self, Nanos};
use crate::stats::LaneLedger;
use crate::task::Run;

/// A batch should take about this long: many tiny runs, or one slow one.
const BATCH_TIME: Nanos = 25_000;
/// More would make a worker's deque grow and shrink again for each batch.
const LARGEST_BATCH: Nanos = 64;

/// What a lane's handles share. While one exists the lane is in use.
pub(crate) struct LaneKey {
    pub id: LaneId,
    pub name: Arc<str>,
    pub inbox: Inbox,
}

/// How long a lane's runs have lately been.
pub(super) struct RunTimes {
    /// It rises at once and falls slowly.
    cautious: Nanos,
    runs: u64,
    time: Nanos,
}

impl RunTimes {
    pub(super) fn add(&mut self, runs: u64, time: Nanos) {
        /// The mean keeps at least this many runs and this much time in mind.
        const MEMORY: (u64, Nanos) = (32, 50_000_000);

        if let Some(mean) = time.checked_div(runs) {
            self.cautious = mean.min(4 * BATCH_TIME).max(self.cautious * 8 / (8 + runs));
        }
        (self.runs, self.time) = (self.runs + runs, self.time.saturating_add(time));
        if self.runs > 2 * MEMORY.0 && self.time > 2 * MEMORY.1 {
            (self.runs, self.time) = (self.runs / 2, self.time / 2);
        }
    }

    /// Zero until there are some.
    pub(super) fn mean(&self) -> Nanos {
        self.time.checked_div(self.runs).unwrap_or(0)
    }

    pub(super) fn batch(&self) -> usize {
        (BATCH_TIME / self.cautious.max(1)).clamp(1, LARGEST_BATCH) as usize
    }
}

pub(super) struct LaneState {
    pub key: Arc<LaneKey>,
    pub settings: LaneSettings,
    pub usage: Usage,
    /// Tasks that have not started. Those in the inbox come after them.
    pub fresh: RunQueue,
    /// Futures that have started and are ready again. No bound or rate limit applies to them.
    pub woken: RunQueue,
    pub inbox_budget: Budget,
    /// The workers in a slice of this lane. Each takes one of its `max_running`.
    pub workers: BTreeSet<WorkerId>,
    /// Those of them that have a lease.
    pub leases: BTreeSet<WorkerId>,
    /// Those of them whose local queues may hold runs, and the last that was looked at.
    pub stealable: BTreeSet<WorkerId>,
    pub last_victim: WorkerId,
    /// The runs in its queues that free workers could start now.
    pub startable: usize,
    pub activity: Activity,
    /// It has runs, and its own limits keep all of them from starting.
    pub is_throttled: bool,
    /// When it was last throttled. Waiting until then does not count against the wait target.
    pub released_at: Nanos,
    /// When pacing releases it.
    pub timer: Option<Nanos>,
    pub breaker: Option<Box<Breaker>>,
    pub codel: Option<Box<Codel>>,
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
            fresh: RunQueue::default(),
            woken: RunQueue::default(),
            inbox_budget: Budget::default(),
            workers: BTreeSet::new(),
            leases: BTreeSet::new(),
            stealable: BTreeSet::new(),
            last_victim: 0,
            startable: 0,
            activity: Activity::Inactive,
            is_throttled: false,
            released_at: 0,
            timer: None,
            breaker: None,
            codel: None,
            run_times: RunTimes {
                cautious: BATCH_TIME,
                runs: 0,
                time: 0,
            },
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
        let most = self.settings.max_running;
        most.map_or(usize::MAX, |most| most.saturating_sub(self.workers.len()))
    }

    /// Queues runs that a worker held, which come oldest first. Those that are older than a
    /// queue's front go before it, and the others behind its back.
    pub(super) fn put_back(&mut self, runs: Vec<Run>) {
        let fronts = [self.woken.oldest(), self.fresh.oldest()];
        let mut older = Vec::new();
        for run in runs {
            if Some(run.ready_at) <= fronts[usize::from(run.is_fresh())] {
                older.push(run);
            } else {
                self.queue_for(&run).push_back(run);
            }
        }
        for run in older.into_iter().rev() {
            self.queue_for(&run).push_front(run);
        }
    }

    fn queue_for(&mut self, run: &Run) -> &mut RunQueue {
        if run.is_fresh() {
            &mut self.fresh
        } else {
            &mut self.woken
        }
    }

    /// The next worker in turn whose local queue may hold runs.
    pub(super) fn next_victim(&mut self) -> Option<WorkerId> {
        let later = self.stealable.range(self.last_victim + 1..).next();
        self.last_victim = *later.or(self.stealable.first())?;
        Some(self.last_victim)
    }

    /// Runs `record` on a named lane's statistics. The default lane's are the pool's.
    pub(super) fn note<T>(&mut self, record: impl FnOnce(&mut LaneLedger) -> T) -> Option<T> {
        (self.key.id != DEFAULT_LANE).then(|| record(self.ledger.get_or_insert_default()))
    }

    /// Whether nothing refers to it any more, and forgetting it would let nobody past a limit.
    pub(super) fn has_expired(&self, keep_alive: Duration, now: Nanos) -> bool {
        let has_work = self.usage.in_flight > 0 || !self.workers.is_empty();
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
