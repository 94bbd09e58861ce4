//! Which lanes have series of their own.
//!
//! There is no series for "all the others": it would fall whenever one of them gained a label, and
//! `rate` would take that for a reset. They are the pool's series less the labelled lanes'.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use littlepool::admission::BreakerState;
use littlepool::diagnosis::{Cause, Finding};
use littlepool::stats::{RunningTask, Window};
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
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    pub recent: Window,
    /// Those of the findings about it.
    pub causes: Vec<Cause>,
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
    pub(crate) fn read(
        &mut self,
        pool: &Pool,
        findings: &[Finding],
        most: usize,
        now: Duration,
    ) -> Lanes {
        let lanes = pool.lanes();
        self.holders.retain(|name, _| find(&lanes, name).is_some());
        while self.holders.len() > most {
            self.holders.pop_last();
        }
        let mut views = BTreeMap::new();
        for (name, holder) in &mut self.holders {
            views.extend(find(&lanes, name).map(|it| (it.name(), holder.view(it, findings, now))));
        }

        // Reading every lane's statistics would cost too much, but a busy one shows on the workers.
        let is_crowded = lanes.len() > most;
        let tasks = if is_crowded {
            pool.running_tasks()
        } else {
            Vec::new()
        };
        let running: BTreeSet<&str> = tasks.iter().filter_map(|task| task.lane()).collect();
        let troubled = match is_crowded && !findings.is_empty() {
            true => troubled(&lanes, findings, &tasks, most),
            false => BTreeSet::new(),
        };
        let seekers = troubled.iter().chain(&running);
        for lane in seekers.filter_map(|name| find(&lanes, name)).chain(&lanes) {
            let name = lane.name();
            if self.holders.contains_key(name) {
                continue;
            }
            if self.holders.len() >= most {
                let loser = self.quietest(&troubled).filter(|&(_, active_at)| {
                    let is_quiet = active_at.is_none_or(|at| now.saturating_sub(at) >= QUIET);
                    troubled.contains(name) || (running.contains(name) && is_quiet)
                });
                let Some((loser, _)) = loser else { break };
                self.holders.remove(&loser);
                views.remove(loser.as_str());
            }
            let holder = (self.holders.entry(name.to_owned())).or_insert_with(|| Holder::new(name));
            views.insert(name, holder.view(lane, findings, now));
        }
        Lanes {
            unlabelled: lanes.len() - views.len(),
            labelled: views.into_values().collect(),
        }
    }

    fn quietest(&self, spared: &BTreeSet<&str>) -> Option<(String, Option<Duration>)> {
        let holders = (self.holders.iter()).filter(|(name, _)| !spared.contains(name.as_str()));
        let (name, holder) = holders.min_by_key(|(_, holder)| holder.active_at)?;
        Some((name.clone(), holder.active_at))
    }
}

/// `lanes` is sorted by name.
fn find<'a>(lanes: &'a [Lane], name: &str) -> Option<&'a Lane> {
    let index = lanes.binary_search_by(|lane| lane.name().cmp(name));
    index.ok().map(|index| &lanes[index])
}

/// At most `most` lanes: those that a finding names, those with a stuck run, and the longest queues.
fn troubled<'a>(
    lanes: &'a [Lane],
    findings: &'a [Finding],
    tasks: &'a [RunningTask],
    most: usize,
) -> BTreeSet<&'a str> {
    let mut queues = Vec::from_iter(lanes.iter().map(|lane| (lane.queued(), lane.name())));
    queues.retain(|&(queued, _)| queued > 0);
    queues.sort_by_key(|&(queued, _)| Reverse(queued));
    let named = findings.iter().flat_map(Finding::lanes).map(String::as_str);
    let stuck = (tasks.iter().filter(|task| task.is_stuck())).filter_map(RunningTask::lane);
    let mut troubled = BTreeSet::new();
    for name in named.chain(stuck).chain(queues.iter().map(|it| it.1)) {
        if troubled.len() < most {
            troubled.insert(name);
        }
    }
    troubled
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

    fn view(&mut self, lane: &Lane, findings: &[Finding], now: Duration) -> LaneView {
        let stats = lane.stats();
        let submitted = stats.accepted() + stats.rejected();
        if std::mem::replace(&mut self.submitted, submitted) != submitted || stats.in_flight() > 0 {
            self.active_at = Some(now);
        }
        let own = (findings.iter()).filter(|it| it.lanes().iter().any(|name| name == lane.name()));
        LaneView {
            causes: Vec::from_iter(BTreeSet::from_iter(own.map(Finding::cause))),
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
                .read(&pool, &[], 2, now)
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
