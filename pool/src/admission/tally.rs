use std::time::Duration;

const SLICES: usize = 10;

/// Outcomes over a breaker's window, counted in slices so that memory is fixed.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// The number of the newest slice, counted from time zero.
    newest: u64,
    slices: [Counts; SLICES],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) ended: u32,
    pub(super) failed: u32,
    pub(super) slow: u32,
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            ended: self.ended.saturating_add(other.ended),
            failed: self.failed.saturating_add(other.failed),
            slow: self.slow.saturating_add(other.slow),
        }
    }
}

impl Tally {
    /// Adds `counts`, and returns the totals over the window that ends at `now`.
    pub(super) fn add(&mut self, now: Duration, window: Duration, counts: Counts) -> Counts {
        let slice = now.as_nanos() * SLICES as u128 / window.as_nanos().max(1);
        let slice = u64::try_from(slice).unwrap_or(u64::MAX).max(self.newest);
        let passed = (slice - self.newest).min(SLICES as u64) as usize;
        self.slices.rotate_right(passed);
        self.slices[..passed].fill(Counts::default());
        self.newest = slice;
        self.slices[0] = self.slices[0].plus(counts);
        self.slices
            .into_iter()
            .fold(Counts::default(), Counts::plus)
    }
}
