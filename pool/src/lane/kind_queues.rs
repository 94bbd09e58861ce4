//! A lane's ready runs: one queue for all its free kinds, and one for each kind that is held.

use std::time::Duration;

use super::SLICE_TIME;
use super::holds::{HoldId, Holds};
use super::queue::RunQueue;
use crate::admission::{Codel, Shedding};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::Run;

#[derive(Default)]
pub(super) struct KindQueues {
    pub free: Queue,
    held: Vec<HeldQueue>,
    shedding: Option<Shedding>,
}

/// Runs that start in the order that they came, except that woken futures pass a backlog of new
/// tasks. They do so for up to a slice, and then leave the order alone for as long as they took.
#[derive(Default)]
pub(super) struct Queue {
    /// Tasks that have not started.
    pub fresh: RunQueue,
    /// Futures that have started and are ready again. No bound or rate limit applies to them.
    pub woken: RunQueue,
    pub codel: Option<Box<Codel>>,
    /// When woken futures began to pass older tasks that have not started, if they are doing so.
    passing_since: Option<Nanos>,
    /// They may not pass again before this.
    may_pass_at: Nanos,
}

struct HeldQueue {
    kind: KindId,
    hold: HoldId,
    /// Its worker time, as sharing within the hold counts it.
    served: Nanos,
    queue: Queue,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.fresh.len() + self.woken.len()
    }

    /// When the run that would start next became ready.
    pub(super) fn oldest(&self, may_start_fresh: bool) -> Option<Nanos> {
        let fresh = self.fresh.oldest().filter(|_| may_start_fresh);
        fresh.into_iter().chain(self.woken.oldest()).min()
    }

    /// The runs that the lane's pace lets start now.
    pub(super) fn due(&self, next_start: Nanos, now: Nanos) -> usize {
        self.woken.len()
            + match next_start {
                0 => self.fresh.len(),
                paced => self.fresh.len().min((paced <= now).into()),
            }
    }

    pub(super) fn is_fresh_next(&self, now: Nanos) -> bool {
        let may_pass = match self.passing_since {
            Some(since) => now < since + SLICE_TIME,
            None => now >= self.may_pass_at,
        };
        let goes_first =
            |fresh| (self.woken.oldest()).is_none_or(|woken| fresh <= woken && !may_pass);
        self.fresh.oldest().is_some_and(goes_first)
    }

    pub(super) fn pop(&mut self, takes_fresh: bool, now: Nanos) -> Option<Run> {
        if takes_fresh {
            if let Some(since) = self.passing_since.take() {
                self.may_pass_at = now + now.saturating_sub(since).min(SLICE_TIME);
            }
            return self.fresh.pop_front();
        }
        let run = self.woken.pop_front()?;
        if self
            .fresh
            .oldest()
            .is_some_and(|fresh| fresh <= run.ready_at)
        {
            self.passing_since.get_or_insert(now);
        }
        Some(run)
    }

    /// Takes new tasks while no future is woken.
    #[inline(always)]
    pub(super) fn pop_many_fresh(&mut self, most: usize, take: impl FnMut(Run)) -> usize {
        self.passing_since = None;
        self.fresh.pop_many(most, take)
    }

    /// Asks the shedding rule about the oldest task that has not started.
    pub(super) fn should_shed(&mut self, now: Nanos) -> bool {
        let (Some(codel), Some(ready_at)) = (&mut self.codel, self.fresh.oldest()) else {
            return false;
        };
        let [at, waited] = [now, now.saturating_sub(ready_at)].map(Duration::from_nanos);
        codel.should_shed(at, waited)
    }

    /// Tells the shedding rule if the queue has run dry.
    pub(super) fn note_if_dry(&mut self) {
        if let Some(codel) = self.codel.as_mut().filter(|_| self.fresh.is_empty()) {
            codel.emptied();
        }
    }

    fn part_for(&mut self, run: &Run) -> &mut RunQueue {
        if run.is_fresh() {
            &mut self.fresh
        } else {
            &mut self.woken
        }
    }
}

impl KindQueues {
    pub(super) fn len(&self) -> usize {
        self.iter().map(|(_, queue)| queue.len()).sum()
    }

    pub(super) fn has_fresh(&self) -> bool {
        self.iter().any(|(_, queue)| !queue.fresh.is_empty())
    }

    /// Every queue, with its kind if that is held.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<KindId>, &Queue)> {
        let held = self.held.iter().map(|held| (Some(held.kind), &held.queue));
        std::iter::once((None, &self.free)).chain(held)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Queue> {
        let held = self.held.iter_mut().map(|held| &mut held.queue);
        std::iter::once(&mut self.free).chain(held)
    }

    pub(super) fn in_hold(&self, hold: HoldId) -> impl Iterator<Item = (KindId, &Queue)> {
        let held = self.held.iter().filter(move |held| held.hold == hold);
        held.map(|held| (held.kind, &held.queue))
    }

    /// A held kind's queue, which must exist, or that of the free kinds.
    #[inline]
    pub(super) fn get_mut(&mut self, held: Option<KindId>) -> &mut Queue {
        match held {
            None => &mut self.free,
            Some(kind) => &mut self.find_held(kind).queue,
        }
    }

    /// The queue with the most tasks that have not started, and how many those are.
    pub(super) fn longest(&self) -> (Option<KindId>, usize) {
        let lengths = self.iter().map(|(kind, queue)| (kind, queue.fresh.len()));
        lengths.max_by_key(|&(_, tasks)| tasks).unwrap_or_default()
    }

    /// Each queue is judged apart, so that a kind is never shed for another's backlog.
    pub(super) fn set_shedding(&mut self, rule: Option<&Shedding>) {
        self.shedding = rule.cloned();
        for queue in self.iter_mut() {
            queue.codel = rule.map(|rule| Box::new(Codel::new(rule)));
        }
    }

    #[inline]
    pub(super) fn push(&mut self, run: Run, holds: &Holds) {
        self.queue_for(&run, holds).push_back(run);
    }

    pub(super) fn push_front(&mut self, run: Run, holds: &Holds) {
        self.queue_for(&run, holds).push_front(run);
    }

    /// Queues runs that a worker had, which come oldest first. Those that are older than a
    /// queue's front go before it, and the others behind its back.
    pub(super) fn put_back(&mut self, runs: Vec<Run>, holds: &Holds) {
        let is_older = |run: &Run| Some(run.ready_at) <= self.queue_for(run, holds).oldest();
        let (older, newer): (Vec<_>, Vec<_>) = runs.into_iter().partition(is_older);
        newer.into_iter().for_each(|run| self.push(run, holds));
        for run in older.into_iter().rev() {
            self.queue_for(&run, holds).push_front(run);
        }
    }

    /// The hold's kind that goes next, and when its run became ready.
    pub(super) fn next_in_hold(
        &self,
        hold: HoldId,
        holds: &Holds,
        may_start_fresh: bool,
    ) -> Option<(KindId, Nanos)> {
        let held = self.held.iter().filter(|held| held.hold == hold);
        let ready = held.filter_map(|it| {
            let ready_at = it.queue.oldest(may_start_fresh)?;
            Some((holds.kinds[&it.kind].running, it.served, ready_at, it.kind))
        });
        ready.min().map(|(.., ready_at, kind)| (kind, ready_at))
    }

    /// Counts a run of the kind that goes next. Those with nothing to run save up no claim.
    pub(super) fn charge(&mut self, kind: KindId, time: Nanos) {
        let chosen = self.find_held(kind);
        let (hold, least) = (chosen.hold, chosen.served);
        chosen.served += time.max(1);
        for other in self.held.iter_mut().filter(|other| other.hold == hold) {
            other.served = other.served.max(least);
        }
    }

    /// Moves the runs to where new holds want them, in the order that they came.
    pub(super) fn regroup(&mut self, holds: &Holds, has_new_kinds: bool) {
        if has_new_kinds {
            let parts = [&mut self.free.fresh, &mut self.free.woken].map(std::mem::take);
            for mut part in parts {
                std::iter::from_fn(|| part.pop_front()).for_each(|run| self.push(run, holds));
            }
        }
        self.held.retain_mut(|held| {
            let Some(hold) = holds.hold_of(held.kind) else {
                let Queue { fresh, woken, .. } = std::mem::take(&mut held.queue);
                self.free.fresh.merge(fresh);
                self.free.woken.merge(woken);
                return false;
            };
            (held.hold, held.served) = (hold, 0);
            true
        });
    }

    #[inline]
    fn queue_for(&mut self, run: &Run, holds: &Holds) -> &mut RunQueue {
        let kind = run.kind();
        let Some(hold) = holds.hold_of(kind) else {
            return self.free.part_for(run);
        };
        if self.held.iter().all(|held| held.kind != kind) {
            let peers = self.held.iter().filter(|held| held.hold == hold);
            // Like a kind that has rested, it goes before those that have just been served.
            let served = peers
                .map(|held| held.served.saturating_sub(1))
                .min()
                .unwrap_or(0);
            let queue = Queue {
                codel: (self.shedding.as_ref()).map(|rule| Box::new(Codel::new(rule))),
                ..Queue::default()
            };
            self.held.push(HeldQueue {
                kind,
                hold,
                served,
                queue,
            });
        }
        self.find_held(kind).queue.part_for(run)
    }

    fn find_held(&mut self, kind: KindId) -> &mut HeldQueue {
        let held = self.held.iter_mut().find(|held| held.kind == kind);
        held.expect("a held kind keeps its queue")
    }
}
