//! The CPUs that a pool's threads may use. A new thread would else have those of whoever started it.

#[cfg(target_os = "linux")]
use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

/// It does nothing on systems other than Linux.
#[derive(Clone, Copy)]
pub(crate) struct Affinity(#[cfg(target_os = "linux")] Option<CpuSet>);

#[cfg(target_os = "linux")]
impl Affinity {
    pub(crate) fn of_this_thread() -> Self {
        Self(sched_getaffinity(None).ok())
    }

    pub(crate) fn of_main_thread() -> Self {
        Self::of_thread(std::process::id())
    }

    pub(super) fn of_thread(os_id: u32) -> Self {
        Self(sched_getaffinity(Pid::from_raw(os_id.cast_signed())).ok())
    }

    /// It fails if the process has lost all those CPUs, and the thread then keeps what it has.
    pub(super) fn adopt(&self) {
        // Since Linux 6.2, a thread that has asked for a mask keeps it when its cpuset grows.
        if let Some(cpus) = self.0.filter(|cpus| sched_getaffinity(None) != Ok(*cpus)) {
            _ = sched_setaffinity(None, &cpus);
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Affinity {
    pub(crate) fn of_this_thread() -> Self {
        Self()
    }

    pub(crate) fn of_main_thread() -> Self {
        Self()
    }

    pub(super) fn of_thread(_os_id: u32) -> Self {
        Self()
    }

    pub(super) fn adopt(&self) {}
}
