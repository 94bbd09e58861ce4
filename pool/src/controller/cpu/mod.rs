//! What the operating system tells about the CPU.

#[cfg(target_os = "linux")]
mod procfs;
#[cfg(target_os = "linux")]
mod quota;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

#[cfg(target_os = "linux")]
use {procfs::children_time, procfs::is_runnable, quota::cores};

use crate::sizing::reading::CpuProbe;

/// Affinity and quotas can change under a running process, but seldom do.
const CORES_VALID_FOR: Duration = Duration::from_secs(2);

static THREAD_SIGNALS: AtomicBool = AtomicBool::new(true);

/// Lets pools that are built from now on read their workers' states, or makes them do without, as
/// on systems other than Linux.
pub fn use_thread_signals(on: bool) {
    THREAD_SIGNALS.store(on, Ordering::Relaxed);
}

/// The threads that can use all the CPU which the calling thread may have.
pub(crate) fn parallelism() -> usize {
    cores().ceil() as usize
}

/// The CPU of the machine that the process runs on.
#[derive(Debug)]
pub struct SystemCpu {
    cores: f64,
    cores_read: Instant,
    thread_signals: bool,
}

impl SystemCpu {
    /// Finds out what the system offers.
    pub fn new() -> Self {
        Self {
            cores: cores(),
            cores_read: Instant::now(),
            thread_signals: THREAD_SIGNALS.load(Ordering::Relaxed)
                && is_runnable(std::process::id(), Duration::ZERO).is_some(),
        }
    }

    pub(super) fn read_cores(&mut self) {
        (self.cores, self.cores_read) = (cores(), Instant::now());
    }
}

impl Default for SystemCpu {
    fn default() -> Self {
        Self::new()
    }
}

impl CpuProbe for SystemCpu {
    fn cores(&mut self) -> f64 {
        if self.cores_read.elapsed() > CORES_VALID_FOR {
            self.read_cores();
        }
        self.cores
    }

    #[cfg(any(target_os = "linux", target_os = "macos", target_os = "freebsd"))]
    fn process_time(&mut self) -> Option<Duration> {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
        let own = Duration::try_from(time).ok();
        #[cfg(target_os = "linux")]
        let own = own.map(|own| own + children_time().unwrap_or_default());
        own
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos", target_os = "freebsd")))]
    fn process_time(&mut self) -> Option<Duration> {
        None
    }

    fn is_runnable(&mut self, thread: u32, run_age: Duration) -> Option<bool> {
        // A thread that has gone since the reading wants no core.
        (self.thread_signals).then(|| is_runnable(thread, run_age).unwrap_or(false))
    }
}

#[cfg(not(target_os = "linux"))]
fn cores() -> f64 {
    std::thread::available_parallelism().map_or(1, usize::from) as f64
}

#[cfg(not(target_os = "linux"))]
fn is_runnable(_thread: u32, _run_age: Duration) -> Option<bool> {
    None
}
