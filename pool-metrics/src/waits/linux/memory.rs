//! The process's own memory, as a file.

use std::fs::File;
use std::os::unix::fs::FileExt;

const PAGE: usize = 4096;

pub(super) struct Memory(pub File);

impl Memory {
    pub(super) fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }
}

/// Reads a stack a page at a time.
pub(super) struct StackReader<'a> {
    memory: &'a Memory,
    page: Option<(u64, [u8; PAGE])>,
}

impl<'a> StackReader<'a> {
    pub(super) fn new(memory: &'a Memory) -> Self {
        Self { memory, page: None }
    }

    pub(super) fn word(&mut self, address: u64) -> Option<u64> {
        let offset = address as usize % PAGE;
        let start = address - offset as u64;
        if self.page.as_ref().is_none_or(|(known, _)| *known != start) {
            self.page = Some((start, self.memory.bytes(start)?));
        }
        let (_, page) = self.page.as_ref()?;
        page[offset..]
            .first_chunk()
            .copied()
            .map(u64::from_le_bytes)
    }
}
