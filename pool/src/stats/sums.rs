//! The small sums that other figures are made of.

use std::ops::AddAssign;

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

/// What is counted where tasks are admitted. Workers count the children in their own deques.
#[derive(Clone, Copy, Default)]
pub(crate) struct Admissions {
    pub accepted: Moments,
    pub(super) rejected: ByReason,
    /// Tasks refused or shed that more workers could have served.
    pub turned_away: u64,
    /// When and why a task was last rejected or shed.
    pub last_loss: Option<(Nanos, Reason)>,
}

impl Admissions {
    pub(crate) fn reject(&mut self, reason: Reason, now: Nanos) {
        self.rejected.add(reason);
        self.note_loss(reason, now);
    }

    pub(super) fn note_loss(&mut self, reason: Reason, now: Nanos) {
        if reason.is_shedding() {
            self.last_loss = Some((now, reason));
        }
    }
}
