//! The state of all lanes. The files beside this one each add the methods for one job.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

use super::active::ActiveLanes;
use super::fair::FairQueue;
use super::holds::Holds;
use super::remembered::Remembered;
use super::settings::{FileSettings, Sharing};
use super::state::{DEFAULT_LANE, LaneState};
use super::usage::Usage;
use super::victim::Victims;
use super::waiters::Waiters;
use crate::clock::Nanos;
use crate::kind::{ByKind, KindId};
use crate::stats::Admissions;
use crate::task::{Job, LaneId, Reason, Run};

/// `J` is what a run does. The simulator has tasks of its own.
pub(crate) struct Lanes<J = Job> {
    pub(super) lanes: Slab<LaneState<J>>,
    pub(super) by_name: HashMap<Arc<str>, LaneId>,
    pub(super) swept_at: Nanos,
    pub(super) remembered: Remembered,
    /// What a configuration file sets for every lane.
    pub(super) lane_defaults: FileSettings,
    pub(super) sharing: Sharing,
    pub(super) has_pool_limits: bool,
    pub(crate) is_closed: bool,

    /// What each worker is serving, if anything.
    pub(super) places: Slab<Option<Place>>,
    pub(super) busy_workers: usize,
    /// The workers that a free kind's deadline can count on: the maximum, or fewer at a limit.
    pub(crate) attainable_workers: usize,

    /// These five are sums over the lanes. `free_due` counts only the kinds that are not held.
    pub(super) usage: Usage,
    pub(super) due: usize,
    pub(super) free_due: usize,
    pub(super) admissions: Admissions,
    pub(super) kind_admissions: ByKind<KindAdmissions>,
    pub(super) queued: usize,

    /// The lanes that wait for a worker for their free kinds.
    pub(super) fair: FairQueue,
    pub(super) holds: Holds,
    pub(super) active: ActiveLanes,
    pub(super) victims: Victims,
    /// The lanes that have had an abort since their last purge.
    pub(super) with_aborts: BTreeSet<LaneId>,

    pub(crate) waiters: Waiters,
    /// Runs that a purge has removed. Whoever caused it must cancel them.
    pub(crate) purged: Vec<Start<J>>,
    /// When lanes want [`Self::on_timer`] called.
    pub(super) new_timers: Vec<(LaneId, Nanos)>,
}

/// A worker's share of a lane, from when it takes a run until it comes back.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub lane: LaneId,
    /// `None` if a worker with direct runs is between two of them.
    pub kind: Option<KindId>,
    /// It counts under its kind's holds.
    pub is_held: bool,
    pub since: Nanos,
}

/// A run that has left its lane.
pub(crate) struct Start<J = Job> {
    pub run: Run<J>,
    pub lane: LaneId,
    /// When the lane's own limits last stopped holding it back.
    pub released_at: Nanos,
    /// It is to be cancelled instead of run.
    pub verdict: Option<Reason>,
}

/// What the lanes count of one kind.
#[derive(Clone, Copy, Default)]
pub(crate) struct KindAdmissions {
    /// Runs that entered a lane's queue as they became ready.
    pub queued: u64,
    pub turned_away: u64,
}

/// What the caller must do once it has released the lock.
pub(crate) struct Notices {
    pub wakers: Vec<Waker>,
    pub timers: Vec<(LaneId, Nanos)>,
}

impl<J> Lanes<J> {
    pub(crate) fn new() -> Self {
        let (mut lanes, mut fair) = (Slab::new(), FairQueue::default());
        lanes.insert(LaneState::new(DEFAULT_LANE, "".into(), (0, Duration::ZERO)));
        fair.open_account(DEFAULT_LANE);
        Self {
            lanes,
            by_name: HashMap::new(),
            swept_at: 0,
            remembered: Remembered::default(),
            lane_defaults: FileSettings::default(),
            sharing: Sharing::default(),
            has_pool_limits: false,
            is_closed: false,
            places: Slab::new(),
            busy_workers: 0,
            attainable_workers: 0,
            usage: Usage::default(),
            due: 0,
            free_due: 0,
            admissions: Admissions::default(),
            kind_admissions: ByKind::default(),
            queued: 0,
            fair,
            holds: Holds::default(),
            active: ActiveLanes::default(),
            victims: Victims::default(),
            with_aborts: BTreeSet::new(),
            waiters: Waiters::default(),
            purged: Vec::new(),
            new_timers: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn take_notices(&mut self) -> Option<Notices> {
        let (wakers, timers) = (&mut self.waiters.to_wake, &mut self.new_timers);
        (!wakers.is_empty() || !timers.is_empty()).then(|| Notices {
            wakers: std::mem::take(wakers),
            timers: std::mem::take(timers),
        })
    }

    pub(super) fn ids(&self) -> Vec<LaneId> {
        self.lanes.iter().map(|(id, _)| id).collect()
    }

    /// Whether the lane's tasks count against limits, and so must report their ends.
    #[inline]
    pub(super) fn is_limited(&self, id: LaneId) -> bool {
        id != DEFAULT_LANE || self.has_pool_limits
    }

    /// When pacing next lets one of the lane's tasks start. Zero if nothing paces it.
    #[inline]
    pub(super) fn next_start(&self, id: LaneId) -> Nanos {
        (self.lanes[id].usage.next_start()).max(self.usage.next_start())
    }
}
