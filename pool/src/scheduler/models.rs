//! loom's check of the protocols between the pool's threads.
//!
//! The protocol code is the real code. loom cannot see inside crossbeam, so a queue here is a
//! relaxed counter, which promises less than the real queues do. No timer runs: a lost wake-up is
//! a deadlock, which loom reports.

mod forks;
mod meter;
mod task;

use std::ops::RangeInclusive;
use std::sync::Arc;

use loom::thread;

use super::signals::{Signals, Urgency, Wakeups};
use super::workers::{Parker, Workers};
use crate::lane::{Admission, DEFAULT_LANE, Lanes, Lease, Listing, Request};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex};
use crate::task::{Call, Job, Origin, Run};

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(3);
    checker.check(model);
}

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
    injector: Queue,
    /// One worker's queue, and what the lanes know of it: under their lock, and without it.
    local: Queue,
    listing: Listing,
    lanes: Mutex<()>,
    has_stealable: AtomicBool,
    started: Mutex<usize>,
    has_started: Condvar,
    /// Controller threads that a notification has asked for.
    launches: AtomicUsize,
}

impl Wakeups for Model {
    fn signals(&self) -> &Signals {
        &self.signals
    }

    fn has_work(&self) -> bool {
        !self.injector.is_empty() || self.has_stealable.load(Relaxed)
    }

    fn wake_controller(&self) {
        if self.signals.controller.notify() {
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
            injector: Queue::default(),
            local: Queue::default(),
            listing: Listing::default(),
            lanes: Mutex::default(),
            has_stealable: AtomicBool::new(false),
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

    fn push_locally(&self, urgency: Urgency) {
        self.local.push();
        if self.listing.is_missing() {
            let lanes = self.lanes.lock();
            self.listing.set();
            self.has_stealable.store(true, Relaxed);
            drop(lanes);
            self.announce(urgency);
        } else if self.has_work() {
            self.announce_fenced(urgency);
        }
    }

    fn steal(&self) -> bool {
        let _lanes = self.lanes.lock();
        let has_stolen = self.has_stealable.load(Relaxed) && self.local.take();
        if self.listing.clear_if(|| self.local.is_empty()) {
            self.has_stealable.store(false, Relaxed);
        }
        has_stolen
    }

    /// The hard case: the submitter counts on a searcher that is about to give up.
    fn submit_behind_a_searcher(&self) {
        self.signals.workers.wake_one();
        self.submit();
    }

    /// The worker's loop. With `blocks`, its first run never ends.
    fn work(&self, blocks: bool) {
        let parker = Parker::for_this_thread();
        let take = || {
            (self.injector.take() || (self.has_stealable.load(Relaxed) && self.steal()))
                .then_some(())
        };
        while self.next_work(&parker, false, |_| take()).is_some() {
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
        model.injector.push();
        let parker = Parker::for_this_thread();
        assert!(model.next_work(&parker, true, |_| Some(())).is_none());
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
                model.signals.workers.end_thread()
            }
        });
        workers.set_target(1);
        let is_booked = workers.book_start(usize::MAX);
        assert!(!is_booked || has_ended.load(Relaxed));
        let asks_for_another = leaver.join().unwrap();
        assert!(is_booked || asks_for_another);
    });
}

#[test]
fn a_controller_that_is_leaving_looks_again_or_is_replaced() {
    check(|| {
        let model = Model::new(0..=1, 0);
        let Signals {
            controller,
            backlog,
            ..
        } = &model.signals;
        assert!(backlog.raise() && controller.notify());
        controller.wait(None);
        let waker = model.on_thread(Model::submit);
        let has_left = model.try_leave();
        if !has_left {
            controller.wait(None);
        }
        waker.join().unwrap();
        assert_eq!(model.launches.load(Relaxed), usize::from(has_left));
    });
}

#[test]
fn a_push_that_races_a_thief_unlisting_the_queue_ends_up_listed() {
    for was_listed in [false, true] {
        check(move || {
            let model = Model::new(1..=1, 1);
            if was_listed {
                model.push_locally(Urgency::Now);
                assert!(model.local.take());
            }
            let thief = model.on_thread(Model::steal);
            model.push_locally(Urgency::Now);
            assert!(thief.join().unwrap() || model.has_work());
        });
    }
}

#[test]
fn a_run_that_a_blocked_worker_kept_is_taken_by_its_peer() {
    check(|| {
        let model = Model::new(2..=2, 2);
        let peer = model.on_thread(|model| model.work(true));
        model.push_locally(Urgency::IfStranded);
        // The controller keeps watch only if it was asked to.
        if model.signals.watch.is_up() {
            model.keep_watch();
        }
        peer.join().unwrap();
    });
}

#[test]
fn a_shutdown_counts_every_task_that_got_into_an_inbox() {
    check(|| {
        let run = || Run {
            ready_at: 1,
            job: Job::Call(Call::new(|| (), Origin::here(), 0)),
        };
        let (mut lanes, key) = Lanes::new();
        let admission = lanes.admit(DEFAULT_LANE, &Request::plain(), 1);
        assert!(matches!(admission, Admission::Queue { .. }));
        lanes.push(DEFAULT_LANE, run());
        let submitter = thread::spawn(move || key.inbox.admit(1).map(|slot| slot.push(run(), 0)));
        lanes.close(1);
        let counted = (
            lanes.admissions(1).accepted.count,
            lanes.backlog(1).queued as u64,
        );
        let accepted = 1 + u64::from(submitter.join().unwrap().is_some());
        assert_eq!(counted, (accepted, accepted));
    });
}

#[test]
fn what_a_worker_does_as_its_lease_is_revoked_is_seen_or_reported() {
    check(|| {
        let lease = Arc::new(Lease::default());
        lease.grant(1);
        let worker = thread::spawn({
            let lease = Arc::clone(&lease);
            move || (!lease.count_start(true), lease.try_spend())
        });
        let (left, (started, _)) = (lease.revoke(), lease.counts());
        let (reports, has_spent) = worker.join().unwrap();
        assert!(started == 1 || reports);
        assert_eq!(left + usize::from(has_spent), 1);
    });
}
