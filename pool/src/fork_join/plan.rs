//! Which items of a loop are left, how many make a batch, and which outputs wait for a neighbor.
//!
//! Batches are made by splitting, so they are the leaves of a tree of logarithmic depth. Outputs are
//! merged up that tree, in order, by whoever brings the second half.

use slab::Slab;

use super::batch::Batch;
use crate::clock::Nanos;

/// A batch should take at least this long, which keeps the plan's own cost under 1%.
const BATCH_TIME: Nanos = 200_000;
/// It should also take this many times its overhead, such as making and merging a `fold`'s state.
const TIME_PER_OVERHEAD: Nanos = 50;
/// The last batches shrink to this fraction of that time, and no further.
const LAST_BATCH_DIVISOR: Nanos = 16;
/// A batch is at most this many times the one before, since a few items are a poor sample.
const GROWTH: usize = 8;

/// Where a batch stands in the loop.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The index of its first item.
    pub start: usize,
    parent: Option<usize>,
}

struct Split<T> {
    place: Place,
    first_output: Option<T>,
}

/// What one batch took.
pub(super) struct Cost {
    pub items: usize,
    pub item_time: Nanos,
    pub overhead: Nanos,
}

pub(super) struct Plan<B: Batch> {
    /// The front of the loop is at the top.
    unclaimed: Vec<(B, Place)>,
    items_left: usize,
    splits: Slab<Split<B::Output>>,
    output: Option<B::Output>,
    size: usize,
    batches: Nanos,
    overhead: Nanos,
}

impl<B: Batch> Plan<B> {
    pub(super) fn new(items: B) -> Self {
        let place = Place {
            start: 0,
            parent: None,
        };
        Self {
            items_left: items.len(),
            unclaimed: vec![(items, place)],
            splits: Slab::new(),
            output: None,
            size: 1,
            batches: 0,
            overhead: 0,
        }
    }

    pub(super) fn items_left(&self) -> usize {
        self.items_left
    }

    pub(super) fn claim(&mut self) -> Option<(B, Place)> {
        let (mut batch, mut place) = self.unclaimed.pop()?;
        self.items_left -= batch.len();
        while batch.len() / 2 >= batch.min_len() && batch.wants_split(self.size) {
            // What the first claim leaves behind is cut as the batches will grow.
            let parts = if place.start == 0 { GROWTH } else { 2 };
            let index = (batch.len() / parts).max(batch.min_len());
            let (front, back) = batch.split_at(index);
            (batch, place) = (front, self.give_back(place, index, back));
        }
        Some((batch, place))
    }

    /// Takes back what follows the first `kept` items at `place`, and gives those their new place.
    pub(super) fn give_back(&mut self, place: Place, kept: usize, rest: B) -> Place {
        let first_output = None;
        let parent = Some(self.splits.insert(Split {
            place,
            first_output,
        }));
        let start = place.start + kept;
        self.items_left += rest.len();
        self.unclaimed.push((rest, Place { start, parent }));
        Place { parent, ..place }
    }

    /// Keeps an output, unless its neighbor is there. Then it gives both, in order, and the place
    /// at which to deposit what they merge into.
    pub(super) fn deposit(
        &mut self,
        output: B::Output,
        place: Place,
    ) -> Option<(B::Output, B::Output, Place)> {
        let Some(parent) = place.parent else {
            self.output = Some(output);
            return None;
        };
        let Some(other) = self.splits[parent].first_output.take() else {
            self.splits[parent].first_output = Some(output);
            return None;
        };
        let whole = self.splits.remove(parent).place;
        Some(match place.start == whole.start {
            true => (output, other, whole),
            false => (other, output, whole),
        })
    }

    /// Sizes the next batch. Batches shrink toward the end, so that `width` tasks end together.
    pub(super) fn learn(&mut self, cost: &Cost, width: usize) {
        (self.batches, self.overhead) = (self.batches + 1, self.overhead + cost.overhead);
        let batch_time = BATCH_TIME.max(TIME_PER_OVERHEAD * self.overhead / self.batches);
        let items_in =
            |time: Nanos| (time as f64 * cost.items as f64 / cost.item_time.max(1) as f64) as usize;
        let shortest = items_in(batch_time / LAST_BATCH_DIVISOR);
        let grown = cost.items.saturating_mul(GROWTH).max(self.size);
        let share = (self.items_left / width).max(shortest);
        self.size = share.min(items_in(batch_time)).min(grown).max(1);
    }

    /// `None` if a batch or a merge never ended.
    pub(super) fn into_output(self) -> Option<B::Output> {
        self.output
    }
}
