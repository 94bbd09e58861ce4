//! A sliding window over cumulative snapshots.

use std::collections::VecDeque;
use std::time::Duration;

use littlepool::Stats;
use littlepool::stats::Window;

/// Snapshots are large, so the window's start moves in steps.
const STEP: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(15);
/// Rates over less than this are mostly noise.
pub(crate) const SHORTEST: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Recent {
    checkpoints: VecDeque<Stats>,
}

impl Recent {
    /// The last 10 to 15 seconds, if it has been asked often enough; failing any, all since the start.
    pub(crate) fn window(&mut self, now: &Stats) -> Window {
        // A checkpoint from the future is that of an earlier lane with the same name.
        let since = |checkpoint: &Stats| now.age().checked_sub(checkpoint.age());
        self.checkpoints
            .retain(|checkpoint| since(checkpoint).is_some_and(|time| time <= LONGEST));
        if self
            .checkpoints
            .back()
            .is_none_or(|newest| since(newest) >= Some(STEP))
        {
            self.checkpoints.push_back(now.clone());
        }
        let oldest = self
            .checkpoints
            .front()
            .filter(|oldest| since(oldest) >= Some(SHORTEST));
        oldest.map_or_else(|| now.since_start(), |oldest| now.since(oldest))
    }
}
