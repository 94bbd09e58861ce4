//! Consecutive items of a parallel loop.

use crate::clock::Nanos;

pub(super) trait Batch: Send + Sized {
    type Output: Send;

    fn len(&self) -> usize;

    /// No part of a split may be shorter.
    fn min_len(&self) -> usize {
        1
    }

    /// Whether to split it, in a loop that wants batches of at most `size` items.
    fn wants_split(&self, size: usize) -> bool {
        self.len() > size
    }

    fn split_at(self, index: usize) -> (Self, Self);

    /// Runs the items. A batch that is able to may stop once `is_recalled`, after one item at least.
    fn run(self, is_recalled: impl Fn() -> bool) -> Ran<Self>;
}

pub(super) struct Ran<B: Batch> {
    pub output: B::Output,
    /// The items that it did not run.
    pub rest: Option<B>,
    /// The time in the items, without what it costs to start and end any batch.
    pub item_time: Nanos,
}
