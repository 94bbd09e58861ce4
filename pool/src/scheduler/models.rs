//! loom's check of the sleep, wake, retire and shutdown protocols.
//!
//! The protocol code is the real code. loom cannot see inside crossbeam, so a queue here is a
//! relaxed counter, which promises less than the real queues do. No timer runs: a lost wake-up is
//! a deadlock, which loom reports.

use std::ops::RangeInclusive;
use std::sync::Arc;

use loom::thread;

use super::crew::{Crew, Sleeper};
use super::door::Door;
use super::signals::{Signals, Urgency, Wakeups};
use super::stock::{Shelf, Stock};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex};

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}

#[derive(Default)]
struct Queue {
    pushed: AtomicUsize,
    taken: AtomicUsize,
    is_listed: AtomicBool,
}

impl Queue {
    fn push(&self) {
        self.pushed.fetch_add(1, Relaxed);
    }

    fn take(&self) -> bool {
        let next = |taken| (taken < self.pushed.load(Relaxed)).then_some(taken + 1);
        self.taken.fetch_update(Relaxed, Relaxed, next).is_ok()
    }
}

impl Shelf for Queue {
    fn is_empty(&self) -> bool {
        self.taken.load(Relaxed) >= self.pushed.load(Relaxed)
    }

    fn is_listed(&self) -> &AtomicBool {
        &self.is_listed
    }
}

struct Model {
    signals: Signals,
    injector: Queue,
    stock: Stock<Queue>,
    started: Mutex<usize>,
    has_started: Condvar,
    /// Controller threads that a ring has asked for.
    launches: AtomicUsize,
}

impl Wakeups for Model {
    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn has_work(&self) -> bool {
        !self.injector.is_empty() || self.stock.find(|_| true).is_some()
    }

    fn ring(&self) {
        if self.signals.bell.ring() {
            self.launches.fetch_add(1, Relaxed);
        }
    }
}

impl Model {
    fn new(range: RangeInclusive<usize>, workers: usize) -> Arc<Self> {
        let crew = Crew::new(range);
        crew.set_target(workers);
        while crew.book_start(usize::MAX) {
            crew.end_start(true);
        }
        Arc::new(Self {
            signals: Signals::new(crew),
            injector: Queue::default(),
            stock: Stock::new(),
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
        self.injector.push();
        self.announce(Urgency::Now);
    }

    /// The hard case: the submitter counts on a searcher that is about to give up.
    fn submit_behind_a_searcher(&self) {
        self.signals.crew.wake_one();
        self.submit();
    }

    /// The worker's loop. With `blocks`, its first run never ends.
    fn work(&self, blocks: bool) {
        let sleeper = Sleeper::for_this_thread();
        let take = || {
            (self.injector.take() || self.stock.find(|_| true).is_some_and(|queue| queue.take()))
                .then_some(())
        };
        while self.next_run(&sleeper, false, |_| take()).is_some() {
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
    fn assert_served_or_rung(&self) {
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
        model.signals.crew.wind_down();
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
        model.injector.push();
        let sleeper = Sleeper::for_this_thread();
        assert!(model.next_run(&sleeper, true, |_| Some(())).is_none());
        peer.join().unwrap();
        assert_eq!(model.signals.crew.headcount().ready, 1);
    });
}

#[test]
fn shrinking_to_zero_as_a_task_arrives_serves_it_or_rings() {
    check(|| {
        let model = Model::new(0..=1, 1);
        let worker = model.on_thread(|model| model.work(false));
        let submitter = model.on_thread(Model::submit_behind_a_searcher);
        model.signals.crew.set_target(0);
        worker.join().unwrap();
        submitter.join().unwrap();
        assert_eq!(model.signals.crew.headcount().ready, 0);
        model.assert_served_or_rung();
    });
}

#[test]
fn a_wake_up_as_the_pool_ends_is_served_or_rings() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let worker = model.on_thread(|model| model.work(false));
        let waker = model.on_thread(Model::submit_behind_a_searcher);
        model.signals.crew.wind_down();
        worker.join().unwrap();
        waker.join().unwrap();
        model.assert_served_or_rung();
    });
}

#[test]
fn a_controller_that_is_leaving_looks_again_or_is_replaced() {
    check(|| {
        let model = Model::new(0..=1, 0);
        let Signals { bell, backlog, .. } = &model.signals;
        assert!(backlog.raise() && bell.ring());
        bell.wait(None);
        let waker = model.on_thread(Model::submit);
        let has_left = model.try_leave();
        if !has_left {
            bell.wait(None);
        }
        waker.join().unwrap();
        assert_eq!(model.launches.load(Relaxed), usize::from(has_left));
    });
}

#[test]
fn a_push_that_races_a_thief_striking_the_deque_off_stays_listed() {
    check(|| {
        let model = Model::new(1..=1, 1);
        let deque = Arc::new(Queue::default());
        model.stock.restock(&deque);
        let thief = model.on_thread(|model| model.stock.find(|_| true).is_some());
        deque.push();
        model.stock.restock(&deque);
        thief.join().unwrap();
        assert!(model.has_work());
    });
}

#[test]
fn a_run_that_a_blocked_worker_kept_is_taken_by_its_peer() {
    check(|| {
        let model = Model::new(2..=2, 2);
        let peer = model.on_thread(|model| model.work(true));
        let deque = Arc::new(Queue::default());
        deque.push();
        model.stock.restock(&deque);
        model.announce_fenced(Urgency::IfStranded);
        // The controller keeps watch only if it was asked to.
        if model.signals.watch.is_up() {
            model.keep_watch();
        }
        peer.join().unwrap();
    });
}

#[test]
fn a_shutdown_counts_every_task_that_got_through_the_door() {
    check(|| {
        let door = Arc::new(Door::default());
        let submitter = thread::spawn({
            let door = Arc::clone(&door);
            move || door.enter(1, false)
        });
        door.close();
        let counted = door.accepted().count;
        assert_eq!(counted, u64::from(submitter.join().unwrap()));
    });
}
