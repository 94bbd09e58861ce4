/// An exponentially weighted mean. It is a plain mean at first, so that a slow one is not held to
/// its first value.
#[derive(Clone, Debug)]
pub(super) struct Average {
    weight: f64,
    count: f64,
    mean: f64,
}

impl Average {
    /// `weight` is the newest value's.
    pub(super) fn new(weight: f64) -> Self {
        Self {
            weight,
            count: 0.0,
            mean: 0.0,
        }
    }

    pub(super) fn add(&mut self, value: f64) {
        self.count += 1.0;
        let weight = self.weight.max(self.count.recip());
        // With a weight of 1 the sum below could round a small value away after a vast one.
        self.mean = if weight == 1.0 {
            value
        } else {
            self.mean + weight * (value - self.mean)
        };
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0.0
    }

    pub(super) fn restart(&mut self) {
        self.count = 0.0;
    }

    /// Zero until a value has been added.
    pub(super) fn mean(&self) -> f64 {
        self.mean
    }
}
