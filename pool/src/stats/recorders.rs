//! A pool's or a lane's histograms, which many workers can fill at once.

use std::sync::{Arc, OnceLock};

use crossbeam_utils::CachePadded;

use super::KindTally;
use super::distribution::Precision;
use super::encoding::{Entry, Sink, decode, encode};
use super::recorder::Recorder;
use crate::kind::ByKind;
use crate::sync::Mutex;
use crate::task::{Marks, Sample};

const SPARE_SHARDS: usize = 64;

/// Words kept as they are. A lane that never has more never pays for histograms.
const RAW_WORDS: usize = 128;

/// One recorder, and spare ones for workers that find it busy. A reader merges those into it.
pub(crate) struct Recorders {
    subject: Subject,
    /// The name that a recording gives these samples.
    pub(super) lane: Option<Arc<str>>,
    main: Mutex<Shard>,
    spare: OnceLock<Box<[CachePadded<Mutex<Shard>>]>>,
}

/// Whose samples they are.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    /// Its samples are also added up by kind.
    Pool,
    Lane,
}

impl Subject {
    fn new_recorder(self) -> Recorder {
        Recorder::new(match self {
            Self::Pool => Precision::Fine,
            Self::Lane => Precision::Coarse,
        })
    }
}

#[derive(Default)]
struct Shard {
    raw: Vec<u64>,
    decoded: Option<Box<Decoded>>,
}

struct Decoded {
    recorder: Recorder,
    kinds: ByKind<KindTally>,
}

impl Sink for Decoded {
    #[inline(always)]
    fn add(&mut self, entry: Entry, marks: Marks) {
        self.recorder.add(entry, marks);
        self.kinds.add(entry, marks);
    }
}

impl Decoded {
    fn add_words(&mut self, words: impl IntoIterator<Item = u64>, subject: Subject) {
        match subject {
            Subject::Pool => decode(words, self),
            Subject::Lane => decode(words, &mut self.recorder),
        }
    }

    fn take_kinds_of(&mut self, other: &mut Self) {
        (other.kinds)
            .take_changes(|kind, tally| self.kinds.change(kind).merge(&std::mem::take(tally)));
    }
}

impl Shard {
    fn add(&mut self, words: impl ExactSizeIterator<Item = u64>, subject: Subject) {
        if self.decoded.is_none() && self.raw.len() + words.len() <= RAW_WORDS {
            return self.raw.extend(words);
        }
        self.decoded(subject).add_words(words, subject);
    }

    fn decoded(&mut self, subject: Subject) -> &mut Decoded {
        self.decoded.get_or_insert_with(|| {
            let mut decoded = Box::new(Decoded {
                recorder: subject.new_recorder(),
                kinds: ByKind::default(),
            });
            decoded.add_words(std::mem::take(&mut self.raw), subject);
            decoded
        })
    }
}

impl Recorders {
    pub(super) fn new(subject: Subject) -> Self {
        Self {
            subject,
            lane: None,
            main: Mutex::default(),
            spare: OnceLock::new(),
        }
    }

    /// `thread` spreads the callers over the spare shards.
    pub(super) fn add(&self, words: impl ExactSizeIterator<Item = u64>, thread: usize) {
        let mut shard = self.main.try_lock().unwrap_or_else(|| {
            let spare = self
                .spare
                .get_or_init(|| (0..SPARE_SHARDS).map(|_| CachePadded::default()).collect());
            let nth = |nth: usize| &spare[(thread + nth) % SPARE_SHARDS];
            let free = (0..SPARE_SHARDS).find_map(|tries| nth(tries).try_lock());
            free.unwrap_or_else(|| nth(0).lock())
        });
        shard.add(words, self.subject);
    }

    /// For a thread that has no ring.
    pub(crate) fn add_sample(&self, sample: &Sample, marks: Marks) {
        let mut words = Vec::new();
        encode(sample, marks, |word| words.push(word));
        self.add(words.into_iter(), 0);
    }

    /// Looks at everything that was added before the call.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Recorder) -> T) -> T {
        let mut main = self.main.lock();
        for shard in self.spare.get().into_iter().flatten() {
            let Shard { raw, decoded } = std::mem::take(&mut *shard.lock());
            main.add(raw.into_iter(), self.subject);
            if let Some(mut spare) = decoded {
                let main = main.decoded(self.subject);
                main.recorder.merge(&spare.recorder);
                main.take_kinds_of(&mut spare);
            }
        }
        match &main.decoded {
            Some(decoded) => read(&decoded.recorder),
            None => {
                let mut recorder = self.subject.new_recorder();
                decode(main.raw.iter().copied(), &mut recorder);
                read(&recorder)
            }
        }
    }

    /// The same by kind. Sizing does it at every look, so the large histograms stay where they are.
    pub(super) fn read_kinds<T>(&self, read: impl FnOnce(&mut ByKind<KindTally>) -> T) -> T {
        let mut main = self.main.lock();
        let main = main.decoded(self.subject);
        for shard in self.spare.get().into_iter().flatten() {
            let mut shard = shard.lock();
            main.add_words(shard.raw.drain(..), self.subject);
            shard
                .decoded
                .iter_mut()
                .for_each(|it| main.take_kinds_of(it));
        }
        read(&mut main.kinds)
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use super::*;
    use crate::task::{Outcome, Progress};

    #[test]
    fn samples_that_went_to_a_spare_shard_are_read_once() {
        let recorders = Recorders::new(Subject::Pool);
        let add = |tasks: u64| {
            for time in 1..=tasks {
                let sample =
                    Progress::new(1).add(0, Some(time), Some(Outcome::Completed), 1 + time);
                recorders.add_sample(&sample, Marks::default());
            }
        };
        let mut expected = (0, 0);
        for tasks in [3, 1_000, 5] {
            add(tasks);
            let busy = recorders.main.lock();
            add(tasks);
            drop(busy);
            expected = (expected.0 + 2 * tasks, expected.1 + tasks * (tasks + 1));
            let records = recorders.read(Recorder::clone).into_records();
            let time = records.service_time.sum().as_nanos() as u64;
            assert_eq!((records.completed, time), expected);
            let runs = recorders.read_kinds(|kinds| kinds.get(0).unwrap().counts.runs);
            assert_eq!((runs.finished, runs.finished_time as u64), expected);
        }
    }
}
