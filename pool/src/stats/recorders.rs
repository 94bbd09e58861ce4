//! A pool's or a lane's histograms, which many workers can fill at once.

use std::sync::OnceLock;

use crossbeam_utils::CachePadded;

use super::distribution::Precision;
use super::encoding::{decode, encode};
use super::recorder::Recorder;
use crate::sync::Mutex;
use crate::task::Sample;

const SPARE_SHARDS: usize = 64;

/// Words kept as they are. A lane that never has more never pays for histograms.
const RAW_WORDS: usize = 128;

/// One recorder, and spare ones for workers that find it busy. A reader merges those into it.
pub(crate) struct Recorders {
    precision: Precision,
    main: Mutex<Shard>,
    spare: OnceLock<Box<[CachePadded<Mutex<Shard>>]>>,
}

#[derive(Default)]
struct Shard {
    raw: Vec<u64>,
    recorder: Option<Box<Recorder>>,
}

impl Shard {
    fn add(&mut self, words: impl ExactSizeIterator<Item = u64>, precision: Precision) {
        if self.recorder.is_none() && self.raw.len() + words.len() <= RAW_WORDS {
            return self.raw.extend(words);
        }
        decode(words, self.recorder(precision));
    }

    fn recorder(&mut self, precision: Precision) -> &mut Recorder {
        self.recorder.get_or_insert_with(|| {
            let mut recorder = Box::new(Recorder::new(precision));
            decode(std::mem::take(&mut self.raw), &mut recorder);
            recorder
        })
    }
}

impl Recorders {
    pub(super) fn new(precision: Precision) -> Self {
        Self {
            precision,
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
        shard.add(words, self.precision);
    }

    /// For a thread that has no ring.
    pub(crate) fn add_sample(&self, sample: &Sample) {
        let mut words = Vec::new();
        encode(sample, |word| words.push(word));
        self.add(words.into_iter(), 0);
    }

    /// Looks at everything that was added before the call.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Recorder) -> T) -> T {
        let mut main = self.main.lock();
        for shard in self.spare.get().into_iter().flatten() {
            let Shard { raw, recorder } = std::mem::take(&mut *shard.lock());
            main.add(raw.into_iter(), self.precision);
            recorder.inspect(|recorder| main.recorder(self.precision).merge(recorder));
        }
        match &main.recorder {
            Some(recorder) => read(recorder),
            None => {
                let mut recorder = Recorder::new(self.precision);
                decode(main.raw.iter().copied(), &mut recorder);
                read(&recorder)
            }
        }
    }
}

#[cfg(all(test, not(littlepool_loom)))]
mod tests {
    use super::*;
    use crate::task::{Outcome, Progress};

    #[test]
    fn samples_that_went_to_a_spare_shard_are_read_once() {
        let recorders = Recorders::new(Precision::Fine);
        let add = |tasks: u64| {
            for time in 1..=tasks {
                let sample =
                    Progress::new(1).add(0, Some(time), Some(Outcome::Completed), 1 + time);
                recorders.add_sample(&sample);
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
        }
    }
}
