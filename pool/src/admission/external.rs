//! A rate limit whose tokens are kept outside the pool.

use std::fmt;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

/// Tokens that a rate limit draws on. It is called and dropped under the pool's lock, so it must
/// not block, panic or use the pool.
pub trait TokenSource: fmt::Debug + Send + Sync {
    /// How long until `cost` tokens are there: zero if they are, and `None` if they never can be.
    fn time_until(&self, cost: u64) -> Option<Duration>;

    /// Charges for accepted tasks. A source that several limits draw on can be overdrawn.
    fn take(&self, cost: u64);
}

/// The assertion keeps `RateLimit` unwind safe.
pub(super) struct External(AssertUnwindSafe<Arc<dyn TokenSource>>);

impl External {
    pub(super) fn new(source: impl TokenSource + 'static) -> Self {
        Self(AssertUnwindSafe(Arc::new(source)))
    }
}

impl Deref for External {
    type Target = dyn TokenSource;

    fn deref(&self) -> &Self::Target {
        &**self.0
    }
}

impl Clone for External {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl PartialEq for External {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for External {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
