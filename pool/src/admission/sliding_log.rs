use std::collections::VecDeque;
use std::time::Duration;

/// Under a limit above this, what is taken within one such part of the window shares an entry.
pub(super) const SLICES: u32 = 64;

/// What a sliding window has accepted, oldest first, in at most `SLICES + 2` entries.
#[derive(Clone, Debug)]
pub(super) struct SlidingLog {
    limit: u64,
    window: Duration,
    /// The sum of the entries' costs.
    used: u64,
    /// Until when the newest entry absorbs further costs.
    slice_end: Duration,
    entries: VecDeque<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    expires_at: Duration,
    cost: u64,
}

impl SlidingLog {
    pub(super) fn new(limit: u64, window: Duration) -> Self {
        Self {
            limit,
            window,
            used: 0,
            slice_end: Duration::ZERO,
            entries: VecDeque::new(),
        }
    }

    pub(super) fn passes_at(&self, cost: u64) -> Option<Duration> {
        let mut excess = self.used.saturating_sub(self.limit.checked_sub(cost)?);
        let mut at = Duration::ZERO;
        for entry in &self.entries {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(entry.cost);
            at = entry.expires_at;
        }
        Some(at)
    }

    pub(super) fn take(&mut self, now: Duration, cost: u64) {
        while let Some(expired) = self.entries.pop_front_if(|entry| entry.expires_at <= now) {
            self.used = self.used.saturating_sub(expired.cost);
        }
        self.used = self.used.saturating_add(cost);
        let expires_at = now.saturating_add(self.window);
        match self.entries.back_mut() {
            // A shared entry expires with its newest cost, which errs towards refusing.
            Some(newest) if now < self.slice_end && self.limit > SLICES.into() => {
                *newest = Entry {
                    expires_at,
                    cost: newest.cost.saturating_add(cost),
                };
            }
            _ => {
                self.entries.push_back(Entry { expires_at, cost });
                self.slice_end = now.saturating_add(self.window / SLICES + Duration::from_nanos(1));
            }
        }
    }

    pub(super) fn empty_at(&self) -> Duration {
        self.entries
            .back()
            .map_or(Duration::ZERO, |newest| newest.expires_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_whatever_the_limit() {
        let mut log = SlidingLog::new(u64::MAX, Duration::from_secs(1));
        for tick in 0..50_000 {
            log.take(Duration::from_micros(tick * 100), 1);
            assert!(log.entries.len() <= SLICES as usize + 2);
        }
    }
}
