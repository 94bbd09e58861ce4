//! This process's threads, as Linux reports them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;

/// The number of threads, where the system tells.
#[cfg(target_os = "linux")]
pub(super) fn count() -> Option<usize> {
    use std::os::unix::fs::MetadataExt;
    // The directory has a link for each thread. Unlike listing it, this costs the same at any size.
    let links = fs::metadata("/proc/self/task").ok()?.nlink() as usize;
    links.checked_sub(2).filter(|&threads| threads > 0)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn count() -> Option<usize> {
    None
}

/// Counts how often threads other than the caller's go to sleep, which each does once per wake-up.
#[derive(Debug, Default)]
pub(super) struct WakeUps(HashMap<OsString, u64>);

impl WakeUps {
    /// The wake-ups since the last call, of threads that existed then.
    pub(super) fn since_last(&mut self) -> u64 {
        let before = std::mem::replace(&mut self.0, sleeps_by_thread().unwrap_or_default());
        let gained = |(id, now): (_, &u64)| Some(now.saturating_sub(*before.get(id)?));
        self.0.iter().filter_map(gained).sum()
    }
}

fn sleeps_by_thread() -> Option<HashMap<OsString, u64>> {
    let own = fs::read_link("/proc/thread-self").ok()?;
    let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
    let others = threads.filter(|thread| !own.ends_with(thread.file_name()));
    let sleeps = others.filter_map(|thread| {
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        let count = status
            .lines()
            .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?;
        Some((thread.file_name(), count.trim().parse().ok()?))
    });
    Some(sleeps.collect())
}
