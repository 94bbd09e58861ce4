/// Enough for a day of minutes, or a week of five-minute steps.
pub(super) const LONGEST_PERIOD: usize = 2048;

/// Observations over which periods are compared.
const MEMORY: f64 = 500.0;

/// Finds the period at which a series best repeats itself.
#[derive(Clone)]
pub(super) struct Season {
    horizon: usize,
    /// From the longest period down: the recent mean gap between a change over the horizon and
    /// the same change one period earlier. Periods that history has yet to span are missing.
    mismatches: Vec<f64>,
}

impl Season {
    pub(super) fn new(horizon: usize) -> Self {
        Self {
            horizon,
            mismatches: Vec::new(),
        }
    }

    /// Takes the history, once for each value added to it.
    pub(super) fn learn(&mut self, values: &[f64]) {
        let Some(changes) = values.len().checked_sub(self.horizon + 1) else {
            return;
        };
        let periods = changes.min(LONGEST_PERIOD);
        if self.mismatches.len() < periods {
            // A new period starts level with the average one, and has to earn its place.
            let known = self.mismatches.len().max(1) as f64;
            let average = self.mismatches.iter().sum::<f64>() / known;
            self.mismatches
                .splice(..0, vec![average; periods - self.mismatches.len()]);
        }
        let change = values[changes + self.horizon] - values[changes];
        let starts = &values[changes - periods..];
        let earlier = starts
            .iter()
            .zip(&starts[self.horizon..])
            .map(|(from, to)| to - from);
        for (mismatch, earlier) in self.mismatches.iter_mut().zip(earlier) {
            *mismatch += ((change - earlier).abs() - *mismatch) * MEMORY.recip();
        }
    }

    /// The best period that is longer than the horizon, and so has something to say about it.
    pub(super) fn period(&self) -> Option<usize> {
        let periods = self.mismatches.iter().rev().zip(1..).skip(self.horizon);
        periods
            .min_by(|a, b| a.0.total_cmp(b.0))
            .map(|(_, period)| period)
    }
}
