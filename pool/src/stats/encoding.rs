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

const ACCEPTED: u64 = 0;
const WOKEN: u64 = 1;
const DROPPED: u64 = 2;
const HOOKS: u64 = 3;
const LONG_RUN: u64 = 4;
const CPU: u64 = 5;
const RUN: u64 = 6;
const WHOLE_TASK: u64 = 7;
const COMPLETED: u64 = 8;
const PANICKED: u64 = 9;
/// The reason's index is added to this.
const CANCELLED: u64 = 10;
const _: () = assert!(CANCELLED + Reason::ALL.len() as u64 <= 1 << (u64::BITS - TAG_SHIFT));

const NEVER_STARTED: Nanos = Nanos::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Entry {
    /// A worker put a new task in its own deque.
    Accepted {
        at: Nanos,
    },
    /// The same for a woken future.
    Woken,
    /// A run left its queue to be cancelled.
    Dropped,
    /// A worker ran a task's end hooks.
    Hooks {
        time: Nanos,
    },
    /// A run was long enough for sizing to study.
    LongRun {
        started_at: Nanos,
        time: Nanos,
    },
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

/// Visits the one or two entries that say what a sample does.
#[inline(always)]
pub(super) fn entries(sample: &Sample, mut visit: impl FnMut(Entry)) {
    if let Some((run, ended_at)) = sample.as_whole_task() {
        return visit(Entry::WholeTask { run, ended_at });
    }
    visit(sample.run.map_or(Entry::Dropped, Entry::Run));
    if let Some(task) = sample.task {
        visit(Entry::Task(task));
    }
}

#[inline(always)]
pub(super) fn encode_sample(sample: &Sample, marks: Marks, mut put: impl FnMut(u64)) {
    entries(
        sample,
        #[inline(always)]
        |entry| encode(entry, marks, &mut put),
    );
}

#[inline(always)]
pub(super) fn encode(entry: Entry, marks: Marks, put: &mut impl FnMut(u64)) {
    match entry {
        Entry::Accepted { at } => {
            put_head(ACCEPTED, marks, 0, 0, put);
            put(at);
        }
        Entry::Woken => put_head(WOKEN, marks, 0, 0, put),
        Entry::Dropped => put_head(DROPPED, marks, 0, 0, put),
        Entry::Hooks { time } => put_head(HOOKS, marks, 0, time, put),
        Entry::LongRun { started_at, time } => put_head(LONG_RUN, marks, started_at, time, put),
        Entry::Cpu { on_core, time } => put_head(CPU, marks, on_core, time, put),
        Entry::Run(run) => put_head(RUN, marks, run.wait, run.time, put),
        Entry::WholeTask { run, ended_at } => {
            put_head(WHOLE_TASK, marks, run.wait, run.time, put);
            put(ended_at);
        }
        Entry::Task(task) => {
            let time = task.service_time.unwrap_or(NEVER_STARTED);
            put_head(tag_of(task.outcome), marks, task.queue_wait, time, put);
            put(task.sojourn);
            put(task.ended_at);
        }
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
        let (run, on_core, started_at) = (RunTimes { wait, time }, wait, wait);
        // A call in each arm, so that the sink's own match is compiled away.
        match head >> TAG_SHIFT {
            ACCEPTED => sink.add(Entry::Accepted { at: next() }, marks),
            WOKEN => sink.add(Entry::Woken, marks),
            DROPPED => sink.add(Entry::Dropped, marks),
            HOOKS => sink.add(Entry::Hooks { time }, marks),
            LONG_RUN => sink.add(Entry::LongRun { started_at, time }, marks),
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
    use super::super::records::Records;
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
            let parts = [sample.run.map(Entry::Run), sample.task.map(Entry::Task)];
            parts
                .into_iter()
                .flatten()
                .for_each(|part| direct.add(part, Marks::default()));
            let before = words.len();
            encode_sample(&sample, Marks::default(), |word| words.push(word));
            assert!(words.len() - before <= LONGEST_SAMPLE);
        }
        decode(words, &mut decoded);
        let [decoded, direct] = [decoded, direct].map(|all| {
            let mut records = Records::new(Precision::Fine);
            all.add_to(&mut records);
            format!("{records:?}")
        });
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
            let (on_core, started_at, at) = (wait, wait, rng.u64(..));
            let written = [
                Entry::Accepted { at },
                Entry::Woken,
                Entry::Dropped,
                Entry::Hooks { time },
                Entry::LongRun { started_at, time },
                Entry::Cpu { on_core, time },
                Entry::Run(RunTimes { wait, time }),
            ];
            let (mut words, mut read) = (Vec::new(), Vec::new());
            for entry in written {
                encode(entry, marks, &mut |word| words.push(word));
            }
            decode(words, &mut read);
            assert_eq!(read, written.map(|entry| (entry, marks)));
        }
    }
}
