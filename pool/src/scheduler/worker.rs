//! A worker's loop: get a slice of a lane, serve it, and sleep when there is none.

use std::rc::Rc;
use std::sync::Arc;

use super::signals::{Urgency, Wakeups};
use super::states::States;
use super::workers::Parker;
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::lane::{DEFAULT_LANE, LocalQueue, SLICE_TIME, Slice};
use crate::stats::Meter;
use crate::task::{Job, Run};

/// A worker looks up from its own runs at every tick: after this time, or this many runs.
const TICK_TIME: Nanos = 100_000;
const TICK_RUNS: u32 = 256;

/// How often in a row a future that woke itself is polled again at once, before it is queued.
const REPOLLS: u32 = 15;

/// The least time between two batches of quick runs, if the first emptied the lanes. A worker
/// that kept up with a submitter run by run would slow them both.
const BATCH_PAUSE: Nanos = 15_000;

struct Worker<'a> {
    context: &'a Context,
    shared: &'a Arc<Shared>,
    local: &'a LocalQueue,
    tick_at: Nanos,
    runs_until_tick: u32,
    /// It left runs in the lanes when it last took some, so they are no news until `tick_at`.
    has_seen_backlog: bool,
}

/// A worker that the lanes and the statistics know of.
pub(super) struct Enrolled {
    local: LocalQueue,
    key: usize,
}

pub(super) fn enrol(shared: &Arc<Shared>, thread_id: u32) -> Enrolled {
    let meter = Meter::new(thread_id);
    let key = shared.ledger.enrol(Arc::clone(&meter));
    let local = shared.lanes().add_worker(meter);
    Enrolled { local, key }
}

/// Serves the pool on this thread until the worker retires.
pub(super) fn work(shared: &Arc<Shared>, Enrolled { local, key }: Enrolled, states: &Rc<States>) {
    let context = &Context::new(shared, Some(local)).with_states(states);
    let local = context.local.as_ref().expect("it was just given");
    let mut worker = Worker {
        context,
        shared,
        local,
        tick_at: 0,
        runs_until_tick: 0,
        has_seen_backlog: false,
    };
    context.enter(|| worker.serve());
    shared.ledger.drain(local.meter());
    shared.lanes().remove_worker(local, clock::now());
    shared.hand_over();
    shared.ledger.retire(key);
}

impl Worker<'_> {
    fn serve(&mut self) {
        let (context, shared) = (self.context, self.shared);
        let parker = Parker::for_this_thread();
        shared.watch_for_stuck();
        while let Some(slice) = shared.next_work(&parker, context.must_retire.get(), |has_slept| {
            self.next_slice(has_slept)
        }) {
            self.serve_slice(slice);
        }
    }

    fn next_slice(&self, has_slept: bool) -> Option<Slice> {
        let (shared, local, last) = (self.shared, self.local, self.context.run.lane.get());
        if has_slept {
            shared.watch_for_stuck();
        }
        if last != DEFAULT_LANE {
            // A lane's statistics look only at the workers that serve it.
            shared.ledger.drain(local.meter());
        }
        let slice = shared.lanes().next_slice(local, clock::now());
        match &slice {
            None => shared.shutdown.note_progress(),
            // A worker that has slept hands over anyway.
            Some(_) if has_slept => {}
            Some(slice) if slice.lane == last => shared.announce_lanes(),
            // Its place in the last lane is free for another worker.
            Some(_) => shared.hand_over(),
        }
        slice
    }

    fn serve_slice(&mut self, slice: Slice) {
        let (context, shared, local) = (self.context, self.shared, self.local);
        (shared.ledger).set_lane(local.meter(), slice.lane, slice.recorders);
        context.run.lane.set(slice.lane);
        context.run.lane_key.replace(slice.lane_key);
        context.run.released_at.set(slice.released_at);
        context.run.was_quick.set(false);
        let length = SLICE_TIME.min(shared.settings.wait_target() / 4);
        self.has_seen_backlog = shared.queues.has_startable_in_lanes();
        let may_pause = local.has_batch() && !self.has_seen_backlog;
        if !local.is_empty() {
            context.announce_local(local, Urgency::IfStranded);
        }
        self.reset_tick(slice.began_at);
        match slice.first {
            Some(first) => {
                context.serve_first(first);
                self.requeue_yielded();
            }
            // One run at least, or a slice that is over at once would never start any.
            None => _ = self.serve_next(),
        }
        while self.serve_until_tick() && self.tick(slice.began_at + length) {}
        if may_pause && local.is_empty() {
            while (slice.began_at..slice.began_at + BATCH_PAUSE).contains(&clock::now()) {
                std::hint::spin_loop();
            }
        }
    }

    /// False if the slice has ended.
    #[inline(never)]
    fn serve_until_tick(&mut self) -> bool {
        while self.may_go_on() {
            if self.is_tick_due() {
                return true;
            }
            if !self.serve_next() {
                break;
            }
        }
        false
    }

    #[inline(always)]
    fn serve_next(&mut self) -> bool {
        let Some(run) = self.local.pop() else {
            return false;
        };
        if run.is_fresh() && !self.local.count_start() {
            self.context.report_counts();
        }
        self.runs_until_tick -= 1;
        self.context.serve(run, None);
        self.requeue_yielded();
        true
    }

    /// Deals with a future that was woken during the poll that has just ended.
    #[inline(always)]
    fn requeue_yielded(&mut self) {
        let (context, mut repolls) = (self.context, 0);
        while let Some(runnable) = context.yielded.take() {
            let ready_at = context.now.get();
            let gives_way = context.run.gives_way.take() && self.local.let_children_go_first();
            if gives_way || repolls == REPOLLS || self.is_tick_due() || !self.may_go_on() {
                let job = Job::Poll(runnable);
                return context.push_in_order(
                    self.local,
                    context.run.lane.get(),
                    Run { ready_at, job },
                );
            }
            (repolls, self.runs_until_tick) = (repolls + 1, self.runs_until_tick - 1);
            (self.shared.ledger).record_ready(self.local.meter(), runnable.metadata().kind);
            context.poll(runnable, ready_at, None);
        }
    }

    /// Sees to it that neither old children nor the lane's queue starve. False ends the slice.
    #[inline(never)]
    fn tick(&mut self, slice_ends_at: Nanos) -> bool {
        let (shared, local, now) = (self.shared, self.local, self.context.now.get());
        if local.is_empty() {
            return false;
        }
        if now >= self.tick_at {
            local.promote_oldest_child();
            self.context.announce_local(local, Urgency::IfStranded);
            self.reset_tick(now);
            self.has_seen_backlog = false;
        }
        self.runs_until_tick = TICK_RUNS;
        if now >= slice_ends_at {
            return false;
        }
        if self.has_seen_backlog || local.has_batch() || !shared.queues.has_startable_in_lanes() {
            return true;
        }
        let goes_on = shared.lanes().top_up(local, now);
        self.has_seen_backlog = shared.queues.has_startable_in_lanes();
        goes_on
    }

    fn reset_tick(&mut self, now: Nanos) {
        (self.tick_at, self.runs_until_tick) = (now + TICK_TIME, TICK_RUNS);
    }

    #[inline(always)]
    fn is_tick_due(&self) -> bool {
        self.runs_until_tick == 0 || self.context.now.get() >= self.tick_at
    }

    /// Without a lease, the lanes decide on every run.
    #[inline(always)]
    fn may_go_on(&self) -> bool {
        self.local.has_lease()
            && !self.context.must_retire.get()
            && !self.shared.signals.workers.has_surplus()
    }
}
