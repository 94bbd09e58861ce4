//! Mapping over a slice, straight into the memory of the result.

use std::mem::{self, MaybeUninit};

use super::batch::{Batch, Ran};
use super::parallel_loop::LoopOptions;
use crate::{Pool, clock};

/// A long batch looks for a recall after this many items. Looking after each of many tiny items
/// would add a tenth to their time.
const STEP: usize = 8;
/// A batch with fewer items than this looks after each.
const LONG_BATCH: usize = 256;

impl Pool {
    /// Runs `function` on every item, in parallel, and gives the results in order. It may borrow.
    ///
    /// The loop starts with one item in flight for each core, and widens only while that finishes
    /// items sooner. It times the items and groups them into batches. So the same call suits items
    /// that take nanoseconds, items that block, and a mix. If a batch of quick items meets slow ones,
    /// it hands back the rest: within eight items if a worker is free, and within 256 in any case.
    ///
    /// A task maps items for a few milliseconds, or for one if other tasks are waiting. The tasks
    /// are those of a [`scope`](Self::scope), so calls nest, finish even on one worker, and stay in
    /// the calling task's lane. Items may run one after another, so none may wait for another.
    ///
    /// The `rayon` feature runs any of rayon's parallel iterators in the same way.
    ///
    /// ```
    /// let words = ["little", "pool"];
    /// assert_eq!(littlepool::Pool::new().par_map(&words, |word| word.len()), [6, 4]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `function` does, once the items in progress have ended. Others may be left unmapped.
    #[track_caller]
    pub fn par_map<'a, T, U, F>(&self, items: &'a [T], function: F) -> Vec<U>
    where
        T: Sync,
        U: Send,
        F: Fn(&'a T) -> U + Sync,
    {
        let mut results = Vec::with_capacity(items.len());
        if items.is_empty() {
            return results;
        }
        let all = MapBatch {
            items,
            slots: &mut results.spare_capacity_mut()[..items.len()],
            function: &function,
        };
        let parts = LoopOptions::new(self).run::<F, _>(all, |mut left, right| {
            left.extend(right);
            left
        });
        let filled: usize = parts.iter().map(|part| part.filled).sum();
        assert_eq!(filled, items.len(), "every item has been mapped");
        parts.into_iter().for_each(mem::forget);
        // SAFETY: The parts borrowed disjoint pieces of the first `items.len()` slots, and together
        // filled that many. They have been forgotten, so nothing else drops the values.
        #[allow(unsafe_code)]
        unsafe {
            results.set_len(filled);
        }
        results
    }
}

struct MapBatch<'a, 'call, T, U, F> {
    items: &'a [T],
    /// One for each item.
    slots: &'call mut [MaybeUninit<U>],
    function: &'call F,
}

impl<'a, 'call, T, U, F> Batch for MapBatch<'a, 'call, T, U, F>
where
    T: Sync,
    U: Send,
    F: Fn(&'a T) -> U + Sync,
{
    type Output = Vec<Part<'call, U>>;

    fn len(&self) -> usize {
        self.items.len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (items, slots) = (self.items.split_at(index), self.slots.split_at_mut(index));
        let half = |items, slots| Self {
            items,
            slots,
            function: self.function,
        };
        (half(items.0, slots.0), half(items.1, slots.1))
    }

    fn run(self, is_recalled: impl Fn() -> bool) -> Ran<Self> {
        let (items, function, began_at) = (self.items, self.function, clock::now());
        let mut part = Part {
            slots: self.slots,
            filled: 0,
        };
        if items.len() < LONG_BATCH || part.fill::<T, STEP>(items, function, &is_recalled) {
            part.fill::<T, 1>(items, function, &is_recalled);
        }
        let slots;
        (part.slots, slots) = mem::take(&mut part.slots).split_at_mut(part.filled);
        let items = &items[part.filled..];
        Ran {
            item_time: clock::now().saturating_sub(began_at),
            output: vec![part],
            rest: (!items.is_empty()).then_some(Self {
                items,
                slots,
                function,
            }),
        }
    }
}

/// Owns the values in the first `filled` slots, so that a panic drops them.
struct Part<'call, U> {
    slots: &'call mut [MaybeUninit<U>],
    filled: usize,
}

impl<U> Part<'_, U> {
    /// Goes on from `filled`, in whole steps of `N` items. False if it was recalled.
    fn fill<'a, T, const N: usize>(
        &mut self,
        items: &'a [T],
        function: impl Fn(&'a T) -> U,
        is_recalled: impl Fn() -> bool,
    ) -> bool {
        let steps = items[self.filled..].as_chunks::<N>().0;
        for (items, slots) in steps
            .iter()
            .zip(self.slots[self.filled..].as_chunks_mut::<N>().0)
        {
            for (item, slot) in items.iter().zip(slots) {
                slot.write(function(item));
                self.filled += 1;
            }
            if is_recalled() {
                return false;
            }
        }
        true
    }
}

impl<U> Drop for Part<'_, U> {
    fn drop(&mut self) {
        // SAFETY: `fill` writes slots in order and counts each once it is written.
        #[allow(unsafe_code)]
        unsafe {
            self.slots[..self.filled].assume_init_drop();
        }
    }
}
