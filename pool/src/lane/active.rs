//! The cap on active lanes: a lane must be active to run, and waits in line to become so.

use std::collections::VecDeque;

use crate::clock::Nanos;
use crate::task::LaneId;

/// How long a lane stays active while others wait.
pub(super) const TURN: Nanos = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activity {
    Inactive,
    InLine,
    ActiveSince(Nanos),
}

#[derive(Default)]
pub(super) struct ActiveLanes {
    cap: Option<usize>,
    count: usize,
    line: VecDeque<LaneId>,
}

impl ActiveLanes {
    pub(super) fn new(cap: Option<usize>) -> Self {
        Self {
            cap,
            ..Self::default()
        }
    }

    /// Changes a lane's activity as its work requires, and says whether it may start runs.
    ///
    /// Runs that wait for a pace are not due: no timer would end the turn of such a lane.
    pub(super) fn update(
        &mut self,
        id: LaneId,
        activity: &mut Activity,
        has_due: bool,
        workers: usize,
        now: Nanos,
    ) -> bool {
        if self.cap.is_none() {
            return true;
        }
        if let Activity::ActiveSince(since) = *activity {
            let has_turn = self.line.is_empty() || now.saturating_sub(since) < TURN;
            if workers > 0 || (has_due && has_turn) {
                return has_turn;
            }
            self.count -= 1;
            *activity = Activity::Inactive;
        }
        if *activity == Activity::Inactive && has_due {
            self.line.push_back(id);
            *activity = Activity::InLine;
        }
        false
    }

    /// Whether a lane with this activity could start a run now.
    pub(super) fn has_room_for(&self, activity: Activity) -> bool {
        let is_active = matches!(activity, Activity::ActiveSince(_));
        self.cap
            .is_none_or(|cap| self.line.is_empty() && (is_active || self.count < cap))
    }

    /// The next lane in line, if the cap has room. The caller must make it active.
    pub(super) fn admit_next(&mut self) -> Option<LaneId> {
        if self.count >= self.cap? {
            return None;
        }
        self.line.pop_front().inspect(|_| self.count += 1)
    }
}
