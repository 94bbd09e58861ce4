use super::average::Average;

/// How far from the average a value is an outlier, in typical deviations.
const OUTLIER: f64 = 4.0;

/// Observations over which the typical deviation is averaged.
const DEVIATION_MEMORY: f64 = 50.0;

/// An average that keeps an outlier out until the next value shows whether the level has moved.
#[derive(Clone, Debug)]
pub(super) struct GuardedAverage {
    level: Average,
    deviation: Average,
    outliers_in_a_row: i32,
    /// The latest value, if it was an outlier.
    outlier: Option<f64>,
    /// Whether the outlier before that was a change of level, and not a spike.
    outliers_last: bool,
}

impl GuardedAverage {
    pub(super) fn new(weight: f64) -> Self {
        Self {
            level: Average::new(weight),
            deviation: Average::new(DEVIATION_MEMORY.recip()),
            outliers_in_a_row: 0,
            outlier: None,
            outliers_last: false,
        }
    }

    pub(super) fn add(&mut self, value: f64) {
        if self.level.is_empty() {
            return self.level.add(value);
        }
        let level = self.level.mean();
        let distance = (value - level).abs();
        let is_outlier = distance > OUTLIER * self.deviation.mean();
        self.note_deviation(distance, is_outlier);
        if let Some(earlier) = self.outlier.take() {
            self.outliers_last = is_outlier && (earlier > level) == (value > level);
            if self.outliers_last {
                self.level.restart();
                return self.level.add(value);
            }
        }
        if is_outlier {
            self.outlier = Some(value);
        } else {
            self.level.add(value);
        }
    }

    pub(super) fn forecast(&self) -> f64 {
        self.outlier
            .filter(|_| self.outliers_last)
            .unwrap_or(self.level.mean())
    }

    /// A lone outlier counts for little. That cap gives way to a run of them, or a deviation that a
    /// long silence has worn down to almost nothing would take thousands of steps to recover.
    fn note_deviation(&mut self, distance: f64, is_outlier: bool) {
        let cap = self.deviation.mean() * OUTLIER.powi(1 + self.outliers_in_a_row / 2);
        self.deviation.add(if cap > 0.0 {
            distance.min(cap)
        } else {
            distance
        });
        self.outliers_in_a_row = if is_outlier {
            self.outliers_in_a_row.saturating_add(1)
        } else {
            0
        };
    }
}
