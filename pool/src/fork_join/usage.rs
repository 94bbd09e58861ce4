//! How much of a stretch of a loop's work was computation, and not waiting.

use crate::clock::{self, Nanos};

/// A moment on one thread.
pub(super) struct Usage {
    pub at: Nanos,
    thread: Counters,
}

#[derive(Default)]
struct Counters {
    cpu: Nanos,
    /// The times that it gave up the CPU to wait, where the system tells.
    waits: Option<i64>,
}

impl Usage {
    pub(super) fn now() -> Self {
        Self {
            thread: system::thread(),
            at: clock::now(),
        }
    }

    /// A thread that never waited was computing all along, even while others had its core.
    pub(super) fn cpu_since(&self, before: &Self) -> Nanos {
        match self.thread.waits.is_some() && self.thread.waits == before.thread.waits {
            true => self.at.saturating_sub(before.at),
            false => self.thread.cpu.saturating_sub(before.thread.cpu),
        }
    }
}

/// The CPU time of all child processes that have been waited for.
pub(super) fn children_cpu() -> Nanos {
    system::children().cpu
}

#[cfg(target_os = "linux")]
mod system {
    use super::{Counters, Nanos};

    pub(super) fn thread() -> Counters {
        read(libc::RUSAGE_THREAD)
    }

    pub(super) fn children() -> Counters {
        read(libc::RUSAGE_CHILDREN)
    }

    #[allow(
        unsafe_code,
        clippy::useless_conversion,
        reason = "`long` differs between targets"
    )]
    fn read(whose: libc::c_int) -> Counters {
        // SAFETY: `rusage` is all integers, so zeros are valid, and the call writes only to it.
        let (status, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::getrusage(whose, &raw mut usage), usage)
        };
        let nanos = |time: libc::timeval| {
            time.tv_sec as Nanos * 1_000_000_000 + time.tv_usec as Nanos * 1_000
        };
        Counters {
            cpu: nanos(usage.ru_utime) + nanos(usage.ru_stime),
            waits: (status == 0).then_some(usage.ru_nvcsw.into()),
        }
    }
}

/// With no CPU time to go by, a loop judges by its throughput alone.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::Counters;

    pub(super) fn thread() -> Counters {
        Counters::default()
    }

    pub(super) fn children() -> Counters {
        Counters::default()
    }
}
