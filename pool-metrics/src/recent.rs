//! A sliding window over cumulative snapshots.

use std::collections::VecDeque;
use std::time::Duration;

use littlepool::Stats;
use littlepool::stats::Window;

/// Snapshots are large, so the window's start moves in steps.
const STEP: Duration = Duration::from_secs(5);
pub(crate) const LONGEST: Duration = Duration::from_secs(15);
/// Rates over less than this are mostly noise.
pub(crate) const SHORTEST: Duration = Duration::from_millis(500);

pub(crate) struct Recent<T = Stats> {
    /// Each with its subject's age.
    checkpoints: VecDeque<(Duration, T)>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self {
            checkpoints: VecDeque::new(),
        }
    }
}

impl<T: Clone> Recent<T> {
    /// The snapshot of 10 to 15 seconds ago, if it has been asked often enough.
    pub(crate) fn start(&mut self, age: Duration, now: &T) -> Option<&(Duration, T)> {
        // A checkpoint from the future is that of an earlier lane with the same name.
        let since = |(at, _): &(Duration, T)| age.checked_sub(*at);
        self.checkpoints
            .retain(|checkpoint| since(checkpoint).is_some_and(|time| time <= LONGEST));
        if self
            .checkpoints
            .back()
            .is_none_or(|newest| since(newest) >= Some(STEP))
        {
            self.checkpoints.push_back((age, now.clone()));
        }
        self.checkpoints
            .front()
            .filter(|oldest| since(oldest) >= Some(SHORTEST))
    }
}

impl Recent {
    /// The last 10 to 15 seconds; failing any snapshot, all since the start.
    pub(crate) fn window(&mut self, now: &Stats) -> Window {
        self.start(now.age(), now)
            .map_or_else(|| now.since_start(), |(_, oldest)| now.since(oldest))
    }
}
