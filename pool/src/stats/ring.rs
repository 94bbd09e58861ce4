//! A worker's samples on their way to the histograms.
//!
//! The worker appends without a lock. Any thread may drain under the ring's lock, and only the
//! worker rewinds, under that lock too.

use super::encoding::LONGEST_SAMPLE;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, AtomicUsize, Mutex, rank};

/// A model's ring fills after two words.
const WORDS: usize = if cfg!(littlepool_loom) {
    LONGEST_SAMPLE + 1
} else {
    768
};

pub(crate) struct Ring {
    written: AtomicUsize,
    read: AtomicUsize,
    draining: Mutex<(), { rank::RING }>,
    words: [AtomicU64; WORDS],
}

impl Default for Ring {
    fn default() -> Self {
        Self {
            written: AtomicUsize::new(0),
            read: AtomicUsize::new(0),
            draining: Mutex::default(),
            words: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }
}

/// Adds words after the ring's last.
pub(crate) struct Writer<'a> {
    words: &'a [AtomicU64; WORDS],
    end: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub(crate) fn put(&mut self, word: u64) {
        self.words[self.end].store(word, Relaxed);
        self.end += 1;
    }
}

impl Ring {
    /// Appends one sample. If that fills the ring, its words go to `record`.
    #[inline(always)]
    pub(crate) fn push(
        &self,
        write: impl FnOnce(&mut Writer<'_>),
        record: impl FnOnce(&[AtomicU64]),
    ) {
        let (words, end) = (&self.words, self.written.load(Relaxed));
        let mut writer = Writer { words, end };
        write(&mut writer);
        self.written.store(writer.end, Release);
        if writer.end > WORDS - LONGEST_SAMPLE {
            self.record_unread(record, true);
        }
    }

    /// When this returns, every word that was pushed before the call has been recorded.
    pub(crate) fn drain(&self, record: impl FnOnce(&[AtomicU64])) {
        if self.read.load(Acquire) != self.written.load(Acquire) {
            self.record_unread(record, false);
        }
    }

    #[inline(never)]
    fn record_unread(&self, record: impl FnOnce(&[AtomicU64]), rewinds: bool) {
        let _draining = self.draining.lock();
        let (start, end) = (self.read.load(Relaxed), self.written.load(Acquire));
        if start < end {
            record(&self.words[start..end]);
        }
        if rewinds {
            self.written.store(0, Release);
        }
        self.read.store(if rewinds { 0 } else { end }, Release);
    }
}
