//! Which lane loses a task when the pool's own bound is reached.
//!
//! Lanes are kept in order of how much of the bound they use. A change only marks the lane, and the
//! order is repaired when it is next needed, so a pool that is not full pays next to nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use slab::Slab;

use super::state::LaneState;
use super::usage::Bound;
use crate::task::{LaneId, Reason};

const BOUNDS: [Reason; 2] = [Reason::QueueFull, Reason::InFlightLimit];

/// The lowest priority first, and within it the most tasks for the lane's weight. The bits of a
/// non-negative float sort as the float does.
type Rank = (i8, Reverse<u64>, LaneId);

#[derive(Clone, Copy, Default)]
struct Entry {
    has_changed: bool,
    /// Its weight and its rank for each bound, if it has a task to lose.
    ranked: Option<(f64, [Rank; 2])>,
}

#[derive(Default)]
pub(super) struct Victims {
    entries: Vec<Entry>,
    changed: Vec<LaneId>,
    rankings: [BTreeSet<Rank>; 2],
    total_weight: f64,
}

impl Victims {
    #[inline]
    pub(super) fn note_change(&mut self, id: LaneId) {
        if self.entries.len() <= id {
            self.entries.resize(id + 1, Entry::default());
        }
        if !std::mem::replace(&mut self.entries[id].has_changed, true) {
            self.changed.push(id);
        }
    }

    /// Of the lanes over their share of the bound, the one of lowest priority that is furthest
    /// over; and whether the submitter, with its new task, is within its own share.
    pub(super) fn choose<J>(
        &mut self,
        lanes: &Slab<LaneState<J>>,
        submitter: LaneId,
        bound: Bound,
    ) -> (LaneId, bool) {
        self.repair(lanes);
        let lane = &lanes[submitter];
        let mut total_weight = self.total_weight;
        if self
            .entries
            .get(submitter)
            .is_none_or(|it| it.ranked.is_none())
        {
            total_weight += lane.settings.weight;
        }
        let fair = bound.tasks as f64 / total_weight;
        let is_over = |rank: &Rank| f64::from_bits(rank.1.0) > fair;
        let own = rank(lane, lane.usage.against(bound.reason) + 1);

        let ranking = &self.rankings[usize::from(bound.reason != BOUNDS[0])];
        let first_from = |priority: i8| {
            let mut ranks = ranking.range((priority, Reverse(u64::MAX), 0)..);
            ranks.find(|rank| rank.2 != submitter)
        };
        let next_priority = |rank: &&Rank| first_from(rank.0.checked_add(1)?);
        let other = std::iter::successors(first_from(i8::MIN), next_priority)
            .find(|rank| is_over(rank))
            // The submitter loses in a tie.
            .filter(|other| !is_over(&own) || (other.0, other.1) < (own.0, own.1));
        (other.map_or(submitter, |rank| rank.2), !is_over(&own))
    }

    fn repair<J>(&mut self, lanes: &Slab<LaneState<J>>) {
        while let Some(id) = self.changed.pop() {
            let lane = lanes.get(id).filter(|lane| lane.usage.unstarted > 0);
            let ranked = lane.map(|lane| {
                let ranks = BOUNDS.map(|bound| rank(lane, lane.usage.against(bound)));
                (lane.settings.weight, ranks)
            });
            let entry = Entry {
                has_changed: false,
                ranked,
            };
            if let Some((weight, ranks)) = std::mem::replace(&mut self.entries[id], entry).ranked {
                self.total_weight -= weight;
                for (ranking, rank) in self.rankings.iter_mut().zip(ranks) {
                    ranking.remove(&rank);
                }
            }
            if self.rankings[0].is_empty() {
                // Rounding errors do not outlive the backlog.
                self.total_weight = 0.0;
            }
            if let Some((weight, ranks)) = ranked {
                self.total_weight += weight;
                for (ranking, rank) in self.rankings.iter_mut().zip(ranks) {
                    ranking.insert(rank);
                }
            }
        }
    }
}

fn rank<J>(lane: &LaneState<J>, tasks: usize) -> Rank {
    let per_weight = tasks as f64 / lane.settings.weight;
    (
        lane.settings.priority,
        Reverse(per_weight.to_bits()),
        lane.key.id,
    )
}
