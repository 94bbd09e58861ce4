//! The process's pending timers, and the threads that wake them.
//!
//! The *leader* calls the wakers. The *standby* looks shortly after each deadline. If the leader is
//! stuck in a waker, the standby becomes the leader and starts a new standby.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
// parking_lot keeps all waiters in one table, which a forked child would inherit.
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, process, thread};

use once_cell::race::OnceBox;

use crate::unwind;

/// A waker that takes this long counts as stuck. It is several of the system's time slices.
const PATIENCE: Duration = Duration::from_millis(20);

/// Tells apart timers with the same deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TimerId(NonZeroU64);

impl TimerId {
    pub(super) fn new() -> Self {
        static ISSUED: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(ISSUED.fetch_add(1, Relaxed)))
    }
}

pub(super) struct Driver {
    process: u32,
    /// A forked child has none of the parent's threads, and may find the lock held.
    after_fork: OnceBox<Self>,
    state: Mutex<State>,
    leader_alarm: Condvar,
    standby_alarm: Condvar,
}

#[derive(Default)]
struct State {
    timers: BTreeMap<(Instant, TimerId), Waker>,
    /// Counts the leaders, so that a replaced one knows it. 0 until the first has started.
    term: u64,
    has_standby: bool,
    /// When the leader entered the waker that it is in.
    waking_since: Option<Instant>,
    /// When each thread will look again by itself.
    leader_looks_at: Option<Instant>,
    standby_looks_at: Option<Instant>,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Driver {
    pub(super) fn current() -> &'static Self {
        static FIRST: OnceBox<Driver> = OnceBox::new();
        let (process, mut slot) = (process::id(), &FIRST);
        loop {
            let driver = slot.get_or_init(|| Box::new(Self::new(process)));
            if driver.process == process && driver.after_fork.get().is_none() {
                return driver;
            }
            slot = &driver.after_fork;
        }
    }

    fn new(process: u32) -> Self {
        Self {
            process,
            after_fork: OnceBox::new(),
            state: Mutex::default(),
            leader_alarm: Condvar::new(),
            standby_alarm: Condvar::new(),
        }
    }

    /// Sets a timer, or replaces its waker.
    ///
    /// # Errors
    ///
    /// If there is no thread to fire it, and the system cannot start one.
    pub(super) fn set(&'static self, at: Instant, id: TimerId, waker: &Waker) -> io::Result<()> {
        // Cloning and dropping a waker run the user's code, so neither happens under the lock.
        let waker = waker.clone();
        let mut state = self.lock();
        if state.term == 0 {
            spawn(|| self.lead(self.lock(), 1))?;
            state.term = 1;
        }
        let replaced = state.timers.insert((at, id), waker);
        let alarms_leader = bring_forward(&mut state.leader_looks_at, at);
        let alarms_standby = bring_forward(&mut state.standby_looks_at, after_patience(at));
        drop((state, replaced));
        if alarms_leader {
            self.leader_alarm.notify_one();
        }
        if alarms_standby {
            self.standby_alarm.notify_one();
        }
        Ok(())
    }

    pub(super) fn cancel(&self, at: Instant, id: TimerId) {
        let waker = self.lock().timers.remove(&(at, id));
        drop(waker);
    }

    fn lead(&'static self, mut state: Guard<'static>, term: u64) {
        while state.term == term {
            state.has_standby = state.has_standby || spawn(|| self.stand_by()).is_ok();
            let now = Instant::now();
            let Some(due) = state.timers.first_entry().filter(|it| it.key().0 <= now) else {
                let next = state.next_look(state.leader_looks_at, now, |at| at);
                state.leader_looks_at = next;
                state = wait(&self.leader_alarm, state, next);
                continue;
            };
            let waker = due.remove();
            state.waking_since = Some(now);
            drop(state);
            unwind::contain(|| waker.wake());
            state = self.lock();
            if state.term == term {
                state.waking_since = None;
            }
        }
    }

    fn stand_by(&'static self) {
        let mut state = self.lock();
        loop {
            let now = Instant::now();
            if (state.waking_since).is_some_and(|since| after_patience(since) <= now) {
                let term = state.term + 1;
                (state.term, state.has_standby, state.waking_since) = (term, false, None);
                return self.lead(state, term);
            }
            let look_after = |deadline: Instant| after_patience(deadline.max(now));
            let next = state.next_look(state.standby_looks_at, now, look_after);
            state.standby_looks_at = next;
            state = wait(&self.standby_alarm, state, next);
        }
    }

    fn lock(&self) -> Guard<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// A look that is `planned` stays although its timer was cancelled. Otherwise each of a series
    /// of timeouts that never fire would have to alarm the thread.
    fn next_look(
        &self,
        planned: Option<Instant>,
        now: Instant,
        look_for: impl FnOnce(Instant) -> Instant,
    ) -> Option<Instant> {
        let needed = self.timers.keys().next().map(|key| look_for(key.0));
        let planned = planned.filter(|&at| at > now);
        needed.into_iter().chain(planned).min()
    }
}

fn spawn(body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = thread::Builder::new().name("littlepool-time".to_owned());
    builder.spawn(body).map(drop)
}

fn after_patience(moment: Instant) -> Instant {
    moment.checked_add(PATIENCE).unwrap_or(moment)
}

/// True if the look was later, or none was planned.
fn bring_forward(look: &mut Option<Instant>, to: Instant) -> bool {
    let is_later = look.is_none_or(|at| at > to);
    if is_later {
        *look = Some(to);
    }
    is_later
}

fn wait<'a>(alarm: &Condvar, state: Guard<'a>, until: Option<Instant>) -> Guard<'a> {
    let Some(until) = until else {
        return alarm.wait(state).unwrap_or_else(PoisonError::into_inner);
    };
    let woken = alarm.wait_timeout(state, until.saturating_duration_since(Instant::now()));
    woken.unwrap_or_else(PoisonError::into_inner).0
}
