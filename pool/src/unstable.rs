//! The sizing machinery for the simulator, a count for the benchmarks, holds for the tests, and
//! what `littlepool-cluster` needs. Outside the compatibility promise.

pub use crate::admission::external::TokenSource;
pub use crate::admission::rate_limit::rate_limit_from;
pub use crate::controller::cpu::{SystemCpu, use_thread_signals};
pub use crate::dispatcher::Dispatcher;
pub use crate::sizing::reading::{
    CpuProbe, CpuUse, Decision, FinishedRun, Hold, KindId, KindReading, Reading, RunInProgress,
    Settings,
};
pub use crate::sizing::sizer::Sizer;
pub use crate::sync::shared_locks_taken;

/// The dotted names of all that a configuration sets.
#[cfg(feature = "config")]
pub fn config_keys(config: crate::config::Config) -> std::collections::BTreeSet<String> {
    config.keys
}

/// Holds explicit kinds as sizing would, each set at its most runs in progress. Sizing leaves the
/// holds of a fixed pool alone.
#[track_caller]
pub fn hold_kinds(pool: &crate::Pool, holds: &[(&[&str], usize)]) {
    let (shared, place) = (pool.shared(), std::panic::Location::caller());
    let hold = |&(names, most_running): &(&[&str], usize)| {
        let mut kinds = Vec::from_iter(names.iter().map(|name| shared.kinds.named(name, place)));
        kinds.sort_unstable();
        Hold {
            kinds,
            most_running,
            goes_last: false,
        }
    };
    crate::scheduler::holds::set(shared, holds.iter().map(hold).collect());
}
