//! The cap on active lanes: a lane needs a seat to run, and waits in line for one.

use std::collections::VecDeque;

use super::LaneId;
use crate::clock::Nanos;

/// How long a lane keeps its seat while others wait for one.
pub(super) const TURN: Nanos = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Seat {
    None,
    InLine,
    Since(Nanos),
}

#[derive(Default)]
pub(super) struct Seats {
    cap: Option<usize>,
    taken: usize,
    line: VecDeque<LaneId>,
}

impl Seats {
    pub(super) fn new(cap: Option<usize>) -> Self {
        Self {
            cap,
            ..Self::default()
        }
    }

    /// Moves a lane in or out of its seat as its work requires, and says whether it may start runs.
    ///
    /// Runs that wait for a pace are not startable: no timer would end the turn of such a lane.
    pub(super) fn update(
        &mut self,
        id: LaneId,
        seat: &mut Seat,
        has_startable: bool,
        running: usize,
        now: Nanos,
    ) -> bool {
        if self.cap.is_none() {
            return true;
        }
        if let Seat::Since(since) = *seat {
            let has_turn = self.line.is_empty() || now.saturating_sub(since) < TURN;
            if running > 0 || (has_startable && has_turn) {
                return has_turn;
            }
            self.taken -= 1;
            *seat = Seat::None;
        }
        if *seat == Seat::None && has_startable {
            self.line.push_back(id);
            *seat = Seat::InLine;
        }
        false
    }

    /// The lane to seat next, if a seat is free. The caller must seat it.
    pub(super) fn call_next(&mut self) -> Option<LaneId> {
        if self.taken >= self.cap? {
            return None;
        }
        self.line.pop_front().inspect(|_| self.taken += 1)
    }
}
