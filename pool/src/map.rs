//! Running a function over an iterator's items, in flat memory. See [`Pool::map`].

use std::collections::VecDeque;
use std::fmt;
use std::iter::{Fuse, FusedIterator};
use std::sync::{Arc, mpsc};

use slab::Slab;

use crate::scheduler::Context;
use crate::task::Origin;
use crate::{JoinError, JoinHandle, Lane, Pool, Spawner, TaskBuilder, block_on};

/// More than one, so that the pool sees a backlog and grows.
const WINDOW_PER_WORKER: usize = 4;
const SMALLEST_DEFAULT_WINDOW: usize = 32;

macro_rules! map_methods {
    ($owner:ty, $spawner:expr $(, $example:literal)?) => {
        impl $owner {
            /// Runs `function` on each item, as one task each, and yields the results in order.
            ///
            /// It is lazy, and keeps only a bounded [window](Map::window) of items under way.
            $(#[doc = $example])?
            #[track_caller]
            pub fn map<I, F, T>(&self, items: I, function: F) -> Map<I::IntoIter, F, T>
            where
                I: IntoIterator<Item: Send + 'static>,
                F: Fn(I::Item) -> T + Send + Sync + 'static,
                T: Send + 'static,
            {
                Map::new($spawner(self), items.into_iter(), function, Window::InOrder(VecDeque::new()))
            }

            /// Like [`map`](Self::map), but yields each result as soon as it is there.
            #[track_caller]
            pub fn map_unordered<I, F, T>(&self, items: I, function: F) -> Map<I::IntoIter, F, T>
            where
                I: IntoIterator<Item: Send + 'static>,
                F: Fn(I::Item) -> T + Send + Sync + 'static,
                T: Send + 'static,
            {
                Map::new($spawner(self), items.into_iter(), function, Window::AsTheyEnd(Slab::new(), mpsc::channel()))
            }
        }
    };
}

map_methods!(
    Pool,
    Pool::spawner,
    "
```
let pool = littlepool::Pool::new();
let squares: Result<Vec<u64>, _> = pool.map(1.., |n: u64| n * n).take(3).collect();
assert_eq!(squares?, [1, 4, 9]);
# Ok::<(), littlepool::JoinError>(())
```"
);
map_methods!(Lane, Lane::spawner);
map_methods!(Spawner, Spawner::clone);

/// The results of [`Pool::map`] or [`Pool::map_unordered`], one for each item.
///
/// An item whose task panics, is shed or is refused gives an error, and the rest go on. A full queue
/// refuses none: the iterator waits for room. Dropping it cancels the tasks that have not started.
///
/// `next` blocks, as [`JoinHandle::join`] does. Inside one of the pool's own tasks it therefore needs
/// another worker, and it is subject to the overflow policy like any other spawn.
#[must_use = "nothing runs until the results are asked for"]
pub struct Map<I, F, T> {
    spawner: Spawner,
    origin: Origin,
    items: Fuse<I>,
    function: Arc<F>,
    window: Window<T>,
    size: Option<usize>,
}

impl<I: Iterator, F, T> Map<I, F, T> {
    #[track_caller]
    fn new(spawner: Spawner, items: I, function: F, window: Window<T>) -> Self {
        Self {
            spawner,
            origin: Origin::here(),
            items: items.fuse(),
            function: Arc::new(function),
            window,
            size: None,
        }
    }

    /// Bounds the items that have been taken from the input and not yet yielded. 0 counts as 1.
    ///
    /// By default the window is a few items for each worker, and a few dozen at least, so it widens
    /// as the pool grows. Narrow it if items or results are large.
    pub fn window(mut self, items: usize) -> Self {
        self.size = Some(items.max(1));
        self
    }

    fn size(&self) -> usize {
        self.size.unwrap_or_else(|| {
            let workers = self.spawner.shared().signals.workers.count().target;
            SMALLEST_DEFAULT_WINDOW.max(WINDOW_PER_WORKER * workers)
        })
    }
}

impl<I, F, T> Iterator for Map<I, F, T>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    T: Send + 'static,
{
    type Item = Result<T, JoinError>;

    fn next(&mut self) -> Option<Self::Item> {
        let size = self.size();
        let room = size.saturating_sub(self.window.len());
        // One of the pool's own tasks could be waiting for the very room that it holds.
        let may_wait = !Context::is_inside(self.spawner.shared());
        for item in self.items.by_ref().take(room) {
            let (function, notice) = (Arc::clone(&self.function), self.window.next_notice());
            let closure = move || {
                let _notice = notice;
                function(item)
            };
            let task = self.spawner.task_from(self.origin.clone()).wrapping::<F>();
            let spawned = if may_wait {
                block_on(task.spawn_blocking_when_room(closure)).map_err(JoinError::from)
            } else {
                Ok(task.spawn_blocking(closure))
            };
            self.window.push(spawned.map(JoinHandle::abort_on_drop));
        }
        Some(self.window.pop()?.and_then(JoinHandle::join))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let ((least, most), under_way) = (self.items.size_hint(), self.window.len());
        (
            least.saturating_add(under_way),
            most.and_then(|most| most.checked_add(under_way)),
        )
    }
}

impl<I: Iterator, F, T> FusedIterator for Map<I, F, T> where Self: Iterator {}

impl<I, F, T> fmt::Debug for Map<I, F, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Map")
            .field("under_way", &self.window.len())
            .finish_non_exhaustive()
    }
}

impl Spawner {
    /// A task that is listed under the place where the user set it up, not under this crate's code.
    pub(crate) fn task_from(&self, origin: Origin) -> TaskBuilder<'_> {
        TaskBuilder::at(self.shared(), self.route(), origin)
    }
}

type Attempt<T> = Result<JoinHandle<T>, JoinError>;

/// The items under way.
enum Window<T> {
    InOrder(VecDeque<Attempt<T>>),
    AsTheyEnd(
        Slab<Attempt<T>>,
        (mpsc::Sender<usize>, mpsc::Receiver<usize>),
    ),
}

impl<T> Window<T> {
    fn len(&self) -> usize {
        match self {
            Self::InOrder(attempts) => attempts.len(),
            Self::AsTheyEnd(attempts, _) => attempts.len(),
        }
    }

    /// For the task that is pushed next.
    fn next_notice(&self) -> Option<EndNotice> {
        match self {
            Self::InOrder(_) => None,
            Self::AsTheyEnd(attempts, (ended, _)) => Some(EndNotice {
                key: attempts.vacant_key(),
                ended: ended.clone(),
            }),
        }
    }

    fn push(&mut self, attempt: Attempt<T>) {
        match self {
            Self::InOrder(attempts) => attempts.push_back(attempt),
            Self::AsTheyEnd(attempts, _) => _ = attempts.insert(attempt),
        }
    }

    fn pop(&mut self) -> Option<Attempt<T>> {
        match self {
            Self::InOrder(attempts) => attempts.pop_front(),
            Self::AsTheyEnd(attempts, _) if attempts.is_empty() => None,
            Self::AsTheyEnd(attempts, (_, ended)) => {
                Context::current().inspect(|context| context.will_block());
                Some(attempts.remove(ended.recv().expect("the window holds a sender")))
            }
        }
    }
}

/// Sent on drop, so that a task that panics or never starts is heard of too.
struct EndNotice {
    key: usize,
    ended: mpsc::Sender<usize>,
}

impl Drop for EndNotice {
    fn drop(&mut self) {
        _ = self.ended.send(self.key);
    }
}
