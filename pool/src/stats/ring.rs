//! A worker's samples on their way to the histograms. One thread writes, without a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::encoding::LONGEST_SAMPLE;

const WORDS: usize = 768;

pub(super) struct Ring {
    written: AtomicUsize,
    read: AtomicUsize,
    words: [AtomicU64; WORDS],
}

impl Default for Ring {
    fn default() -> Self {
        Self {
            written: AtomicUsize::new(0),
            read: AtomicUsize::new(0),
            words: [const { AtomicU64::new(0) }; WORDS],
        }
    }
}

/// Adds words after the ring's last.
pub(super) struct Writer<'a> {
    words: &'a [AtomicU64; WORDS],
    end: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub(super) fn put(&mut self, word: u64) {
        self.words[self.end].store(word, Relaxed);
        self.end += 1;
    }
}

impl Ring {
    /// True if the ring must be drained and rewound before the next push.
    #[inline(always)]
    #[must_use]
    pub(super) fn push(&self, write: impl FnOnce(&mut Writer<'_>)) -> bool {
        let (words, end) = (&self.words, self.written.load(Relaxed));
        let mut writer = Writer { words, end };
        write(&mut writer);
        self.written.store(writer.end, Release);
        writer.end > WORDS - LONGEST_SAMPLE
    }

    pub(super) fn is_empty(&self) -> bool {
        self.read.load(Acquire) == self.written.load(Acquire)
    }

    /// For one thread at a time. The ring counts as empty only once `record` has returned.
    pub(super) fn drain(&self, record: impl FnOnce(&[AtomicU64])) {
        let (start, end) = (self.read.load(Relaxed), self.written.load(Acquire));
        if start < end {
            record(&self.words[start..end]);
        }
        self.read.store(end, Release);
    }

    /// For the writer, once it has drained the ring and before another thread can.
    pub(super) fn rewind(&self) {
        self.written.store(0, Release);
        self.read.store(0, Release);
    }
}
