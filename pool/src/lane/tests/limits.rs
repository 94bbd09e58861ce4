//! Limits in random interleavings, against counts kept outside the lanes.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Lanes, add_lane, run};
use crate::admission::RateLimit;
use crate::clock::Nanos;
use crate::lane::{
    Admission, CodeSettings, Ending, LaneId, Limits, Overflow, Request, Sharing, Start, Startable,
};
use crate::task::{Marks, Outcome, Progress, Reason};

const WORKERS: usize = 3;

#[derive(Default)]
struct Truth {
    takers: usize,
    /// Tasks are numbered by when they were accepted.
    unstarted: BTreeSet<u64>,
    in_flight: usize,
    accepted: usize,
}

/// Takes each step as the scheduler does.
struct Model {
    lanes: Lanes,
    running: [Option<Start<u64>>; WORKERS],
    truth: [Truth; 3],
    now: Nanos,
}

impl Model {
    fn new(limits: Limits, lanes_own: CodeSettings) -> Self {
        let mut lanes = Lanes::new();
        let sharing = Sharing {
            limits,
            ..Sharing::default()
        };
        lanes.configure(sharing, 1);
        add_lane(&mut lanes, "a", lanes_own, 1);
        add_lane(&mut lanes, "b", CodeSettings::default(), 1);
        Self {
            running: std::array::from_fn(|_| (lanes.add_worker(), None).1),
            lanes,
            truth: Default::default(),
            now: 1,
        }
    }

    fn submit(&mut self, id: LaneId) -> Result<(), Reason> {
        self.now += 1;
        match self.lanes.admit(id, &Request::plain(), self.now) {
            Admission::Queue => self.lanes.push(id, run(self.now, 0, self.now), None),
            Admission::Refuse(refusal) => return Err(refusal.reason),
            _ => unreachable!("nothing here waits or displaces"),
        }
        let truth = &mut self.truth[id];
        truth.unstarted.insert(self.now);
        truth.in_flight += 1;
        truth.accepted += 1;
        Ok(())
    }

    /// Ends the worker's run, or starts its next.
    fn step(&mut self, worker: usize) {
        self.now += 50;
        if let Some(Start { run, lane, .. }) = self.running[worker].take() {
            let mut progress = Progress::new(run.ready_at);
            let ending = Ending {
                sample: &progress.add(0, Some(50), Some(Outcome::Completed), self.now),
                marks: Marks::default(),
                charge: run.charge,
                hook_time: 0,
            };
            self.lanes.finish(lane, &ending);
            self.lanes.leave(worker, 1, self.now);
            self.truth[lane].in_flight -= 1;
        } else if let Some(start) = self.lanes.take(worker, self.now) {
            let oldest = self.truth[start.lane].unstarted.pop_first();
            assert_eq!(oldest, Some(start.run.job), "out of order, or twice");
            self.running[worker] = Some(start);
        }
    }

    fn serving(&self, id: LaneId) -> usize {
        self.running
            .iter()
            .flatten()
            .filter(|it| it.lane == id)
            .count()
    }

    /// Has `expected` say, before each submission to lane 1, why it must be refused, if it must.
    fn check(mut self, seed: u64, expected: impl Fn(&Truth) -> Option<Reason>) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let most = self.lanes.settings(1).max_running.unwrap_or(usize::MAX);
        for _ in 0..3_000 {
            match rng.u8(..100) {
                0 if !self.lanes.has_pool_limits() => {
                    (0..rng.usize(..30)).for_each(|_| self.submit(2).unwrap());
                }
                1..4 => {
                    for _ in 0..rng.usize(..50) {
                        let idle = WORKERS - self.serving(1) - self.serving(2);
                        let for_lane = idle.saturating_sub(self.truth[2].unstarted.len());
                        self.truth[1].takers = for_lane.min(most - self.serving(1));
                        let expected = expected(&self.truth[1]);
                        assert_eq!(self.submit(1).err(), expected, "seed {seed}");
                    }
                }
                _ => self.step(rng.usize(..WORKERS)),
            }
            let queued = self.truth.each_ref().map(|truth| truth.unstarted.len());
            assert_eq!(self.lanes.backlog().queued, queued.iter().sum::<usize>());
            assert!(self.serving(1) <= most);
            let is_due = queued[2] > 0 || queued[1] > 0 && self.serving(1) < most;
            assert_eq!(self.lanes.startable() != Startable::Nothing, is_due);
        }
    }
}

fn on_pool_and_lane(limits: &Limits, expected: impl Fn(&Truth) -> Option<Reason>) {
    for seed in 0..20 {
        let lane = CodeSettings {
            max_running: Some((seed % 2 == 0).then_some(2)),
            ..CodeSettings::default()
        };
        Model::new(limits.clone(), lane.clone()).check(seed, &expected);
        let lane = CodeSettings {
            queue_capacity: Some(limits.queue_capacity),
            max_in_flight: Some(limits.max_in_flight),
            rate_limit: Some(limits.rate_limit.clone()),
            ..lane
        };
        Model::new(Limits::default(), lane).check(seed, &expected);
    }
}

#[test]
fn a_queue_refuses_exactly_when_it_is_full() {
    let limits = Limits {
        queue_capacity: Some((60, Overflow::Reject)),
        ..Limits::default()
    };
    on_pool_and_lane(&limits, |truth| {
        (truth.unstarted.len() >= 60 + truth.takers).then_some(Reason::QueueFull)
    });
}

#[test]
fn the_bound_on_tasks_in_flight_refuses_exactly_when_it_is_reached() {
    let limits = Limits {
        max_in_flight: Some((60, Overflow::Reject)),
        ..Limits::default()
    };
    on_pool_and_lane(&limits, |truth| {
        (truth.in_flight == 60).then_some(Reason::InFlightLimit)
    });
}

#[test]
fn a_rate_limit_accepts_exactly_its_allowance() {
    let hour = Duration::from_secs(3_600);
    for limit in [
        RateLimit::fixed_window(700, hour),
        RateLimit::sliding_window(700, hour),
        RateLimit::token_bucket(1e-3, 700),
    ] {
        let limits = Limits {
            rate_limit: Some(limit),
            ..Limits::default()
        };
        on_pool_and_lane(&limits, |truth| {
            (truth.accepted == 700).then_some(Reason::RateLimited)
        });
    }
}

#[test]
fn runs_that_come_back_from_a_deque_go_ahead_of_a_younger_backlog() {
    let mut lanes = Lanes::new();
    let worker = lanes.add_worker();
    (10..13).for_each(|at| lanes.push(0, run(at, 0, at), None));
    lanes.put_back([20, 2, 1].map(|at| run(at, 0, at)).into(), 21);
    let next = || {
        lanes.leave(worker, 1, 22);
        Some(lanes.take(worker, 22)?.run.job)
    };
    assert!(std::iter::from_fn(next).eq([1, 2, 10, 11, 12, 20]));
}
