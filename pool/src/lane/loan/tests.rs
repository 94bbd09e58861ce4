//! Loans on virtual time, against a count kept outside the lanes.

use std::collections::BTreeSet;
use std::time::Duration;

use super::*;
use crate::admission::{CircuitBreaker, RateLimit, Shedding};
use crate::lane::{Admission, LaneSettings, Limits, Overflow, Patience};
use crate::task::{Outcome, Progress};

/// A task is known by when it was accepted.
struct Task(Nanos);

impl Queued for Task {
    fn ready_at(&self) -> Nanos {
        self.0
    }

    fn start_cost(&self) -> Option<u64> {
        Some(1)
    }
}

enum Doing {
    Nothing,
    Run(Task, Ticket, Nanos),
    Borrowed(Ticket),
}

#[derive(Default)]
struct Truth {
    unstarted: BTreeSet<Nanos>,
    running: usize,
    ended: u64,
}

struct Model {
    lanes: Lanes<Task>,
    workers: Vec<(Arc<Hand<Task>>, Doing)>,
    truth: [Truth; 3],
    now: Nanos,
    borrowed_runs: usize,
}

impl Model {
    fn new(workers: usize, settings: [LaneSettings; 2]) -> Self {
        let mut lanes = Lanes::new();
        for (name, settings) in ["a", "b"].into_iter().zip(settings) {
            let id = lanes.create(name, (1, Duration::ZERO)).id;
            lanes.configure_lane(id, settings, 1);
        }
        Self {
            lanes,
            workers: (0..workers)
                .map(|_| (Hand::new(), Doing::Nothing))
                .collect(),
            truth: Default::default(),
            now: 1,
            borrowed_runs: 0,
        }
    }

    fn submit(&mut self, id: LaneId, patience: Patience) -> Admission<Task> {
        self.now += 1;
        let admission = self.lanes.admit(id, 1, patience, self.now);
        if matches!(admission, Admission::Queue { .. }) {
            self.lanes.push_fresh(id, Task(self.now), self.now);
            self.truth[id].unstarted.insert(self.now);
        }
        admission
    }

    fn flood(&mut self, id: LaneId, tasks: usize) {
        (0..tasks).for_each(|_| _ = self.submit(id, Patience::None));
    }

    /// One step of a worker, as the scheduler takes it.
    fn step(&mut self, worker: usize) {
        self.now += 50;
        let (now, (hand, doing)) = (self.now, &mut self.workers[worker]);
        let next = match std::mem::replace(doing, Doing::Nothing) {
            Doing::Nothing => self.lanes.pop(now).map(|(task, mut ticket)| {
                self.lanes.lend(&mut ticket, hand, now);
                (task, ticket)
            }),
            Doing::Borrowed(last) => hand.next(last, now).inspect(|_| self.borrowed_runs += 1),
            Doing::Run(Task(ready_at), ticket, began_at) => {
                let (wait, time) = (began_at - ready_at, Some(now - began_at));
                let ending = Ending {
                    sample: Progress::new(ready_at).add(wait, time, Some(Outcome::Completed), now),
                    was_late: false,
                    reported_failure: false,
                };
                if hand.defer(&ticket, &ending, now) {
                    *doing = Doing::Borrowed(ticket);
                } else {
                    self.lanes.recall_from(hand);
                    self.lanes.finish(ticket, &ending, now);
                }
                self.truth[ticket.lane].running -= 1;
                self.truth[ticket.lane].ended += 1;
                None
            }
        };
        if let Some((task, ticket)) = next {
            let truth = &mut self.truth[ticket.lane];
            assert!(truth.unstarted.remove(&task.0), "it started twice");
            truth.running += 1;
            *doing = Doing::Run(task, ticket, now);
        }
    }

    fn steps(&mut self, worker: usize, steps: usize) {
        (0..steps).for_each(|_| self.step(worker));
    }

    fn assert_exact(&mut self) {
        self.lanes.recall_all();
        for (id, truth) in self.truth.iter().enumerate().skip(1) {
            let figures = self.lanes.figures(id);
            let queued = truth.unstarted.len();
            assert_eq!((figures.queued, figures.running), (queued, truth.running));
            assert_eq!(self.lanes.lanes[id].usage.in_flight, queued + truth.running);
            let totals = figures.ledger.into_totals(self.now);
            assert_eq!(totals.tasks_ended(), truth.ended);
        }
    }
}

fn limited(change: impl FnOnce(&mut Limits)) -> LaneSettings {
    let mut settings = LaneSettings::default();
    change(&mut settings.limits);
    settings
}

#[test]
fn whatever_the_interleaving_a_run_starts_once_and_bounds_and_figures_are_exact() {
    const CAPACITY: usize = 60;
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let bounded = limited(|limits| limits.queue_capacity = Some((CAPACITY, Overflow::Reject)));
        let mut model = Model::new(3, [bounded, LaneSettings::default()]);
        for _ in 0..3_000 {
            match rng.u8(..100) {
                0 => model.assert_exact(),
                1 => model.now += TERM,
                2 => model.flood(2, rng.usize(..30)),
                3..5 => {
                    for _ in 0..rng.usize(..40) {
                        let is_full = model.truth[1].unstarted.len() == CAPACITY;
                        let admission = model.submit(1, Patience::None);
                        assert_eq!(matches!(admission, Admission::Refuse(_)), is_full);
                    }
                }
                _ => model.step(rng.usize(..3)),
            }
            let has_unstarted = model.truth.iter().any(|truth| !truth.unstarted.is_empty());
            assert!(model.lanes.has_startable() || !has_unstarted, "seed {seed}");
        }
        model.assert_exact();
        assert!(model.borrowed_runs > 100, "seed {seed}");
    }
}

#[test]
fn what_a_blocked_worker_borrowed_goes_to_another_within_the_term() {
    let mut model = Model::new(2, Default::default());
    model.flood(1, 1_000);
    model.steps(0, 3);
    let oldest = *model.truth[1].unstarted.first().unwrap();
    assert_eq!(model.lanes.loans.len(), 1);
    model.now += TERM;
    model.step(1);
    assert!(matches!(model.workers[1].1, Doing::Run(Task(at), ..) if at == oldest));
}

#[test]
fn a_lane_lends_only_if_no_limit_or_higher_priority_could_be_kept_waiting() {
    let borrowed_runs = |first, second| {
        let mut model = Model::new(1, [first, second]);
        model.flood(1, 100);
        model.steps(0, 100);
        model.borrowed_runs
    };
    let plain = LaneSettings::default;
    assert!(borrowed_runs(plain(), plain()) > 40);
    assert_eq!(
        borrowed_runs(
            plain(),
            LaneSettings {
                priority: 1,
                ..plain()
            }
        ),
        0
    );
    let second = Duration::from_secs(1);
    for settings in [
        LaneSettings {
            max_running: Some(2),
            ..plain()
        },
        LaneSettings {
            circuit_breaker: Some(CircuitBreaker::new()),
            ..plain()
        },
        limited(|limits| limits.rate_limit = Some(RateLimit::leaky_bucket(1e9))),
        limited(|limits| limits.shedding = Some(Shedding::new(second, second))),
    ] {
        assert_eq!(borrowed_runs(settings.clone(), plain()), 0, "{settings:?}");
    }
}

#[test]
fn nothing_is_lent_while_a_submitter_waits_for_room() {
    let bounded = limited(|limits| limits.queue_capacity = Some((100, Overflow::Block)));
    let mut model = Model::new(1, [bounded, LaneSettings::default()]);
    model.flood(1, 100);
    let waiter = model.submit(1, Patience::Policy);
    assert!(matches!(waiter, Admission::Wait(_)));
    model.steps(0, 50);
    assert_eq!(model.borrowed_runs, 0);
    drop(waiter);
    model.steps(0, 50);
    assert!(model.borrowed_runs > 0);
}
