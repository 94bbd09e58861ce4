//! Where a lane with a backlog takes tasks from outside, without the lock of all lanes.
//!
//! The inbox is open only while the lane's queue has runs. So workers already know that the lane
//! has work, and a submitter need wake nobody.

use super::KindAdmissions;
use super::queue::{ChunkBuilder, RunQueue};
use super::usage::Budget;
use crate::clock::Nanos;
use crate::kind::{ByKind, KindId};
use crate::stats::Moments;
use crate::sync::{self, Mutex, MutexGuard};
use crate::task::Run;

#[derive(Default)]
pub(crate) struct Inbox(Mutex<State>);

#[derive(Default)]
struct State {
    budget: Budget,
    runs: ChunkBuilder,
    accepted: Moments,
    /// Each stretch of runs of one kind, so that nobody need read the runs to count them.
    kinds: Vec<(KindId, u16)>,
}

/// Room for one task, which is already counted as accepted.
pub(crate) struct InboxSlot<'a>(MutexGuard<'a, State>);

// No user's code runs under its lock.
impl std::panic::RefUnwindSafe for Inbox {}
impl std::panic::UnwindSafe for Inbox {}

impl Inbox {
    /// `None` if the lanes must decide.
    #[inline]
    pub(crate) fn admit(&self, now: Nanos) -> Option<InboxSlot<'_>> {
        let mut state = self
            .0
            .try_lock()
            .unwrap_or_else(|| self.lock_after_others());
        if state.budget.tasks == 0 || now >= state.budget.expires_at {
            return None;
        }
        state.budget.tasks -= 1;
        state.accepted.add(now);
        Some(InboxSlot(state))
    }

    /// Submitters that took turns task by task would pass the inbox from core to core each time.
    #[cold]
    fn lock_after_others(&self) -> MutexGuard<'_, State> {
        sync::yield_now();
        self.0.lock()
    }

    /// Moves the runs to `queue` and starts on a new budget, which is empty to close the inbox.
    /// Returns the tasks that were accepted on the old one.
    pub(super) fn empty_into(
        &self,
        queue: &mut RunQueue,
        counts: &mut ByKind<KindAdmissions>,
        budget: Budget,
    ) -> Moments {
        let fresh = State {
            budget,
            ..State::default()
        };
        let State {
            runs,
            accepted,
            kinds,
            ..
        } = std::mem::replace(&mut *self.0.lock(), fresh);
        queue.append(runs);
        for (kind, runs) in kinds {
            counts.change(kind).queued += u64::from(runs);
        }
        accepted
    }
}

impl InboxSlot<'_> {
    #[inline(always)]
    pub(crate) fn push(mut self, run: Run, kind: KindId) {
        match self.0.kinds.last_mut() {
            Some((last, runs)) if *last == kind => *runs += 1,
            _ => self.0.kinds.push((kind, 1)),
        }
        self.0.runs.push(run);
    }
}
