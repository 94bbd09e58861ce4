//! The right to spawn, which a pool, a lane and a spawner all have.

use std::fmt;
use std::sync::Arc;

use super::TaskBuilder;
use crate::lane::LaneKey;
use crate::scheduler::{Route, Shared, shutdown};

/// Shared by every handle of a pool. Tasks and threads hold only what is inside it.
pub(crate) struct Owner(pub(crate) Arc<Shared>);

impl Owner {
    /// The one that the pool's handles share, or a new one if there is no handle.
    pub(super) fn of(shared: &Arc<Shared>) -> Arc<Self> {
        let mut known = shared.owner.lock();
        let owner = known
            .as_ref()
            .and_then(|owner| owner.upgrade()?.downcast().ok());
        let owner = owner.unwrap_or_else(|| Arc::new(Self(Arc::clone(shared))));
        *known = Some(Arc::<Self>::downgrade(&owner));
        owner
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        shutdown::abandon(&self.0);
    }
}

/// A handle that can only spawn, on a pool or on a lane: what a library should accept.
///
/// ```
/// fn checksum(spawner: &littlepool::Spawner, bytes: Vec<u8>) -> littlepool::JoinHandle<u8> {
///     spawner.spawn_blocking(move || bytes.iter().fold(0, |sum, byte| sum ^ byte))
/// }
///
/// let pool = littlepool::Pool::new();
/// assert_eq!(checksum(&pool.spawner(), vec![1, 2]).join()?, 3);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
#[derive(Clone)]
pub struct Spawner {
    pub(super) owner: Arc<Owner>,
    pub(crate) lane: Option<Arc<LaneKey>>,
}

/// The shorthands for spawning, in terms of the type's own `task` method.
macro_rules! spawn_methods {
    () => {
        /// Runs a closure, which may block or compute. A rejection arrives through the handle.
        #[inline]
        #[track_caller]
        pub fn spawn_blocking<F, T>(&self, closure: F) -> $crate::JoinHandle<T>
        where
            F: FnOnce() -> T + Send + 'static,
            T: Send + 'static,
        {
            self.task().spawn_blocking(closure)
        }

        /// Runs a future. A rejection arrives through the handle.
        #[inline]
        #[track_caller]
        pub fn spawn<F>(&self, future: F) -> $crate::JoinHandle<F::Output>
        where
            F: Future + Send + 'static,
            F::Output: Send + 'static,
        {
            self.task().spawn(future)
        }

        /// Runs a closure with no handle, which is the cheapest way.
        ///
        /// # Errors
        ///
        /// Hands the closure back if it is rejected.
        #[inline]
        #[track_caller]
        pub fn execute<F>(&self, closure: F) -> Result<(), $crate::Rejected<F>>
        where
            F: FnOnce() + Send + 'static,
        {
            self.task().execute(closure)
        }

        /// Like [`spawn_blocking`](Self::spawn_blocking), but never blocks or runs the closure itself.
        ///
        /// # Errors
        ///
        /// Hands the closure back if it is rejected.
        #[track_caller]
        pub fn try_spawn_blocking<F, T>(
            &self,
            closure: F,
        ) -> Result<$crate::JoinHandle<T>, $crate::Rejected<F>>
        where
            F: FnOnce() -> T + Send + 'static,
            T: Send + 'static,
        {
            self.task().try_spawn_blocking(closure)
        }

        /// Like [`spawn`](Self::spawn), but never blocks or polls the future itself.
        ///
        /// # Errors
        ///
        /// Hands the future back if it is rejected.
        #[track_caller]
        pub fn try_spawn<F>(
            &self,
            future: F,
        ) -> Result<$crate::JoinHandle<F::Output>, $crate::Rejected<F>>
        where
            F: Future + Send + 'static,
            F::Output: Send + 'static,
        {
            self.task().try_spawn(future)
        }
    };
}

pub(super) use spawn_methods;

impl Spawner {
    spawn_methods!();

    /// Starts a task with options, such as a name or a deadline.
    #[inline]
    #[track_caller]
    pub fn task(&self) -> TaskBuilder<'_> {
        TaskBuilder::new(self.shared(), self.route())
    }

    #[inline]
    pub(crate) fn route(&self) -> Route<'_> {
        self.lane.as_deref().map_or(Route::Pool, Route::Lane)
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.owner.0
    }
}

impl From<&Self> for Spawner {
    fn from(spawner: &Self) -> Self {
        spawner.clone()
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lane = self.lane.as_ref().map(|lane| &lane.name);
        f.debug_struct("Spawner")
            .field("pool", &self.shared().name)
            .field("lane", &lane)
            .finish()
    }
}
