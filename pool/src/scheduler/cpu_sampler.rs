//! Times a sample of a worker's runs on its thread's CPU clock, which costs a system call to read.

use std::cell::Cell;

use crate::clock::Nanos;
use crate::kind::{KindFlags, KindId};

/// A worker asks for a few samples after this much time in runs, so they cost under 1% of it.
const SAMPLE_EVERY: Nanos = 2_000_000;

#[derive(Default)]
pub(super) struct CpuSampler {
    /// The CPU clock when the current run began, if that is sampled.
    began_at: Cell<Option<Nanos>>,
    run_time: Cell<Nanos>,
}

impl CpuSampler {
    #[cold]
    pub(super) fn begin_sample(&self) {
        self.began_at.set(thread_time());
    }

    #[inline]
    pub(super) fn is_sampling(&self) -> bool {
        self.began_at.get().is_some()
    }

    /// Returns the run's time on a core, if it was sampled.
    pub(super) fn end_run(&self, flags: &KindFlags, kind: KindId, time: Nanos) -> Option<Nanos> {
        self.run_time.update(|sum| sum.saturating_add(time));
        if self.run_time.get() >= SAMPLE_EVERY {
            self.run_time.set(0);
            flags.request_cpu_samples(kind);
        }
        let began_at = self.began_at.take()?;
        Some(thread_time()?.saturating_sub(began_at).min(time))
    }
}

#[cfg(any(target_os = "linux", target_os = "macos", target_os = "freebsd"))]
fn thread_time() -> Option<Nanos> {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    time.try_into().ok().map(crate::clock::nanos)
}

#[cfg(not(any(target_os = "linux", target_os = "macos", target_os = "freebsd")))]
fn thread_time() -> Option<Nanos> {
    None
}
