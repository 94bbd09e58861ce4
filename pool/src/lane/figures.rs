//! Reading the lanes.

use std::sync::Arc;
use std::time::Duration;

use super::lanes::{KindAdmissions, Lanes};
use super::state::{DEFAULT_LANE, LaneState};
use crate::clock::Nanos;
use crate::kind::{ByKind, KindId};
use crate::stats::{Admissions, LaneLedger};
use crate::task::{LaneId, Reason};

/// The waiting lanes whose oldest run is read, which bounds the cost of reading a pool.
const LANES_READ: usize = 64;

/// What a free worker would find in the lanes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Startable {
    Nothing,
    /// Runs of the default lane's free kinds.
    OnlyDefault,
    /// Runs of named lanes or of held kinds, which compete with those for workers.
    Others,
}

/// The ready runs in the lanes.
pub(crate) struct Backlog {
    pub queued: usize,
    /// Those that the lanes' own limits let start: the only ones that are a reason to grow.
    pub due: usize,
    /// Those of them that no hold keeps back.
    pub startable: usize,
}

/// One lane's figures, copied out so that histograms are built without the lock.
pub(crate) struct LaneFigures {
    pub ledger: LaneLedger,
    pub born: (Nanos, Duration),
    pub queued: usize,
    pub has_workers: bool,
    pub oldest_ready_at: Option<Nanos>,
    pub oldest_throttled_at: Option<Nanos>,
}

/// A lane whose own limits hold runs back, or that has lately lost a task.
pub(crate) struct TroubledLane {
    pub name: Arc<str>,
    pub queued: usize,
    pub oldest_throttled_at: Option<Nanos>,
    pub last_loss: Option<Reason>,
}

impl<J> Lanes<J> {
    /// Under a pool's leaky bucket, it may promise a run until a worker has looked.
    #[inline]
    pub(crate) fn startable(&self) -> Startable {
        let default = self.lanes[DEFAULT_LANE].queues.free.due;
        let has_held = || self.holds.startable_kinds().next().is_some();
        if self.free_due > default || self.queued > self.free_due && has_held() {
            Startable::Others
        } else if default > 0 {
            Startable::OnlyDefault
        } else {
            Startable::Nothing
        }
    }

    /// Whether a place for this lane and kind also serves for direct runs.
    #[inline]
    pub(crate) fn is_default_and_free(&self, id: LaneId, kind: KindId) -> bool {
        id == DEFAULT_LANE && self.holds.held(kind).is_none()
    }

    pub(crate) fn is_capped_name(&self, name: &str) -> bool {
        self.holds.by_user.contains_key(name)
    }

    pub(crate) fn users_cap(&self, kind: KindId) -> Option<usize> {
        self.holds.users_cap(kind)
    }

    pub(crate) fn queued_in(&self, id: LaneId) -> usize {
        self.lanes[id].queues.len()
    }

    pub(crate) fn has_pool_limits(&self) -> bool {
        self.has_pool_limits
    }

    pub(crate) fn admissions(&self) -> Admissions {
        self.admissions
    }

    pub(crate) fn kind_admissions(&mut self) -> &mut ByKind<KindAdmissions> {
        &mut self.kind_admissions
    }

    pub(crate) fn backlog(&self) -> Backlog {
        Backlog {
            queued: self.queued,
            due: self.due,
            startable: (self.free_due + self.holds.startable_runs()).min(self.due),
        }
    }

    /// The tightest cap on the kind's runs in progress.
    pub(crate) fn most_running(&self, kind: KindId) -> Option<usize> {
        Some(self.holds.most_running(self.holds.kinds.get(&kind)?))
    }

    /// Since when the oldest run of this kind's queues has waited for a worker or under a hold.
    /// The free kinds share their queues, so `None` and any of them give the same answer.
    pub(crate) fn oldest_due_at(&self, kind: Option<KindId>) -> Option<Nanos> {
        let held_kind = kind.and_then(|kind| self.holds.held(kind));
        let fair = held_kind.map_or(&self.fair, |kind| &self.holds.kinds[&kind].fair);
        let oldest = |id: LaneId| {
            let lane = &self.lanes[id];
            Some((lane.queues.get(held_kind)?.oldest(true)?).max(lane.released_at))
        };
        fair.waiting().take(LANES_READ).filter_map(oldest).min()
    }

    /// The same over all kinds.
    pub(crate) fn oldest_due_at_all(&self) -> Option<Nanos> {
        let kinds = self.holds.kinds.keys().copied().map(Some).chain([None]);
        kinds.filter_map(|kind| self.oldest_due_at(kind)).min()
    }

    /// Among the lanes whose own limits keep runs from starting.
    pub(crate) fn oldest_throttled_at(&self) -> Option<Nanos> {
        let lanes = (self.queued > self.due).then(|| self.lanes.iter())?;
        lanes
            .filter_map(|(_, lane)| oldest_throttled_at(lane))
            .min()
    }

    pub(crate) fn troubled(&self, since: Nanos) -> Vec<TroubledLane> {
        let troubled = |(_, lane): (_, &LaneState<J>)| {
            let (at, reason) = lane.ledger.as_ref()?.admissions.last_loss.unzip();
            let last_loss = reason.filter(|_| at >= Some(since));
            let oldest_throttled_at = oldest_throttled_at(lane);
            (last_loss.is_some() || oldest_throttled_at.is_some()).then(|| TroubledLane {
                name: Arc::clone(&lane.key.name),
                queued: lane.queues.len(),
                oldest_throttled_at,
                last_loss,
            })
        };
        self.lanes.iter().filter_map(troubled).collect()
    }

    pub(crate) fn figures(&self, id: LaneId) -> LaneFigures {
        let lane = &self.lanes[id];
        LaneFigures {
            ledger: lane.ledger.as_deref().cloned().unwrap_or_default(),
            born: lane.born,
            queued: lane.queues.len(),
            has_workers: lane.workers > 0,
            oldest_ready_at: oldest_ready_at(lane),
            oldest_throttled_at: oldest_throttled_at(lane),
        }
    }
}

fn oldest_ready_at<J>(lane: &LaneState<J>) -> Option<Nanos> {
    lane.queues.iter().filter_map(|it| it.oldest(true)).min()
}

fn oldest_throttled_at<J>(lane: &LaneState<J>) -> Option<Nanos> {
    oldest_ready_at(lane).filter(|_| lane.queues.len() > lane.due)
}
