//! The settings that a pool's builder and a lane's builder share.

/// The methods, in terms of the builder's own `limits` method.
macro_rules! limit_methods {
    () => {
        /// Bounds the tasks that have not started, and says what happens to the next. Unbounded by default.
        ///
        /// A task that an idle worker is about to take does not count. Neither does one that was
        /// aborted or is past its deadline.
        ///
        /// At a pool's bound, the lane that most exceeds its share of the bound makes room, starting
        /// with the lowest priority. It loses its newest task under [`Reject`](crate::Overflow::Reject),
        /// and its oldest under [`DropOldest`](crate::Overflow::DropOldest). The other policies lose
        /// no task. They let a lane that is within its share exceed the bound, up to twice the
        /// bound, and the other lane waits that much longer.
        pub fn queue_capacity(mut self, capacity: usize, overflow: $crate::Overflow) -> Self {
            self.limits().queue_capacity = Some((capacity, overflow)).into();
            self
        }

        /// Bounds the tasks that have not ended, suspended futures included. Unbounded by default.
        ///
        /// Lanes share a pool's bound as they share its [`queue_capacity`](Self::queue_capacity).
        pub fn max_in_flight(mut self, tasks: usize, overflow: $crate::Overflow) -> Self {
            self.limits().max_in_flight = Some((tasks, overflow)).into();
            self
        }

        /// Limits the rate of tasks, or of their [cost](crate::TaskBuilder::cost).
        ///
        /// A task must pass both its lane's limit and its pool's.
        pub fn rate_limit(mut self, limit: $crate::admission::RateLimit) -> Self {
            self.limits().rate_limit = Some(limit).into();
            self
        }

        /// Cancels queued tasks once waits have stayed too long.
        ///
        /// A pool's rule judges each lane's queue separately, so a quiet lane loses no task.
        pub fn shedding(mut self, rule: $crate::admission::Shedding) -> Self {
            self.limits().shedding = Some(rule).into();
            self
        }
    };
}

pub(super) use limit_methods;
