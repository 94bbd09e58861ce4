//! A lane's statistics, which stay small until the lane has done real work.

use std::sync::Arc;

use super::recorder::Recorder;
use super::recorders::Subject;
use super::records::Records;
use super::totals::ByReason;
use super::{Moments, Recorders, Totals};
use crate::clock::Nanos;
use crate::task::Reason;

#[derive(Clone)]
pub(crate) struct LaneLedger {
    pub accepted: Moments,
    /// The lengths of the runs that workers have finished.
    pub finished_time: u128,
    pub runs_over_target: u64,
    pub turned_away: u64,
    pub recorders: Arc<Recorders>,
    rejected: Option<Box<ByReason>>,
}

impl Default for LaneLedger {
    fn default() -> Self {
        Self {
            accepted: Moments::default(),
            finished_time: 0,
            runs_over_target: 0,
            turned_away: 0,
            recorders: Arc::new(Recorders::new(Subject::Lane)),
            rejected: None,
        }
    }
}

impl LaneLedger {
    pub(crate) fn named(name: &Arc<str>) -> Box<Self> {
        let mut ledger = Box::<Self>::default();
        Arc::get_mut(&mut ledger.recorders).expect("it is new").lane = Some(Arc::clone(name));
        ledger
    }

    pub(crate) fn reject(&mut self, reason: Reason) {
        self.rejected.get_or_insert_default().add(reason);
    }

    pub(crate) fn records(&self) -> Records {
        self.recorders.read(Recorder::clone).into_records()
    }

    /// `records` must be older than the ledger, so that no task has ended and not been accepted.
    pub(crate) fn into_totals(self, records: Records, running: Moments, now: Nanos) -> Totals {
        Totals {
            accepted: self.accepted.count,
            rejected: self.rejected.map_or_else(ByReason::default, |boxed| *boxed),
            runs_over_target: self.runs_over_target,
            turned_away: self.turned_away,
            task_time: Totals::task_time(self.accepted, &records, now),
            busy_time: self.finished_time + running.age(now),
            records,
        }
    }
}
