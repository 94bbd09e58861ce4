//! Which lanes have series of their own.
//!
//! There is no series for "all the others": it would fall whenever one of them gained a label, and
//! `rate` would take that for a reset. They are the pool's series less the labelled lanes'.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use littlepool::admission::BreakerState;
use littlepool::stats::Window;
use littlepool::{Lane, Pool, Stats};

use crate::label;
use crate::recent::Recent;

/// How long a lane or a kind must have had no task before a busy one may take its label.
pub(crate) const QUIET: Duration = Duration::from_secs(60);

pub(crate) struct Lanes {
    pub labelled: Vec<LaneView>,
    pub unlabelled: usize,
}

pub(crate) struct LaneView {
    pub label: String,
    pub stats: Stats,
    pub recent: Window,
    pub breaker: Option<BreakerState>,
    pub is_switched_off: bool,
}

/// Holds names and not handles, which would keep the lanes and their pool alive.
#[derive(Default)]
pub(crate) struct LaneLabels {
    holders: BTreeMap<String, Holder>,
}

struct Holder {
    label: String,
    recent: Recent,
    submitted: u64,
    /// The pool's age when the lane was last seen to have work.
    active_at: Option<Duration>,
}

impl LaneLabels {
    pub(crate) fn read(&mut self, pool: &Pool, most: usize, now: Duration) -> Lanes {
        let lanes = pool.lanes();
        let find = |name: &str| {
            lanes
                .binary_search_by(|lane| lane.name().cmp(name))
                .ok()
                .map(|index| &lanes[index])
        };

        self.holders.retain(|name, _| find(name).is_some());
        while self.holders.len() > most {
            self.holders.pop_last();
        }
        let mut views: BTreeMap<_, _> = self
            .holders
            .iter_mut()
            .filter_map(|(name, holder)| {
                find(name).map(|lane| (lane.name(), holder.view(lane, now)))
            })
            .collect();

        // Reading every lane's statistics would cost too much, but a busy one shows on the workers.
        let tasks = pool.running_tasks();
        let running: BTreeSet<&str> = tasks.iter().filter_map(|task| task.lane()).collect();
        for lane in running.iter().filter_map(|name| find(name)).chain(&lanes) {
            if self.holders.contains_key(lane.name()) {
                continue;
            }
            if self.holders.len() >= most {
                let quiet = running
                    .contains(lane.name())
                    .then(|| self.quietest(now))
                    .flatten();
                let Some(quiet) = quiet else { break };
                self.holders.remove(&quiet);
                views.remove(quiet.as_str());
            }
            views.insert(
                lane.name(),
                self.holders
                    .entry(lane.name().to_owned())
                    .or_insert_with(|| Holder::new(lane.name()))
                    .view(lane, now),
            );
        }
        Lanes {
            unlabelled: lanes.len() - views.len(),
            labelled: views.into_values().collect(),
        }
    }

    fn quietest(&self, now: Duration) -> Option<String> {
        let (name, holder) = self
            .holders
            .iter()
            .min_by_key(|(_, holder)| holder.active_at)?;
        holder
            .active_at
            .is_none_or(|at| now.saturating_sub(at) >= QUIET)
            .then(|| name.clone())
    }
}

impl Holder {
    fn new(name: &str) -> Self {
        Self {
            label: label::of(name),
            recent: Recent::default(),
            submitted: 0,
            active_at: None,
        }
    }

    fn view(&mut self, lane: &Lane, now: Duration) -> LaneView {
        let stats = lane.stats();
        let submitted = stats.accepted() + stats.rejected();
        if std::mem::replace(&mut self.submitted, submitted) != submitted || stats.in_flight() > 0 {
            self.active_at = Some(now);
        }
        LaneView {
            label: self.label.clone(),
            recent: self.recent.window(&stats),
            stats,
            breaker: lane.breaker_state(),
            is_switched_off: lane.is_switched_off(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_running_lane_takes_the_label_of_one_that_has_long_been_quiet() {
        let pool = Pool::new();
        let [early, steady, late] =
            ["early", "steady", "late"].map(|name| pool.lane(name).build().unwrap());
        let mut labels = LaneLabels::default();
        let mut labelled_at = |now| -> Vec<String> {
            labels
                .read(&pool, 2, now)
                .labelled
                .into_iter()
                .map(|lane| lane.label)
                .collect()
        };
        let occupy = |lane: &Lane| {
            let ((started, has_started), (release, released)) =
                (mpsc::channel(), mpsc::channel::<()>());
            let task = lane.spawn_blocking(move || (started.send(()), released.recv()));
            has_started.recv().unwrap();
            (release, task)
        };
        early.spawn_blocking(|| ()).join().unwrap();
        let _steady = occupy(&steady);
        assert_eq!(labelled_at(Duration::ZERO), ["early", "steady"]);

        assert_eq!(
            labelled_at(QUIET / 4),
            ["early", "steady"],
            "an idle lane takes nothing"
        );
        let _late = occupy(&late);
        assert_eq!(
            labelled_at(QUIET / 2),
            ["early", "steady"],
            "a short lull loses nothing"
        );
        assert_eq!(labelled_at(QUIET), ["late", "steady"]);
    }
}
