//! The histograms and outcome counts that samples add up to.

use super::distribution::{Distribution, Precision};
use super::sums::{ByReason, Moments};

#[derive(Clone, Debug)]
pub(crate) struct Records {
    pub run_wait: Distribution,
    pub run_time: Distribution,
    pub queue_wait: Distribution,
    pub service_time: Distribution,
    pub sojourn: Distribution,
    pub completed: u64,
    pub panicked: u64,
    pub cancelled: ByReason,
    pub ended: Moments,
}

impl Records {
    pub(crate) fn new(precision: Precision) -> Self {
        let empty = || Distribution::new(precision);
        Self {
            run_wait: empty(),
            run_time: empty(),
            queue_wait: empty(),
            service_time: empty(),
            sojourn: empty(),
            completed: 0,
            panicked: 0,
            cancelled: ByReason::default(),
            ended: Moments::default(),
        }
    }

    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self {
            run_wait: self.run_wait.since(&earlier.run_wait),
            run_time: self.run_time.since(&earlier.run_time),
            queue_wait: self.queue_wait.since(&earlier.queue_wait),
            service_time: self.service_time.since(&earlier.service_time),
            sojourn: self.sojourn.since(&earlier.sojourn),
            completed: self.completed.saturating_sub(earlier.completed),
            panicked: self.panicked.saturating_sub(earlier.panicked),
            cancelled: self.cancelled.since(&earlier.cancelled),
            ended: self.ended.since(earlier.ended),
        }
    }
}
