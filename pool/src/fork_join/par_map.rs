//! Mapping over a slice, in batches whose size follows the items' measured time.
//!
//! Tasks claim batches from the front. A batch that was sized for quick items may meet slow ones,
//! so each task that starts *recalls* the others' batches: their owners stop within a few items,
//! and give back the rest.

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
/// A batch looks for a recall this many times, or after each item if it has fewer. Looking after
/// each of many tiny items would add a tenth to their time.
const CHECKS: usize = 256;
/// It maps no more items than this between two looks, since they could all be slow.
const LONGEST_STEP: usize = 8;

impl Pool {
    /// Runs `function` on every item, in parallel, and gives the results in order. It may borrow.
    ///
    /// It times the items and groups them into batches of about 50 µs. So the same call suits items
    /// that take nanoseconds, items that block, and a mix. If a batch of quick items meets slow ones,
    /// other workers share the rest of that batch after at most eight of them.
    ///
    /// One task maps items for about a millisecond, or maps one item that takes longer. The tasks
    /// are those of a [`scope`](Self::scope), so calls nest, finish even on one worker, and stay in
    /// the calling task's lane. Items may run one after another, so none may wait for another.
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
                spare: Vec::new(),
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
    /// Every batch reads it often.
    recalls: CachePadded<AtomicUsize>,
    plan: Mutex<Plan>,
    results: Mutex<Results<U>>,
}

struct Results<U> {
    /// `None` while a task writes to it.
    in_order: Option<Vec<U>>,
    /// Batches that wait for earlier ones, by their first index.
    early: BTreeMap<usize, Vec<U>>,
    /// Emptied buffers, which are still in the cache.
    spare: Vec<Vec<U>>,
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
            let done = self.map_batch(batch.clone(), recalls);
            now = clock::now();
            let time = now.saturating_sub(batch_began_at);
            let fitting = BATCH_TIME * done as Nanos / time.max(1);
            size = (fitting as usize).clamp(1, GROWTH * size.min(self.items.len()));
            plan = self.plan.lock();
            plan.end_batch(batch, done, time, size);
        }
    }

    /// Maps one item at least, and says how many. The batch that is next in order is written
    /// straight to the output, and any other is copied there later.
    fn map_batch(&self, batch: Range<usize>, recalls: usize) -> usize {
        let mut results = self.results.lock();
        let output = results.in_order.take_if(|it| it.len() == batch.start);
        let is_output = output.is_some();
        let mut mapped = output.or_else(|| results.spare.pop()).unwrap_or_default();
        drop(results);

        let before = mapped.len();
        mapped.reserve(batch.len());
        let step = (batch.len() / CHECKS).clamp(1, LONGEST_STEP);
        for items in self.items[batch.clone()].chunks(step) {
            mapped.extend(items.iter().map(&self.function));
            if self.recalls.load(Relaxed) != recalls {
                break;
            }
        }
        let done = mapped.len() - before;

        if !is_output && done < mapped.capacity() / GROWTH {
            mapped.shrink_to_fit();
        }
        let mut results = self.results.lock();
        if is_output {
            results.in_order = Some(mapped);
        } else {
            results.early.insert(batch.start, mapped);
        }
        Results::append_early(&mut results);
        done
    }
}

impl<U> Results<U> {
    /// Appends the batches that are next in order, unless another task has the output.
    fn append_early(results: &mut MutexGuard<'_, Self>) {
        if let Some(mut in_order) = results.in_order.take() {
            while let Some(mut next) = results.early.remove(&in_order.len()) {
                MutexGuard::unlocked(results, || in_order.append(&mut next));
                results.spare.push(next);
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
    /// Each running task has one queued behind it, for a worker that is free. If the rest would
    /// take longer than twice the wait target, that much work is queued, so that the pool grows.
    fn book_tasks(&mut self, claimed: usize) -> usize {
        let (running, items_left) = (self.running.max(1), self.items_left as f64);
        let mut wanted = running.min(self.items_left);
        // Less time than this is mostly that of reading the clock and warming the cache.
        if self.time >= BATCH_TIME {
            let item_time = self.time as f64 / self.done as f64;
            let late_backlog = 2.0 * self.wait_target as f64 * running as f64;
            if items_left * item_time > late_backlog {
                let tasks = late_backlog / item_time.max(SLICE_TIME as f64);
                wanted = wanted.max(tasks as usize);
            }
            wanted = wanted.min((items_left * item_time / BATCH_TIME as f64).ceil() as usize);
        }
        // Somebody must be able to recall a batch, or to take what is left.
        let least = usize::from(claimed > 1 || self.items_left > 0);
        let tasks = match self.is_stopped {
            true => 0,
            false => wanted.max(least).saturating_sub(self.queued),
        };
        self.queued += tasks;
        tasks
    }
}
