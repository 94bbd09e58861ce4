//! The figures that only grow, and so can be subtracted to give a window.

use super::kind_tally::Counts;
use super::records::Records;
use super::sums::{Admissions, ByReason};
use crate::clock::Nanos;

#[derive(Clone, Debug)]
pub(crate) struct Totals {
    pub(super) records: Records,
    pub(super) accepted: u64,
    pub(super) rejected: ByReason,
    pub(super) runs_over_target: u64,
    /// Tasks that more workers could have served.
    pub(super) turned_away: u64,
    /// The integral over time of the tasks in the pool.
    pub(super) task_time: u128,
    /// The integral over time of the runs in progress on workers.
    pub(super) busy_time: u128,
}

impl Counts {
    /// `records` must be the oldest reading, so that no task has ended and not been accepted.
    pub(super) fn totals(&self, records: Records, admissions: Admissions, now: Nanos) -> Totals {
        let mut accepted = self.accepted;
        accepted += admissions.accepted;
        Totals {
            accepted: accepted.count,
            rejected: admissions.rejected,
            runs_over_target: self.runs_over_target,
            turned_away: admissions.turned_away,
            task_time: accepted.age(now).saturating_sub(records.ended.age(now)),
            busy_time: self.run_time(now) + self.hook_time,
            records,
        }
    }
}

impl Totals {
    pub(crate) fn tasks_ended(&self) -> u64 {
        self.records.ended.count
    }

    pub(super) fn since(&self, earlier: &Self) -> Self {
        Self {
            records: self.records.since(&earlier.records),
            accepted: self.accepted.saturating_sub(earlier.accepted),
            rejected: self.rejected.since(&earlier.rejected),
            runs_over_target: self
                .runs_over_target
                .saturating_sub(earlier.runs_over_target),
            turned_away: self.turned_away.saturating_sub(earlier.turned_away),
            task_time: self.task_time.saturating_sub(earlier.task_time),
            busy_time: self.busy_time.saturating_sub(earlier.busy_time),
        }
    }
}

/// The accessors that a snapshot and a window share, over their `totals` field.
macro_rules! totals_accessors {
    () => {
        /// Tasks accepted.
        pub fn accepted(&self) -> u64 {
            self.totals.accepted
        }

        /// Tasks that gave their value.
        pub fn completed(&self) -> u64 {
            self.totals.records.completed
        }

        /// Tasks that panicked.
        pub fn panicked(&self) -> u64 {
            self.totals.records.panicked
        }

        /// Accepted tasks that were aborted, shed, or stopped by a shutdown.
        pub fn cancelled(&self) -> u64 {
            self.totals.records.cancelled.total()
        }

        /// Tasks cancelled for this reason.
        pub fn cancelled_for(&self, reason: $crate::Reason) -> u64 {
            self.totals.records.cancelled.get(reason)
        }

        /// Tasks refused on submission. They are not among the accepted.
        pub fn rejected(&self) -> u64 {
            self.totals.rejected.total()
        }

        /// Tasks rejected for this reason.
        pub fn rejected_for(&self, reason: $crate::Reason) -> u64 {
            self.totals.rejected.get(reason)
        }

        /// Runs that started later than the wait target, not counting what lanes' limits imposed.
        pub fn runs_over_target(&self) -> u64 {
            self.totals.runs_over_target
        }

        /// For each task that has ended, how long it was ready and not running.
        pub fn queue_wait(&self) -> &$crate::stats::Distribution {
            &self.totals.records.queue_wait
        }

        /// For each task that started and has ended, the time inside its runs.
        pub fn service_time(&self) -> &$crate::stats::Distribution {
            &self.totals.records.service_time
        }

        /// For each task that has ended, the time from acceptance to outcome.
        pub fn sojourn(&self) -> &$crate::stats::Distribution {
            &self.totals.records.sojourn
        }

        /// For each finished run (a call of a closure or a poll of a future), its wait to start.
        pub fn run_wait(&self) -> &$crate::stats::Distribution {
            &self.totals.records.run_wait
        }

        /// For each finished run, its length.
        pub fn run_time(&self) -> &$crate::stats::Distribution {
            &self.totals.records.run_time
        }

        /// The time that tasks spent in the pool, unfinished ones included. Its rate is L.
        pub fn task_time(&self) -> ::std::time::Duration {
            $crate::clock::total(self.totals.task_time)
        }

        /// The time that workers spent in runs, those in progress included, and in their task-end hooks.
        pub fn busy_time(&self) -> ::std::time::Duration {
            $crate::clock::total(self.totals.busy_time)
        }
    };
}

pub(super) use totals_accessors;
