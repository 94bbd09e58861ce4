//! How workers sleep and wake, and how work reaches the controller.
//!
//! loom cannot see inside crossbeam, so a queue here is a relaxed counter, which promises less than
//! the real queues do.

use std::ops::RangeInclusive;
use std::sync::Arc;

use loom::thread;

use super::check;
use crate::clock::Nanos;
use crate::scheduler::sleep::{Next, Parker, Signals, Urgency, Wakeups, Workers};
use crate::scheduler::timers::Duty;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex};

#[derive(Default)]
struct Queue {
    pushed: AtomicUsize,
    taken: AtomicUsize,
}

impl Queue {
    fn push(&self) {
        self.pushed.fetch_add(1, Relaxed);
    }

    fn take(&self) -> bool {
        let next = |taken| (taken < self.pushed.load(Relaxed)).then_some(taken + 1);
        self.taken.fetch_update(Relaxed, Relaxed, next).is_ok()
    }

    fn is_empty(&self) -> bool {
        self.taken.load(Relaxed) >= self.pushed.load(Relaxed)
    }
}

struct Model {
    signals: Signals,
    lanes: Queue,
    /// One worker's deque.
    deque: Queue,
    started: Mutex<usize>,
    has_started: Condvar,
    /// Controller threads that callers have claimed.
    launches: AtomicUsize,
}

impl Wakeups for Model {
    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn has_work_in_lanes(&self) -> bool {
        !self.lanes.is_empty()
    }

    fn has_work_in_deques(&self) -> bool {
        !self.deque.is_empty()
    }

    fn call_controller(&self, duty: Duty, at: Nanos) {
        if self.signals.timers.set_and_claim_thread(duty, at) {
            self.launches.fetch_add(1, Relaxed);
        }
    }
}

impl Model {
    fn new(range: RangeInclusive<usize>, target: usize) -> Arc<Self> {
        let workers = Workers::new(range);
        workers.set_target(target);
        while workers.book_start(usize::MAX) {
            workers.end_start(true);
        }
        Arc::new(Self {
            signals: Signals::new(workers),
            lanes: Queue::default(),
            deque: Queue::default(),
            started: Mutex::new(0),
            has_started: Condvar::default(),
            launches: AtomicUsize::new(0),
        })
    }

    fn on_thread<T: 'static>(
        self: &Arc<Self>,
        code: impl FnOnce(&Self) -> T + 'static,
    ) -> thread::JoinHandle<T> {
        let model = Arc::clone(self);
        thread::spawn(move || code(&model))
    }

    fn submit(&self) {
        self.lanes.push();
        self.announce(Urgency::Now);
    }

    /// The hard case: the submitter counts on a searcher that is about to give up.
    fn submit_behind_a_searcher(&self) {
        self.signals.workers.wake_one();
        self.submit();
    }

    /// The worker's loop. With `blocks`, its first run never ends.
    fn work(&self, blocks: bool) {
        let parker = Parker::for_this_thread();
        let take = || (self.lanes.take() || self.deque.take()).then_some(());
        let mut is_searching = false;
        loop {
            match self.next_work(&parker, std::mem::take(&mut is_searching), false, take) {
                Next::Work(()) => {}
                Next::Sleep if parker.wait() => {
                    is_searching = true;
                    continue;
                }
                _ => return,
            }
            *self.started.lock() += 1;
            self.has_started.notify_one();
            if blocks {
                return;
            }
        }
    }

    fn wait_until_started(&self, runs: usize) {
        let mut started = self.started.lock();
        while *started < runs {
            self.has_started.wait(&mut started);
        }
    }

    /// Work that is left must have been made known to the controller.
    fn assert_served_or_notified(&self) {
        assert!(
            !self.has_work() || (self.signals.backlog.is_up() && self.launches.load(Relaxed) == 1)
        );
    }
}

#[test]
fn a_submission_is_seen_by_a_worker_that_is_falling_asleep() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let worker = model.on_thread(|model| model.work(false));
        for round in 1..=2 {
            model.submit();
            model.wait_until_started(round);
        }
        model.signals.workers.wind_down();
        worker.join().unwrap();
    });
}

#[test]
fn a_searcher_that_finds_work_hands_the_search_on() {
    check(|| {
        let model = Model::new(2..=2, 2);
        let workers = [(); 2].map(|()| model.on_thread(|model| model.work(true)));
        model.submit();
        model.submit();
        workers
            .into_iter()
            .for_each(|worker| worker.join().unwrap());
        assert_eq!(*model.started.lock(), 2);
    });
}

#[test]
fn a_retiring_worker_leaves_its_work_to_the_one_that_stays() {
    check(|| {
        let model = Model::new(1..=2, 2);
        let peer = model.on_thread(|model| model.work(true));
        // A worker that requeues its own run in a lane announces nothing, as it expects to be back.
        model.lanes.push();
        let parker = Parker::for_this_thread();
        assert!(matches!(
            model.next_work(&parker, false, true, || Some(())),
            Next::Retire
        ));
        peer.join().unwrap();
        assert_eq!(model.signals.workers.count().ready, 1);
    });
}

#[test]
fn shrinking_to_zero_as_a_task_arrives_serves_it_or_notifies() {
    check(|| {
        let model = Model::new(0..=1, 1);
        let worker = model.on_thread(|model| model.work(false));
        let submitter = model.on_thread(Model::submit_behind_a_searcher);
        model.signals.workers.set_target(0);
        worker.join().unwrap();
        submitter.join().unwrap();
        assert_eq!(model.signals.workers.count().ready, 0);
        model.assert_served_or_notified();
    });
}

#[test]
fn a_wake_up_as_the_pool_ends_is_served_or_notifies() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let worker = model.on_thread(|model| model.work(false));
        let waker = model.on_thread(Model::submit_behind_a_searcher);
        model.signals.workers.wind_down();
        worker.join().unwrap();
        waker.join().unwrap();
        model.assert_served_or_notified();
    });
}

#[test]
fn a_place_under_the_maximum_passes_on_when_its_thread_has_ended() {
    check(|| {
        let model = Model::new(0..=1, 1);
        let workers = &model.signals.workers;
        workers.set_target(0);
        assert!(workers.retire(false));
        let has_ended = Arc::new(AtomicBool::new(false));
        let leaver = model.on_thread({
            let has_ended = Arc::clone(&has_ended);
            move |model| {
                has_ended.store(true, Relaxed);
                model.signals.workers.end_thread();
            }
        });
        workers.set_target(1);
        let is_booked = workers.book_start(usize::MAX);
        assert!(!is_booked || has_ended.load(Relaxed));
        leaver.join().unwrap();
        assert!(is_booked || workers.book_start(usize::MAX));
    });
}

#[test]
fn a_controller_that_is_leaving_looks_again_or_is_replaced() {
    check(|| {
        let model = Model::new(0..=1, 0);
        let Signals {
            timers, backlog, ..
        } = &model.signals;
        assert!(backlog.raise() && timers.set_and_claim_thread(Duty::Size, 0));
        timers.wait();
        let waker = model.on_thread(Model::submit);
        let has_left = model.try_leave();
        if !has_left {
            timers.wait();
        }
        waker.join().unwrap();
        assert_eq!(model.launches.load(Relaxed), usize::from(has_left));
    });
}

#[test]
fn a_run_that_a_blocked_worker_kept_is_taken_by_its_peer() {
    check(|| {
        let model = Model::new(2..=2, 2);
        let peer = model.on_thread(|model| model.work(true));
        model.deque.push();
        model.announce_in_deque(Urgency::IfStranded);
        assert!(model.signals.timers.wait().contains(&Duty::Watch));
        model.keep_watch();
        peer.join().unwrap();
    });
}

#[test]
fn a_watch_that_is_ending_sees_a_new_run_or_is_asked_for_again() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let Signals { timers, watch, .. } = &model.signals;
        assert!(watch.raise() && model.keep_watch());
        let worker = model.on_thread(|model| {
            model.deque.push();
            model.announce_in_deque(Urgency::IfStranded);
        });
        let goes_on = model.keep_watch();
        worker.join().unwrap();
        assert!(goes_on || timers.has(|duty| duty == Duty::Watch));
    });
}

#[test]
fn a_worker_that_wakes_itself_for_an_event_is_one_searcher() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let (workers, parker) = (&model.signals.workers, Parker::for_this_thread());
        assert!(workers.sleep(&parker, false));
        let submitter = model.on_thread(Model::submit);
        workers.wake(&parker);
        assert!(parker.wait());
        let first = model.next_work(&parker, true, false, || Some(()));
        submitter.join().unwrap();
        assert!(matches!(first, Next::Work(())));
        model.assert_served_or_notified();
    });
}
