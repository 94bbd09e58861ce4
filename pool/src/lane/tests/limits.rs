//! Budgets and leases in random interleavings, against counts kept outside the lanes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::{add_workers, number_of, run};
use crate::admission::RateLimit;
use crate::clock::Nanos;
use crate::lane::*;
use crate::task::{Outcome, Progress, Reason, Run};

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
    keys: Vec<Arc<LaneKey>>,
    workers: Vec<LocalQueue>,
    /// The lane of each worker's run in progress.
    running: Vec<Option<LaneId>>,
    truth: [Truth; 3],
    now: Nanos,
    accepted_on_budgets: usize,
}

impl Model {
    fn new(workers: usize, pools: Limits, lanes_own: LaneSettings) -> Self {
        let (mut lanes, default) = Lanes::new();
        let sharing = Sharing {
            limits: pools,
            ..Sharing::default()
        };
        lanes.configure(sharing, 1);
        let [first, second] = ["a", "b"].map(|name| lanes.create(name, (1, Duration::ZERO)));
        lanes.configure_lane(first.id, lanes_own, 1);
        Self {
            workers: add_workers(&mut lanes, workers),
            lanes,
            keys: vec![default, first, second],
            running: vec![None; workers],
            truth: Default::default(),
            now: 1,
            accepted_on_budgets: 0,
        }
    }

    fn submit(&mut self, id: LaneId, parent: Option<usize>) -> Result<(), Reason> {
        self.now += 1;
        let (now, run) = (self.now, run(self.now, self.now));
        let local = parent
            .map(|it| &self.workers[it])
            .filter(|it| it.serves(id));
        if let Some(local) = local.filter(|local| local.try_accept(now)) {
            local.push_child(run);
            if local.is_unlisted() {
                self.lanes.list(local, now);
            }
            self.accepted_on_budgets += 1;
        } else if let Some(slot) = self.keys[id].inbox.admit(now) {
            slot.push(run, 0);
            self.accepted_on_budgets += 1;
        } else {
            match self.lanes.admit(id, &Request::plain(), now) {
                Admission::Queue { displaced: None } => self.lanes.push(id, run),
                Admission::Refuse(refusal) => return Err(refusal.reason),
                _ => unreachable!("nothing here waits or displaces"),
            }
        }
        let truth = &mut self.truth[id];
        truth.unstarted.insert(now);
        truth.in_flight += 1;
        truth.accepted += 1;
        Ok(())
    }

    /// Ends the worker's run, or starts its next and returns that one's number.
    fn step(&mut self, worker: usize, ends_slice: bool) -> Option<u64> {
        self.now += 50;
        let (now, local) = (self.now, &self.workers[worker]);
        if let Some(id) = self.running[worker].take() {
            local.meter().end_run(50, now);
            if local.has_lease() {
                assert!(local.count_end());
            } else {
                let sample = Progress::new(now).add(0, Some(0), Some(Outcome::Completed), now);
                let ending = Ending {
                    charge: crate::lane::Charge::Held,
                    kind: 0,
                    times: sample.task.unwrap(),
                    reported_failure: false,
                    released_at: 0,
                };
                self.lanes.finish(id, &ending);
            }
            self.truth[id].in_flight -= 1;
            return None;
        }
        let own = || local.pop().inspect(|_| assert!(local.count_start()));
        let run: Run = match (local.has_lease() && !ends_slice).then(own).flatten() {
            Some(run) => run,
            None => self.lanes.next_slice(local, now)?.first?.run,
        };
        let id = (0..3).find(|&id| local.serves(id)).unwrap();
        assert!(
            self.truth[id].unstarted.remove(&number_of(&run)),
            "not this lane's, or twice"
        );
        self.running[worker] = Some(id);
        Some(number_of(&run))
    }

    /// The idle workers that could start a task of lane 1.
    fn takers(&self) -> usize {
        let serving = |id| self.workers.iter().filter(|it| it.serves(id)).count();
        let idle = self.workers.len() - (0..3).map(serving).sum::<usize>();
        let most = self.lanes.settings(1).max_running.unwrap_or(usize::MAX);
        (idle.saturating_sub(self.truth[2].unstarted.len())).min(most - serving(1))
    }

    /// Has `expected` say, before each submission to lane 1, why it must be refused, if it must.
    fn check(mut self, seed: u64, expected: impl Fn(&Truth) -> Option<Reason>) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        for _ in 0..3_000 {
            let worker = rng.usize(..self.workers.len());
            let parent = Some(worker).filter(|&it| self.running[it].is_some() && rng.bool());
            match rng.u8(..100) {
                0 => {
                    let queued = self.truth.iter().map(|truth| truth.unstarted.len());
                    assert_eq!(self.lanes.backlog(self.now).queued, queued.sum());
                }
                1 => self.now += 3 * SLICE_TIME,
                2 if self.lanes.sharing.limits == Limits::default() => {
                    (0..rng.usize(..30)).for_each(|_| self.submit(2, parent).unwrap());
                }
                3..5 => {
                    for _ in 0..rng.usize(..50) {
                        self.truth[1].takers = self.takers();
                        let expected = expected(&self.truth[1]);
                        assert_eq!(self.submit(1, parent).err(), expected, "seed {seed}");
                    }
                }
                _ => _ = self.step(worker, rng.u8(..20) == 0),
            }
            let most = self.lanes.settings(1).max_running.unwrap_or(usize::MAX);
            let serving = self.workers.iter().filter(|local| local.serves(1)).count();
            let is_due = |id: LaneId| !self.truth[id].unstarted.is_empty();
            assert!(serving <= most);
            assert!(self.lanes.has_startable() || !(is_due(2) || is_due(1) && serving < most));
        }
        assert!(self.accepted_on_budgets > 100, "seed {seed}");
    }
}

fn on_pool_and_lane(limits: &Limits, expected: impl Fn(&Truth) -> Option<Reason>) {
    for seed in 0..20 {
        let lane = LaneSettings {
            max_running: (seed % 2 == 0).then_some(2),
            ..LaneSettings::default()
        };
        Model::new(3, limits.clone(), lane.clone()).check(seed, &expected);
        let limits = limits.clone();
        Model::new(3, Limits::default(), LaneSettings { limits, ..lane }).check(seed, &expected);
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
fn the_batch_of_a_blocked_worker_goes_to_another_ahead_of_the_backlog() {
    let mut model = Model::new(2, Limits::default(), LaneSettings::default());
    (0..10_000).for_each(|_| model.submit(1, None).unwrap());
    while model.workers[0].is_empty() {
        model.step(0, false);
    }
    let oldest = model.truth[1].unstarted.first().copied();
    model.now += 3 * SLICE_TIME;
    assert_eq!(model.step(1, false), oldest);
}

#[test]
fn nothing_is_left_to_a_lease_while_a_submitter_waits_for_room() {
    let limits = Limits {
        queue_capacity: Some((100, Overflow::Block)),
        ..Limits::default()
    };
    let mut model = Model::new(1, limits, LaneSettings::default());
    // The idle worker will take one.
    (0..101).for_each(|_| model.submit(1, None).unwrap());
    let request = Request {
        patience: Patience::Policy,
        ..Request::plain()
    };
    let waiter = model.lanes.admit(1, &request, model.now);
    assert!(matches!(waiter, Admission::Wait(_)));
    (0..50).for_each(|_| _ = model.step(0, false));
    assert!(!model.workers[0].has_lease());
    drop(waiter);
    model.step(0, false);
    assert!(model.workers[0].has_lease());
}
