//! Mapping over a slice, in batches whose size follows the items' measured time.
//!
//! Tasks claim batches from the front. A batch that was sized for quick items may meet slow ones,
//! so each task that starts *recalls* the others' batches: their owners stop after the item that
//! they are at, and give back the rest.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, MutexGuard};

use crate::Pool;
use crate::clock::{self, Nanos};
use crate::lane::SLICE_TIME;
use crate::scope::Scope;
use crate::task::Origin;

/// A batch should take about this long, which makes the cost of claiming it about 1%.
const BATCH_TIME: Nanos = 50_000;
/// A batch is at most this many times the one before, since a few items are a poor sample.
const GROWTH: usize = 8;
/// The most tasks that are queued for each that runs, however long the wait target.
const MOST_QUEUED: usize = 256;

impl Pool {
    /// Runs `function` on every item, in parallel, and gives the results in order. It may borrow.
    ///
    /// It times the items and batches them to suit, so the same call is right for items that take
    /// nanoseconds, for items that block, and for a mix. A task maps items for about a millisecond,
    /// or one item if that takes longer. The tasks are those of a [`scope`](Self::scope), so calls
    /// nest, finish even on one worker, and keep to the calling task's lane.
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
        if items.is_empty() {
            return Vec::new();
        }
        let wait_target = clock::nanos(self.shared().settings.get().wait_target);
        let map = ParMap {
            items,
            function,
            location: Location::caller(),
            recalls: CachePadded::default(),
            plan: Mutex::new(Plan::new(items.len(), wait_target)),
            results: Mutex::new(Results {
                in_order: Some(Vec::with_capacity(items.len())),
                early: BTreeMap::new(),
            }),
        };
        self.scope(|scope| map.spawn(scope));
        let results = map.results.into_inner().in_order;
        results.expect("no task is appending any more")
    }
}

struct ParMap<'a, T, U, F> {
    items: &'a [T],
    function: F,
    location: &'static Location<'static>,
    /// Every item reads it.
    recalls: CachePadded<AtomicUsize>,
    plan: Mutex<Plan>,
    results: Mutex<Results<U>>,
}

struct Results<U> {
    /// `None` while a task appends to it.
    in_order: Option<Vec<U>>,
    /// Batches that wait for earlier ones, by their first index.
    early: BTreeMap<usize, Vec<U>>,
}

impl<'a, T: Sync, U: Send, F: Fn(&'a T) -> U + Sync> ParMap<'a, T, U, F> {
    fn spawn<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        scope.spawn_as::<F, _, _>(Origin::at(self.location), || self.work(scope));
    }

    /// One task. It ends after a slice, so that other lanes and tasks get their turns.
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let stop_on_panic = StopOnPanic(&self.plan, &self.recalls);
        self.recalls.fetch_add(1, Relaxed);
        let began_at = clock::now();
        let mut plan = self.plan.lock();
        (plan.queued, plan.running) = (plan.queued - 1, plan.running + 1);
        let (mut size, mut now) = (plan.latest_size, began_at);
        loop {
            let has_time = now.saturating_sub(began_at) < SLICE_TIME;
            let batch = has_time.then(|| plan.claim(size)).flatten();
            plan.running -= usize::from(batch.is_none());
            let tasks = plan.book_tasks(batch.as_ref().map_or(0, Range::len));
            let recalls = self.recalls.load(Relaxed);
            drop(plan);
            (0..tasks).for_each(|_| self.spawn(scope));
            let Some(batch) = batch else {
                return stop_on_panic.disarm();
            };

            let batch_began_at = clock::now();
            let mapped = self.map_batch(batch.clone(), recalls);
            now = clock::now();
            let (done, time) = (mapped.len(), now.saturating_sub(batch_began_at));
            self.deliver(batch.start, mapped);
            let fitting = BATCH_TIME * done as Nanos / time.max(1);
            size = (fitting as usize).clamp(1, GROWTH * size.min(self.items.len()));
            plan = self.plan.lock();
            plan.end_batch(batch, done, time, size);
        }
    }

    /// Maps one item at least.
    fn map_batch(&self, batch: Range<usize>, recalls: usize) -> Vec<U> {
        let mut mapped = Vec::with_capacity(batch.len());
        for item in &self.items[batch] {
            mapped.push((self.function)(item));
            if self.recalls.load(Relaxed) != recalls {
                break;
            }
        }
        mapped
    }

    /// Appends the batches that are next in order, unless another task is doing so.
    fn deliver(&self, start: usize, mut mapped: Vec<U>) {
        if mapped.len() < mapped.capacity() / 2 {
            mapped.shrink_to_fit();
        }
        let mut results = self.results.lock();
        results.early.insert(start, mapped);
        if let Some(mut in_order) = results.in_order.take() {
            while let Some(mut next) = results.early.remove(&in_order.len()) {
                MutexGuard::unlocked(&mut results, || in_order.append(&mut next));
            }
            results.in_order = Some(in_order);
        }
    }
}

struct StopOnPanic<'a>(&'a Mutex<Plan>, &'a AtomicUsize);

impl StopOnPanic<'_> {
    fn disarm(self) {
        std::mem::forget(self);
    }
}

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        self.0.lock().is_stopped = true;
        self.1.fetch_add(1, Relaxed);
    }
}

/// Which items are left, and how many tasks they call for.
struct Plan {
    /// Ranges that nobody has claimed: their ends, by their starts.
    unclaimed: BTreeMap<usize, usize>,
    items_left: usize,
    is_stopped: bool,
    queued: usize,
    running: usize,
    latest_size: usize,
    /// The items that have been mapped, and their time.
    done: usize,
    time: Nanos,
    wait_target: Nanos,
}

impl Plan {
    /// With its first task booked.
    fn new(items: usize, wait_target: Nanos) -> Self {
        Self {
            unclaimed: BTreeMap::from([(0, items)]),
            items_left: items,
            is_stopped: false,
            queued: 1,
            running: 0,
            latest_size: 1,
            done: 0,
            time: 0,
            wait_target,
        }
    }

    fn claim(&mut self, size: usize) -> Option<Range<usize>> {
        let (start, end) = self.unclaimed.pop_first().filter(|_| !self.is_stopped)?;
        let middle = end.min(start.saturating_add(size));
        if middle < end {
            self.unclaimed.insert(middle, end);
        }
        self.items_left -= middle - start;
        Some(start..middle)
    }

    fn end_batch(&mut self, batch: Range<usize>, done: usize, time: Nanos, next_size: usize) {
        if done < batch.len() {
            self.unclaimed.insert(batch.start + done, batch.end);
            self.items_left += batch.len() - done;
        }
        (self.done, self.time) = (self.done + done, self.time + time);
        self.latest_size = next_size;
    }

    /// The tasks that must be spawned, by one that has just claimed this many items.
    ///
    /// The pool sizes itself by its backlog. So each running task has work queued behind it for
    /// twice the wait target, if that much is left.
    fn book_tasks(&mut self, claimed: usize) -> usize {
        let item_time = self.time as f64 / self.done.max(1) as f64;
        let task_time = item_time.max(SLICE_TIME as f64);
        let running = self.running.max(1);
        let queued_time = (2.0 * self.wait_target as f64 * running as f64)
            .min(self.items_left as f64 * item_time);
        let batches_left = match self.time {
            0 => self.items_left,
            _ => {
                (self.items_left as f64 * (item_time / BATCH_TIME as f64).min(1.0)).ceil() as usize
            }
        };
        // One more than this batch's owner may be needed to recall it.
        let least = usize::from(claimed > 1 || self.items_left > 0);
        let wanted = ((queued_time / task_time) as usize)
            .min(MOST_QUEUED * running)
            .max(running);
        let wanted = if self.is_stopped {
            0
        } else {
            wanted.min(batches_left).max(least)
        };
        let tasks = wanted.saturating_sub(self.queued);
        self.queued += tasks;
        tasks
    }
}
