//! The workers as a group: how many there are, who sleeps, who searches, and who retires.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::clock::{self, Nanos};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{self, AtomicBool, AtomicU8, AtomicUsize, Mutex, Thread};

const ASLEEP: u8 = 0;
const SEARCH: u8 = 1;
const RETIRE: u8 = 2;

/// The means to wake one worker.
pub(crate) struct Sleeper {
    signal: AtomicU8,
    thread: Thread,
}

impl Sleeper {
    pub(super) fn for_this_thread() -> Arc<Self> {
        Arc::new(Self {
            signal: AtomicU8::new(ASLEEP),
            thread: sync::current(),
        })
    }

    /// Waits for a signal. True means to search, and false that the worker has been retired.
    pub(super) fn wait(&self) -> bool {
        loop {
            match self.signal.load(Acquire) {
                ASLEEP => sync::park(),
                signal => return signal == SEARCH,
            }
        }
    }

    fn signal(&self, signal: u8) {
        self.signal.store(signal, Release);
        self.thread.unpark();
    }
}

/// Who will see work that has just been queued.
#[derive(PartialEq)]
pub(super) enum Cover {
    /// A searcher, who looks at every queue again when it stops searching.
    Searcher,
    Sleeper,
    Nobody,
}

#[derive(Clone, Debug)]
pub(crate) struct Headcount {
    /// Workers that can serve, asleep or not.
    pub ready: usize,
    pub starting: usize,
    /// How many there should be.
    pub target: usize,
    pub range: RangeInclusive<usize>,
    /// Nobody can submit any more, so a worker with nothing to do exits.
    pub is_winding_down: bool,
    worker_time: u128,
    counted_at: Nanos,
}

impl Headcount {
    /// The lifetimes of all workers up to `now`, summed.
    pub(crate) fn worker_time(&self, now: Nanos) -> u128 {
        self.worker_time + self.ready as u128 * u128::from(now.saturating_sub(self.counted_at))
    }

    fn set_ready(&mut self, ready: usize) {
        let now = clock::now();
        (self.worker_time, self.counted_at, self.ready) = (self.worker_time(now), now, ready);
    }
}

struct Roster {
    /// The latest to sleep is the first to wake, so the surplus stays at the front and retires.
    sleepers: VecDeque<Arc<Sleeper>>,
    count: Headcount,
    peak_awake: usize,
}

impl Roster {
    fn awake(&self) -> usize {
        self.count.ready - self.sleepers.len()
    }
}

pub(crate) struct Crew {
    searching: AtomicUsize,
    /// Mirrors of the roster, for the paths that must not lock.
    sleeping: AtomicUsize,
    has_surplus: CachePadded<AtomicBool>,
    roster: Mutex<Roster>,
}

impl Crew {
    pub(super) fn new(range: RangeInclusive<usize>) -> Self {
        let target = *range.start();
        let count = Headcount {
            ready: 0,
            starting: 0,
            target,
            range,
            is_winding_down: false,
            worker_time: 0,
            counted_at: 0,
        };
        Self {
            searching: AtomicUsize::new(0),
            sleeping: AtomicUsize::new(0),
            has_surplus: CachePadded::new(AtomicBool::new(false)),
            roster: Mutex::new(Roster {
                sleepers: VecDeque::new(),
                count,
                peak_awake: 0,
            }),
        }
    }

    pub(crate) fn headcount(&self) -> Headcount {
        self.roster.lock().count.clone()
    }

    pub(crate) fn is_anyone_awake(&self) -> bool {
        self.roster.lock().awake() > 0
    }

    /// The most workers that were awake at once since the last call.
    pub(super) fn take_peak_awake(&self) -> usize {
        let mut roster = self.roster.lock();
        let awake = roster.awake();
        std::mem::replace(&mut roster.peak_awake, awake).max(awake)
    }

    /// The caller must have fenced since it queued the work.
    #[inline]
    pub(super) fn cover(&self) -> Cover {
        if self.searching.load(Acquire) > 0 {
            Cover::Searcher
        } else if self.sleeping.load(Relaxed) > 0 {
            Cover::Sleeper
        } else {
            Cover::Nobody
        }
    }

    /// Makes a sleeper a searcher, unless there is a searcher by now. False if there is neither.
    pub(super) fn wake_one(&self) -> bool {
        let mut roster = self.roster.lock();
        if self.searching.load(Relaxed) > 0 {
            return true;
        }
        let Some(sleeper) = roster.sleepers.pop_back() else {
            return false;
        };
        self.searching.fetch_add(1, Release);
        roster.peak_awake = roster.peak_awake.max(roster.awake());
        self.publish(&roster);
        drop(roster);
        sleeper.signal(SEARCH);
        true
    }

    pub(super) fn stop_searching(&self) {
        self.searching.fetch_sub(1, Release);
    }

    /// Lists the worker as asleep, or retires it and returns false. It must then look once more.
    pub(super) fn rest(&self, sleeper: &Arc<Sleeper>, was_searching: bool) -> bool {
        let mut roster = self.roster.lock();
        let Headcount {
            ready,
            target,
            is_winding_down,
            ..
        } = roster.count;
        let stays = ready <= target && !is_winding_down;
        if stays {
            sleeper.signal.store(ASLEEP, Relaxed);
            roster.sleepers.push_back(Arc::clone(sleeper));
        } else {
            roster.count.set_ready(ready - 1);
        }
        self.publish(&roster);
        if was_searching {
            self.stop_searching();
        }
        stays
    }

    #[inline]
    pub(super) fn has_surplus(&self) -> bool {
        self.has_surplus.load(Relaxed)
    }

    /// Retires the calling worker if it insists, or if there are still too many.
    pub(super) fn retire(&self, insists: bool) -> bool {
        let mut roster = self.roster.lock();
        let Headcount { ready, target, .. } = roster.count;
        let retires = insists || ready > target;
        if retires {
            roster.count.set_ready(ready - 1);
            self.publish(&roster);
        }
        retires
    }

    /// Books the start of one worker, if there are too few. A pool that winds down keeps no
    /// minimum: it has workers only for the runs `at_hand`.
    pub(super) fn book_start(&self, at_hand: usize) -> bool {
        let count = &mut self.roster.lock().count;
        let wanted = if count.is_winding_down {
            count.target.min(at_hand)
        } else {
            count.target
        };
        let is_short = count.ready + count.starting < wanted;
        count.starting += usize::from(is_short);
        is_short
    }

    /// Ends a booked start. A worker that is ready looks at the queues before it first sleeps.
    pub(super) fn end_start(&self, is_ready: bool) {
        let mut roster = self.roster.lock();
        roster.count.starting -= 1;
        let ready = roster.count.ready + usize::from(is_ready);
        roster.count.set_ready(ready);
        self.publish(&roster);
    }

    /// Sets the target, within the range. Surplus sleepers retire now, and others after their run.
    pub(crate) fn set_target(&self, target: usize) {
        self.change(|count| count.target = target);
    }

    pub(super) fn set_range(&self, range: RangeInclusive<usize>) {
        self.change(|count| count.range = range);
    }

    pub(super) fn wind_down(&self) {
        self.change(|count| count.is_winding_down = true);
    }

    fn change(&self, change: impl FnOnce(&mut Headcount)) {
        let mut roster = self.roster.lock();
        let Roster {
            sleepers, count, ..
        } = &mut *roster;
        change(count);
        count.target = count.target.clamp(*count.range.start(), *count.range.end());
        let surplus = count.ready.saturating_sub(if count.is_winding_down {
            0
        } else {
            count.target
        });
        let retired: Vec<_> = sleepers.drain(..surplus.min(sleepers.len())).collect();
        count.set_ready(count.ready - retired.len());
        self.publish(&roster);
        drop(roster);
        retired.iter().for_each(|sleeper| sleeper.signal(RETIRE));
    }

    fn publish(&self, roster: &Roster) {
        self.sleeping.store(roster.sleepers.len(), Relaxed);
        let has_surplus = roster.count.ready > roster.count.target;
        // Every worker reads this between runs, so its cache line is left alone when it can be.
        if self.has_surplus() != has_surplus {
            self.has_surplus.store(has_surplus, Relaxed);
        }
    }
}
