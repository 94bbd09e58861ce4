//! Fair sharing on virtual time.

use super::{Lanes, add_lane, run};
use crate::admission::RateLimit;
use crate::clock::Nanos;
use crate::lane::active::TURN;
use crate::lane::fair::PATIENCE;
use crate::lane::{Admission, CodeSettings, LaneId, Limits, Request, Sharing};

const MS: Nanos = 1_000_000;

#[derive(Clone, Default)]
struct Client {
    /// The length of the tasks with which it keeps its lane backlogged.
    floods_with: Option<Nanos>,
    served: Nanos,
    longest_wait: Nanos,
}

struct Bench {
    lanes: Lanes,
    clients: Vec<Client>,
    workers: Vec<usize>,
    /// The end, the length and the lane of each worker's run.
    running: Vec<Option<(Nanos, Nanos, LaneId)>>,
    now: Nanos,
    rng: fastrand::Rng,
}

impl Bench {
    fn new(workers: usize, seed: u64) -> Self {
        let (clients, rng) = (vec![Client::default()], fastrand::Rng::with_seed(seed));
        let mut lanes = Lanes::new();
        Self {
            workers: (0..workers).map(|_| lanes.add_worker()).collect(),
            lanes,
            clients,
            running: vec![None; workers],
            now: 1,
            rng,
        }
    }

    fn lane(&mut self, settings: CodeSettings, floods_with: Option<Nanos>) -> LaneId {
        let id = add_lane(
            &mut self.lanes,
            &self.clients.len().to_string(),
            settings,
            self.now,
        );
        self.clients.push(Client {
            floods_with,
            ..Client::default()
        });
        id
    }

    fn flooder(&mut self, weight: f64, length: Nanos) -> LaneId {
        self.lane(
            CodeSettings {
                weight: Some(weight),
                ..CodeSettings::default()
            },
            Some(length),
        )
    }

    fn submit(&mut self, id: LaneId, length: Nanos) {
        let admission = self.lanes.admit(id, &Request::plain(), self.now);
        assert!(matches!(admission, Admission::Queue));
        self.lanes.push(id, run(self.now, 0, length), None);
    }

    /// Runs for a time, and calls `watch` whenever the workers have taken what they can.
    fn run(&mut self, time: Nanos, mut watch: impl FnMut(&Self)) {
        let end = self.now + time;
        while self.now < end {
            for id in 0..self.clients.len() {
                while let Some(mean) = self.clients[id]
                    .floods_with
                    .filter(|_| self.lanes.lanes[id].queues.len() <= self.workers.len())
                {
                    let length = self.rng.u64(mean / 2..mean * 3 / 2);
                    self.submit(id, length);
                }
            }
            for (&worker, running) in self.workers.iter().zip(&mut self.running) {
                if running.is_some() {
                    continue;
                }
                self.lanes.leave(worker, 1, self.now);
                if let Some(start) = self.lanes.take(worker, self.now) {
                    let (run, client) = (start.run, &mut self.clients[start.lane]);
                    client.longest_wait = client.longest_wait.max(self.now - run.ready_at);
                    *running = Some((self.now + run.job, run.job, start.lane));
                }
            }
            watch(self);
            let ends = self.running.iter().flatten().map(|run| run.0);
            let timers = self.lanes.lanes.iter().filter_map(|(_, lane)| lane.timer);
            self.now = ends.chain(timers).fold(end, Nanos::min);
            for id in self.lanes.ids() {
                if self.lanes.lanes[id].timer.is_some_and(|at| at <= self.now) {
                    self.lanes.on_timer(id, self.now);
                }
            }
            for running in &mut self.running {
                if let Some((_, length, id)) = running.take_if(|run| run.0 <= self.now) {
                    self.clients[id].served += length;
                }
            }
        }
    }

    /// Each lane's share of the worker time served in the next while.
    fn shares<const N: usize>(&mut self, time: Nanos, ids: [LaneId; N]) -> [f64; N] {
        self.clients.iter_mut().for_each(|client| client.served = 0);
        self.run(time, |_| ());
        let total: Nanos = self.clients.iter().map(|client| client.served).sum();
        ids.map(|id| self.clients[id].served as f64 / total as f64)
    }

    fn workers_by_lane(&self) -> Vec<usize> {
        let mut counts: Vec<_> = self
            .lanes
            .lanes
            .iter()
            .map(|(_, lane)| lane.workers)
            .filter(|&runs| runs > 0)
            .collect();
        counts.sort_unstable_by(|a, b| b.cmp(a));
        counts
    }
}

#[track_caller]
fn assert_near(share: f64, expected: f64) {
    assert!((share - expected).abs() < 0.02, "{share} is not {expected}");
}

#[test]
fn five_workers_are_split_evenly_at_every_moment_as_lanes_join_and_leave() {
    let splits: [&[usize]; 5] = [&[5], &[3, 2], &[2, 2, 1], &[2, 1, 1, 1], &[1; 5]];
    for seed in 0..10 {
        let mut bench = Bench::new(5, seed);
        let holds = |bench: &mut Bench, split: &[usize]| {
            bench.run(300 * MS, |_| ());
            bench.run(1_000 * MS, |bench| {
                assert_eq!(bench.workers_by_lane(), split, "seed {seed}")
            });
        };
        let mut ids = splits.map(|split| {
            let id = bench.flooder(1.0, 10 * MS);
            holds(&mut bench, split);
            id
        });
        bench.rng.shuffle(&mut ids);
        for (id, split) in ids.into_iter().zip(splits[..4].iter().rev()) {
            bench.clients[id].floods_with = None;
            holds(&mut bench, split);
        }
    }
}

#[test]
fn worker_time_follows_weights_whatever_the_task_lengths() {
    for workers in [1, 2, 3, 4, 5, 16, 100] {
        for (short_weight, long_weight) in [(1.0, 1.0), (2.0, 1.0), (1.0, 3.0), (0.5, 4.5)] {
            let mut bench = Bench::new(workers, workers as u64);
            let (short, long) = (
                bench.flooder(short_weight, MS),
                bench.flooder(long_weight, 20 * MS),
            );
            bench.run(300 * MS, |_| ());
            let [share, _] = bench.shares(2_000 * MS, [short, long]);
            assert_near(share, short_weight / (short_weight + long_weight));
        }
    }
}

#[test]
fn what_a_capped_lane_cannot_use_goes_to_the_others() {
    let mut bench = Bench::new(10, 1);
    let capped = bench.lane(
        CodeSettings {
            max_running: Some(Some(1)),
            ..CodeSettings::default()
        },
        Some(5 * MS),
    );
    let ids = [
        capped,
        bench.flooder(1.0, 5 * MS),
        bench.flooder(2.0, 5 * MS),
    ];
    for (share, expected) in bench
        .shares(3_000 * MS, ids)
        .into_iter()
        .zip([0.1, 0.3, 0.6])
    {
        assert_near(share, expected);
    }
}

#[test]
fn a_quiet_lane_waits_for_one_task_to_end_and_not_for_the_flood() {
    for workers in [1, 4] {
        let mut bench = Bench::new(workers, 2);
        bench.flooder(1.0, 10 * MS);
        let quiet = bench.lane(CodeSettings::default(), None);
        for _ in 0..50 {
            bench.run(97 * MS, |_| ());
            bench.submit(quiet, 10 * MS);
        }
        assert!(bench.clients[quiet].longest_wait <= 15 * MS);
    }
}

#[test]
fn a_lane_that_returns_after_a_rest_has_no_saved_credit() {
    let mut bench = Bench::new(4, 3);
    let (steady, rested) = (bench.flooder(1.0, MS), bench.flooder(1.0, MS));
    bench.run(100 * MS, |_| ());
    bench.clients[rested].floods_with = None;
    bench.run(10_000 * MS, |_| ());
    bench.clients[rested].floods_with = Some(MS);
    assert_near(bench.shares(100 * MS, [steady])[0], 0.5);
}

#[test]
fn a_higher_priority_goes_first_and_a_lower_one_still_moves() {
    let mut bench = Bench::new(2, 4);
    let mut flood = |priority| {
        bench.lane(
            CodeSettings {
                priority: Some(priority),
                ..CodeSettings::default()
            },
            Some(MS),
        )
    };
    let ids = [flood(1), flood(0), flood(-1)];
    let [high, middle, low] = bench.shares(10 * PATIENCE, ids);
    assert!(
        high > 0.99 && middle > 0.001 && low > 0.001,
        "{high} {middle} {low}"
    );
}

#[test]
fn lanes_beyond_the_cap_take_turns() {
    let mut bench = Bench::new(5, 5);
    bench.lanes.configure(
        Sharing {
            max_active_lanes: Some(2),
            ..Sharing::default()
        },
        1,
    );
    let ids = [(); 3].map(|()| bench.flooder(1.0, 10 * MS));
    assert_eq!(bench.shares(TURN / 2, ids)[2], 0.0);
    bench.run(3 * TURN, |bench| {
        assert!(bench.workers_by_lane().len() <= 2)
    });
    assert!(
        bench
            .shares(30 * TURN, ids)
            .iter()
            .all(|share| (0.28..0.39).contains(share))
    );
}

#[test]
fn a_pools_pace_is_held_and_shared_and_is_no_backlog() {
    let mut bench = Bench::new(8, 6);
    let limits = Limits {
        rate_limit: Some(RateLimit::leaky_bucket(100.0)),
        ..Limits::default()
    };
    bench.lanes.configure(
        Sharing {
            limits,
            ..Sharing::default()
        },
        1,
    );
    let ids = [(); 2].map(|()| bench.flooder(1.0, MS));
    bench.run(1_000 * MS, |bench| assert_eq!(bench.lanes.due, 0));
    assert_near(bench.shares(10_000 * MS, ids)[0], 0.5);
    let started = bench.lanes.admissions.accepted.count - bench.lanes.queued as u64;
    assert!((1_099..=1_102).contains(&started), "{started}");
}

#[test]
fn many_more_lanes_than_are_compared_get_their_shares() {
    for workers in [3, 64] {
        let mut bench = Bench::new(workers, 7);
        let ids: [_; 40] = std::array::from_fn(|nth| {
            bench.flooder(1.0 + (nth % 2) as f64, (1 + nth as u64 % 5) * MS)
        });
        bench.run(300 * MS, |_| ());
        for (nth, share) in bench
            .shares(30_000 * MS / workers as u64, ids)
            .into_iter()
            .enumerate()
        {
            let expected = (1 + nth % 2) as f64 / 60.0;
            assert!(
                (share / expected - 1.0).abs() < 0.1,
                "{share} is not {expected}"
            );
        }
    }
}

#[test]
fn idle_lanes_wait_for_no_worker_and_have_no_statistics() {
    let mut bench = Bench::new(1, 7);
    let ids = [(); 10_000].map(|()| bench.lane(CodeSettings::default(), None));
    bench.submit(ids[5_000], MS);
    let Lanes { fair, lanes, .. } = &bench.lanes;
    let is_busy = |&id: &LaneId| fair.is_waiting(id) || lanes[id].ledger.is_some();
    assert!(ids.into_iter().filter(is_busy).eq([ids[5_000]]));
}
