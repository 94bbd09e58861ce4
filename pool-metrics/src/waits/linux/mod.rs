//! Reads blocked threads' stacks through `/proc`, with no signal and no privilege.
//!
//! Memory is only ever read through a file, so a bad address is an error and not a crash.

mod code;
mod memory;
mod object;
mod syscall;
mod unwind;

use std::fs::{self, File};
use std::io;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use self::code::Code;
use self::memory::Memory;
use self::object::Mapping;
use self::syscall::Syscall;
use super::stack::{Activity, RawStack, Stack};

pub(super) struct Inspector {
    memory: Memory,
    code: Code,
}

impl Inspector {
    /// Keeps what `earlier` has loaded, if the process still has the same code.
    pub(super) fn refreshed(earlier: Option<Self>) -> io::Result<Self> {
        read("/proc/thread-self/syscall", fs::read)?;
        let maps = read("/proc/self/maps", fs::read)?;
        let mappings = Mapping::executable(&String::from_utf8_lossy(&maps));
        let code = earlier.map(|it| it.code).filter(|it| it.has(&mappings));
        Ok(Self {
            memory: Memory(read("/proc/self/mem", File::open)?),
            code: code.unwrap_or_else(|| Code::new(mappings)),
        })
    }

    /// `None` if the thread has ended, or moved while its stack was read.
    pub(super) fn sample(&mut self, thread: u32) -> Option<Activity<RawStack>> {
        let file = File::open(format!("/proc/self/task/{thread}/syscall")).ok()?;
        let Activity::Blocked(syscall) = Syscall::read(&file)? else {
            return Some(Activity::Computing);
        };
        let stack = RawStack {
            sort: syscall.sort(&self.memory),
            addresses: unwind::stack(&mut self.code, &self.memory, syscall.pc, syscall.sp),
        };
        (Syscall::read(&file)? == Activity::Blocked(syscall)).then_some(Activity::Blocked(stack))
    }

    pub(super) fn resolve(&mut self, raw: &RawStack) -> Stack {
        let calls = raw.addresses.iter().filter_map(|&it| self.code.call(it));
        Stack::new(raw.sort, calls.collect())
    }
}

pub(super) fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

fn read<T>(path: &'static str, how: fn(&'static str) -> io::Result<T>) -> io::Result<T> {
    how(path).map_err(|error| {
        let hint = match error.kind() {
            io::ErrorKind::PermissionDenied => {
                "A process that is not dumpable, as after it changes its user, may not read it"
            }
            _ => "It needs /proc, and a sandbox such as gVisor does not offer this file",
        };
        io::Error::new(error.kind(), format!("cannot read {path}: {error}. {hint}"))
    })
}
