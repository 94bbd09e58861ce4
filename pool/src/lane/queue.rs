//! A lane's ready runs: one queue for all its free kinds, and one for each kind that is held.

use std::collections::VecDeque;
use std::time::Duration;

use crate::admission::{Codel, Shedding};
use crate::clock::Nanos;
use crate::kind::KindId;
use crate::task::Run;

/// How long woken futures may pass older new tasks before they let those go first.
const PASSING_TIME: Nanos = 1_000_000;

/// A buffer of up to this many runs is kept when it empties, so that short bursts allocate nothing.
const KEPT_CAPACITY: usize = 4_096;

/// Runs that start in the order that they came, except that woken futures pass a backlog of new
/// tasks. They do so for a short time, and then keep to the order for as long as they took.
pub(super) struct Queue<J> {
    /// `None` for the queue of the free kinds.
    pub held_kind: Option<KindId>,
    /// Tasks that have not started.
    pub fresh: VecDeque<Run<J>>,
    /// Woken futures, and the children of admitted tasks. No bound or rate limit applies to them.
    pub woken: VecDeque<Run<J>>,
    pub codel: Option<Box<Codel>>,
    /// The runs that the lane's own limits let start, at the lane's last review.
    pub due: usize,
    /// When woken futures began to pass older new tasks, if they are doing so.
    passing_since: Option<Nanos>,
    may_pass_at: Nanos,
}

impl<J> Queue<J> {
    pub(super) fn new(held_kind: Option<KindId>, shedding: Option<&Shedding>) -> Self {
        Self {
            held_kind,
            fresh: VecDeque::new(),
            woken: VecDeque::new(),
            codel: shedding.map(|rule| Box::new(Codel::new(rule))),
            due: 0,
            passing_since: None,
            may_pass_at: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.fresh.len() + self.woken.len()
    }

    #[inline]
    pub(super) fn part(&mut self, is_fresh: bool) -> &mut VecDeque<Run<J>> {
        if is_fresh {
            &mut self.fresh
        } else {
            &mut self.woken
        }
    }

    /// When the oldest run that may start became ready.
    pub(super) fn oldest(&self, may_start_fresh: bool) -> Option<Nanos> {
        let fresh = self.fresh.front().filter(|_| may_start_fresh);
        let fronts = fresh.into_iter().chain(self.woken.front());
        fronts.map(|run| run.ready_at).min()
    }

    #[inline]
    pub(super) fn pop(&mut self, may_start_fresh: bool, now: Nanos) -> Option<Run<J>> {
        let fresh_at = self.fresh.front().map(|run| run.ready_at);
        let woken_at = self.woken.front().map(|run| run.ready_at);
        let is_fresh_older =
            may_start_fresh && fresh_at.is_some_and(|at| woken_at.is_none_or(|other| at <= other));
        if !is_fresh_older {
            return self.woken.pop_front();
        }
        let may_pass = match self.passing_since {
            Some(since) => now < since + PASSING_TIME,
            None => now >= self.may_pass_at,
        };
        if woken_at.is_some() && may_pass {
            self.passing_since.get_or_insert(now);
            return self.woken.pop_front();
        }
        if let Some(since) = self.passing_since.take() {
            self.may_pass_at = now + now.saturating_sub(since).min(PASSING_TIME);
        }
        self.fresh.pop_front()
    }

    /// Asks the shedding rule about a run that has just been popped.
    #[inline]
    pub(super) fn should_shed(&mut self, run: &Run<J>, now: Nanos) -> bool {
        let Some(codel) = self.codel.as_mut().filter(|_| run.is_fresh) else {
            return false;
        };
        let [at, waited] = [now, now.saturating_sub(run.ready_at)].map(Duration::from_nanos);
        codel.should_shed(at, waited)
    }

    /// Call after removing runs.
    ///
    /// Each part is one allocation, which the allocator maps by itself once it is large. So
    /// shrinking it gives a backlog's memory back to the system.
    #[inline]
    pub(super) fn tidy(&mut self) {
        if let Some(codel) = self.codel.as_mut().filter(|_| self.fresh.is_empty()) {
            codel.emptied();
        }
        for part in [&mut self.fresh, &mut self.woken] {
            if part.capacity() > KEPT_CAPACITY && part.len() < KEPT_CAPACITY / 2 {
                part.shrink_to(KEPT_CAPACITY);
            }
        }
    }
}

/// The free kinds' queue comes first.
pub(super) struct Queues<J> {
    pub free: Queue<J>,
    pub held: Vec<Queue<J>>,
    shedding: Option<Shedding>,
}

impl<J> Queues<J> {
    pub(super) fn new() -> Self {
        Self {
            free: Queue::new(None, None),
            held: Vec::new(),
            shedding: None,
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Queue<J>> {
        std::iter::once(&self.free).chain(&self.held)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Queue<J>> {
        std::iter::once(&mut self.free).chain(&mut self.held)
    }

    pub(super) fn len(&self) -> usize {
        self.iter().map(Queue::len).sum()
    }

    pub(super) fn get(&self, held_kind: Option<KindId>) -> Option<&Queue<J>> {
        self.iter().find(|queue| queue.held_kind == held_kind)
    }

    #[inline]
    pub(super) fn get_or_add(&mut self, held_kind: Option<KindId>) -> &mut Queue<J> {
        if held_kind.is_none() {
            return &mut self.free;
        }
        let found = self.held.iter().position(|it| it.held_kind == held_kind);
        let index = found.unwrap_or_else(|| {
            self.held
                .push(Queue::new(held_kind, self.shedding.as_ref()));
            self.held.len() - 1
        });
        &mut self.held[index]
    }

    /// The queue with the most tasks that have not started.
    pub(super) fn longest(&self) -> &Queue<J> {
        let longest = self.iter().max_by_key(|queue| queue.fresh.len());
        longest.unwrap_or(&self.free)
    }

    /// Each queue is judged apart, so that a kind is never shed for another's backlog.
    pub(super) fn set_shedding(&mut self, rule: Option<&Shedding>) {
        if self.shedding.as_ref() != rule {
            self.shedding = rule.cloned();
            for queue in self.iter_mut() {
                queue.codel = rule.map(|rule| Box::new(Codel::new(rule)));
            }
        }
    }

    /// Moves the runs to the queues that new holds ask for, and keeps them in order of age.
    pub(super) fn regroup(&mut self, is_held: impl Fn(KindId) -> bool, has_new_kinds: bool) {
        let is_lifted = |queue: &mut Queue<J>| !queue.held_kind.is_some_and(&is_held);
        let lifted: Vec<_> = self.held.extract_if(.., is_lifted).collect();
        for is_fresh in [true, false] {
            let runs = if has_new_kinds {
                self.free.part(is_fresh).len()
            } else {
                0
            };
            for _ in 0..runs {
                if let Some(run) = self.free.part(is_fresh).pop_front() {
                    let held_kind = Some(run.kind).filter(|&kind| is_held(kind));
                    self.get_or_add(held_kind).part(is_fresh).push_back(run);
                }
            }
        }
        for Queue { fresh, woken, .. } in lifted {
            for (part, runs) in [(&mut self.free.fresh, fresh), (&mut self.free.woken, woken)] {
                if !runs.is_empty() {
                    part.extend(runs);
                    part.make_contiguous().sort_by_key(|run| run.ready_at);
                }
            }
        }
    }
}
