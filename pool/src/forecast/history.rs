use std::fmt;

use super::usable;

/// The latest observations, as one slice.
#[derive(Clone)]
pub(super) struct History {
    values: Vec<f64>,
    padding: usize,
    capacity: usize,
}

impl History {
    /// The first value is repeated `padding` times, so that a model has a full window at once.
    pub(super) fn new(padding: usize, capacity: usize) -> Self {
        Self {
            values: Vec::new(),
            padding,
            capacity,
        }
    }

    /// A gap repeats the value before it, which keeps a cycle in phase.
    pub(super) fn push(&mut self, value: f64) {
        let Some(value) = usable(value).or(self.values.last().copied()) else {
            return;
        };
        if self.values.is_empty() {
            self.values.resize(self.padding, value);
        }
        if self.values.len() == self.capacity + self.capacity / 4 {
            self.values.drain(..self.capacity / 4);
        }
        self.values.push(value);
    }

    /// Oldest first. It is empty until a value has been observed.
    pub(super) fn values(&self) -> &[f64] {
        &self.values[self.values.len().saturating_sub(self.capacity)..]
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History")
            .field("len", &self.values().len())
            .finish_non_exhaustive()
    }
}

/// The level and spread of a window. Models see values relative to these, so what they learn
/// holds at any scale and survives a change of level.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) mean: f64,
    /// The mean absolute deviation, which cannot overflow as a variance would.
    pub(super) spread: f64,
}

impl Scale {
    /// `None` for a window so flat that its spread is only rounding error.
    pub(super) fn of(window: &[f64]) -> Option<Self> {
        let count = window.len() as f64;
        let mean = window.iter().sum::<f64>() / count;
        let spread = window.iter().map(|value| (value - mean).abs()).sum::<f64>() / count;
        (spread > 1e-12 * mean + f64::MIN_POSITIVE).then_some(Self { mean, spread })
    }
}
