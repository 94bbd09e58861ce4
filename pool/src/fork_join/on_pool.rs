//! Running rayon's parallel iterators on a pool, through their public plumbing.

use std::marker::PhantomData;

use parking_lot::Mutex;
use rayon::iter::plumbing::{
    Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer,
};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use super::batch::{Batch, Ran};
use super::parallel_loop::LoopOptions;
use crate::{Pool, clock};

/// Runs any of rayon's indexed parallel iterators on a [`Pool`].
///
/// ```
/// use littlepool::{OnPool, Pool};
/// use rayon::prelude::*;
///
/// let (pool, prices) = (Pool::new(), [5, 20, 300]);
/// let total: u32 = prices.par_iter().on(&pool).filter(|&&price| price > 10).sum();
/// assert_eq!(total, 320);
/// ```
pub trait OnPool: IndexedParallelIterator {
    /// Runs this iterator, and the adaptors before and after this call, on `pool`.
    ///
    /// Results, their order, early exits and panics are rayon's. Items are batched and the loop
    /// widens as in [`Pool::par_map`], so items may block. The loop is one
    /// [kind](crate::stats::KindStats), named after the function that holds its closures, or else
    /// after a function that it is given.
    ///
    /// The result is not indexed, so call `zip`, `enumerate`, `rev` and `with_min_len` before this.
    ///
    /// After this call, `flat_map`, `flatten` and `chain` start rayon's own threads. Use
    /// `flat_map_iter` and `flatten_iter`, and call `chain` before this.
    #[track_caller]
    fn on(self, pool: &Pool) -> PoolIter<'_, Self> {
        PoolIter {
            items: self,
            options: LoopOptions::new(pool),
        }
    }
}

impl<I: IndexedParallelIterator> OnPool for I {}

/// The parallel iterator that [`OnPool::on`] gives.
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct PoolIter<'a, I> {
    items: I,
    options: LoopOptions<'a>,
}

impl<I> PoolIter<'_, I> {
    /// Bounds the items in flight. 0 counts as 1.
    ///
    /// ```
    /// use littlepool::{OnPool, Pool};
    /// use rayon::prelude::*;
    ///
    /// let check = |path| std::fs::metadata(path).map(drop);
    /// [".", ".."].par_iter().on(&Pool::new()).max_running(8).try_for_each(check)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn max_running(mut self, items: usize) -> Self {
        self.options.max_running = items.max(1);
        self
    }
}

impl<I: IndexedParallelIterator> ParallelIterator for PoolIter<'_, I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        let bridge = Bridge::<I, C> {
            options: self.options,
            len: self.items.len(),
            consumer,
            source: PhantomData,
        };
        self.items.with_producer(bridge)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

struct Bridge<'a, I, C> {
    options: LoopOptions<'a>,
    len: usize,
    consumer: C,
    source: PhantomData<I>,
}

impl<I: ParallelIterator, C: UnindexedConsumer<I::Item>> ProducerCallback<I::Item>
    for Bridge<'_, I, C>
{
    type Output = C::Result;

    fn callback<P: Producer<Item = I::Item>>(self, producer: P) -> C::Result {
        let len = self.len;
        if len == 0 {
            return producer.fold_with(self.consumer.into_folder()).complete();
        }
        // A reducer is not `Send`, so whichever thread merges splits one off an empty consumer. An
        // unindexed consumer's reducers do not depend on where it was split.
        let (consumer, empty, _) = self.consumer.split_at(len);
        let empty = Mutex::new(Some(empty));
        let merge = |left, right| {
            let mut empty = empty.lock();
            let (kept, _, reducer) = empty
                .take()
                .expect("a consumer's split panicked")
                .split_at(0);
            *empty = Some(kept);
            drop(empty);
            reducer.reduce(left, right)
        };
        let all = RayonBatch {
            producer,
            consumer,
            len,
        };
        self.options.run::<(C, I), _>(all, merge)
    }
}

struct RayonBatch<P, C> {
    producer: P,
    consumer: C,
    len: usize,
}

impl<P: Producer, C: Consumer<P::Item>> Batch for RayonBatch<P, C> {
    type Output = C::Result;

    fn len(&self) -> usize {
        self.len
    }

    fn min_len(&self) -> usize {
        self.producer.min_len().max(1)
    }

    fn wants_split(&self, size: usize) -> bool {
        self.len > size.min(self.producer.max_len()) && !self.consumer.full()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (producers, consumers) = (self.producer.split_at(index), self.consumer.split_at(index));
        let half = |producer, consumer, len| Self {
            producer,
            consumer,
            len,
        };
        (
            half(producers.0, consumers.0, index),
            half(producers.1, consumers.1, self.len - index),
        )
    }

    /// A consumer cannot be split once it has begun, so this is never recalled.
    fn run(self, _: impl Fn() -> bool) -> Ran<Self> {
        let is_full = self.consumer.full();
        let (mut folder, began_at) = (self.consumer.into_folder(), clock::now());
        if !is_full {
            folder = self.producer.fold_with(folder);
        }
        Ran {
            item_time: clock::now().saturating_sub(began_at),
            output: folder.complete(),
            rest: None,
        }
    }
}
