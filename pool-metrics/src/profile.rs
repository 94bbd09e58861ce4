//! Taking a wait profile of the exported pools.

use std::time::Duration;

use littlepool::Pool;

use crate::registry;
use crate::waits::sampler::Permit;
use crate::waits::{WaitError, WaitProfile};

/// Samples what the runs of every exported pool wait in, and blocks for `length` meanwhile.
///
/// It needs no privilege or special build, and stops no thread. Sampling takes about 1% of a core.
///
/// ```
/// match littlepool_metrics::profile_waits(std::time::Duration::from_millis(50)) {
///     Ok(profile) => println!("{profile}"),
///     Err(error) => eprintln!("{error}"),
/// }
/// ```
///
/// # Errors
///
/// If `length` is zero or over 30 s, if two profiles are in progress, or if the system does not
/// allow it. It needs Linux on x86-64, and a process that is dumpable.
pub fn profile_waits(length: Duration) -> Result<WaitProfile, WaitError> {
    Permit::acquire(length)?.profile(labelled_pools, |time| {
        std::thread::sleep(time);
        true
    })
}

pub(crate) fn labelled_pools() -> Vec<(String, Pool)> {
    let pools = registry::live().into_iter();
    (pools.map(|(watch, pool)| (watch.label.clone(), pool))).collect()
}
