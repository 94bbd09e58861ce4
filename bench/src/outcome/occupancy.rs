//! How many tasks are in some state, such as running, averaged over each step of a timeline.

/// The entries into a state and the exits from it. Sums of these give the time spent in it, so a
/// task that stays for many steps is recorded in only two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occupancy {
    /// Entries less exits.
    tasks: i64,
    /// The entries' times less the exits'.
    times: i128,
}

impl Occupancy {
    pub const EMPTY: Self = Self { tasks: 0, times: 0 };

    pub fn enter(&mut self, at: u64) {
        self.tasks += 1;
        self.times += i128::from(at);
    }

    pub fn exit(&mut self, at: u64) {
        self.tasks -= 1;
        self.times -= i128::from(at);
    }

    pub fn absorb(&mut self, later: Self) {
        self.tasks += later.tasks;
        self.times += later.times;
    }

    /// Adds the next step to all those before it, and gives the mean number of tasks within it.
    pub fn advance(&mut self, step: Self, from: u64, length: u64) -> f64 {
        let before = self.time_until(from);
        self.absorb(step);
        (self.time_until(from + length) - before) as f64 / length as f64
    }

    fn time_until(self, end: u64) -> i128 {
        i128::from(self.tasks) * i128::from(end) - self.times
    }
}
