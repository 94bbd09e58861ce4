//! What a guard asks for, and how that cuts the workers that each kind would take.

use super::Limit;
use super::kind::Kind;
use super::moment::Moment;
use super::reading::Hold;

/// A full hold still lets a kind with no run in progress start one. Workers are started for this
/// many such kinds, or a flood of a thousand kinds would have a thousand threads.
const MOST_EXTRA_KINDS: usize = 16;

/// A bound on the runs in progress of some kinds together.
#[derive(Clone, Debug)]
pub(super) struct Cap {
    /// Places in the look's list of kinds.
    pub members: Vec<usize>,
    pub most_running: usize,
    /// What to report for the runs that it makes late.
    pub limit: Option<Limit>,
    pub means: Means,
}

/// How a cap is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Means {
    /// By starting no more workers. It costs a run nothing, but no other kind can pass.
    Size,
    Hold,
    HoldLast,
}

/// The workers that a kind would take, and the limit that has cut them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub workers: usize,
    pub is_cut: bool,
    pub limit: Option<Limit>,
}

/// What the guards have left of the kinds' demand.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub claims: Vec<Claim>,
    pub caps: Vec<Cap>,
    /// The workers claimed before the maximum cut any.
    pub unbounded: usize,
    /// Whether a cap is only being tried.
    pub is_testing: bool,
}

impl Plan {
    pub fn apply(&mut self, kinds: &[Kind], caps: Vec<Cap>) {
        caps.iter().for_each(|cap| cap.cut(kinds, &mut self.claims));
        self.caps.extend(caps);
    }

    pub fn is_cut(&self) -> bool {
        self.claims.iter().any(|claim| claim.is_cut)
    }

    /// The workers that the claims come to.
    pub fn workers(&self, now: &Moment) -> usize {
        let (pool, claimed) = (now.pool, total(&self.claims));
        if self.is_cut() {
            return claimed;
        }
        // A kind's backlog takes in runs that lanes keep back, so the kinds may claim them twice.
        let is_exact = self.caps.is_empty() && pool.turned_away == 0;
        let claimed = if is_exact {
            claimed.min(now.runs())
        } else {
            claimed
        };
        // A worker that blocks on a child may have started another by itself.
        claimed.max(pool.running + pool.starting.min(pool.startable))
    }

    /// Whether an overload has workers from before its limit was found. It will not need them again.
    pub fn has_surplus(&self, kinds: &[Kind]) -> bool {
        self.caps.iter().any(|cap| {
            let kind = &kinds[cap.members[0]];
            matches!(kind.limit, Some(Limit::Cpu | Limit::Downstream))
                && kind.running > cap.most_running
                && (kinds.len() == 1 || cap.means != Means::Size)
        })
    }
}

impl Cap {
    fn cut(&self, kinds: &[Kind], claims: &mut [Claim]) {
        let members = || self.members.iter().copied();
        if total(members().map(|place| &claims[place])) <= self.most_running {
            return;
        }
        // A held kind's runs past the cap still take up workers, which others must not count on.
        let taken = |place: usize| usize::from(self.means != Means::Size) * kinds[place].running;
        let running: usize = members().map(taken).sum();
        let mut room = self.most_running.saturating_sub(running);
        let mut extras = (self.most_running + MOST_EXTRA_KINDS).saturating_sub(running + room);
        for place in members() {
            let claim = &mut claims[place];
            let asked = claim.workers.saturating_sub(taken(place));
            let mut given = asked.min(room);
            room -= given;
            if self.means != Means::Size && taken(place) + given == 0 {
                given = asked.min(1).min(extras);
                extras -= given;
            }
            claim.workers = taken(place) + given;
            claim.is_cut = true;
            claim.limit = self.limit.or(claim.limit);
        }
    }

    pub fn hold(&self, kinds: &[Kind]) -> Option<Hold> {
        (self.means != Means::Size).then(|| {
            let mut ids = Vec::from_iter(self.members.iter().map(|&it| kinds[it].reading.id));
            ids.sort_unstable();
            Hold {
                kinds: ids,
                most_running: self.most_running.max(1),
                goes_last: self.means == Means::HoldLast,
            }
        })
    }
}

pub(super) fn total<'a>(claims: impl IntoIterator<Item = &'a Claim>) -> usize {
    let workers = claims.into_iter().map(|claim| claim.workers);
    workers.fold(0, usize::saturating_add)
}
