//! Random loads with no bottleneck. Times are seconds.

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use littlepool::unstable::Settings;

use super::draw_target;
use super::lengths::{Lengths, log_uniform, uniform};
use crate::load::{Arrival, Clients, Load, Work, standard_exponential};

/// How a load changes with time.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    Steady,
    /// At full rate from `from` to `to`, and otherwise at `low` of it.
    Stepped {
        from: f64,
        to: f64,
        low: f64,
    },
    OnOff {
        period: f64,
        on_share: f64,
    },
    Waves {
        period: f64,
        depth: f64,
    },
    Batches {
        size: usize,
    },
    /// Lengths grow by `factor`, up to their stated mean.
    Slowing {
        at: f64,
        over: f64,
        factor: f64,
    },
    /// A trickle, and once in each `period` the full rate for `length`.
    Bursts {
        period: f64,
        length: f64,
    },
    /// Once in `every` or so, `size` tasks in a row are `factor` times as long.
    LongGroups {
        every: f64,
        size: usize,
        factor: f64,
    },
}

impl Pattern {
    /// The share of the full rate, or of the clients, that is active at `time`.
    fn activity(self, time: f64) -> f64 {
        match self {
            Self::Stepped { from, to, low } if !(from..to).contains(&time) => low,
            Self::OnOff { period, on_share } => f64::from((time / period).fract() < on_share),
            Self::Bursts { period, length } if time % period >= length => 0.02,
            Self::Waves { period, depth } => {
                1.0 - depth * (1.0 + (TAU * time / period).cos()) / 2.0
            }
            _ => 1.0,
        }
    }

    /// The share of the stated mean length that tasks have at `time`.
    fn length_share(self, time: f64) -> f64 {
        let Self::Slowing { at, over, factor } = self else {
            return 1.0;
        };
        let progress = ((time - at) / over.max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (1.0 + progress * (factor - 1.0)) / factor
    }
}

/// A load that a thread for each task would serve at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Healthy {
    seed: u64,
    lengths: Lengths,
    mean_length: f64,
    /// The workers that the full rate keeps busy.
    offered: f64,
    pattern: Pattern,
    /// The mean think time, if the loop is closed.
    think: Option<f64>,
    duration: f64,
    target: Duration,
}

impl Healthy {
    /// The load that this seed stands for.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mean_length = log_uniform(rng, 0.002..=2.0);
        let offered = log_uniform(rng, 3.0..=160.0);
        let tasks = log_uniform(rng, 5_000.0..=50_000.0);
        let duration = (tasks * mean_length / offered).max(4.0);
        let period = duration / log_uniform(rng, 3.0..=30.0);
        let at = duration * uniform(rng, 0.15..=0.5);
        let factor = uniform(rng, 3.0..=20.0);
        let pattern = match rng.usize(..8) {
            0 => Pattern::Steady,
            1 => Pattern::Stepped {
                from: at,
                to: at + duration * uniform(rng, 0.2..=0.6),
                low: log_uniform(rng, 0.05..=0.5),
            },
            2 => Pattern::OnOff {
                period,
                on_share: uniform(rng, 0.2..=0.8),
            },
            3 => Pattern::Waves {
                period,
                depth: uniform(rng, 0.4..=1.0),
            },
            4 => Pattern::Batches {
                size: rng.usize(2..=40),
            },
            5 => Pattern::Slowing {
                at,
                over: 0.0,
                factor,
            },
            6 => Pattern::Slowing {
                at,
                over: duration * log_uniform(rng, 0.02..=0.5),
                factor,
            },
            _ => Pattern::LongGroups {
                every: period,
                size: rng.usize(5..=150),
                factor: log_uniform(rng, 20.0..=300.0).min(period / mean_length),
            },
        };
        let think = match rng.usize(..6) {
            0 => Some(0.0),
            1 => Some(mean_length * log_uniform(rng, 0.2..=20.0)),
            _ => None,
        };
        Self {
            seed: rng.u64(..),
            lengths: Lengths::of_any_sort(rng),
            mean_length,
            offered,
            pattern,
            think,
            duration,
            target: draw_target(rng),
        }
    }

    /// The load that this seed stands for, but in short, sharp bursts of short tasks.
    pub fn bursts(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(!seed);
        let (period, length) = (log_uniform(rng, 0.5..=6.0), log_uniform(rng, 0.05..=0.5));
        Self {
            mean_length: log_uniform(rng, 0.01..=0.1),
            pattern: Pattern::Bursts { period, length },
            think: None,
            duration: 30.0,
            ..Self::draw(seed)
        }
    }

    pub(super) fn has_bursts(&self) -> bool {
        matches!(self.pattern, Pattern::Bursts { .. })
    }

    /// The pool's settings: the target, and otherwise the defaults.
    pub fn settings(&self) -> Settings {
        Settings::DEFAULT.with_target(self.target)
    }

    /// The load, which is the same each time.
    pub fn load(&self) -> Load {
        let load = match self.think {
            None => Load::open(self.arrivals()),
            Some(think) => Load {
                clients: Some(self.clients(think)),
                ..Load::open(std::iter::empty())
            },
        };
        Load {
            length: Duration::from_secs_f64(self.duration),
            cut_off: true,
            ..load
        }
    }

    fn batch_size(&self) -> usize {
        match self.pattern {
            Pattern::Batches { size } => size,
            _ => 1,
        }
    }

    /// Makes the task for each time that it is given.
    fn tasks(self) -> impl FnMut(f64) -> Arrival + Send {
        let mut rng = Rng::with_seed(!self.seed);
        let (mut next_group, mut left_in_group) = (self.duration * rng.f64() / 3.0, 0);
        move |at| {
            let mut mean = self.mean_length * self.pattern.length_share(at);
            if let Pattern::LongGroups {
                every,
                size,
                factor,
            } = self.pattern
            {
                if at >= next_group {
                    (next_group, left_in_group) = (at + every * (0.5 + rng.f64()), size);
                }
                if left_in_group > 0 {
                    left_in_group -= 1;
                    mean *= factor;
                }
            }
            Arrival {
                at: Duration::from_secs_f64(at),
                work: Work::Sleep(self.lengths.draw(&mut rng, mean)),
            }
        }
    }

    fn arrivals(self) -> impl Iterator<Item = Arrival> + Send {
        let (mut rng, mut now, size) = (Rng::with_seed(self.seed), 0.0, self.batch_size());
        let gap = size as f64 * self.mean_length / self.offered;
        let times = std::iter::from_fn(move || {
            now += gap * standard_exponential(&mut rng);
            (now < self.duration).then(|| (now, rng.f64()))
        });
        times
            .filter(move |&(at, chance)| chance < self.pattern.activity(at))
            .flat_map(move |(at, _)| std::iter::repeat_n(at, size))
            .map(self.tasks())
    }

    fn clients(self, think: f64) -> Clients {
        let (mut rng, mut task_at) = (Rng::with_seed(self.seed), self.tasks());
        let count = (self.offered * (1.0 + think / self.mean_length)).round() as usize;
        let batch_gap = self.batch_size() as f64 * self.mean_length / self.offered;
        let next_task = move |client: usize, now: Duration| {
            let mut at = now.as_secs_f64() + think * standard_exponential(&mut rng);
            if self.batch_size() > 1 {
                at = (at / batch_gap).ceil() * batch_gap;
            }
            while at < self.duration && client as f64 >= count as f64 * self.pattern.activity(at) {
                at += (think + self.mean_length) * standard_exponential(&mut rng);
            }
            task_at(at)
        };
        let [think, length] = [think, self.mean_length].map(Duration::from_secs_f64);
        Clients::new(count, think, length, next_task)
    }
}
