//! The synchronisation that the scheduler shares between threads, so that loom can stand in for it
//! and so that its locks can be counted.

use std::cell::Cell;

pub(crate) use imp::*;
pub(crate) use std::sync::atomic::Ordering;

thread_local!(static LOCKS_TAKEN: Cell<u64> = const { Cell::new(0) });

/// How often the calling thread has taken a lock that a pool's workers share.
pub fn shared_locks_taken() -> u64 {
    LOCKS_TAKEN.get()
}

#[cfg(not(all(test, littlepool_loom)))]
mod imp {
    pub(crate) use parking_lot::{Condvar, MutexGuard};
    pub(crate) use std::sync::atomic::{
        AtomicBool, AtomicIsize, AtomicU8, AtomicU64, AtomicUsize, fence,
    };
    pub(crate) use std::thread::{Thread, current, park, yield_now};

    use crossbeam_utils::Backoff;

    use super::LOCKS_TAKEN;

    /// For a lock that only a few threads share.
    pub(crate) type UncountedMutex<T> = parking_lot::Mutex<T>;

    /// Tries at a lock before the thread gives up its core: a few microseconds in all.
    const SPINS: usize = 8;

    #[inline]
    fn count_lock() {
        LOCKS_TAKEN.set(LOCKS_TAKEN.get() + 1);
    }

    #[derive(Default)]
    pub(crate) struct Mutex<T>(parking_lot::Mutex<T>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(parking_lot::Mutex::new(value))
        }

        #[inline]
        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            self.try_lock().unwrap_or_else(|| self.lock_contended())
        }

        #[inline]
        pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().inspect(|_| count_lock())
        }

        /// Taking a batch lasts longer than parking_lot spins for, and less than yielding the core.
        #[cold]
        fn lock_contended(&self) -> MutexGuard<'_, T> {
            count_lock();
            let backoff = Backoff::new();
            let retry = |_| {
                backoff.spin();
                self.0.try_lock()
            };
            (0..SPINS).find_map(retry).unwrap_or_else(|| self.0.lock())
        }
    }
}

#[cfg(all(test, littlepool_loom))]
mod imp {
    use std::ops::{Deref, DerefMut};
    use std::time::Duration;

    pub(crate) use loom::sync::atomic::{
        AtomicBool, AtomicIsize, AtomicU8, AtomicU64, AtomicUsize, fence,
    };
    pub(crate) use loom::thread::{Thread, current, park, yield_now};

    /// loom's mutex with parking_lot's signatures.
    #[derive(Default)]
    pub(crate) struct Mutex<T>(loom::sync::Mutex<T>);

    pub(crate) type UncountedMutex<T> = Mutex<T>;

    pub(crate) struct MutexGuard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>);

    impl<T> Mutex<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
            MutexGuard(Some(self.0.lock().unwrap()))
        }

        pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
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
        pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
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

        pub(crate) fn wait_for<T>(&self, _: &mut MutexGuard<'_, T>, _: Duration) {
            yield_now();
        }

        pub(crate) fn notify_one(&self) {
            self.0.notify_one();
        }
    }
}
