//! Other systems give no thread's stack without stopping the thread.

use std::io;
use std::time::Duration;

use super::stack::{Activity, RawStack, Stack};

pub(super) enum Inspector {}

impl Inspector {
    pub(super) fn refreshed(_: Option<Self>) -> io::Result<Self> {
        let cause = "it needs Linux on x86-64";
        Err(io::Error::new(io::ErrorKind::Unsupported, cause))
    }

    pub(super) fn sample(&mut self, _: u32) -> Option<Activity<RawStack>> {
        match *self {}
    }

    pub(super) fn resolve(&mut self, _: &RawStack) -> Stack {
        match *self {}
    }
}

pub(super) fn thread_cpu_time() -> Duration {
    Duration::ZERO
}
