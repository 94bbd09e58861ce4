//! One task for each key at a time, whose result everyone who asks shares. See [`SingleFlight`].

mod flight;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use self::flight::Board;
pub use self::flight::Flight;
use crate::{JoinHandle, Spawner, TaskBuilder};

type Flights<K, T> = Mutex<HashMap<K, Arc<Board<T>>>>;

/// Tasks given the same key while one is in flight share its result, so that a cache miss on a hot
/// key costs one load.
///
/// Nothing is cached: a key is free again as soon as its task ends or is refused. All who waited
/// get the same value or the same error. Clones share their keys.
///
/// ```
/// use littlepool::{Pool, single_flight::SingleFlight};
///
/// let loads = SingleFlight::new(Pool::new().spawner());
/// let (answer, database) = std::sync::mpsc::channel();
///
/// let first = loads.spawn_blocking("user 7", move || database.recv().unwrap());
/// let second = loads.spawn_blocking("user 7", || unreachable!("the first is in flight"));
/// answer.send("Ada")?;
/// assert_eq!((first.join()?, second.join()?), ("Ada", "Ada"));
/// # anyhow::Ok(())
/// ```
pub struct SingleFlight<K, T> {
    spawner: Spawner,
    flights: Arc<Flights<K, T>>,
}

impl<K, T> SingleFlight<K, T>
where
    K: Clone + Eq + Hash + Send + 'static,
    T: Clone + Send + 'static,
{
    /// Its tasks go to this pool or lane.
    pub fn new(spawner: Spawner) -> Self {
        Self {
            spawner,
            flights: Arc::default(),
        }
    }

    /// Runs the closure, unless a task with this key is in flight; then the closure is dropped.
    ///
    /// A task that waits for its own key waits for ever.
    #[track_caller]
    pub fn spawn_blocking(
        &self,
        key: K,
        closure: impl FnOnce() -> T + Send + 'static,
    ) -> Flight<T> {
        let task = task_for(self.spawner.task(), &closure);
        self.share(key, |claim| {
            task.spawn_blocking(move || {
                let _claim = claim;
                closure()
            })
        })
    }

    /// Like [`spawn_blocking`](Self::spawn_blocking), for a future.
    #[track_caller]
    pub fn spawn(&self, key: K, future: impl Future<Output = T> + Send + 'static) -> Flight<T> {
        let task = task_for(self.spawner.task(), &future);
        self.share(key, |claim| {
            task.spawn(async move {
                let _claim = claim;
                future.await
            })
        })
    }

    /// How many keys have a task in flight.
    pub fn in_flight(&self) -> usize {
        self.flights.lock().len()
    }

    fn share(&self, key: K, spawn: impl FnOnce(Claim<K, T>) -> JoinHandle<T>) -> Flight<T> {
        let (key, board) = match self.flights.lock().entry(key) {
            Entry::Occupied(entry) => return Flight::new(Arc::clone(entry.get())),
            Entry::Vacant(entry) => (
                entry.key().clone(),
                Arc::clone(entry.insert(Arc::default())),
            ),
        };
        // Outside the lock, because spawning may wait for room, or run or drop the task.
        board.post(spawn(Claim {
            key,
            flights: Arc::downgrade(&self.flights),
        }));
        Flight::new(board)
    }
}

/// Names the type of an `impl Trait` argument.
fn task_for<'a, W>(task: TaskBuilder<'a>, _work: &W) -> TaskBuilder<'a> {
    task.wrapping::<W>()
}

impl<K, T> Clone for SingleFlight<K, T> {
    fn clone(&self) -> Self {
        Self {
            spawner: self.spawner.clone(),
            flights: Arc::clone(&self.flights),
        }
    }
}

impl<K, T> fmt::Debug for SingleFlight<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SingleFlight")
            .field("spawner", &self.spawner)
            .finish_non_exhaustive()
    }
}

/// The task owns this, so however it ends the key is freed, and before anyone sees the result.
struct Claim<K: Eq + Hash, T> {
    key: K,
    /// Weak, because the table holds the task's handle.
    flights: Weak<Flights<K, T>>,
}

impl<K: Eq + Hash, T> Drop for Claim<K, T> {
    fn drop(&mut self) {
        if let Some(flights) = self.flights.upgrade() {
            // Bound to a name, so that it is dropped after the lock is let go.
            let _entry = flights.lock().remove_entry(&self.key);
        }
    }
}
