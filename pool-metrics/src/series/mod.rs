//! Every series: its name, its meaning and its value.

mod lane;
mod pool;
mod recent;

use littlepool::stats::Distribution;

pub(crate) use self::lane::{of_lane, of_lanes};
pub(crate) use self::pool::of_pool;

/// A label that a series has besides `pool` and `lane`.
pub(crate) type Label = Option<(&'static str, &'static str)>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Counter,
    Gauge,
}

#[derive(Clone, Copy)]
pub(crate) struct Family {
    pub kind: Kind,
    pub name: &'static str,
    pub help: &'static str,
}

impl Family {
    fn counter(name: &'static str, help: &'static str) -> Self {
        Self {
            kind: Kind::Counter,
            name,
            help,
        }
    }

    fn gauge(name: &'static str, help: &'static str) -> Self {
        Self {
            kind: Kind::Gauge,
            name,
            help,
        }
    }
}

/// Where series go. The sink knows whose they are.
pub(crate) trait Sink {
    fn sample(&mut self, family: Family, label: Label, value: f64);

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &Distribution);

    fn counter(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::counter(name, help), None, value);
    }

    fn gauge(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::gauge(name, help), None, value);
    }
}
