//! A worker's loop: take a run, serve it, and sleep when there is none.

use std::sync::Arc;

use super::crew::Sleeper;
use super::job::Run;
use super::queues::Local;
use super::signals::{Urgency, Wakeups};
use super::{Context, Shared};
use crate::clock::{self, Nanos};
use crate::lane::Ticket;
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

type Taken = (Run, Option<Ticket>);

struct Worker<'a> {
    context: &'a Context,
    shared: &'a Arc<Shared>,
    local: &'a Local,
    next_in_rotation: usize,
    next_turn_at: Nanos,
    runs_until_turn: u32,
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
        let mut was_in_lane = false;
        shared.note_activity();
        while let Some((run, ticket)) =
            shared.next_run(&sleeper, context.must_retire.get(), |has_slept| {
                self.search(has_slept)
            })
        {
            if (was_in_lane || ticket.is_some()) && shared.gate.has_startable() {
                // Ending or starting a lane's run can release others that were never announced.
                shared.announce(Urgency::Now);
            }
            was_in_lane = ticket.is_some();
            if !self.local.is_quick() {
                context.now.set(clock::now());
            }
            context.serve(run, ticket, None);
        }
    }

    #[inline]
    fn search(&mut self, has_slept: bool) -> Option<Taken> {
        if has_slept {
            self.shared.note_activity();
            self.context.now.set(clock::now());
        }
        let taken = self.take();
        if taken.is_none() {
            self.shared.progress.notify(usize::MAX);
            self.drain_now_and_then();
        }
        taken
    }

    #[inline]
    fn take(&mut self) -> Option<Taken> {
        if self.runs_until_turn == 0 || self.context.now.get() >= self.next_turn_at {
            if let Some(taken) = self.take_in_turn() {
                return Some(taken);
            }
        } else {
            self.runs_until_turn -= 1;
            if let Some(run) = self.local.deque.pop() {
                return Some((run, None));
            }
        }
        USUAL_ORDER
            .into_iter()
            .find_map(|source| self.take_from(source))
    }

    #[inline(never)]
    fn take_in_turn(&mut self) -> Option<Taken> {
        self.runs_until_turn = TURN_RUNS;
        self.next_turn_at = self.context.now.get() + TURN_TIME;
        self.drain_now_and_then();
        (0..ROTATION.len()).find_map(|_| {
            let source = ROTATION[self.next_in_rotation];
            self.next_in_rotation = (self.next_in_rotation + 1) % ROTATION.len();
            self.take_from(source)
        })
    }

    fn take_from(&self, source: Source) -> Option<Taken> {
        let (queues, local, now) = (&self.shared.queues, self.local, self.context.now.get());
        let run = match source {
            Source::Own => return Some((local.deque.pop()?, None)),
            Source::Lanes => {
                return self
                    .shared
                    .take_from_lanes()
                    .map(|(run, ticket)| (run, Some(ticket)));
            }
            Source::Outside => queues.take_injected(local)?,
            Source::Peers => queues.steal(local, None)?,
            Source::Stranded => queues.steal(local, Some(now.saturating_sub(2 * TURN_TIME)))?,
        };
        if !local.deque.is_empty() {
            queues.stock.restock(&local.shelf);
            self.shared.announce_fenced(Urgency::IfStranded);
        }
        Some((run, None))
    }

    fn drain_now_and_then(&mut self) {
        let now = self.context.now.get();
        if now >= self.next_drain_at {
            self.next_drain_at = now + DRAIN_INTERVAL;
            self.shared.ledger.try_drain(&self.local.meter);
        }
    }
}
