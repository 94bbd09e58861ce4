//! Samples as words, so that many fit in a worker's ring.
//!
//! An entry begins with a word that holds a tag, a wait and a time. If those two are too long for
//! it, they follow in a word each. Then come the entry's other times.

use super::recorder::Recorder;
use crate::clock::Nanos;
use crate::task::{Outcome, Reason, RunTimes, Sample, TaskTimes};

pub(super) const LONGEST_SAMPLE: usize = 8;

const TIME_BITS: u32 = 24;
const WAIT_BITS: u32 = 32;
const TAG_SHIFT: u32 = TIME_BITS + WAIT_BITS;

const RUN: u64 = 0;
/// A task that completed in its only run, which is most tasks.
const WHOLE_TASK: u64 = 1;
const COMPLETED: u64 = 2;
const PANICKED: u64 = 3;
/// The reason's index is added to this.
const CANCELLED: u64 = 4;
/// Set in the tag if the wait and the time follow.
const LONG: u64 = 1 << 7;

const NEVER_STARTED: Nanos = Nanos::MAX;

#[inline(always)]
pub(super) fn encode(sample: &Sample, mut put: impl FnMut(u64)) {
    if let Some((run, ended_at)) = sample.as_whole_task() {
        put_head(WHOLE_TASK, run.wait, run.time, &mut put);
        return put(ended_at);
    }
    if let Some(run) = sample.run {
        put_head(RUN, run.wait, run.time, &mut put);
    }
    if let Some(task) = &sample.task {
        let time = task.service_time.unwrap_or(NEVER_STARTED);
        put_head(tag_of(task.outcome), task.queue_wait, time, &mut put);
        put(task.sojourn);
        put(task.ended_at);
    }
}

#[inline(always)]
fn put_head(tag: u64, wait: Nanos, time: Nanos, put: &mut impl FnMut(u64)) {
    if wait >> WAIT_BITS | time >> TIME_BITS == 0 {
        put(tag << TAG_SHIFT | wait << TIME_BITS | time);
    } else {
        put((tag | LONG) << TAG_SHIFT);
        put(wait);
        put(time);
    }
}

pub(super) fn decode(words: impl IntoIterator<Item = u64>, recorder: &mut Recorder) {
    let mut words = words.into_iter();
    while let Some(head) = words.next() {
        let mut next = || words.next().expect("entries are whole");
        let tag = head >> TAG_SHIFT;
        let (wait, time) = if tag & LONG == 0 {
            (
                (head >> TIME_BITS) % (1 << WAIT_BITS),
                head % (1 << TIME_BITS),
            )
        } else {
            (next(), next())
        };
        match tag & !LONG {
            RUN => recorder.add_run(RunTimes { wait, time }),
            WHOLE_TASK => recorder.add_whole_task(RunTimes { wait, time }, next()),
            tag => recorder.add_task(&TaskTimes {
                outcome: outcome_of(tag),
                queue_wait: wait,
                service_time: (time != NEVER_STARTED).then_some(time),
                sojourn: next(),
                ended_at: next(),
            }),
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
            encode(&sample, |word| words.push(word));
            assert!(words.len() - before <= LONGEST_SAMPLE);
        }
        decode(words, &mut decoded);
        let [decoded, direct] = [decoded, direct].map(|all| format!("{:?}", all.into_records()));
        assert_eq!(decoded, direct);
    }
}
