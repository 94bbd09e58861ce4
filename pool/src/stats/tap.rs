//! Copies of a pool's samples, for a recording.
//!
//! The copy is made when a worker's ring is drained, so a task's own path has no step for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};

use parking_lot::RwLock;

use super::encoding::{Entry, Sink, decode, encode};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::{Marks, Outcome, Sample, TaskTimes};

/// The memory for samples that wait to be written: about 350,000 tasks.
const MOST_BYTES: usize = 8 << 20;

/// Where a pool's one tap is attached.
#[derive(Default)]
pub(crate) struct TapSlot {
    is_taken: AtomicBool,
    inlet: RwLock<Option<Inlet>>,
}

struct Inlet {
    batches: mpsc::Sender<Batch>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    waiting_bytes: AtomicUsize,
    dropped_tasks: AtomicU64,
}

struct Batch {
    lane: Option<Arc<str>>,
    words: Box<[u64]>,
}

/// The end from which the samples are read.
pub(crate) struct Tap {
    batches: mpsc::Receiver<Batch>,
    counts: Arc<Counts>,
}

/// A task that has ended.
pub(crate) struct EndedTask<'a> {
    pub kind: KindId,
    pub lane: Option<&'a Arc<str>>,
    pub times: TaskTimes,
    pub has_failed: bool,
    /// Its time on a core, if that was measured for the whole task.
    pub on_core: Option<Nanos>,
}

impl TapSlot {
    /// `None` if one is attached already.
    pub(crate) fn attach(&self) -> Option<Tap> {
        let mut inlet = self.inlet.write();
        if self.is_taken.swap(true, Relaxed) {
            return None;
        }
        let ((sender, batches), counts) = (mpsc::channel(), Arc::default());
        *inlet = Some(Inlet {
            batches: sender,
            counts: Arc::clone(&counts),
        });
        Some(Tap { batches, counts })
    }

    pub(crate) fn detach(&self) {
        let mut inlet = self.inlet.write();
        self.is_taken.store(false, Relaxed);
        *inlet = None;
    }

    /// Never waits. The lock is refused only as a tap is attached or detached.
    #[inline]
    pub(super) fn copy(
        &self,
        words: impl ExactSizeIterator<Item = u64>,
        lane: impl FnOnce() -> Option<Arc<str>>,
    ) {
        if self.is_taken.load(Relaxed)
            && let Some(Some(inlet)) = self.inlet.try_read().as_deref()
        {
            inlet.send(words, lane());
        }
    }

    /// For a thread that has no ring.
    pub(super) fn copy_sample(
        &self,
        sample: &Sample,
        marks: Marks,
        lane: impl FnOnce() -> Option<Arc<str>>,
    ) {
        if self.is_taken.load(Relaxed) {
            let (mut words, lane) = (Vec::new(), lane());
            encode(sample, marks, |word| words.push(word));
            self.copy(words.into_iter(), || lane);
        }
    }
}

impl Inlet {
    #[inline(never)]
    fn send(&self, words: impl ExactSizeIterator<Item = u64>, lane: Option<Arc<str>>) {
        let counts = &self.counts;
        if counts.waiting_bytes.load(Relaxed) < MOST_BYTES {
            (counts.waiting_bytes).fetch_add(bytes_for(words.len()), Relaxed);
            let words = words.collect();
            // The recording may have failed, and not have detached yet.
            _ = self.batches.send(Batch { lane, words });
        } else {
            let mut tasks = 0;
            decode(words, &mut Tasks::new(None, |_| tasks += 1));
            counts.dropped_tasks.fetch_add(tasks, Relaxed);
        }
    }
}

fn bytes_for(words: usize) -> usize {
    size_of::<Batch>() + words * size_of::<u64>()
}

impl Tap {
    /// Visits the tasks that are waiting now, so it returns however fast more come.
    pub(crate) fn take(&self, mut visit: impl FnMut(EndedTask<'_>)) {
        let mut left = self.counts.waiting_bytes.load(Relaxed);
        while left > 0
            && let Ok(Batch { lane, words }) = self.batches.try_recv()
        {
            let bytes = bytes_for(words.len());
            decode(words, &mut Tasks::new(lane.as_ref(), &mut visit));
            self.counts.waiting_bytes.fetch_sub(bytes, Relaxed);
            left = left.saturating_sub(bytes);
        }
    }

    /// The tasks that found the buffer full.
    pub(crate) fn dropped(&self) -> u64 {
        self.counts.dropped_tasks.load(Relaxed)
    }
}

/// Picks the ends of tasks out of entries.
struct Tasks<'a, F> {
    lane: Option<&'a Arc<str>>,
    /// A run's time on a core, and its whole time. They come just before the run's own entry.
    cpu: Option<(Nanos, Nanos)>,
    visit: F,
}

impl<'a, F: FnMut(EndedTask<'_>)> Tasks<'a, F> {
    fn new(lane: Option<&'a Arc<str>>, visit: F) -> Self {
        Self {
            lane,
            cpu: None,
            visit,
        }
    }
}

impl<F: FnMut(EndedTask<'_>)> Sink for Tasks<'_, F> {
    #[inline]
    fn add(&mut self, entry: Entry, marks: Marks) {
        let times = match entry {
            Entry::Ready | Entry::Run(_) => return,
            Entry::Cpu { on_core, time } => return self.cpu = Some((on_core, time)),
            Entry::WholeTask { run, ended_at } => TaskTimes {
                outcome: Outcome::Completed,
                queue_wait: run.wait,
                service_time: Some(run.time),
                sojourn: run.wait + run.time,
                ended_at,
            },
            Entry::Task(times) => times,
        };
        let cpu = self.cpu.take();
        let own = cpu.filter(|&(_, time)| Some(time) == times.service_time);
        (self.visit)(EndedTask {
            kind: marks.kind,
            lane: self.lane,
            times,
            has_failed: marks.has_failed,
            on_core: own.map(|(on_core, _)| on_core),
        });
    }
}
