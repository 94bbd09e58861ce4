//! A pool's statistics: every worker's meter, and the tallies that their rings drain into.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use slab::Slab;

use super::distribution::Precision;
use super::encoding::{Entry, Sink, decode, encode, encode_sample};
use super::kind_tally::{Counts, KindCounts, KindTally, KindTimes};
use super::meter::Meter;
use super::recorder::Recorder;
use super::records::Records;
use super::sums::Admissions;
use super::tap::TapSlot;
use super::totals::Totals;
use crate::clock::{self, Nanos};
use crate::kind::{ByKind, KindId};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU64, Mutex, MutexGuard, rank};
use crate::task::{Marks, Sample};

pub(crate) struct Ledger {
    /// Only readers take it, and workers as they start and retire.
    books: Mutex<Books, { rank::BOOKS }>,
    /// A ring drains into the first that is free, so workers do not wait for each other. Each is
    /// made at its first use.
    shards: Box<[CachePadded<ShardSlot>]>,
    pub tap: TapSlot,
}

/// The meters, and the counts that readers have moved out of the shards.
#[derive(Default)]
pub(crate) struct Books {
    meters: Slab<Arc<Meter>>,
    /// Neither includes the runs in progress.
    pub total: Counts,
    pub kinds: ByKind<KindCounts>,
}

type ShardSlot = Mutex<Option<Box<Shard>>>;

struct Shard {
    recorder: Recorder,
    kinds: ByKind<KindTally>,
}

impl Sink for Shard {
    #[inline(always)]
    fn add(&mut self, entry: Entry, marks: Marks) {
        self.recorder.add(entry, marks);
        self.kinds.add(entry, marks);
    }
}

impl Books {
    pub(crate) fn meters(&self) -> impl Iterator<Item = &Meter> {
        self.meters.iter().map(|(_, meter)| &**meter)
    }
}

impl Ledger {
    pub(crate) fn new(cores: usize) -> Self {
        Self {
            books: Mutex::default(),
            // One more for a thread that is preempted while it has one.
            shards: (0..=cores).map(|_| CachePadded::default()).collect(),
            tap: TapSlot::default(),
        }
    }

    /// Returns the key for [`Self::remove_meter`].
    pub(crate) fn add_meter(&self, meter: Arc<Meter>) -> usize {
        self.books.lock().meters.insert(meter)
    }

    pub(crate) fn remove_meter(&self, key: usize) {
        let mut books = self.books.lock();
        self.drain(&books.meters.remove(key));
    }

    /// Records a sample of the worker that owns `meter`.
    #[inline(always)]
    pub(crate) fn record(&self, meter: &Meter, sample: &Sample, marks: Marks) {
        meter.ring.push(
            #[inline(always)]
            |ring| encode_sample(sample, marks, |word| ring.put(word)),
            |words| self.add_ring(words),
        );
    }

    /// The same for anything else that the worker knows of a kind.
    #[inline(always)]
    pub(crate) fn note(&self, meter: &Meter, kind: KindId, entry: Entry) {
        meter.ring.push(
            #[inline(always)]
            |ring| encode(entry, Marks::of(kind), &mut |word| ring.put(word)),
            |words| self.add_ring(words),
        );
    }

    /// Records a sample without a ring, which could not carry its lane's name to a recording.
    #[inline(never)]
    pub(crate) fn record_directly(&self, sample: &Sample, marks: Marks, lane: Option<Arc<str>>) {
        let mut words = Vec::new();
        encode_sample(sample, marks, |word| words.push(word));
        self.add(words.iter().copied(), lane);
    }

    pub(crate) fn drain(&self, meter: &Meter) {
        meter.ring.drain(|words| self.add_ring(words));
    }

    #[inline(never)]
    fn add_ring(&self, words: &[AtomicU64]) {
        self.add(words.iter().map(|word| word.load(Relaxed)), None);
    }

    fn add(&self, words: impl ExactSizeIterator<Item = u64> + Clone, lane: Option<Arc<str>>) {
        self.tap.copy(words.clone(), lane);
        let free = self.shards.iter().find_map(|shard| shard.try_lock());
        let mut shard = free.unwrap_or_else(|| self.shards[0].lock());
        let shard = shard.get_or_insert_with(|| {
            Box::new(Shard {
                recorder: Recorder::new(Precision::Fine),
                kinds: ByKind::default(),
            })
        });
        decode(words, &mut **shard);
    }

    /// The meters, for reading runs in progress. The counts may be stale.
    pub(crate) fn books(&self) -> MutexGuard<'_, Books, { rank::BOOKS }> {
        self.books.lock()
    }

    /// The counts of all that was recorded before the call.
    ///
    /// A run leaves its meter before it is recorded. So if the meters are read after this, a run
    /// that is just ending may be in neither, but it is never in both.
    pub(crate) fn gather(&self) -> MutexGuard<'_, Books, { rank::BOOKS }> {
        let mut books = self.books.lock();
        books.meters().for_each(|meter| self.drain(meter));
        self.visit_shards(|shard| {
            shard.kinds.take_changes(|kind, tally| {
                let unread = std::mem::take(&mut tally.unread);
                books.total.append(&unread.counts);
                books.kinds.change(kind).append(unread);
            });
        });
        books
    }

    /// The histograms of these kinds, as of the last [`Self::gather`] or later.
    pub(crate) fn times_of(
        &self,
        kinds: impl ExactSizeIterator<Item = KindId> + Clone,
    ) -> Vec<KindTimes> {
        let mut all = vec![KindTimes::default(); kinds.len()];
        self.visit_shards(|shard| {
            for (kind, times) in kinds.clone().zip(&mut all) {
                if let Some(tally) = shard.kinds.get(kind) {
                    tally.queue_wait.add_to(&mut times.queue_wait);
                    tally.service_time.add_to(&mut times.service_time);
                }
            }
        });
        all
    }

    pub(crate) fn count_runs(&self) -> u64 {
        self.books()
            .meters()
            .filter_map(Meter::run_in_progress)
            .count() as u64
    }

    /// Tasks accepted and not done with. Zero means that at some moment in the call there were none,
    /// because ends are read before acceptances, and a task is accepted before it ends.
    pub(crate) fn unfinished(&self, admissions: impl FnOnce() -> Admissions) -> u64 {
        let ended = self.gather().total.ended;
        let books = self.gather();
        let serving = books.meters().filter(|meter| meter.is_serving()).count();
        let children = books.total.accepted.count;
        drop(books);
        (children + admissions().accepted.count - ended).max(serving as u64)
    }

    /// Everything so far, and the time that it is true of.
    pub(crate) fn totals(&self, admissions: impl FnOnce() -> Admissions) -> (Totals, Nanos) {
        drop(self.gather());
        let mut records = Records::new(Precision::Fine);
        self.visit_shards(|shard| shard.recorder.add_to(&mut records));

        let books = self.gather();
        let mut counts = books.total;
        let running = books.meters().filter_map(Meter::run_in_progress);
        running.for_each(|run| counts.add_in_progress(&run));
        drop(books);
        let (admissions, now) = (admissions(), clock::now());
        let totals = counts.totals(records, admissions, now);
        (totals, now)
    }

    fn visit_shards(&self, mut visit: impl FnMut(&mut Shard)) {
        for shard in &self.shards {
            shard.lock().as_deref_mut().map(&mut visit);
        }
    }
}
