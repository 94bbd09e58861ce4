//! A worker's samples on their way to the histograms.
//!
//! One thread writes, without a lock; whoever holds the records reads. An entry is two to four
//! words, and the top byte of the first says which kind it is.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::recorder::Recorder;
use crate::task::{Outcome, Reason, RunTimes, Sample, TaskTimes};

const WORDS: usize = 512;
const LONGEST_SAMPLE: usize = 6;

const KIND_SHIFT: u32 = 56;
const TIME_MASK: u64 = (1 << KIND_SHIFT) - 1;
const NEVER_STARTED: u64 = u64::MAX;

const RUN: u64 = 0;
/// A task that completed in its only run, which is most tasks.
const WHOLE_TASK: u64 = 1;
const COMPLETED: u64 = 2;
const PANICKED: u64 = 3;
/// The reason's index is added to this.
const CANCELLED: u64 = 4;

pub(super) struct Ring {
    written: AtomicUsize,
    read: AtomicUsize,
    words: [AtomicU64; WORDS],
}

#[derive(Debug, PartialEq)]
pub(super) enum Fill {
    Low,
    High,
    /// It must be drained before the next push.
    Full,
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

impl Ring {
    #[inline(always)]
    pub(super) fn push(&self, sample: &Sample) -> Fill {
        let mut end = self.written.load(Relaxed);
        let mut put = |word: u64| {
            self.words[end % WORDS].store(word, Relaxed);
            end = end.wrapping_add(1);
        };
        let tagged = |kind: u64, time: u64| kind << KIND_SHIFT | time & TIME_MASK;
        match sample.as_whole_task() {
            Some((run, ended_at)) => {
                put(tagged(WHOLE_TASK, run.wait));
                put(run.time);
                put(ended_at);
            }
            None => {
                if let Some(run) = sample.run {
                    put(tagged(RUN, run.wait));
                    put(run.time);
                }
                if let Some(task) = &sample.task {
                    put(tagged(kind_of(task.outcome), task.queue_wait));
                    put(task.service_time.unwrap_or(NEVER_STARTED));
                    put(task.sojourn);
                    put(task.ended_at);
                }
            }
        }
        self.written.store(end, Release);
        match WORDS - end.wrapping_sub(self.read.load(Acquire)) {
            ..LONGEST_SAMPLE => Fill::Full,
            free if free < WORDS / 8 => Fill::High,
            _ => Fill::Low,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.read.load(Acquire) == self.written.load(Acquire)
    }

    pub(super) fn drain_into(&self, recorder: &mut Recorder) {
        let end = self.written.load(Acquire);
        let mut next = self.read.load(Relaxed);
        while next != end {
            let word = |offset: usize| self.words[next.wrapping_add(offset) % WORDS].load(Relaxed);
            let (kind, wait, time) = (word(0) >> KIND_SHIFT, word(0) & TIME_MASK, word(1));
            let length = if kind == RUN {
                recorder.add_run(RunTimes { wait, time });
                2
            } else if kind == WHOLE_TASK {
                recorder.add_whole_task(RunTimes { wait, time }, word(2));
                3
            } else {
                recorder.add_task(&TaskTimes {
                    outcome: outcome_of(kind),
                    queue_wait: wait,
                    service_time: (time != NEVER_STARTED).then_some(time),
                    sojourn: word(2),
                    ended_at: word(3),
                });
                4
            };
            next = next.wrapping_add(length);
        }
        self.read.store(end, Release);
    }
}

fn kind_of(outcome: Outcome) -> u64 {
    match outcome {
        Outcome::Completed => COMPLETED,
        Outcome::Panicked => PANICKED,
        Outcome::Cancelled(reason) => CANCELLED + reason as u64,
    }
}

fn outcome_of(kind: u64) -> Outcome {
    match kind {
        COMPLETED => Outcome::Completed,
        PANICKED => Outcome::Panicked,
        _ => Outcome::Cancelled(Reason::ALL[(kind - CANCELLED) as usize]),
    }
}

#[cfg(test)]
mod tests {
    use super::super::distribution::Precision;
    use super::*;
    use crate::task::Progress;

    #[test]
    fn every_kind_of_sample_comes_out_as_it_went_in() {
        let mut rng = fastrand::Rng::with_seed(1);
        let ring = Ring::default();
        let mut direct = Recorder::new(Precision::Fine);
        let mut drained = direct.clone();
        let (mut now, mut progress) = (1, Progress::new(1));
        for _ in 0..5_000 {
            let (wait, time) = (rng.u64(..1 << 30), rng.u64(..1 << 30));
            let (time, outcome) = match rng.u8(..5) {
                0 => (Some(time), None),
                1 => (Some(time), Some(Outcome::Panicked)),
                2 => (
                    None,
                    rng.choice(Reason::ALL).copied().map(Outcome::Cancelled),
                ),
                _ => (Some(time), Some(Outcome::Completed)),
            };
            now += wait + time.unwrap_or(0);
            let sample = progress.add(wait, time, outcome, now);
            if outcome.is_some() {
                progress = Progress::new(now);
            }
            // In its parts, so that this also checks the recorder's short cut for whole tasks.
            sample.run.inspect(|&run| direct.add_run(run));
            sample.task.inspect(|task| direct.add_task(task));
            if ring.push(&sample) == Fill::Full {
                ring.drain_into(&mut drained);
            }
        }
        ring.drain_into(&mut drained);
        let [drained, direct] = [drained, direct].map(|all| format!("{:?}", all.into_records()));
        assert_eq!(drained, direct);
    }
}
