//! Copies of a pool's samples, for a recording.
//!
//! The copy is made when a worker's ring is drained, so a task's own path has no step for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};

use super::encoding::{Entry, Sink, decode};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::sync::Mutex;
use crate::task::{Marks, Outcome, TaskTimes};

/// The memory for samples that wait to be written: about 350,000 tasks.
const MOST_BYTES: usize = 8 << 20;

/// Where a pool's one tap is attached.
#[derive(Default)]
pub(crate) struct TapSlot {
    is_taken: AtomicBool,
    inlet: Mutex<Option<Inlet>>,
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
    /// By kind: CPU samples that no task has taken. A drain can part one from its run.
    cpu: Vec<(Nanos, Nanos)>,
    counts: Arc<Counts>,
}

/// A task that has ended.
pub(crate) struct EndedTask<'a> {
    pub kind: KindId,
    pub lane: Option<&'a Arc<str>>,
    pub times: TaskTimes,
    pub has_failed: bool,
    /// The time on a core, and the whole time, of its kind's sampled runs since the last task ended.
    /// They are usually its own, or none.
    pub sampled: (Nanos, Nanos),
}

impl TapSlot {
    /// `None` if one is attached already.
    pub(crate) fn attach(&self) -> Option<Tap> {
        let mut inlet = self.inlet.lock();
        if self.is_taken.swap(true, Relaxed) {
            return None;
        }
        let ((sender, batches), counts) = (mpsc::channel(), Arc::default());
        *inlet = Some(Inlet {
            batches: sender,
            counts: Arc::clone(&counts),
        });
        Some(Tap {
            batches,
            cpu: Vec::new(),
            counts,
        })
    }

    pub(crate) fn detach(&self) {
        let mut inlet = self.inlet.lock();
        self.is_taken.store(false, Relaxed);
        *inlet = None;
    }

    #[inline]
    pub(crate) fn is_attached(&self) -> bool {
        self.is_taken.load(Relaxed)
    }

    #[inline]
    pub(super) fn copy(&self, words: impl ExactSizeIterator<Item = u64>, lane: Option<Arc<str>>) {
        if self.is_attached()
            && let Some(inlet) = &*self.inlet.lock()
        {
            inlet.send(words, lane);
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
            let (lane, cpu, visit) = (None, &mut Vec::new(), |_: EndedTask<'_>| tasks += 1);
            decode(words, &mut Tasks { lane, cpu, visit });
            counts.dropped_tasks.fetch_add(tasks, Relaxed);
        }
    }
}

fn bytes_for(words: usize) -> usize {
    size_of::<Batch>() + words * size_of::<u64>()
}

impl Tap {
    /// Visits the tasks that are waiting now, so it returns however fast more come.
    pub(crate) fn take(&mut self, mut visit: impl FnMut(EndedTask<'_>)) {
        let mut left = self.counts.waiting_bytes.load(Relaxed);
        while left > 0
            && let Ok(Batch { lane, words }) = self.batches.try_recv()
        {
            let bytes = bytes_for(words.len());
            let (lane, cpu, visit) = (lane.as_ref(), &mut self.cpu, &mut visit);
            decode(words, &mut Tasks { lane, cpu, visit });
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
    cpu: &'a mut Vec<(Nanos, Nanos)>,
    visit: F,
}

impl<F: FnMut(EndedTask<'_>)> Sink for Tasks<'_, F> {
    #[inline]
    fn add(&mut self, entry: Entry, marks: Marks) {
        let kind = usize::from(marks.kind);
        let times = match entry {
            Entry::Cpu { on_core, time } => {
                self.cpu.resize(self.cpu.len().max(kind + 1), (0, 0));
                let sums = &mut self.cpu[kind];
                return *sums = (sums.0.saturating_add(on_core), sums.1.saturating_add(time));
            }
            Entry::WholeTask { run, ended_at } => TaskTimes {
                outcome: Outcome::Completed,
                queue_wait: run.wait,
                service_time: Some(run.time),
                sojourn: run.wait + run.time,
                ended_at,
            },
            Entry::Task(times) => times,
            _ => return,
        };
        let cpu = self.cpu.get_mut(kind).map(std::mem::take);
        (self.visit)(EndedTask {
            kind: marks.kind,
            lane: self.lane,
            times,
            has_failed: marks.has_failed,
            sampled: cpu.unwrap_or_default(),
        });
    }
}
