//! What Linux tells of threads and of the processes that they start.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The most threads of child processes that are looked at for one worker.
const MOST_DESCENDANTS: usize = 32;

/// The numbers of fields in proc_pid_stat(5).
const STATE: usize = 3;
const CHILDREN_USER_TIME: usize = 16;
const CHILDREN_SYSTEM_TIME: usize = 17;
const START_TIME: usize = 22;

/// The fields of a `stat` file that follow the name.
struct Stat(String);

impl Stat {
    fn read(folder: &Path) -> Option<Self> {
        Self::parse(&fs::read(folder.join("stat")).ok()?)
    }

    /// The name is in brackets, and may hold any bytes.
    fn parse(file: &[u8]) -> Option<Self> {
        let after_name = file.rsplit(|&byte| byte == b')').next()?;
        Some(Self(str::from_utf8(after_name).ok()?.to_owned()))
    }

    fn field(&self, number: usize) -> Option<&str> {
        self.0.split_whitespace().nth(number - STATE)
    }

    fn time(&self, number: usize) -> Option<Duration> {
        Some(ticks(self.field(number)?.parse().ok()?))
    }

    fn is_runnable(&self) -> bool {
        self.field(STATE) == Some("R")
    }
}

fn ticks(count: u64) -> Duration {
    Duration::from_millis(count * 1_000 / rustix::param::clock_ticks_per_second())
}

/// Whether a thread of this process is on a core or waiting for one. `None` if it has gone.
///
/// A process that it started in the last `run_age` computes in its place. An older one was left
/// running by an earlier task.
pub(super) fn is_runnable(thread: u32, run_age: Duration) -> Option<bool> {
    let thread = PathBuf::from(format!("/proc/self/task/{thread}"));
    let is_of_this_run = |child: &PathBuf| {
        let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
        let started = Stat::read(child).and_then(|stat| stat.time(START_TIME));
        started.is_some_and(|at| uptime.saturating_sub(at) <= run_age + ticks(1))
    };
    let has_runnable_child = || {
        let mut processes = children(&thread);
        processes.retain(is_of_this_run);
        is_any_runnable(processes)
    };
    Some(Stat::read(&thread)?.is_runnable() || has_runnable_child())
}

/// There are none on a kernel without `CONFIG_PROC_CHILDREN`.
fn children(thread: &Path) -> Vec<PathBuf> {
    let ids = fs::read_to_string(thread.join("children")).unwrap_or_default();
    let folder = |id| Path::new("/proc").join(id);
    ids.split_whitespace().map(folder).collect()
}

/// Looks at the threads of these processes and of their descendants.
fn is_any_runnable(mut processes: Vec<PathBuf>) -> bool {
    let mut left = MOST_DESCENDANTS;
    while let Some(process) = processes.pop() {
        let threads = fs::read_dir(process.join("task")).into_iter().flatten();
        for thread in threads.flatten().take(left).map(|entry| entry.path()) {
            if Stat::read(&thread).is_some_and(|stat| stat.is_runnable()) {
                return true;
            }
            processes.extend(children(&thread));
            left -= 1;
        }
    }
    false
}

/// The CPU time of the child processes that have been waited for.
pub(super) fn children_time() -> Option<Duration> {
    let stat = Stat::read(Path::new("/proc/self"))?;
    Some(stat.time(CHILDREN_USER_TIME)? + stat.time(CHILDREN_SYSTEM_TIME)?)
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};
    use std::sync::mpsc;
    use std::thread;
    use std::time::Instant;

    use super::*;
    use crate::threads::os_id;

    const HOUR: Duration = Duration::from_secs(3_600);

    /// Calls `check` with the id of a thread that has started a shell, and is blocked.
    fn beside_a_shell(script: &str, check: impl FnOnce(u32)) {
        let ((starts, started), (ends, ended)) = (mpsc::channel(), mpsc::channel::<()>());
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut shell = Command::new("sh");
                let shell = shell.args(["-c", script]).stdin(Stdio::piped());
                let mut shell = shell.spawn().unwrap();
                starts.send(os_id()).unwrap();
                _ = ended.recv();
                shell.kill().unwrap();
                shell.wait().unwrap();
            });
            let _ends = ends;
            check(started.recv().unwrap());
        });
    }

    fn wait_until(condition: impl Fn() -> bool) {
        let began = Instant::now();
        while !condition() {
            assert!(began.elapsed() < Duration::from_secs(30));
            thread::sleep(Duration::from_millis(1));
        }
    }

    #[test]
    fn a_thread_is_as_runnable_as_the_processes_of_its_run() {
        if !Path::new("/proc/thread-self/children").exists() {
            return;
        }
        // The inner shell computes for as long as the outer one lives.
        beside_a_shell("(while kill -0 $$; do :; done) 2>&-; :", |thread| {
            wait_until(|| is_runnable(thread, Duration::ZERO) == Some(false));
            wait_until(|| is_runnable(thread, HOUR) == Some(true));
        });
        beside_a_shell("read line", |thread| {
            wait_until(|| is_runnable(thread, HOUR) == Some(false));
        });
    }

    #[test]
    fn the_time_of_a_child_process_counts_once_it_has_ended() {
        let before = children_time().unwrap();
        let count = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done";
        let mut shell = Command::new("sh");
        assert!(shell.args(["-c", count]).status().unwrap().success());
        assert!(children_time().unwrap() > before);
    }

    #[test]
    fn a_thread_name_cannot_pass_for_a_state() {
        let stat = Stat::parse(b"71 (\xff) R (b) S 1 71").unwrap();
        assert_eq!(stat.field(STATE), Some("S"));
    }

    #[test]
    fn the_calling_thread_is_runnable() {
        assert_eq!(is_runnable(os_id(), Duration::ZERO), Some(true));
    }
}
