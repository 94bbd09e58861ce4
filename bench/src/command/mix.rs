//! A trace whose kinds are played apart, each with its computation and its dependency.

use std::time::Duration;

use crate::load::{Dependency, Load};
use crate::sim::Member;
use crate::trace::{Demand, Kind, Schedule};

#[derive(Debug)]
pub struct Mix {
    pub parts: Vec<Part>,
    pub span: Duration,
    scored_from: Duration,
}

#[derive(Debug)]
pub struct Part {
    pub kind: Kind,
    pub demand: Demand,
    schedule: Schedule,
}

impl Mix {
    /// Only the last `scored` share of the time counts in the figures.
    pub fn new(schedule: &Schedule, scored: f64) -> Self {
        let part = |(number, kind): (u16, &Kind)| {
            let schedule = schedule.of_kind(number);
            Part {
                kind: kind.clone(),
                demand: schedule.demand(),
                schedule,
            }
        };
        Self {
            parts: (0..).zip(schedule.kinds()).map(part).collect(),
            span: schedule.span(),
            scored_from: schedule.span().mul_f64(1.0 - scored),
        }
    }

    /// The mean of what the kinds use at once, given the seconds that each uses in all.
    pub fn busy(&self, seconds: impl Fn(&Part) -> f64) -> f64 {
        self.parts.iter().map(seconds).sum::<f64>() / self.span.as_secs_f64()
    }

    pub fn busy_cores(&self) -> f64 {
        self.busy(|part| part.demand.on_core)
    }

    /// Of the dependency that this kind calls.
    pub fn busy_slots(&self, kind: usize) -> f64 {
        let own = self.parts[kind].kind.dependency;
        self.busy(|part| part.demand.blocked * f64::from(part.kind.dependency == own))
    }

    pub fn members(&self) -> Vec<Member> {
        let member = |(index, part): (usize, &Part)| {
            let own = part.kind.dependency;
            let is_shared = |other: &Part| own.is_some() && other.kind.dependency == own;
            Member {
                max_running: part.kind.max_running,
                load: Load {
                    dependency: own
                        .map(|it| Dependency::with_slots(it.slots))
                        .unwrap_or_default(),
                    scored_from: self.scored_from,
                    ..part.schedule.load()
                },
                dependency: self.parts.iter().position(is_shared).unwrap_or(index),
            }
        };
        self.parts.iter().enumerate().map(member).collect()
    }
}
