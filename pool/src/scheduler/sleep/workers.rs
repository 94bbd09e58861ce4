//! The workers as a group: how many there are, who sleeps, who searches, and who retires.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};

use crossbeam_utils::CachePadded;

use crate::clock::{self, Nanos};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{self, AtomicBool, AtomicU8, AtomicUsize, Mutex, MutexGuard, Thread};

const ASLEEP: u8 = 0;
const SEARCH: u8 = 1;
const RETIRE: u8 = 2;

/// The means to wake one worker.
pub(crate) struct Parker {
    signal: AtomicU8,
    thread: Thread,
    /// Takes the place of `thread` once the worker waits on the reactor.
    waker: OnceLock<Waker>,
}

impl Parker {
    pub(crate) fn for_this_thread() -> Arc<Self> {
        Arc::new(Self {
            signal: AtomicU8::new(ASLEEP),
            thread: sync::current(),
            waker: OnceLock::new(),
        })
    }

    /// Call before the worker next sleeps.
    pub(crate) fn wake_through(&self, waker: &Waker) {
        self.waker.get_or_init(|| waker.clone());
    }

    /// True means to search, and false that the worker has been retired.
    pub(crate) fn poll(&self) -> Poll<bool> {
        match self.signal.load(Acquire) {
            ASLEEP => Poll::Pending,
            signal => Poll::Ready(signal == SEARCH),
        }
    }

    pub(crate) fn wait(&self) -> bool {
        loop {
            match self.poll() {
                Poll::Pending => sync::park(),
                Poll::Ready(stays) => return stays,
            }
        }
    }

    fn signal(&self, signal: u8) {
        self.signal.store(signal, Release);
        match self.waker.get() {
            Some(waker) => waker.wake_by_ref(),
            None => self.thread.unpark(),
        }
    }
}

/// Who will see work that has just been queued.
#[derive(PartialEq)]
pub(crate) enum Available {
    /// A searcher, who looks at every queue again when it stops searching.
    Searcher,
    Sleeper,
    Nobody,
}

#[derive(Clone, Debug)]
pub(crate) struct WorkerCount {
    /// Workers that can serve, asleep or not.
    pub ready: usize,
    pub starting: usize,
    /// Those in a start hook that seems to hang. Others are started in their place.
    pub given_up: usize,
    /// Those that count against the maximum: all from their booking until their thread's end.
    pub threads: usize,
    /// How many there should be.
    pub target: usize,
    pub range: RangeInclusive<usize>,
    /// Nobody can submit any more, so a worker with nothing to do exits.
    pub is_winding_down: bool,
    worker_time: u128,
    counted_at: Nanos,
}

impl WorkerCount {
    /// The lifetimes of all workers up to `now`, summed.
    pub(crate) fn worker_time(&self, now: Nanos) -> u128 {
        self.worker_time + self.ready as u128 * u128::from(now.saturating_sub(self.counted_at))
    }

    pub(crate) fn has_room(&self) -> bool {
        self.threads < *self.range.end()
    }

    /// Whether it should start more workers than it has begun to.
    pub(crate) fn is_short(&self) -> bool {
        self.ready + self.starting < self.target && !self.is_winding_down
    }

    fn set_ready(&mut self, ready: usize) {
        let now = clock::now();
        (self.worker_time, self.counted_at, self.ready) = (self.worker_time(now), now, ready);
    }
}

struct State {
    /// The latest to sleep is the first to wake, so the surplus stays at the front and retires.
    sleepers: VecDeque<Arc<Parker>>,
    count: WorkerCount,
    peak_awake: usize,
}

impl State {
    fn awake(&self) -> usize {
        self.count.ready - self.sleepers.len()
    }
}

pub(crate) struct Workers {
    searching: AtomicUsize,
    /// Mirrors of the state, for the paths that must not lock.
    sleeping: AtomicUsize,
    has_surplus: CachePadded<AtomicBool>,
    state: Mutex<State>,
}

impl Workers {
    pub(crate) fn new(range: RangeInclusive<usize>) -> Self {
        let target = *range.start();
        let count = WorkerCount {
            ready: 0,
            starting: 0,
            given_up: 0,
            threads: 0,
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
            state: Mutex::new(State {
                sleepers: VecDeque::new(),
                count,
                peak_awake: 0,
            }),
        }
    }

    pub(crate) fn count(&self) -> WorkerCount {
        self.state.lock().count.clone()
    }

    pub(crate) fn is_anyone_awake(&self) -> bool {
        self.state.lock().awake() > 0
    }

    /// The most workers that were awake at once since the last call.
    pub(crate) fn take_peak_awake(&self) -> usize {
        let mut state = self.state.lock();
        let awake = state.awake();
        std::mem::replace(&mut state.peak_awake, awake).max(awake)
    }

    /// The caller must have fenced since it queued the work.
    #[inline]
    pub(crate) fn available(&self) -> Available {
        if self.searching.load(Acquire) > 0 {
            Available::Searcher
        } else if self.sleeping.load(Relaxed) > 0 {
            Available::Sleeper
        } else {
            Available::Nobody
        }
    }

    /// Makes a sleeper a searcher, unless there is a searcher by now. False if there is neither.
    pub(crate) fn wake_one(&self) -> bool {
        let state = self.state.lock();
        let latest = state.sleepers.len().checked_sub(1);
        self.searching.load(Relaxed) > 0 || self.wake_at(state, latest)
    }

    /// Makes this worker a searcher, unless it has been woken or retired.
    pub(crate) fn wake(&self, parker: &Arc<Parker>) {
        let state = self.state.lock();
        let place = state
            .sleepers
            .iter()
            .rposition(|it| Arc::ptr_eq(it, parker));
        self.wake_at(state, place);
    }

    fn wake_at(&self, mut state: MutexGuard<'_, State>, place: Option<usize>) -> bool {
        let Some(parker) = place.and_then(|place| state.sleepers.remove(place)) else {
            return false;
        };
        self.searching.fetch_add(1, Release);
        state.peak_awake = state.peak_awake.max(state.awake());
        self.publish(&state);
        drop(state);
        parker.signal(SEARCH);
        true
    }

    pub(crate) fn stop_searching(&self) {
        self.searching.fetch_sub(1, Release);
    }

    /// Lists the worker as asleep, or retires it and returns false. It must then look once more.
    pub(crate) fn sleep(&self, parker: &Arc<Parker>, was_searching: bool) -> bool {
        let mut state = self.state.lock();
        let WorkerCount {
            ready,
            target,
            is_winding_down,
            ..
        } = state.count;
        let stays = ready <= target && !is_winding_down;
        if stays {
            parker.signal.store(ASLEEP, Relaxed);
            state.sleepers.push_back(Arc::clone(parker));
        } else {
            state.count.set_ready(ready - 1);
        }
        self.publish(&state);
        if was_searching {
            self.stop_searching();
        }
        stays
    }

    #[inline]
    pub(crate) fn has_surplus(&self) -> bool {
        self.has_surplus.load(Relaxed)
    }

    /// Retires the calling worker if it insists, or if there are still too many.
    pub(crate) fn retire(&self, insists: bool) -> bool {
        let mut state = self.state.lock();
        let WorkerCount { ready, target, .. } = state.count;
        let retires = insists || ready > target;
        if retires {
            state.count.set_ready(ready - 1);
            self.publish(&state);
        }
        retires
    }

    /// Books the start of one worker, if there are too few. A pool that winds down keeps no
    /// minimum: it has workers only for the runs `at_hand`.
    pub(crate) fn book_start(&self, at_hand: usize) -> bool {
        let count = &mut self.state.lock().count;
        let wanted = if count.is_winding_down {
            count.target.min(at_hand)
        } else {
            count.target
        };
        let is_booked = count.ready + count.starting < wanted && count.has_room();
        count.starting += usize::from(is_booked);
        count.threads += usize::from(is_booked);
        is_booked
    }

    /// Raises the target for one more worker, unless one is starting or the maximum is reached.
    pub(crate) fn want_one_more(&self) -> bool {
        let mut state = self.state.lock();
        let wants = state.count.starting == 0 && state.count.has_room();
        if wants {
            state.count.target = state.count.target.max(state.count.ready + 1);
            self.publish(&state);
        }
        wants
    }

    pub(crate) fn give_up_start(&self) {
        let count = &mut self.state.lock().count;
        (count.starting, count.given_up) = (count.starting - 1, count.given_up + 1);
    }

    /// Undoes [`Self::give_up_start`], for a hook that has returned after all.
    pub(crate) fn resume_start(&self) {
        let count = &mut self.state.lock().count;
        (count.starting, count.given_up) = (count.starting + 1, count.given_up - 1);
    }

    /// Frees a booking's place under the maximum.
    pub(crate) fn end_thread(&self) {
        self.state.lock().count.threads -= 1;
    }

    /// Ends a booked start. A worker that is ready looks at the queues before it first sleeps.
    pub(crate) fn end_start(&self, is_ready: bool) {
        let mut state = self.state.lock();
        state.count.starting -= 1;
        let ready = state.count.ready + usize::from(is_ready);
        state.count.set_ready(ready);
        self.publish(&state);
    }

    /// Sets the target, within the range. Surplus sleepers retire now, and others after their run.
    pub(crate) fn set_target(&self, target: usize) {
        self.change(|count| count.target = target);
    }

    pub(crate) fn set_range(&self, range: RangeInclusive<usize>) {
        self.change(|count| count.range = range);
    }

    pub(crate) fn wind_down(&self) {
        self.change(|count| count.is_winding_down = true);
    }

    fn change(&self, change: impl FnOnce(&mut WorkerCount)) {
        let mut state = self.state.lock();
        let State {
            sleepers, count, ..
        } = &mut *state;
        change(count);
        count.target = count.target.clamp(*count.range.start(), *count.range.end());
        let surplus = count.ready.saturating_sub(if count.is_winding_down {
            0
        } else {
            count.target
        });
        let retired: Vec<_> = sleepers.drain(..surplus.min(sleepers.len())).collect();
        count.set_ready(count.ready - retired.len());
        self.publish(&state);
        drop(state);
        retired.iter().for_each(|parker| parker.signal(RETIRE));
    }

    fn publish(&self, state: &State) {
        self.sleeping.store(state.sleepers.len(), Relaxed);
        let has_surplus = state.count.ready > state.count.target;
        // Every worker reads this between runs, so its cache line is left alone when it can be.
        if self.has_surplus() != has_surplus {
            self.has_surplus.store(has_surplus, Relaxed);
        }
    }
}
