//! Every series: its name, its meaning and its value.

mod kind;
mod lane;
mod pool;
mod recent;

pub(crate) use self::kind::of_kind;
pub(crate) use self::lane::{of_lane, of_lanes};
pub(crate) use self::pool::of_pool;
use crate::histogram::Times;

/// A label that a series has besides `pool`, `kind` and `lane`.
pub(crate) type Label<'a> = Option<(&'static str, &'a str)>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Counter,
    Gauge,
}

#[derive(Clone, Copy)]
pub(crate) struct Family {
    pub of_type: Type,
    pub name: &'static str,
    pub help: &'static str,
}

impl Family {
    fn counter(name: &'static str, help: &'static str) -> Self {
        Self {
            of_type: Type::Counter,
            name,
            help,
        }
    }

    fn gauge(name: &'static str, help: &'static str) -> Self {
        Self {
            of_type: Type::Gauge,
            name,
            help,
        }
    }
}

/// Where series go. The sink knows whose they are.
pub(crate) trait Sink {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64);

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &dyn Times);

    fn counter(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::counter(name, help), None, value);
    }

    fn gauge(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::gauge(name, help), None, value);
    }
}
