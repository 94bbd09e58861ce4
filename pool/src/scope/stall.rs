//! When a caller from outside the pool stops waiting for a worker.

use std::time::Duration;

use crate::Pool;

/// A pool that is merely busy seldom has every worker in one run for this long.
const STALLED_AFTER: Duration = Duration::from_millis(100);

impl Pool {
    /// Whether no worker may ever come, as when all wait for a lock that the caller holds.
    ///
    /// Never for a pool whose workers have a set-up, since closures may depend on that.
    pub(crate) fn is_stalled(&self) -> bool {
        let shared = self.shared();
        let most = *shared.settings.get().worker_range().end();
        let long_runs = || {
            let runs = self.running_tasks();
            runs.iter().filter(|run| run.age() >= STALLED_AFTER).count()
        };
        shared.signals.workers.count().target >= most
            && !shared.has_start_hook()
            && long_runs() >= most
    }
}
