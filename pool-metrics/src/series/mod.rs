//! Every series: its name, its meaning and its value.

mod kind;
mod lane;
mod limit;
mod pool;
mod recent;

use std::time::Duration;

pub(crate) use self::kind::of_kind;
pub(crate) use self::lane::of_lane;
pub(crate) use self::pool::of_pool;
use crate::histogram::{Bound, Times};
use crate::watch::PoolView;

/// A label that a series has besides `pool`, `kind` and `lane`.
pub(crate) type Label<'a> = Option<(&'static str, &'a str)>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Counter,
    Gauge,
    Histogram,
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

    fn histogram(name: &'static str, help: &'static str) -> Self {
        Self {
            of_type: Type::Histogram,
            name,
            help,
        }
    }
}

/// Where series go. The sink knows whose they are.
pub(crate) trait Sink {
    fn sample(&mut self, family: Family, label: Label<'_>, value: f64);

    fn histogram(&mut self, family: Family, buckets: &[Bound], times: &dyn Times);

    fn counter(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::counter(name, help), None, value);
    }

    fn gauge(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(Family::gauge(name, help), None, value);
    }
}

/// A pool, or one of its kinds or lanes.
pub(crate) struct Owner<'a> {
    pub pool: &'a str,
    /// The label `kind` or `lane`.
    pub part: Label<'a>,
    /// A lane's, which tells it from an earlier lane with the same name.
    pub age: Option<Duration>,
}

/// A sink for the series of many owners.
pub(crate) trait OwnerSink: Sink {
    /// Says whose series follow. Returns whether it takes them.
    fn begin(&mut self, owner: &Owner<'_>) -> bool;
}

/// The series of a pool, its kinds and its lanes.
pub(crate) fn of_view(out: &mut impl OwnerSink, view: &PoolView) {
    let pool = &view.label;
    let owner = |part, age| Owner { pool, part, age };
    if out.begin(&owner(None, None)) {
        of_pool(out, view);
    }
    for kind in &view.kinds.labelled {
        if out.begin(&owner(Some(("kind", &kind.label)), None)) {
            of_kind(out, kind);
        }
    }
    for lane in &view.lanes.labelled {
        if out.begin(&owner(Some(("lane", &lane.label)), Some(lane.stats.age()))) {
            of_lane(out, lane);
        }
    }
}

/// A histogram's series, each with the suffix of its name.
pub(crate) fn parts<'a>(
    buckets: &'a [Bound],
    times: &'a dyn Times,
) -> impl Iterator<Item = (&'static str, Label<'a>, f64)> {
    let bucket = |bound, count: u64| ("_bucket", Some(("le", bound)), count as f64);
    let finite = (buckets.iter()).map(move |it| bucket(&*it.text, times.count_at_most(it.time)));
    finite.chain([
        bucket("+Inf", times.count()),
        ("_sum", None, times.sum().as_secs_f64()),
        ("_count", None, times.count() as f64),
    ])
}
