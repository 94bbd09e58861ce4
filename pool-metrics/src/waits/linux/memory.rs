//! The process's own memory, as a file.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// Most stacks of an optimised program fit, so a sample takes one read.
const WINDOW: usize = 4096;

pub(super) struct Memory(pub File);

impl Memory {
    pub(super) fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }
}

/// Reads a stack in windows.
pub(super) struct StackReader<'a> {
    memory: &'a Memory,
    start: u64,
    length: usize,
    window: [u8; WINDOW],
}

impl<'a> StackReader<'a> {
    pub(super) fn new(memory: &'a Memory) -> Self {
        Self {
            memory,
            start: 0,
            length: 0,
            window: [0; WINDOW],
        }
    }

    pub(super) fn word(&mut self, address: u64) -> Option<u64> {
        self.known(address).or_else(|| {
            // It is short at the end of the stack's mapping.
            self.length = (self.memory.0.read_at(&mut self.window, address)).unwrap_or(0);
            self.start = address;
            self.known(address)
        })
    }

    fn known(&self, address: u64) -> Option<u64> {
        let offset = address.checked_sub(self.start)? as usize;
        let bytes = self.window[..self.length].get(offset..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes))
    }
}
