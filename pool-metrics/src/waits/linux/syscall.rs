//! The system call that a thread is blocked in, as `proc_pid_syscall(5)` describes.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::memory::Memory;
use crate::waits::stack::{Activity, Sort};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Syscall {
    /// -1 outside any system call, as in a page fault.
    number: i64,
    arguments: [u64; 6],
    pub sp: u64,
    pub pc: u64,
}

impl Syscall {
    pub(super) fn read(file: &File) -> Option<Activity<Self>> {
        let mut line = [0; 256];
        let length = file.read_at(&mut line, 0).ok()?;
        let mut words = str::from_utf8(&line[..length])
            .ok()?
            .split_ascii_whitespace();
        let number = match words.next()? {
            "running" => return Some(Activity::Computing),
            number => number.parse().ok()?,
        };
        let mut values = words.map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        let (pc, sp) = (values.next_back()??, values.next_back()??);
        Some(Activity::Blocked(Self {
            number,
            arguments: std::array::from_fn(|_| values.next().flatten().unwrap_or(0)),
            sp,
            pc,
        }))
    }

    #[expect(non_upper_case_globals, reason = "libc names them as the kernel does")]
    pub(super) fn sort(&self, memory: &Memory) -> Sort {
        use libc::*;

        let [first, second, ..] = self.arguments;
        match self.number {
            SYS_futex | SYS_futex_waitv | SYS_semop | SYS_semtimedop => Sort::Lock,
            SYS_nanosleep | SYS_clock_nanosleep | SYS_pause => Sort::Sleep,
            SYS_poll | SYS_ppoll if second == 0 => Sort::Sleep,
            SYS_select | SYS_pselect6 if first == 0 => Sort::Sleep,
            // A `pollfd` starts with its descriptor.
            SYS_poll | SYS_ppoll => (memory.bytes(first))
                .map_or(Sort::Other, |bytes| descriptor(i32::from_le_bytes(bytes))),
            SYS_wait4 | SYS_waitid | SYS_vfork => Sort::ChildProcess,
            SYS_accept | SYS_accept4 | SYS_connect | SYS_recvfrom | SYS_recvmsg | SYS_recvmmsg
            | SYS_sendto | SYS_sendmsg | SYS_sendmmsg | SYS_select | SYS_pselect6
            | SYS_epoll_wait | SYS_epoll_pwait | SYS_epoll_pwait2 => Sort::Socket,
            SYS_read | SYS_readv | SYS_write | SYS_writev | SYS_sendfile | SYS_splice
            | SYS_close => descriptor(first as i32),
            SYS_pread64 | SYS_preadv | SYS_pwrite64 | SYS_pwritev | SYS_fsync | SYS_fdatasync
            | SYS_msync | SYS_flock | SYS_fcntl | SYS_open | SYS_openat | SYS_stat | SYS_fstat
            | SYS_newfstatat | SYS_statx | SYS_getdents64 | SYS_rename | SYS_renameat
            | SYS_unlink | SYS_unlinkat | SYS_mkdir | SYS_ftruncate | SYS_fallocate
            | SYS_copy_file_range => Sort::File,
            _ => Sort::Other,
        }
    }
}

/// Reads only the link. Asking the file itself would hang with a file server that hangs.
fn descriptor(number: i32) -> Sort {
    let target = fs::read_link(format!("/proc/self/fd/{number}")).unwrap_or_default();
    match target.to_string_lossy() {
        name if name.starts_with("socket:") => Sort::Socket,
        name if name.starts_with("pipe:") => Sort::Pipe,
        name if name.starts_with('/') => Sort::File,
        _ => Sort::Other,
    }
}
