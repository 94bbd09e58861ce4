//! Sizing by Little's law.

use super::{Observation, Policy};

/// Queue wait above this share of a run's whole time calls for more workers.
const HIGH_WAIT_RATIO: f64 = 0.3;

/// Moves toward arrival rate × run time plus headroom, and grows while the wait ratio is high.
///
/// ```
/// let half_as_many_again = littlepool::sizing::Little::new().headroom(0.5);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Little {
    headroom: f64,
}

impl Little {
    /// The policy with 20% headroom.
    pub fn new() -> Self {
        Self { headroom: 0.2 }
    }

    /// Sets the spare workers, as a share of the offered load. A negative share or NaN means none.
    #[must_use]
    pub fn headroom(self, share: f64) -> Self {
        Self {
            headroom: share.max(0.0),
        }
    }
}

impl Default for Little {
    fn default() -> Self {
        Self::new()
    }
}

impl Policy for Little {
    fn workers(&mut self, seen: &Observation) -> usize {
        let needed = (seen.offered_load() * (1.0 + self.headroom)).ceil() as usize;
        // The ratio is an average: without a queue now, it speaks of a shortage already mended.
        if seen.wait_ratio > HIGH_WAIT_RATIO && seen.queued > 0 {
            needed.max(seen.workers.saturating_add(1))
        } else {
            needed
        }
    }
}
