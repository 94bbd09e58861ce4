//! Entries as words, so that many fit in a worker's ring.
//!
//! An entry begins with a word that holds a tag, its marks and two times. If those two are too long
//! for it, they follow in a word each. Then come the entry's other times.

use crate::clock::Nanos;
use crate::kind::{KIND_BITS, KindId};
use crate::task::{Marks, Outcome, Reason, RunTimes, Sample, TaskTimes};

pub(super) const LONGEST_SAMPLE: usize = 8;

const TIME_BITS: u32 = 15;
const WAIT_BITS: u32 = 29;
const KIND_SHIFT: u32 = TIME_BITS + WAIT_BITS;
const IS_LATE: u64 = 1 << (KIND_SHIFT + KIND_BITS);
const HAS_FAILED: u64 = IS_LATE << 1;
const WAS_NEVER_QUEUED: u64 = IS_LATE << 2;
/// Set if the two times follow.
const LONG: u64 = IS_LATE << 3;
const TAG_SHIFT: u32 = LONG.ilog2() + 1;

const READY: u64 = 0;
const CPU: u64 = 1;
const RUN: u64 = 2;
const WHOLE_TASK: u64 = 3;
const COMPLETED: u64 = 4;
const PANICKED: u64 = 5;
/// The reason's index is added to this.
const CANCELLED: u64 = 6;
const _: () = assert!(CANCELLED + Reason::ALL.len() as u64 <= 1 << (u64::BITS - TAG_SHIFT));

const NEVER_STARTED: Nanos = Nanos::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Entry {
    /// A worker put a run in its own queue.
    Ready,
    /// A run of this length spent so much of it on a core.
    Cpu {
        on_core: Nanos,
        time: Nanos,
    },
    Run(RunTimes),
    /// A task that completed in its only run, which is most tasks.
    WholeTask {
        run: RunTimes,
        ended_at: Nanos,
    },
    Task(TaskTimes),
}

#[inline(always)]
pub(super) fn encode_ready(kind: KindId, mut put: impl FnMut(u64)) {
    put_head(READY, Marks::of(kind), 0, 0, &mut put);
}

pub(super) fn encode_cpu(kind: KindId, on_core: Nanos, time: Nanos, mut put: impl FnMut(u64)) {
    put_head(CPU, Marks::of(kind), on_core, time, &mut put);
}

#[inline(always)]
pub(super) fn encode(sample: &Sample, marks: Marks, mut put: impl FnMut(u64)) {
    if let Some((run, ended_at)) = sample.as_whole_task() {
        put_head(WHOLE_TASK, marks, run.wait, run.time, &mut put);
        return put(ended_at);
    }
    if let Some(run) = sample.run {
        put_head(RUN, marks, run.wait, run.time, &mut put);
    }
    if let Some(task) = &sample.task {
        let time = task.service_time.unwrap_or(NEVER_STARTED);
        put_head(tag_of(task.outcome), marks, task.queue_wait, time, &mut put);
        put(task.sojourn);
        put(task.ended_at);
    }
}

#[inline(always)]
fn put_head(tag: u64, marks: Marks, wait: Nanos, time: Nanos, put: &mut impl FnMut(u64)) {
    let head = (tag << TAG_SHIFT)
        | (u64::from(marks.kind) << KIND_SHIFT)
        | (u64::from(marks.is_late) * IS_LATE)
        | (u64::from(marks.has_failed) * HAS_FAILED)
        | (u64::from(marks.was_never_queued) * WAS_NEVER_QUEUED);
    if wait >> WAIT_BITS | time >> TIME_BITS == 0 {
        put(head | wait << TIME_BITS | time);
    } else {
        put(head | LONG);
        put(wait);
        put(time);
    }
}

/// What entries are decoded into.
pub(super) trait Sink {
    fn add(&mut self, entry: Entry, marks: Marks);
}

#[inline]
pub(super) fn decode(words: impl IntoIterator<Item = u64>, sink: &mut impl Sink) {
    let mut words = words.into_iter();
    while let Some(head) = words.next() {
        let mut next = || words.next().expect("entries are whole");
        let (wait, time) = if head & LONG == 0 {
            (
                (head >> TIME_BITS) % (1 << WAIT_BITS),
                head % (1 << TIME_BITS),
            )
        } else {
            (next(), next())
        };
        let marks = Marks {
            kind: ((head >> KIND_SHIFT) % (1 << KIND_BITS)) as KindId,
            is_late: head & IS_LATE != 0,
            has_failed: head & HAS_FAILED != 0,
            was_never_queued: head & WAS_NEVER_QUEUED != 0,
        };
        let (run, on_core) = (RunTimes { wait, time }, wait);
        // A call in each arm, so that the sink's own match is compiled away.
        match head >> TAG_SHIFT {
            READY => sink.add(Entry::Ready, marks),
            CPU => sink.add(Entry::Cpu { on_core, time }, marks),
            RUN => sink.add(Entry::Run(run), marks),
            WHOLE_TASK => {
                let ended_at = next();
                sink.add(Entry::WholeTask { run, ended_at }, marks);
            }
            tag => {
                let task = TaskTimes {
                    outcome: outcome_of(tag),
                    queue_wait: wait,
                    service_time: (time != NEVER_STARTED).then_some(time),
                    sojourn: next(),
                    ended_at: next(),
                };
                sink.add(Entry::Task(task), marks);
            }
        }
    }
}

fn tag_of(outcome: Outcome) -> u64 {
    match outcome {
        Outcome::Completed => COMPLETED,
        Outcome::Panicked => PANICKED,
        Outcome::Cancelled(reason) => CANCELLED + reason as u64,
    }
}

fn outcome_of(tag: u64) -> Outcome {
    match tag {
        COMPLETED => Outcome::Completed,
        PANICKED => Outcome::Panicked,
        _ => Outcome::Cancelled(Reason::ALL[(tag - CANCELLED) as usize]),
    }
}

#[cfg(test)]
mod tests {
    use super::super::distribution::Precision;
    use super::super::recorder::Recorder;
    use super::*;
    use crate::task::Progress;

    #[test]
    fn every_kind_of_sample_comes_out_as_it_went_in() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut direct = Recorder::new(Precision::Fine);
        let (mut decoded, mut words) = (direct.clone(), Vec::new());
        let (mut now, mut progress) = (1, Progress::new(1));
        for _ in 0..5_000 {
            let (wait, time) = (rng.u64(..1 << 33), rng.u64(..1 << 25));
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
            let before = words.len();
            encode(&sample, Marks::default(), |word| words.push(word));
            assert!(words.len() - before <= LONGEST_SAMPLE);
        }
        decode(words, &mut decoded);
        let [decoded, direct] = [decoded, direct].map(|all| format!("{:?}", all.into_records()));
        assert_eq!(decoded, direct);
    }

    impl Sink for Vec<(Entry, Marks)> {
        fn add(&mut self, entry: Entry, marks: Marks) {
            self.push((entry, marks));
        }
    }

    #[test]
    fn marks_come_out_as_they_went_in() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let marks = Marks {
                kind: rng.u16(..1 << KIND_BITS),
                is_late: rng.bool(),
                has_failed: rng.bool(),
                was_never_queued: rng.bool(),
            };
            let (wait, time) = (rng.u64(..2 << WAIT_BITS), rng.u64(..2 << TIME_BITS));
            let (mut words, mut entries) = (Vec::new(), Vec::new());
            let sample = Progress::new(1).add(wait, Some(time), None, 1);
            encode_ready(marks.kind, |word| words.push(word));
            encode_cpu(marks.kind, wait, time, |word| words.push(word));
            encode(&sample, marks, |word| words.push(word));
            decode(words, &mut entries);
            let (on_core, plain) = (wait, Marks::of(marks.kind));
            let expected = [
                (Entry::Ready, plain),
                (Entry::Cpu { on_core, time }, plain),
                (Entry::Run(RunTimes { wait, time }), marks),
            ];
            assert_eq!(entries, expected);
        }
    }
}
