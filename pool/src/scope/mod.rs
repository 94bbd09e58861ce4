//! Closures that borrow from the caller's stack. See [`Pool::scope`].

mod closures;
mod stall;

use std::fmt;
use std::marker::PhantomData;
use std::panic::resume_unwind;
use std::sync::Arc;

use parking_lot::Mutex;

use self::closures::{Closures, Id, Work};
use crate::lane::LaneId;
use crate::scheduler::{Context, Route};
use crate::task::Origin;
use crate::unwind::{self, Payload};
use crate::{JoinError, Pool, TaskBuilder};

impl Pool {
    /// Runs `body`, whose closures may borrow, and returns when all of them have ended. It has the
    /// shape of [`std::thread::scope`].
    ///
    /// Every closure runs exactly once, and is one task in the statistics. Three sorts are run by the
    /// thread that waits for them, which never runs anything but its own scope's closures:
    ///
    /// - one that the pool refused, shed or cancelled, which is counted as that;
    /// - any that has not started, if the waiter is one of this pool's tasks. So nested scopes do not
    ///   deadlock, even on one worker. The closure's time counts as the waiter's service time;
    /// - any that has not started, if the pool cannot grow and every worker has been in another task
    ///   for 100 ms. So the waiter may hold a lock that those tasks want. This does not apply to a pool
    ///   with a start hook or a [`WorkerState`](crate::WorkerState), which the waiter would lack.
    ///
    /// Inside one of the pool's tasks the closures are that task's children. They run in its lane,
    /// within its `max_running`, and no bound or rate limit applies to them.
    ///
    /// Closures need not run at the same time, so let one wait for another only through
    /// [`ScopedJoinHandle::join`].
    ///
    /// ```
    /// let mut numbers = [1, 2, 3, 4];
    /// littlepool::Pool::new().scope(|scope| {
    ///     for half in numbers.chunks_mut(2) {
    ///         scope.spawn(|| half.reverse());
    ///     }
    /// });
    /// assert_eq!(numbers, [2, 1, 4, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Once all closures have ended, it resumes the panic of `body`, or else the first panic of a
    /// closure that was not joined.
    pub fn scope<'env, F, T>(&self, body: F) -> T
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
    {
        self.scope_with_patrol(&|| (), body)
    }

    /// Like [`Self::scope`]. While the caller waits it calls `patrol` now and then, which must not panic.
    pub(crate) fn scope_with_patrol<'env, F, T>(&self, patrol: &dyn Fn(), body: F) -> T
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> T,
    {
        let scope = Scope {
            pool: self.clone(),
            lane: Context::lane_in(self.shared()),
            closures: Arc::default(),
            lifetimes: PhantomData,
        };
        let result = unwind::catch(|| body(&scope));
        scope.closures.finish_all(self, patrol);
        match (result, scope.closures.take_panic()) {
            (Ok(value), None) => value,
            (Ok(value), Some(payload)) => {
                drop(value);
                resume_unwind(payload)
            }
            (Err(payload), other) => {
                other.into_iter().for_each(unwind::discard);
                resume_unwind(payload)
            }
        }
    }
}

/// Spawns closures that may borrow whatever outlives the call of [`Pool::scope`].
///
/// They cannot borrow the body's own variables:
///
/// ```compile_fail,E0373
/// littlepool::Pool::new().scope(|scope| {
///     let local = 1;
///     scope.spawn(|| local + 1);
/// });
/// ```
pub struct Scope<'scope, 'env: 'scope> {
    pool: Pool,
    /// That of the task which made the scope.
    lane: Option<LaneId>,
    closures: Arc<Closures>,
    /// Both are invariant, so that `'scope` cannot shrink to fit a borrow that ends too soon.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Runs a closure on the pool. It may itself spawn on this scope.
    #[track_caller]
    pub fn spawn<F, T>(&'scope self, closure: F) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        self.spawn_as::<F, F, T>(Origin::here(), closure)
    }

    /// Spawns a closure that does the work of the user's, which is of type `W`.
    pub(crate) fn spawn_as<W, F, T>(
        &'scope self,
        origin: Origin,
        closure: F,
    ) -> ScopedJoinHandle<'scope, T>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let slot = Arc::new(Slot {
            result: Mutex::new(None),
            closures: &self.closures,
        });
        let filled = Arc::clone(&slot);
        let work: Work<'scope> = Box::new(move || {
            let result = unwind::catch(closure);
            let has_panicked = result.is_err();
            *filled.result.lock() = Some(result);
            has_panicked
        });
        // SAFETY: Only the lifetime changes, so what must hold is that `work` is gone before `'scope`
        // ends. It goes into `self.closures`, never to the pool, and leaves them only to be called.
        // It is listed until that call has returned or unwound, by which time it has dropped all
        // that it held. `Pool::scope` catches the body's panic and then waits, without unwinding,
        // until nothing is listed. Nothing can be added after that: `&'scope Scope` cannot outlive
        // the body and the listed closures. The pool's task holds only an id, so it does not matter
        // whether, when or where the pool runs, drops or leaks that task.
        #[allow(unsafe_code)]
        let work = unsafe { std::mem::transmute::<Work<'scope>, Work<'static>>(work) };
        let (id, task) = self.closures.register(work);
        let shared = self.pool.shared();
        let lane = self.lane.or_else(|| Context::lane_in(shared));
        TaskBuilder::at(shared, lane.map_or(Route::Pool, Route::Parent), origin)
            .wrapping::<W>()
            .without_runtime_hold()
            .spawn_blocking(move || task.run());
        ScopedJoinHandle {
            id,
            slot,
            pool: &self.pool,
        }
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("pool", &self.pool)
            .finish_non_exhaustive()
    }
}

/// A scoped closure's result. The scope waits for the closure whether or not this is joined.
///
/// ```
/// let words = ["little", "pool"];
/// let letters = littlepool::Pool::new().scope(|scope| scope.spawn(|| words.concat().len()).join())?;
/// assert_eq!(letters, 10);
/// # Ok::<(), littlepool::JoinError>(())
/// ```
pub struct ScopedJoinHandle<'scope, T> {
    id: Id,
    slot: Arc<Slot<'scope, T>>,
    pool: &'scope Pool,
}

impl<T> ScopedJoinHandle<'_, T> {
    /// Blocks until the closure ends.
    ///
    /// # Errors
    ///
    /// If it panicked. The scope then leaves that panic to the caller.
    pub fn join(self) -> Result<T, JoinError> {
        self.slot.closures.finish(self.id, self.pool);
        let result = self.slot.result.lock().take();
        result
            .expect("a closure that has ended has left its result")
            .map_err(JoinError::panicked)
    }

    /// Whether the result is there, so that joining would not block.
    pub fn is_finished(&self) -> bool {
        self.slot.closures.has_ended(self.id)
    }
}

impl<T> fmt::Debug for ScopedJoinHandle<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle")
            .field("is_finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

/// Where a closure leaves its result. A panic that nobody takes from here goes to the scope.
struct Slot<'scope, T> {
    result: Mutex<Option<Result<T, Payload>>>,
    closures: &'scope Closures,
}

impl<T> Drop for Slot<'_, T> {
    fn drop(&mut self) {
        if let Some(Err(payload)) = self.result.get_mut().take() {
            self.closures.note_panic(payload);
        }
    }
}
