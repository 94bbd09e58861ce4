//! The last minute of a pool, for the charts.

use std::collections::VecDeque;
use std::time::Duration;

use littlepool::Stats;

use crate::recent::SHORTEST;

/// How far back the charts go, in seconds.
pub(super) const LENGTH: f64 = 60.0;
/// Readings are a second apart. A longer interval means that the process did not run.
const LONGEST_STEP: Duration = Duration::from_secs(2);

pub(crate) struct History {
    last: Stats,
    points: VecDeque<Point>,
    has_gap: bool,
}

/// About one second. Times are in seconds.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// The pool's age.
    pub at: f64,
    pub follows_gap: bool,
    pub arrival_rate: f64,
    pub rejection_rate: f64,
    pub forecast: Option<f64>,
    pub workers: f64,
    pub offered_load: f64,
    pub wait_p99: f64,
    pub oldest_ready_age: f64,
    pub wait_target: f64,
    pub in_system: f64,
    pub suspended: f64,
    pub queued_or_running: f64,
    pub mean_sojourn: f64,
}

impl History {
    pub(crate) fn new(stats: Stats) -> Self {
        Self {
            last: stats,
            points: VecDeque::new(),
            has_gap: false,
        }
    }

    pub(crate) fn add(&mut self, stats: &Stats) {
        let step = stats.age().saturating_sub(self.last.age());
        if step < SHORTEST {
            return;
        }
        let point = self.point(stats);
        self.points.retain(|old| point.at - old.at <= LENGTH);
        self.has_gap = step > LONGEST_STEP;
        self.points.extend((!self.has_gap).then_some(point));
        self.last = stats.clone();
    }

    /// The last point has the gauges of `stats`, so that the page agrees with a scrape.
    pub(super) fn points(&self, stats: &Stats) -> Vec<Point> {
        let (mut points, now) = (Vec::from(self.points.clone()), self.point(stats));
        let last = points.pop().map_or(now, |tick| Point {
            forecast: now.forecast,
            workers: now.workers,
            oldest_ready_age: now.oldest_ready_age,
            wait_target: now.wait_target,
            ..tick
        });
        points.push(last);
        points
    }

    fn point(&self, stats: &Stats) -> Point {
        let window = stats.since(&self.last);
        Point {
            at: stats.age().as_secs_f64(),
            follows_gap: self.has_gap,
            arrival_rate: window.arrival_rate(),
            rejection_rate: window.rejected() as f64 / window.elapsed().as_secs_f64().max(1e-9),
            forecast: stats.forecast().map(|forecast| forecast.rate()),
            workers: stats.workers() as f64,
            offered_load: window.offered_load(),
            wait_p99: window.run_wait().quantile(0.99).as_secs_f64(),
            oldest_ready_age: stats.oldest_ready_age().as_secs_f64(),
            wait_target: stats.wait_target().as_secs_f64(),
            in_system: window.mean_in_system(),
            suspended: stats.suspended() as f64,
            queued_or_running: (stats.queued() + stats.running()) as f64,
            mean_sojourn: window.mean_sojourn().as_secs_f64(),
        }
    }
}
