use std::collections::VecDeque;

/// The median of the latest values.
#[derive(Clone, Debug)]
pub(super) struct Median {
    length: usize,
    by_age: VecDeque<f64>,
    by_size: Vec<f64>,
}

impl Median {
    pub(super) fn new(length: usize) -> Self {
        Self {
            length,
            by_age: VecDeque::new(),
            by_size: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, value: f64) {
        if self.by_age.len() == self.length
            && let Some(oldest) = self.by_age.pop_front()
        {
            self.by_size.remove(self.rank(oldest));
        }
        self.by_age.push_back(value);
        self.by_size.insert(self.rank(value), value);
    }

    /// Zero until a value has been added.
    pub(super) fn get(&self) -> f64 {
        self.by_size
            .get(self.by_size.len() / 2)
            .copied()
            .unwrap_or(0.0)
    }

    fn rank(&self, value: f64) -> usize {
        self.by_size.partition_point(|&other| other < value)
    }
}
