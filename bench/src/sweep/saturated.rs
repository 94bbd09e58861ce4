//! Random loads that saturate a dependency. Times are seconds.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use littlepool::unstable::Settings;

use super::lengths::{Lengths, log_uniform, uniform};
use super::{MAX_WORKERS, draw_target};
use crate::load::{Arrival, Clients, Dependency, Load, Order, Work, exponential, poisson};

/// The calls that each phase has time for.
const PHASE_CALLS: f64 = 25_000.0;
/// And for each client. A closed loop may give no sign of its limit but a long run time, and that
/// test has to be paid for from the runs that may be late.
const CALLS_PER_CLIENT: f64 = 800.0;

/// What happens after the first phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Change {
    Nothing,
    Rises,
    Falls,
    /// Capacity falls, and then comes back.
    Recovers,
    /// The load stops until its backlog has gone, and then comes back.
    Repeats,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Callers {
    /// Poisson arrivals at this many times the greatest capacity.
    Open {
        overload: f64,
    },
    Closed {
        clients: usize,
        think: f64,
    },
}

/// A time in which the dependency is overloaded and does not change.
#[derive(Clone, Debug)]
pub(super) struct Phase {
    pub span: Range<Duration>,
    pub slots: usize,
    /// The most calls a second that it can serve.
    pub capacity: f64,
    /// Whether the pool has had a rest since the phase before.
    pub follows_rest: bool,
}

/// A load that a dependency cannot keep up with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saturated {
    seed: u64,
    /// The most that the dependency has at any time, and the fewest.
    slots: usize,
    fewer_slots: usize,
    call: f64,
    lengths: Lengths,
    order: Order,
    contention: f64,
    callers: Callers,
    change: Change,
    max: usize,
    target: Duration,
}

impl Saturated {
    /// The load that this seed stands for.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(!seed);
        let slots = log_uniform(rng, 1.0..=65.0) as usize;
        let call = log_uniform(rng, 0.001..=0.5);
        let (order, contention) = match rng.usize(..4) {
            0 => (Order::Arrival, 0.0),
            1 => (Order::Random, 0.0),
            2 => (Order::Barging(uniform(rng, 0.5..=1.0)), 0.0),
            _ => (Order::Arrival, log_uniform(rng, 0.02..=0.25)),
        };
        // With less than twice the slots, the maximum or the clients would be the limit.
        let crowd = |rng: &mut Rng, most: f64| log_uniform(rng, (2 * slots + 2) as f64..=most);
        let callers = match rng.usize(..4) {
            0 | 1 => Callers::Open {
                overload: uniform(rng, 1.2..=3.0),
            },
            sort => {
                let thinking = if sort == 2 { 0.0 } else { 20.0 * rng.f64() };
                Callers::Closed {
                    clients: (crowd(rng, 400.0) + 1.2 * thinking * slots as f64).ceil() as usize,
                    think: thinking * call,
                }
            }
        };
        let change = match (rng.usize(..6), callers) {
            (0, _) if slots > 1 => Change::Rises,
            (1, _) if slots > 1 => Change::Falls,
            (2, _) if slots > 1 => Change::Recovers,
            (3 | 4, Callers::Open { .. }) => Change::Repeats,
            _ => Change::Nothing,
        };
        let max = crowd(rng, MAX_WORKERS as f64) as usize;
        Self {
            seed: rng.u64(..),
            slots,
            fewer_slots: ((slots as f64 / uniform(rng, 1.5..=4.0)) as usize).max(1),
            call,
            lengths: Lengths::light_tailed(rng),
            order,
            contention,
            callers,
            change,
            max: if rng.bool() { MAX_WORKERS } else { max },
            target: draw_target(rng),
        }
    }

    /// The pool's settings: the target and the maximum, and otherwise the defaults.
    pub fn settings(&self) -> Settings {
        let settings = Settings::DEFAULT.with_target(self.target);
        match self.max {
            MAX_WORKERS => settings,
            max => settings.with_workers(1, max),
        }
    }

    /// Whether only the pool's probing, and not chance or contention, can cost throughput.
    pub(super) fn has_exact_capacity(&self) -> bool {
        self.lengths == Lengths::Constant && self.contention == 0.0
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.callers, Callers::Open { .. })
    }

    pub(super) fn phases(&self) -> Vec<Phase> {
        let (many, few) = (self.slots, self.fewer_slots);
        let slots = match self.change {
            Change::Nothing => vec![many],
            Change::Rises => vec![few, many],
            Change::Falls => vec![many, few],
            Change::Recovers => vec![many, few, many],
            Change::Repeats => vec![many, many],
        };
        let (mut calls, rest) = match self.callers {
            Callers::Closed { clients, .. } => {
                let crowd = clients.min(self.max) as f64;
                (PHASE_CALLS + CALLS_PER_CLIENT * crowd, 0.0)
            }
            Callers::Open { overload } if self.change == Change::Repeats => (PHASE_CALLS, overload),
            Callers::Open { .. } => (PHASE_CALLS, 0.0),
        };
        let mut start = Duration::ZERO;
        let phase = |slots: usize| {
            let capacity = slots as f64 / self.call;
            let length = Duration::from_secs_f64((calls / capacity).max(10.0));
            let phase = Phase {
                span: start..start + length,
                slots,
                capacity,
                follows_rest: rest > 0.0 && !start.is_zero(),
            };
            (start, calls) = (start + length.mul_f64(1.0 + rest), PHASE_CALLS);
            phase
        };
        slots.into_iter().map(phase).collect()
    }

    /// The load, which is the same each time.
    pub fn load(&self) -> Load {
        let (this, phases) = (*self, self.phases());
        let call = move |rng: &mut Rng| Work::Dependency(this.lengths.draw(rng, this.call));
        let mut rng = Rng::with_seed(self.seed);
        let load = match self.callers {
            Callers::Open { overload } => {
                let rate = overload * self.slots as f64 / self.call;
                let during = move |phase: Phase| poisson(rate, phase.span, rng.u64(..), call);
                Load::open(phases.clone().into_iter().flat_map(during))
            }
            Callers::Closed { clients, think } => {
                let [think, length] = [think, self.call].map(Duration::from_secs_f64);
                let next_task = move |_, now| Arrival {
                    at: now + exponential(&mut rng, think),
                    work: call(&mut rng),
                };
                Load {
                    clients: Some(Clients::new(clients, think, length, next_task)),
                    ..Load::open(std::iter::empty())
                }
            }
        };
        let slots = phases.iter().map(|phase| (phase.span.start, phase.slots));
        Load {
            dependency: Dependency {
                slots: slots.collect(),
                order: self.order,
                contention: self.contention,
            },
            length: phases.last().map_or(Duration::ZERO, |phase| phase.span.end),
            cut_off: true,
            ..load
        }
    }
}
