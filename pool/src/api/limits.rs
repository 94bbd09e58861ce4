//! The settings that a pool's builder and a lane's builder share.

/// The methods, in terms of the builder's own `limits` method.
macro_rules! limit_methods {
    () => {
        /// Bounds the tasks that have not started, and says what happens to the next. Unbounded by default.
        pub fn queue_capacity(mut self, capacity: usize, overflow: $crate::Overflow) -> Self {
            self.limits().queue_capacity = Some((capacity, overflow));
            self
        }

        /// Bounds the tasks that have not ended, suspended futures included. Unbounded by default.
        pub fn max_in_flight(mut self, tasks: usize, overflow: $crate::Overflow) -> Self {
            self.limits().max_in_flight = Some((tasks, overflow));
            self
        }

        /// Limits the rate of tasks, or of their [cost](crate::TaskBuilder::cost).
        pub fn rate_limit(mut self, limit: $crate::admission::RateLimit) -> Self {
            self.limits().rate_limit = Some(limit);
            self
        }

        /// Sheds tasks when the queue stands. A pool's rule watches each lane's queue apart.
        pub fn shedding(mut self, rule: $crate::admission::Shedding) -> Self {
            self.limits().shedding = Some(rule);
            self
        }
    };
}

pub(super) use limit_methods;
