//! The second halves of a thread's unfinished joins, and how other threads take them.
//!
//! The owner pushes and pops at one end, and thieves take the oldest. A thief runs what it took
//! with forks of its own, so the forks form a tree. An owner that waits for a thief takes work only
//! from that thief's subtree, which is all part of the closure that it waits for.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_utils::Backoff;

use crate::scheduler::Context;
use crate::sync::AtomicBool;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::unranked::{Condvar, Mutex};
use crate::unwind;

/// It is called once, and does not unwind.
pub(super) type Job<'a> = &'a mut (dyn FnMut() + Send + 'a);

/// No user's code runs under its lock, and none of its methods unwinds: the safety of `join` needs that.
#[derive(Default)]
pub(super) struct Forks {
    state: Mutex<State>,
    parent: Option<Arc<Self>>,
    /// Whoever its job was taken from is looking for work in it.
    is_awaited: AtomicBool,
    /// Its job has ended, or its subtree has new work.
    has_news: AtomicBool,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pending: VecDeque<Job<'static>>,
    /// The forks of those who took jobs, oldest first. All those jobs are older than the pending ones.
    thieves: Vec<Arc<Forks>>,
    /// A task is queued that will come to steal.
    has_helper: bool,
    has_ended: bool,
}

/// A job that was taken, and the forks to run it with. It must be run, and then ended.
pub(super) struct Stolen {
    pub job: Job<'static>,
    pub forks: Arc<Forks>,
}

impl Forks {
    /// True if the caller must spawn a helper.
    #[inline]
    pub(super) fn push(&self, job: Job<'static>) -> bool {
        let mut state = self.state.lock();
        state.pending.push_back(job);
        let (is_first, had_helper) = (state.pending.len() == 1, state.has_helper);
        state.has_helper = true;
        drop(state);
        if is_first {
            let ancestors = std::iter::successors(Some(self), |it| it.parent.as_deref());
            (ancestors.filter(|it| it.is_awaited.load(Relaxed))).for_each(Self::signal);
        }
        !had_helper
    }

    /// Takes back the latest job, or gives the forks of the thief who has it.
    #[inline]
    pub(super) fn pop(&self) -> Result<Job<'static>, Arc<Self>> {
        let mut state = self.state.lock();
        match state.pending.pop_back() {
            Some(job) => Ok(job),
            None => Err(Arc::clone(
                state.thieves.last().expect("a job is pending or taken"),
            )),
        }
    }

    pub(super) fn forget_last_thief(&self) {
        self.state.lock().thieves.pop();
    }

    /// For a helper. Also says whether it must spawn the next.
    pub(super) fn steal_as_helper(self: &Arc<Self>) -> (Option<Stolen>, bool) {
        let mut state = self.state.lock();
        let stolen = self.steal(&mut state);
        state.has_helper = !state.pending.is_empty();
        (stolen, state.has_helper)
    }

    /// The helper was cancelled.
    pub(super) fn lose_helper(&self) {
        self.state.lock().has_helper = false;
    }

    pub(super) fn end(&self) {
        self.state.lock().has_ended = true;
        self.signal();
    }

    /// Waits for work in this subtree. `None` once the job of these forks has ended.
    pub(super) fn wait(self: &Arc<Self>) -> Option<Stolen> {
        // A push that the search misses takes a lock after it, and so sees this.
        self.is_awaited.store(true, Relaxed);
        let stolen = loop {
            self.has_news.swap(false, Acquire);
            if self.state.lock().has_ended {
                break None;
            }
            match self.steal_from_subtree() {
                None => self.wait_for_news(),
                stolen => break stolen,
            }
        };
        self.is_awaited.store(false, Relaxed);
        stolen
    }

    fn steal(self: &Arc<Self>, state: &mut State) -> Option<Stolen> {
        let job = state.pending.pop_front()?;
        let forks = Arc::new(Self {
            parent: Some(Arc::clone(self)),
            ..Self::default()
        });
        state.thieves.push(Arc::clone(&forks));
        Some(Stolen { job, forks })
    }

    fn steal_from_subtree(self: &Arc<Self>) -> Option<Stolen> {
        let mut unsearched = VecDeque::from([Arc::clone(self)]);
        while let Some(forks) = unsearched.pop_front() {
            let mut state = forks.state.lock();
            if let Some(stolen) = forks.steal(&mut state) {
                return Some(stolen);
            }
            unsearched.extend(state.thieves.iter().cloned());
        }
        None
    }

    fn signal(&self) {
        if !self.has_news.swap(true, Release) {
            let _state = self.state.lock();
            self.changed.notify_one();
        }
    }

    fn wait_for_news(&self) {
        let backoff = Backoff::new();
        while !self.has_news.load(Relaxed) && !backoff.is_completed() {
            backoff.snooze();
        }
        unwind::contain(|| _ = Context::current().inspect(|context| context.will_block()));
        let is_quiet = |_: &mut State| !self.has_news.load(Relaxed);
        self.changed.wait_while(&mut self.state.lock(), is_quiet);
    }
}
