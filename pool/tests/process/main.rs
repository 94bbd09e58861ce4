//! Tests that need a process to themselves. Each runs again, alone, in a child process.

#[cfg(target_os = "linux")]
mod affinity;
mod global;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(feature = "rayon")]
mod rayon;
#[cfg(target_os = "linux")]
mod sizing;
#[allow(dead_code, reason = "the behaviour tests use the rest")]
#[path = "../behaviour/support.rs"]
mod support;
#[cfg(target_os = "linux")]
mod thread_failure;
#[cfg(target_os = "linux")]
mod threads;
#[cfg(all(target_os = "linux", feature = "time"))]
mod timers;
#[cfg(target_os = "linux")]
mod wake_ups;

use std::process::Command;
use std::{env, thread};

/// Runs the calling test's body in a child process that runs no other test.
fn alone(body: impl FnOnce()) {
    errors_of(body);
}

/// The same. In the parent, it gives the child's standard error.
fn errors_of(body: impl FnOnce()) -> Option<String> {
    const IS_CHILD: &str = "LITTLEPOOL_TEST_CHILD";
    if env::var_os(IS_CHILD).is_some() {
        body();
        return None;
    }
    let this_test = thread::current();
    let name = this_test.name().expect("a test's thread has its name");
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child
        .args([name, "--exact", "--nocapture"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    print!("{stdout}{stderr}");
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "the child failed: {}",
        output.status
    );
    Some(stderr.into_owned())
}
