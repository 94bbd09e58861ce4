//! What Linux says of this process.

use std::fs;
use std::path::Path;

fn field(status: &Path, name: &str) -> Option<u64> {
    let status = fs::read_to_string(status).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

/// A field of `/proc/self/status`, such as `Threads`. Sizes are in KiB.
pub fn status(name: &str) -> Option<u64> {
    field(Path::new("/proc/self/status"), name)
}

/// How often the living threads whose names begin with `prefix` have gone to sleep.
pub fn sleeps(prefix: &str) -> u64 {
    let threads = fs::read_dir("/proc/self/task")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    threads
        .filter(|thread| {
            fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.starts_with(prefix))
        })
        .filter_map(|thread| field(&thread.join("status"), "voluntary_ctxt_switches"))
        .sum()
}
