//! The figures that only grow, and so can be subtracted to give a window.

use std::ops::AddAssign;

use super::records::Records;
use crate::clock::Nanos;
use crate::task::Reason;

/// How many events there were, and the sum of their times.
///
/// Two of these, for entries and exits, give the exact integral of how many were inside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Moments {
    pub count: u64,
    pub sum: u128,
}

impl Moments {
    #[inline]
    pub(crate) fn add(&mut self, at: Nanos) {
        self.count += 1;
        self.sum += u128::from(at);
    }

    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            count: self.count.saturating_sub(earlier.count),
            sum: self.sum.saturating_sub(earlier.sum),
        }
    }

    /// The events' ages at `now`, summed.
    pub(crate) fn age(self, now: Nanos) -> u128 {
        (u128::from(self.count) * u128::from(now)).saturating_sub(self.sum)
    }
}

impl AddAssign for Moments {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ByReason([u64; Reason::ALL.len()]);

impl ByReason {
    pub(crate) fn add(&mut self, reason: Reason) {
        self.0[reason as usize] += 1;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|index| self.0[index] + other.0[index]);
    }

    pub(crate) fn get(&self, reason: Reason) -> u64 {
        self.0[reason as usize]
    }

    pub(crate) fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|index| {
            self.0[index].saturating_sub(earlier.0[index])
        }))
    }
}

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

impl Totals {
    pub(crate) fn tasks_ended(&self) -> u64 {
        self.records.ended.count
    }

    pub(super) fn task_time(accepted: Moments, records: &Records, now: Nanos) -> u128 {
        accepted.age(now).saturating_sub(records.ended.age(now))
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
