//! What the operating system tells about the CPU.

#[cfg(target_os = "linux")]
mod linux;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

#[cfg(target_os = "linux")]
use linux::{cores, is_runnable};

use crate::sizing::reading::{Cores, CpuProbe, KindId, WorkerSample};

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
    threads_to_fill(cores())
}

fn threads_to_fill(cores: Cores) -> usize {
    cores.count.ceil() as usize
}

/// The CPU of the machine that the process runs on.
#[derive(Debug)]
pub struct SystemCpu {
    cores: Cores,
    cores_read: Instant,
    thread_signals: bool,
    /// Where the next sample begins, so that every worker has its turn.
    turn: usize,
}

impl SystemCpu {
    /// Finds out what the system offers.
    pub fn new() -> Self {
        Self {
            cores: cores(),
            cores_read: Instant::now(),
            thread_signals: THREAD_SIGNALS.load(Ordering::Relaxed)
                && is_runnable(std::process::id()).is_some(),
            turn: 0,
        }
    }

    pub(super) fn read_cores(&mut self) {
        (self.cores, self.cores_read) = (cores(), Instant::now());
    }

    /// A probe for one look. `busy_threads` gives the kind and the system's thread id of each run in progress.
    pub fn probe<'a>(
        &'a mut self,
        busy_threads: &'a dyn Fn() -> Vec<(KindId, u32)>,
    ) -> impl CpuProbe + 'a {
        Probe {
            system: self,
            busy_threads,
        }
    }
}

impl Default for SystemCpu {
    fn default() -> Self {
        Self::new()
    }
}

struct Probe<'a> {
    system: &'a mut SystemCpu,
    busy_threads: &'a dyn Fn() -> Vec<(KindId, u32)>,
}

impl CpuProbe for Probe<'_> {
    fn cores(&mut self) -> Cores {
        if self.system.cores_read.elapsed() > CORES_VALID_FOR {
            self.system.read_cores();
        }
        self.system.cores
    }

    #[cfg(any(target_os = "linux", target_os = "macos", target_os = "freebsd"))]
    fn process_time(&mut self) -> Option<Duration> {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
        time.try_into().ok()
    }

    #[cfg(not(any(target_os = "linux", target_os = "macos", target_os = "freebsd")))]
    fn process_time(&mut self) -> Option<Duration> {
        None
    }

    fn sample_workers(&mut self, most: usize, of: &dyn Fn(KindId) -> bool) -> Option<WorkerSample> {
        if !self.system.thread_signals {
            return None;
        }
        let mut threads = (self.busy_threads)();
        threads.retain(|&(kind, _)| of(kind));
        let count = most.min(threads.len());
        self.system.turn = self.system.turn.wrapping_add(1) % threads.len().max(1);
        let mut sample = WorkerSample::default();
        // Spread over the list, since neighbours started together and tend to be in step.
        for nth in 0..count {
            let index = (self.system.turn + nth * threads.len() / count) % threads.len();
            if let Some(runnable) = is_runnable(threads[index].1) {
                sample.seen += 1;
                sample.runnable += usize::from(runnable);
            }
        }
        Some(sample)
    }
}

#[cfg(not(target_os = "linux"))]
fn cores() -> Cores {
    Cores {
        count: std::thread::available_parallelism().map_or(1, usize::from) as f64,
        by_quota: false,
    }
}

#[cfg(not(target_os = "linux"))]
fn is_runnable(_thread: u32) -> Option<bool> {
    None
}
