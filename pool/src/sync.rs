//! Locks and atomics that the pool's threads share.
//!
//! Each lock has a [`rank`] in its type. Debug builds check that a thread takes locks in order of
//! rank, and that it holds none when it calls user code. loom can stand in for everything here.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
pub(crate) use std::sync::atomic::Ordering;
use std::time::Duration;

pub(crate) use imp::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
pub(crate) use imp::{Thread, current, fence, park};

/// Locks of the features that are built on the pool's handles. None is taken under a ranked one.
pub(crate) mod unranked {
    pub(crate) use super::imp::{Condvar, Mutex};
}

/// The order of the locks. A thread may take only a lock of a higher rank than all that it holds.
pub(crate) mod rank {
    pub(crate) const LANES: u32 = 0;
    pub(crate) const STEALERS: u32 = 1;
    pub(crate) const BOOKS: u32 = 2;
    pub(crate) const RING: u32 = 3;
    pub(crate) const THREADS: u32 = 4;
    /// No lock is taken under one of these.
    pub(crate) const LEAF: u32 = 5;
}

/// loom's threads share the real thread's locals.
const CHECKS_ORDER: bool = cfg!(all(debug_assertions, not(littlepool_loom)));

thread_local! {
    static LOCKS_TAKEN: Cell<u64> = const { Cell::new(0) };
    /// One bit for each rank.
    static RANKS_HELD: Cell<u32> = const { Cell::new(0) };
}

/// How often the calling thread has taken one of a pool's locks.
pub fn shared_locks_taken() -> u64 {
    LOCKS_TAKEN.get()
}

/// Call before user code or a waker, which may block or call back into the pool.
#[inline]
#[track_caller]
pub(crate) fn assert_no_lock_is_held() {
    if CHECKS_ORDER {
        assert_eq!(RANKS_HELD.get(), 0, "user code must not run under a lock");
    }
}

/// Lasts while the thread holds a lock of this rank.
pub(crate) struct Held<const RANK: u32>(());

impl<const RANK: u32> Held<RANK> {
    #[inline]
    #[track_caller]
    pub(crate) fn new() -> Self {
        LOCKS_TAKEN.set(LOCKS_TAKEN.get() + 1);
        if CHECKS_ORDER {
            let held = RANKS_HELD.get();
            assert_eq!(held >> RANK, 0, "a lock of rank {RANK} is out of order");
            RANKS_HELD.set(held | 1 << RANK);
        }
        Self(())
    }
}

impl<const RANK: u32> Drop for Held<RANK> {
    #[inline]
    fn drop(&mut self) {
        if CHECKS_ORDER {
            RANKS_HELD.set(RANKS_HELD.get() & !(1 << RANK));
        }
    }
}

#[derive(Default)]
pub(crate) struct Mutex<T, const RANK: u32 = { rank::LEAF }>(imp::Mutex<T>);

pub(crate) struct MutexGuard<'a, T, const RANK: u32 = { rank::LEAF }> {
    guard: imp::MutexGuard<'a, T>,
    _held: Held<RANK>,
}

impl<T, const RANK: u32> Mutex<T, RANK> {
    pub(crate) fn new(value: T) -> Self {
        Self(imp::Mutex::new(value))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T, RANK> {
        let _held = Held::new();
        let guard = imp::lock(&self.0);
        MutexGuard { guard, _held }
    }

    #[track_caller]
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T, RANK>> {
        let guard = self.0.try_lock()?;
        let _held = Held::new();
        Some(MutexGuard { guard, _held })
    }
}

impl<T, const RANK: u32> Deref for MutexGuard<'_, T, RANK> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T, const RANK: u32> DerefMut for MutexGuard<'_, T, RANK> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

#[derive(Default)]
pub(crate) struct Condvar(imp::Condvar);

impl Condvar {
    pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        self.0.wait(&mut guard.guard);
    }

    pub(crate) fn wait_for<T>(&self, guard: &mut MutexGuard<'_, T>, timeout: Duration) {
        self.0.wait_for(&mut guard.guard, timeout);
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[cfg(not(all(test, littlepool_loom)))]
mod imp {
    use std::cell::Cell;
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence};
    pub(crate) use std::thread::{Thread, current, park};

    pub(crate) use parking_lot::{Condvar, Mutex, MutexGuard};

    use crate::clock::{self, Nanos};

    /// Tries at a lock before the thread gives up its core: a few microseconds in all.
    const TRIES: u32 = 8;
    /// About what it costs to move the lanes' data to another core.
    const HANDOVER: Nanos = 3_000;
    const STAND_BACK: Nanos = 8 * HANDOVER;

    #[inline]
    pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.try_lock().unwrap_or_else(|| lock_contended(mutex))
    }

    /// Taking a batch lasts longer than parking_lot spins for, and less than yielding the core.
    ///
    /// Threads that meet again within a handover would spend most of their time passing data from
    /// core to core. So such a thread stands back for a while, and lets the other do many steps.
    #[cold]
    fn lock_contended<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        thread_local!(static WON_AT: Cell<Nanos> = const { Cell::new(0) });
        let now = clock::now();
        if now < WON_AT.get() + HANDOVER {
            while clock::now() < now + STAND_BACK {
                std::thread::yield_now();
            }
        }
        let retry = |attempt: u32| {
            (0..1 << attempt).for_each(|_| std::hint::spin_loop());
            mutex.try_lock()
        };
        let guard = (0..TRIES).find_map(retry).unwrap_or_else(|| mutex.lock());
        WON_AT.set(clock::now());
        guard
    }
}

/// loom's types, with parking_lot's signatures.
#[cfg(all(test, littlepool_loom))]
mod imp {
    use std::ops::{Deref, DerefMut};
    use std::time::Duration;

    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, fence};
    pub(crate) use loom::thread::{Thread, current, park};

    #[derive(Default)]
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    pub(crate) struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock()
    }

    impl<T> Mutex<T> {
        pub(super) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            MutexGuard(Some(self.0.lock().unwrap()))
        }

        pub(super) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().ok().map(|guard| MutexGuard(Some(guard)))
        }
    }

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            self.0.as_ref().unwrap()
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            self.0.as_mut().unwrap()
        }
    }

    #[derive(Default)]
    pub(crate) struct Condvar(loom::sync::Condvar);

    impl Condvar {
        pub(super) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
            guard.0 = Some(self.0.wait(guard.0.take().unwrap()).unwrap());
        }

        pub(crate) fn wait_while<T>(
            &self,
            guard: &mut MutexGuard<'_, T>,
            waits: impl Fn(&mut T) -> bool,
        ) {
            while waits(guard) {
                self.wait(guard);
            }
        }

        /// No timeout passes in a model, so whatever relies on one deadlocks there.
        pub(super) fn wait_for<T>(&self, guard: &mut MutexGuard<'_, T>, _: Duration) {
            self.wait(guard);
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }

        pub(super) fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}

#[cfg(all(test, debug_assertions, not(littlepool_loom)))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "out of order")]
    fn locks_out_of_order_are_caught() {
        let (leaf, lanes) = (Mutex::<()>::new(()), Mutex::<(), { rank::LANES }>::new(()));
        let _both = (leaf.lock(), lanes.lock());
    }

    #[test]
    #[should_panic(expected = "under a lock")]
    fn user_code_under_a_lock_is_caught() {
        let leaf = Mutex::<()>::new(());
        let _guard = leaf.lock();
        assert_no_lock_is_held();
    }
}
