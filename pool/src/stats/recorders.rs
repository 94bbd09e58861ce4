//! A pool's or a lane's histograms, which many workers can fill at once.

use std::sync::{Arc, LazyLock, OnceLock};

use crossbeam_utils::CachePadded;

use super::KindTally;
use super::distribution::Precision;
use super::encoding::{Entry, Sink, decode, encode};
use super::recorder::Recorder;
use crate::kind::ByKind;
use crate::sync::{Mutex, MutexGuard};
use crate::task::{Marks, Sample};

const SPARE_SHARDS: usize = 64;
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(SPARE_SHARDS, usize::from));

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

/// The part of each kind's tally that must be up to date.
#[derive(Clone, Copy)]
pub(crate) enum Detail {
    /// Sizing reads them at every look, so the histograms stay in their shards.
    Counts,
    Everything,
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
    recorder: Option<Box<Recorder>>,
    kinds: ByKind<KindTally>,
}

impl Sink for (&mut Recorder, &mut ByKind<KindTally>) {
    #[inline(always)]
    fn add(&mut self, entry: Entry, marks: Marks) {
        self.0.add(entry, marks);
        self.1.add(entry, marks);
    }
}

impl Shard {
    fn add(&mut self, words: impl ExactSizeIterator<Item = u64>, subject: Subject) {
        if self.recorder.is_none() && self.raw.len() + words.len() <= RAW_WORDS {
            return self.raw.extend(words);
        }
        self.decode_raw(subject);
        self.decode(words, subject);
    }

    fn decode_raw(&mut self, subject: Subject) {
        if !self.raw.is_empty() {
            let raw = std::mem::take(&mut self.raw);
            self.decode(raw, subject);
        }
    }

    fn decode(&mut self, words: impl IntoIterator<Item = u64>, subject: Subject) {
        let recorder = &mut **self
            .recorder
            .get_or_insert_with(|| subject.new_recorder().into());
        match subject {
            Subject::Pool => decode(words, &mut (recorder, &mut self.kinds)),
            Subject::Lane => decode(words, recorder),
        }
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
            // Each shard that is used has histograms of its own, so few cores keep to few shards.
            let nth = |nth: usize| &spare[(thread % *CORES + nth) % SPARE_SHARDS];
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

    /// The main shard, after it has taken what is wanted from each of the others.
    fn gather(&self, take: impl Fn(&mut Shard, &mut Shard)) -> MutexGuard<'_, Shard> {
        let mut main = self.main.lock();
        for shard in self.spare.get().into_iter().flatten() {
            let mut shard = shard.lock();
            main.add(std::mem::take(&mut shard.raw).into_iter(), self.subject);
            take(&mut main, &mut shard);
        }
        main
    }

    /// Looks at everything that was added before the call.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Recorder) -> T) -> T {
        let main = self.gather(|main, shard| {
            if let Some(spare) = shard.recorder.take() {
                main.decode_raw(self.subject);
                match &mut main.recorder {
                    Some(recorder) => recorder.merge(&spare),
                    None => main.recorder = Some(spare),
                }
            }
        });
        match &main.recorder {
            Some(recorder) => read(recorder),
            None => {
                let mut recorder = self.subject.new_recorder();
                decode(main.raw.iter().copied(), &mut recorder);
                read(&recorder)
            }
        }
    }

    /// The same by kind.
    pub(super) fn read_kinds<T>(
        &self,
        detail: Detail,
        read: impl FnOnce(&mut ByKind<KindTally>) -> T,
    ) -> T {
        let mut main = self.gather(|main, shard| match detail {
            Detail::Counts => shard.kinds.take_changes(|kind, tally| {
                (main.kinds.change(kind).counts).append(&std::mem::take(&mut tally.counts));
            }),
            Detail::Everything => {
                for (kind, tally) in std::mem::take(&mut shard.kinds).into_values() {
                    main.kinds.change(kind).merge(&tally);
                }
            }
        });
        main.decode_raw(self.subject);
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
            let runs = recorders.read_kinds(Detail::Counts, |it| it.get(0).unwrap().counts.runs);
            assert_eq!((runs.finished, runs.finished_time as u64), expected);
            let records = recorders.read(Recorder::clone).into_records();
            let time = records.service_time.sum().as_nanos() as u64;
            assert_eq!((records.completed, time), expected);
            let tally = recorders.read_kinds(Detail::Everything, |it| it.get(0).cloned().unwrap());
            assert_eq!(
                [tally.completed, tally.counts.runs.finished],
                [expected.0; 2]
            );
        }
    }
}
