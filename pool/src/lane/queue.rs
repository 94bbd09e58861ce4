//! A queue of runs that grows in chunks, so that it never copies or keeps much.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use async_task::Runnable;

use crate::clock::Nanos;
use crate::task::{Call, Header, Job, Run};

pub(super) const CHUNK_RUNS: usize = 256;

/// A chunk with fewer runs is copied instead of linked, and is kept for reuse when it empties.
const SMALL_CHUNK: usize = 16;

/// Closures are kept apart, so that a joinable task takes two words and not a closure's nine.
#[derive(Default)]
struct Chunk {
    /// `None` stands for the next of `calls`.
    order: VecDeque<(Nanos, Option<Runnable<Header>>)>,
    calls: VecDeque<Call>,
}

impl Chunk {
    fn push_back(&mut self, Run { ready_at, job }: Run) {
        match job {
            Job::Poll(runnable) => self.order.push_back((ready_at, Some(runnable))),
            Job::Call(call) => {
                self.calls.push_back(call);
                self.order.push_back((ready_at, None));
            }
        }
    }

    fn push_front(&mut self, Run { ready_at, job }: Run) {
        match job {
            Job::Poll(runnable) => self.order.push_front((ready_at, Some(runnable))),
            Job::Call(call) => {
                self.calls.push_front(call);
                self.order.push_front((ready_at, None));
            }
        }
    }

    fn pop_front(&mut self) -> Option<Run> {
        let (ready_at, runnable) = self.order.pop_front()?;
        let job = runnable.map_or_else(
            || self.calls.pop_front().map(Job::Call),
            |it| Some(Job::Poll(it)),
        )?;
        Some(Run { ready_at, job })
    }

    fn pop_back(&mut self) -> Option<Run> {
        let (ready_at, runnable) = self.order.pop_back()?;
        let job = runnable.map_or_else(
            || self.calls.pop_back().map(Job::Call),
            |it| Some(Job::Poll(it)),
        )?;
        Some(Run { ready_at, job })
    }

    fn len(&self) -> usize {
        self.order.len()
    }
}

/// Runs that a submitter writes under a lock, and another core takes over as a chunk.
#[derive(Default)]
pub(super) struct ChunkBuilder {
    order: Vec<(Nanos, Option<Runnable<Header>>)>,
    calls: Vec<Call>,
}

impl ChunkBuilder {
    #[inline(always)]
    pub(super) fn push(&mut self, Run { ready_at, job }: Run) {
        let runnable = match job {
            Job::Poll(runnable) => Some(runnable),
            Job::Call(call) => {
                push_warm(&mut self.calls, call);
                None
            }
        };
        push_warm(&mut self.order, (ready_at, runnable));
    }
}

/// Unlocking waits for every store to reach the cache. So memory is written a stretch at a time
/// before it is needed, which lets those misses overlap.
#[inline(always)]
fn push_warm<T>(items: &mut Vec<T>, item: T) {
    #[inline(never)]
    fn warm<T>(items: &mut Vec<T>) {
        items.reserve(if items.len() == SMALL_CHUNK {
            CHUNK_RUNS - SMALL_CHUNK
        } else {
            0
        });
        let stretch = items.spare_capacity_mut().iter_mut().take(SMALL_CHUNK);
        stretch.for_each(|slot| *slot = MaybeUninit::zeroed());
    }

    if items.len().is_multiple_of(SMALL_CHUNK) {
        warm(items);
    }
    items.push(item);
}

/// No chunk is empty, unless it is the only one.
#[derive(Default)]
pub(super) struct RunQueue {
    chunks: VecDeque<Chunk>,
    len: usize,
}

impl RunQueue {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// When the run at the front became ready.
    #[inline]
    pub(super) fn oldest(&self) -> Option<Nanos> {
        Some(self.chunks.front()?.order.front()?.0)
    }

    pub(super) fn push_back(&mut self, run: Run) {
        if self
            .chunks
            .back()
            .is_none_or(|last| last.len() >= CHUNK_RUNS)
        {
            self.chunks.push_back(Chunk::default());
        }
        let last = self.chunks.len() - 1;
        self.chunks[last].push_back(run);
        self.len += 1;
    }

    pub(super) fn push_front(&mut self, run: Run) {
        if self
            .chunks
            .front()
            .is_none_or(|first| first.len() >= CHUNK_RUNS)
        {
            self.chunks.push_front(Chunk::default());
        }
        self.chunks[0].push_front(run);
        self.len += 1;
    }

    pub(super) fn append(&mut self, ChunkBuilder { order, calls }: ChunkBuilder) {
        let (order, calls) = (order.into(), calls.into());
        let mut chunk = Chunk { order, calls };
        // Linking a chunk that is mostly empty would waste memory behind a long backlog.
        if chunk.len() < SMALL_CHUNK || (chunk.len() < CHUNK_RUNS && self.len >= CHUNK_RUNS) {
            return std::iter::from_fn(|| chunk.pop_front()).for_each(|run| self.push_back(run));
        }
        if self.is_empty() {
            self.chunks.clear();
        }
        self.len += chunk.len();
        self.chunks.push_back(chunk);
    }

    /// Takes out the runs that `judge` has something to say about.
    pub(super) fn extract<T>(&mut self, mut judge: impl FnMut(&Run) -> Option<T>) -> Vec<(Run, T)> {
        let (mut all, mut taken) = (std::mem::take(self), Vec::new());
        while let Some(run) = all.pop_front() {
            match judge(&run) {
                Some(verdict) => taken.push((run, verdict)),
                None => self.push_back(run),
            }
        }
        taken
    }

    /// Takes in the runs of `other`, each at its place by when it became ready.
    pub(super) fn merge(&mut self, other: Self) {
        let mut parts = [std::mem::take(self), other];
        while let [Some(first), Some(second)] = parts.each_ref().map(Self::oldest)
            && let Some(run) = parts[usize::from(second < first)].pop_front()
        {
            self.push_back(run);
        }
        for rest in parts.into_iter().filter(|rest| !rest.is_empty()) {
            self.len += rest.len;
            self.chunks.extend(rest.chunks);
        }
    }

    pub(super) fn pop_front(&mut self) -> Option<Run> {
        let first = self.chunks.front_mut()?;
        let run = first.pop_front()?;
        self.len -= 1;
        if first.len() == 0 {
            self.drop_empty_chunk(0);
        }
        Some(run)
    }

    /// Takes up to `most` runs from the front, and says how many.
    #[inline(always)]
    pub(super) fn pop_many(&mut self, most: usize, mut take: impl FnMut(Run)) -> usize {
        let total = most.min(self.len);
        let left_at_end = self.len - total;
        while self.len > left_at_end {
            let Chunk { order, calls } = &mut self.chunks[0];
            let runs = order.len().min(self.len - left_at_end);
            // Another core wrote the tasks. Reading them together lets the cache misses overlap.
            for runnable in order
                .range(..runs)
                .filter_map(|(_, runnable)| runnable.as_ref())
            {
                std::hint::black_box((runnable.is_cancelled(), runnable.metadata().is_aborted()));
            }
            for (ready_at, runnable) in order.drain(..runs) {
                let call = || Job::Call(calls.pop_front().expect("`order` counts the calls"));
                let job = runnable.map_or_else(call, Job::Poll);
                take(Run { ready_at, job });
            }
            self.len -= runs;
            if order.is_empty() {
                self.drop_empty_chunk(0);
            }
        }
        total
    }

    pub(super) fn pop_back(&mut self) -> Option<Run> {
        let last = self.chunks.back_mut()?;
        let run = last.pop_back()?;
        self.len -= 1;
        if last.len() == 0 {
            self.drop_empty_chunk(self.chunks.len() - 1);
        }
        Some(run)
    }

    fn drop_empty_chunk(&mut self, index: usize) {
        if !self.is_empty() || self.chunks[index].order.capacity() > SMALL_CHUNK {
            self.chunks.remove(index);
        }
        if self.is_empty() {
            self.chunks.shrink_to(SMALL_CHUNK);
        }
    }
}
