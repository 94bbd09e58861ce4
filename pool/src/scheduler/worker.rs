//! A worker's loop: take a run from the lanes, serve the direct runs that follow, and sleep when
//! there are none.

use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use super::context::Context;
use super::deque::Deque;
use super::enqueue::woken_run;
use super::shared::Shared;
use super::sleep::{Next, Parker, Urgency, Wakeups};
use super::states::States;
use crate::clock::{self, Nanos};
use crate::lane::{DEFAULT_LANE, Event, Start, Startable};
use crate::stats::{Entry, Meter};
use crate::task::{Job, Queued, Run};

/// A worker looks up from its own runs at every tick: after this time, or this many runs.
const TICK_TIME: Nanos = 100_000;
const TICK_RUNS: usize = 256;

/// How often in a row a future that woke itself is polled again at once, before it is queued.
const REPOLLS: u32 = 15;

struct Worker<'a> {
    context: &'a Context,
    shared: &'a Arc<Shared>,
    deque: &'a Deque,
    /// Its place is in the default lane and under no hold, so it may go on to direct runs.
    is_direct: bool,
    /// The count of recalls at its last visit to the lanes, and the runs that it has served since.
    recalls: usize,
    served: u64,
    batch: Vec<Run>,
    tick_at: Nanos,
    runs_until_tick: usize,
}

/// A worker that the lanes and the statistics know of.
pub(super) struct Enrolled {
    deque: Deque,
    meter_key: usize,
}

pub(super) fn enrol(shared: &Arc<Shared>, thread_id: u32) -> Enrolled {
    let meter = Meter::new(shared.lanes().add_worker(), thread_id);
    Enrolled {
        meter_key: shared.ledger.add_meter(Arc::clone(&meter)),
        deque: Deque::new(meter),
    }
}

/// Serves the pool on this thread until the worker retires.
pub(super) fn work(shared: &Arc<Shared>, enrolled: Enrolled, states: &Rc<States>) {
    let context = &Context::new(shared, Some(enrolled.deque)).with_states(states);
    let deque = context.deque.as_ref().expect("it was just given");
    let mut worker = Worker {
        context,
        shared,
        deque,
        is_direct: false,
        recalls: 0,
        served: 0,
        batch: Vec::new(),
        tick_at: 0,
        runs_until_tick: 0,
    };
    context.enter(|| worker.serve());

    // Before its number can be another worker's.
    shared.ledger.remove_meter(enrolled.meter_key);
    let (mut lanes, now) = (shared.lanes(), clock::now());
    lanes.leave(deque.meter().worker, worker.served, now);
    lanes.remove_worker(deque.meter().worker);
    lanes.put_back(deque.take_all(), now);
    shared.stealers.remove(deque);
    lanes.waiters.wake_all(Event::Progress);
}

impl Worker<'_> {
    fn serve(&mut self) {
        let (parker, mut is_searching) = (Parker::for_this_thread(), false);
        while !self.shared.reactor.is_used() {
            if !(self.serve_until_idle(&parker, is_searching) && parker.wait()) {
                return;
            }
            is_searching = true;
        }
        self.serve_with_reactor(&parker, is_searching);
    }

    /// The same loop, but the worker waits for events while it sleeps.
    fn serve_with_reactor(&mut self, parker: &Arc<Parker>, mut is_searching: bool) {
        let (context, shared, mut is_asleep) = (self.context, self.shared, false);
        shared.reactor.block_on(|waker| {
            parker.wake_through(waker);
            context.polling_reactor.take();
            loop {
                if is_asleep {
                    let Poll::Ready(stays) = parker.poll() else {
                        context.polling_reactor.set(Some(Arc::clone(parker)));
                        return Poll::Pending;
                    };
                    if !stays {
                        return Poll::Ready(());
                    }
                    // Its next task may block, and the watch then hands the reactor on.
                    shared.start_watch();
                    is_searching = true;
                }
                is_asleep = self.serve_until_idle(parker, is_searching);
                if !is_asleep {
                    return Poll::Ready(());
                }
            }
        });
    }

    /// True if the worker is then listed as asleep, and false if it has retired.
    fn serve_until_idle(&mut self, parker: &Arc<Parker>, mut is_searching: bool) -> bool {
        let (context, shared) = (self.context, self.shared);
        loop {
            let (was_searching, must_retire) =
                (std::mem::take(&mut is_searching), context.must_retire.get());
            let start = match shared.next_work(parker, was_searching, must_retire, || self.find()) {
                Next::Work(start) => start,
                Next::Sleep => return true,
                Next::Retire => return false,
            };
            shared.note_activity();
            self.runs_until_tick -= 1;
            self.served += 1;
            context.serve_start(start);
            self.requeue_yielded();
            if self.is_direct {
                self.serve_direct_runs();
            }
        }
    }

    /// The next run: from the lanes, the worker's own deque, or another's.
    fn find(&mut self) -> Option<Start> {
        let (shared, deque) = (self.shared, self.deque);
        loop {
            let may_steal = shared.startable() == Startable::Nothing && shared.stealers.have_runs();
            if let Some(start) = self.visit_lanes(may_steal || !deque.is_empty()) {
                return Some(start);
            }
            if !self.is_direct && deque.is_empty() {
                shared.stealers.remove(deque);
                return None;
            }
            if let Some(run) = self.is_direct.then(|| self.pop_or_steal()).flatten() {
                return Some(Start::direct(run));
            }
        }
    }

    /// Gives up the worker's place and takes the next.
    fn visit_lanes(&mut self, sees_direct_runs: bool) -> Option<Start> {
        let (shared, deque, worker) = (self.shared, self.deque, self.deque.meter().worker);
        let (now, mut lanes) = (clock::now(), shared.lanes());
        lanes.leave(worker, std::mem::take(&mut self.served), now);

        // Its own runs take their turn with the others, and may no longer be direct.
        let recalls = shared.notices.recalls.count();
        let was_recalled = std::mem::replace(&mut self.recalls, recalls) != recalls;
        let has_rivals = lanes.startable() == Startable::Others;
        if (has_rivals || was_recalled) && !deque.is_empty() {
            lanes.put_back(deque.take_all(), now);
        }
        let start = lanes.take(worker, now);
        self.is_direct = match &start {
            Some(start) => lanes.is_default_and_free(start.lane, start.run.kind),
            None => sees_direct_runs,
        };
        match start {
            Some(_) if self.is_direct && !has_rivals => lanes.take_batch(&mut self.batch, now),
            Some(_) => {}
            None if self.is_direct => lanes.enter_default_lane(worker, now),
            None => lanes.waiters.wake_all(Event::Progress),
        }
        let is_emptied = lanes.startable() == Startable::Nothing;
        drop(lanes);

        if !self.batch.is_empty() {
            self.push_batch();
        }
        self.tick_at = now + TICK_TIME;
        self.runs_until_tick = if is_emptied {
            TICK_RUNS
        } else {
            deque.batch_left() + 2
        };
        start
    }

    fn push_batch(&mut self) {
        // Another core wrote the tasks. Reading them together lets the cache misses overlap.
        for run in &self.batch {
            if let Job::Poll(runnable) = &run.job {
                std::hint::black_box((runnable.is_cancelled(), run.job.is_aborted()));
            }
        }
        self.deque.push_batch(self.batch.drain(..));
        self.context.announce_own(self.deque, Urgency::Now);
    }

    /// Serves the deque, and steals, until there is a reason to visit the lanes.
    #[inline(never)]
    fn serve_direct_runs(&mut self) {
        // One run at least, or a backlog of long runs in the lanes would starve the deque.
        let mut is_first = true;
        while self.may_go_on() && (is_first || !self.is_tick_due() || self.tick()) {
            let Some(run) = self.deque.pop().or_else(|| self.pop_or_steal()) else {
                return;
            };
            is_first = false;
            self.serve_one(run);
            self.requeue_yielded();
        }
    }

    #[inline(always)]
    fn serve_one(&mut self, run: Run) {
        self.runs_until_tick = self.runs_until_tick.saturating_sub(1);
        self.served += 1;
        self.context.serve(run, None);
    }

    /// Runs in the lanes are older than most in the deques, so it steals only if there are none.
    #[inline(never)]
    fn pop_or_steal(&self) -> Option<Run> {
        let (shared, deque) = (self.shared, self.deque);
        while !deque.is_empty() {
            if let Some(run) = deque.pop() {
                return Some(run);
            }
        }
        if shared.startable() != Startable::Nothing {
            return None;
        }
        let run = shared.stealers.steal(deque)?;
        if !deque.is_empty() {
            self.context.announce_own(deque, Urgency::Now);
        }
        self.context.run.was_quick.set(false);
        Some(run)
    }

    /// Deals with a future that was woken during the poll that has just ended.
    #[inline(always)]
    fn requeue_yielded(&mut self) {
        let (context, deque, mut repolls) = (self.context, self.deque, 0);
        while let Some(runnable) = context.yielded.take() {
            let gives_way = context.run.gives_way.take() && {
                deque.promote_oldest_child();
                !deque.is_empty()
            };
            if gives_way || repolls == REPOLLS || self.is_tick_due() || !self.may_go_on() {
                return context.push_woken(deque, runnable, context.now.get());
            }
            repolls += 1;
            let run = woken_run(runnable, context.now.get());
            self.shared
                .ledger
                .note(deque.meter(), run.kind, Entry::Woken);
            self.serve_one(run);
        }
    }

    /// Sees to it that neither old children nor the lanes starve. False sends it to the lanes.
    #[inline(never)]
    fn tick(&mut self) -> bool {
        let (deque, now) = (self.deque, self.context.now.get());
        if now >= self.tick_at {
            self.tick_at = now + TICK_TIME;
            if !deque.is_empty() {
                deque.promote_oldest_child();
                self.context.announce_own(deque, Urgency::IfStranded);
            }
        }
        self.runs_until_tick = match self.shared.startable() {
            Startable::Nothing => TICK_RUNS,
            Startable::OnlyDefault => deque.batch_left(),
            Startable::Others => 0,
        };
        self.runs_until_tick > 0
    }

    #[inline(always)]
    fn is_tick_due(&self) -> bool {
        self.runs_until_tick == 0 || self.context.now.get() >= self.tick_at
    }

    #[inline(always)]
    fn may_go_on(&self) -> bool {
        self.is_direct
            && self.shared.notices.recalls.count_after_run() == self.recalls
            && !self.context.must_retire.get()
            && !self.shared.signals.workers.has_surplus()
    }
}

impl Start {
    fn direct(run: Run) -> Self {
        Self {
            run,
            lane: DEFAULT_LANE,
            released_at: 0,
            verdict: None,
        }
    }
}
