//! A worker's loop: take a run, serve it, and sleep when there is none.

use std::sync::Arc;

use super::crew::Sleeper;
use super::job::Run;
use super::queues::Local;
use super::signals::{Urgency, Wakeups};
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::stats::Meter;

/// After this much time or this many runs, the next source in turn is asked first.
const TURN_TIME: Nanos = 50_000;
const TURN_RUNS: u32 = 61;

/// Slow workers empty their rings this often, so that a reader finds little to drain.
const DRAIN_INTERVAL: Nanos = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Own,
    Outside,
    Lanes,
    /// Any other worker's deque.
    Peers,
    /// Only the deque of a worker that is held up or has retired.
    Stranded,
}

const USUAL_ORDER: [Source; 4] = [Source::Own, Source::Outside, Source::Lanes, Source::Peers];
/// Every source comes first in its turn, so that none is starved by the others.
const ROTATION: [Source; 4] = [
    Source::Outside,
    Source::Lanes,
    Source::Stranded,
    Source::Own,
];

struct Worker<'a> {
    context: &'a Context,
    shared: &'a Arc<Shared>,
    local: &'a Local,
    next_in_rotation: usize,
    next_turn_at: Nanos,
    runs_until_turn: u32,
    /// Runs of a batch that head its deque. Later ones from outside must not pass them.
    batch_left: usize,
    next_drain_at: Nanos,
}

/// Serves the pool on this thread until the worker retires.
pub(super) fn work(shared: &Arc<Shared>) {
    let meter = Arc::new(Meter::new(super::threads::os_id()));
    let key = shared.ledger.enrol(Arc::clone(&meter));
    let context = &Context::new(shared, Some(Local::new(meter)));
    let local = context.local.as_ref().expect("it was just given");
    let mut worker = Worker {
        context,
        shared,
        local,
        next_in_rotation: 0,
        next_turn_at: 0,
        runs_until_turn: 0,
        batch_left: 0,
        next_drain_at: 0,
    };
    context.enter(|| worker.serve());
    // Whatever is left in its deque stays listed, for the others to steal.
    shared.ledger.retire(key);
}

impl Worker<'_> {
    fn serve(&mut self) {
        let (context, shared) = (self.context, self.shared);
        let sleeper = Sleeper::for_this_thread();
        shared.note_activity();
        while let Some(run) = shared.next_run(&sleeper, context.must_retire.get(), |has_slept| {
            self.search(has_slept)
        }) {
            if (context.has_left_lane.take() || context.lane().is_some())
                && shared.gate.has_startable()
            {
                // Ending or starting a lane's run can release others that were never announced.
                shared.announce(Urgency::Now);
            }
            if !self.local.is_quick() {
                context.now.set(clock::now());
            }
            context.serve(run, None);
            self.serve_borrowed_runs();
            self.serve_own_quick_runs();
        }
    }

    fn serve_borrowed_runs(&self) {
        let context = self.context;
        while let Some(last) = context.deferred.take()
            && let Some((run, ticket)) = self.local.hand.next(last, context.now.get())
        {
            context.run.ticket.set(Some(ticket));
            context.serve(run, None);
        }
    }

    /// The same as going round the loop above, with less to do for each run.
    #[inline(never)]
    fn serve_own_quick_runs(&mut self) {
        let (context, crew) = (self.context, &self.shared.signals.crew);
        let has_other_duties =
            || context.has_left_lane.get() || context.must_retire.get() || crew.has_surplus();
        while !self.is_turn_due() && self.local.is_quick() && !has_other_duties() {
            let Some(run) = self.take_own() else {
                return;
            };
            self.runs_until_turn -= 1;
            context.serve(run, None);
        }
    }

    fn search(&mut self, has_slept: bool) -> Option<Run> {
        if has_slept {
            self.shared.note_activity();
            self.context.now.set(clock::now());
        }
        let run = if self.is_turn_due() {
            self.take_in_turn()
        } else {
            self.runs_until_turn -= 1;
            None
        };
        let run = run.or_else(|| {
            USUAL_ORDER
                .into_iter()
                .find_map(|source| self.take_from(source))
        });
        if run.is_none() {
            self.shared.progress.notify(usize::MAX);
            self.drain_now_and_then();
        }
        run
    }

    #[inline]
    fn is_turn_due(&self) -> bool {
        self.runs_until_turn == 0 || self.context.now.get() >= self.next_turn_at
    }

    fn take_in_turn(&mut self) -> Option<Run> {
        self.runs_until_turn = TURN_RUNS;
        self.next_turn_at = self.context.now.get() + TURN_TIME;
        self.drain_now_and_then();
        (0..ROTATION.len()).find_map(|_| {
            let source = ROTATION[self.next_in_rotation];
            self.next_in_rotation = (self.next_in_rotation + 1) % ROTATION.len();
            self.take_from(source)
        })
    }

    #[inline]
    fn take_own(&mut self) -> Option<Run> {
        let run = self.local.deque.pop();
        self.batch_left = if run.is_some() {
            self.batch_left.saturating_sub(1)
        } else {
            0
        };
        run
    }

    fn take_from(&mut self, source: Source) -> Option<Run> {
        let (queues, local, now) = (&self.shared.queues, self.local, self.context.now.get());
        let was_empty = local.deque.is_empty();
        let run = match source {
            Source::Own => return self.take_own(),
            Source::Outside if self.batch_left > 0 && !was_empty => return None,
            Source::Lanes if !self.shared.gate.has_startable() => return None,
            Source::Lanes => {
                let now = clock::now();
                let mut lanes = self.shared.lanes_with_loans_out();
                let (run, mut ticket) = lanes.pop(now)?;
                lanes.lend(&mut ticket, &local.hand, now);
                self.context.now.set(now);
                self.context.run.ticket.set(Some(ticket));
                return Some(run);
            }
            Source::Outside => queues.take_injected(local)?,
            Source::Peers => queues.steal(local, None)?,
            Source::Stranded => queues.steal(local, Some(now.saturating_sub(2 * TURN_TIME)))?,
        };
        if was_empty {
            self.batch_left = local.deque.len();
        }
        if !local.deque.is_empty() {
            queues.stock.restock(&local.shelf);
            self.shared.announce_fenced(Urgency::IfStranded);
        }
        Some(run)
    }

    fn drain_now_and_then(&mut self) {
        let now = self.context.now.get();
        if now >= self.next_drain_at {
            self.next_drain_at = now + DRAIN_INTERVAL;
            self.shared.ledger.try_drain(&self.local.meter);
        }
    }
}
