//! Random programs that a plain pool serves well. Times are seconds.

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;

use super::draw_target;
use super::lengths::{Lengths, log_uniform, uniform};
use crate::load::{Arrival, Load, Wait, Work, standard_exponential};
use crate::sim::Member;

/// Tasks come for this long.
const LENGTH: f64 = 12.0;
/// A program that has not ended by then hangs.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The share of the cores that all kinds together use at their busiest.
const MOST_CPU: f64 = 0.6;

/// One to eight kinds of task, and the machine that they run on.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub(super) kinds: Vec<Stream>,
    /// The machine's cores.
    pub cores: f64,
    /// The wait target, if one is set.
    pub target: Option<Duration>,
    /// The maximum, if one is set, as a multiple of the most threads that a plain pool starts.
    pub room: Option<f64>,
}

/// The tasks of one kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stream {
    seed: u64,
    /// Batches a second at its busiest, and the tasks in each.
    rate: f64,
    batch: usize,
    task: Task,
    change: Change,
    /// When the change comes.
    at: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Task {
    /// It computes for `cpu_share` of its length, and blocks for the rest.
    Timed {
        mean: f64,
        lengths: Lengths,
        cpu_share: f64,
    },
    /// It blocks on a child that sleeps for this long.
    Parent(f64),
    Chain(u32, Wait),
    /// The whole batch meets. Its last task comes this much later.
    Meet(f64, Wait),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Nothing,
    Begins,
    Ends,
    GrowsTenfold,
    /// Lengths grow tenfold, within this time.
    Lengthens(f64),
    /// The rate and the lengths rise and fall together, with this period.
    Waves(f64),
}

impl Stream {
    fn draw(rng: &mut Rng, cores: f64, cpu_budget: f64) -> Self {
        let wait = [Wait::Blocked, Wait::Spinning][usize::from(rng.usize(..3) == 0)];
        // A spinner takes a whole core, so a program has only a few for each.
        let most = if wait == Wait::Spinning {
            8.0 * cores.min(8.0)
        } else {
            200.0
        };
        let crowd = log_uniform(rng, 2.0..=most);
        let (seldom, mean) = (log_uniform(rng, 0.2..=2.0), log_uniform(rng, 0.001..=0.3));
        let (mut rate, mut batch) = (log_uniform(rng, 20.0..=400.0).min(60.0 / mean), 1);
        if rng.usize(..4) == 0 {
            (rate, batch) = (seldom, log_uniform(rng, 2.0..=64.0) as usize);
        }
        let task = match rng.usize(..16) {
            0 => Task::Parent(mean),
            1 => {
                (rate, batch) = (seldom, 1);
                Task::Chain(crowd as u32, wait)
            }
            2 => {
                (rate, batch) = (seldom, crowd as usize);
                Task::Meet(f64::from(rng.bool()) * mean, wait)
            }
            sort => {
                let cpu_share = match sort {
                    3..6 => 1.0,
                    6..9 => log_uniform(rng, 0.01..=0.5),
                    _ => 0.0,
                };
                let affordable = cpu_budget / (rate * batch as f64 * cpu_share);
                Task::Timed {
                    mean: mean.min(affordable),
                    lengths: Lengths::of_any_sort(rng),
                    cpu_share,
                }
            }
        };
        let change = match rng.usize(..8) {
            0 => Change::Begins,
            1 => Change::Ends,
            2 => Change::GrowsTenfold,
            3 => Change::Lengthens(0.0),
            4 => Change::Lengthens(uniform(rng, 0.5..=6.0)),
            5 => Change::Waves(uniform(rng, 1.0..=8.0)),
            _ => Change::Nothing,
        };
        Self {
            seed: rng.u64(..),
            rate,
            batch,
            task,
            change,
            at: LENGTH * uniform(rng, 0.2..=0.7),
        }
    }

    pub fn spins(&self) -> bool {
        matches!(
            self.task,
            Task::Chain(_, Wait::Spinning) | Task::Meet(_, Wait::Spinning)
        )
    }

    pub fn waits_for_tasks(&self) -> bool {
        !matches!(self.task, Task::Timed { .. })
    }

    pub fn computes(&self) -> bool {
        self.spins() || matches!(self.task, Task::Timed { cpu_share, .. } if cpu_share > 0.0)
    }

    /// The shares of the full rate and of the full length that it has at `time`.
    fn shares(&self, time: f64) -> (f64, f64) {
        let has_come = f64::from(time >= self.at);
        match self.change {
            Change::Nothing => (1.0, 1.0),
            Change::Begins => (has_come, 1.0),
            Change::Ends => (1.0 - has_come, 1.0),
            Change::GrowsTenfold => (0.1 + 0.9 * has_come, 1.0),
            Change::Lengthens(within) => {
                let progress = (time - self.at) / within.max(f64::MIN_POSITIVE);
                (1.0, 0.1 + 0.9 * progress.clamp(0.0, 1.0))
            }
            Change::Waves(period) => {
                let share = 0.6 - 0.4 * (TAU * time / period).cos();
                (share, share)
            }
        }
    }

    fn work(&self, rng: &mut Rng, scale: f64) -> Work {
        match self.task {
            Task::Timed {
                mean,
                lengths,
                cpu_share,
            } => {
                // So that every task ends well within the time limit.
                let length = lengths.draw(rng, scale * mean).min(TIME_LIMIT / 20);
                let compute = length.mul_f64(cpu_share).min(length);
                match length - compute {
                    sleep if compute.is_zero() => Work::Sleep(sleep),
                    Duration::ZERO => Work::Compute(compute),
                    sleep => Work::Both { compute, sleep },
                }
            }
            Task::Parent(mean) => Work::Nested(Duration::from_secs_f64(scale * mean)),
            Task::Chain(links, wait) => Work::Chain { links, wait },
            Task::Meet(_, wait) => Work::Meet {
                tasks: self.batch as u32,
                wait,
            },
        }
    }

    fn arrivals(&self) -> Vec<Arrival> {
        let (rng, mut arrivals) = (&mut Rng::with_seed(self.seed), Vec::new());
        let mut time = standard_exponential(rng) / self.rate;
        while time < LENGTH {
            let (activity, scale) = self.shares(time);
            for left in (0..self.batch * usize::from(rng.f64() < activity)).rev() {
                if let (Task::Meet(later, _), 0) = (self.task, left) {
                    time += later;
                }
                let (at, work) = (Duration::from_secs_f64(time), self.work(rng, scale));
                arrivals.push(Arrival { at, work });
            }
            time += standard_exponential(rng) / self.rate;
        }
        arrivals
    }
}

impl Program {
    /// The program that this seed stands for.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed.rotate_left(16));
        let (count, cores) = (rng.usize(1..=8), f64::from(1 << rng.u32(0..=6)));
        let cpu_budget = MOST_CPU * cores / count as f64;
        Self {
            kinds: Vec::from_iter((0..count).map(|_| Stream::draw(rng, cores, cpu_budget))),
            cores,
            target: Some(draw_target(rng)).filter(|_| rng.usize(..3) == 0),
            room: Some(log_uniform(rng, 0.8..=4.0)).filter(|_| rng.bool()),
        }
    }

    /// Its kinds' loads, which are the same each time.
    pub fn members(&self) -> Vec<Member> {
        let member = |(dependency, stream): (usize, &Stream)| Member {
            load: Load {
                length: TIME_LIMIT,
                cut_off: true,
                ..Load::open(stream.arrivals().into_iter())
            },
            dependency,
            max_running: None,
        };
        self.kinds.iter().enumerate().map(member).collect()
    }
}
