//! Builds an [`Outcome`] from events, in bounded memory.

use std::time::Duration;

use hdrhistogram::Histogram;
use littlepool::queueing::Mms;
use littlepool::sizing::Limit;

use super::occupancy::Occupancy;
use super::timeline::Timeline;
use super::{Outcome, Point, nanos};

/// Collects the events of one run. Every time is counted from the start of the load.
///
/// Calls of [`Recorder::workers`] must come in order of time; the others may come in any order.
#[derive(Clone, Debug)]
pub struct Recorder {
    target: u64,
    scored_from: u64,
    waits: Histogram<u64>,
    delays: Histogram<u64>,
    total_wait: f64,
    timeline: Timeline,
    workers: usize,
    workers_since: u64,
    outcome: Outcome,
}

impl Recorder {
    /// A recorder for a pool with this wait target, and a load that is scored from that time.
    pub fn new(target: Duration, scored_from: Duration) -> Self {
        Self {
            target: nanos(target),
            scored_from: nanos(scored_from),
            waits: Histogram::new_with_bounds(1, u64::MAX / 2, 3).expect("the bounds are valid"),
            delays: Histogram::new(2).expect("the precision is valid"),
            total_wait: 0.0,
            timeline: Timeline::new(),
            workers: 0,
            workers_since: 0,
            outcome: Outcome::default(),
        }
    }

    /// A task has finished.
    pub fn task(&mut self, submitted: Duration, started: Duration, finished: Duration) {
        self.task_in_nanos(nanos(submitted), nanos(started), nanos(finished));
    }

    pub(crate) fn task_in_nanos(&mut self, submitted: u64, started: u64, finished: u64) {
        let wait = started.saturating_sub(submitted);
        let missed = u64::from(wait > self.target);
        let step = self.timeline.at(finished);
        step.finishes += 1;
        step.running.exit(finished);
        self.timeline.at(started).running.enter(started);
        if wait > self.target {
            let due = submitted + self.target;
            self.timeline.at(due).overdue.enter(due);
            self.timeline.at(started).overdue.exit(started);
        }
        let step = self.timeline.at(submitted);
        step.arrivals += 1;
        step.missed += missed;
        step.work += finished.saturating_sub(started) as f64;
        step.record_wait(wait);
        self.outcome.finished = self.outcome.finished.max(Duration::from_nanos(finished));
        if submitted >= self.scored_from {
            self.waits.saturating_record(wait);
            self.total_wait += wait as f64;
            self.outcome.missed += missed;
        }
    }

    /// A task finished this much later than its length after it was submitted.
    pub(crate) fn delay(&mut self, submitted: u64, delay: u64) {
        if submitted >= self.scored_from {
            _ = self.delays.record(delay);
        }
    }

    /// A task that was submitted had not finished when the run was cut off. It counts as load only.
    pub fn unfinished(&mut self, submitted: Duration, length: Duration) {
        self.outcome.unfinished += 1;
        let step = self.timeline.at(nanos(submitted));
        step.arrivals += 1;
        step.work += nanos(length) as f64;
    }

    /// There are `count` worker threads from this time on.
    pub fn workers(&mut self, at: Duration, count: usize) {
        let (at, before) = (nanos(at).max(self.workers_since), self.workers);
        self.timeline.across(self.workers_since, at, |step, time| {
            step.worker_time += before as f64 * time as f64;
            step.peak_workers = step.peak_workers.max(before);
        });
        if at >= self.scored_from {
            let scored = at - self.workers_since.max(self.scored_from);
            self.outcome.worker_seconds += before as f64 * scored as f64 / 1e9;
            self.outcome.peak_workers = self.outcome.peak_workers.max(before).max(count);
        }
        (self.workers, self.workers_since) = (count, at);
    }

    /// A worker thread was started.
    pub fn thread_start(&mut self, at: Duration) {
        self.timeline.at(nanos(at)).starts += 1;
        self.outcome.thread_starts += u64::from(nanos(at) >= self.scored_from);
    }

    /// The size was changed.
    pub fn resize(&mut self, at: Duration) {
        self.outcome.resizes += u64::from(nanos(at) >= self.scored_from);
    }

    /// The pool was at a limit.
    pub fn limit(&mut self, at: Duration, limit: Limit) {
        self.timeline.at(nanos(at)).limit = Some(limit);
        if nanos(at) >= self.scored_from && !self.outcome.limits.contains(&limit) {
            self.outcome.limits.push(limit);
        }
    }

    /// The pool's threads woke up `count` times at about this time. The `idle` scenario needs it.
    pub fn wake_ups(&mut self, at: Duration, count: u64) {
        self.timeline.at(nanos(at)).wake_ups += count;
    }

    /// `rate` was forecast for the time `due`, which is one start-up time after it was made.
    pub fn forecast(&mut self, due: Duration, rate: f64) {
        let step = self.timeline.at(nanos(due));
        step.forecast_sum += rate;
        step.forecasts += 1;
    }

    /// The outcome of a run that ended at this time.
    pub fn finish(mut self, end: Duration) -> Outcome {
        self.workers(end, self.workers);
        let (end, width) = (self.workers_since, self.timeline.step);
        let quantile = |share| Duration::from_nanos(self.waits.value_at_quantile(share));
        let tasks = self.waits.len();
        let elapsed = Duration::from_nanos(end.saturating_sub(self.scored_from));
        let mut outcome = Outcome {
            tasks,
            wait_mean: Duration::from_nanos((self.total_wait / tasks.max(1) as f64) as u64),
            wait_p50: quantile(0.5),
            wait_p99: quantile(0.99),
            wait_p999: quantile(0.999),
            wait_max: quantile(1.0),
            delay_p99: Duration::from_nanos(self.delays.value_at_quantile(0.99)),
            elapsed,
            mean_workers: self.outcome.worker_seconds / elapsed.as_secs_f64().max(1e-9),
            step: Duration::from_nanos(width),
            ..self.outcome
        };
        let starts = (0..end.div_ceil(width)).map(|index| index * width);
        let (mut running, mut overdue) = (Occupancy::EMPTY, Occupancy::EMPTY);
        for (at, step) in starts.zip(&self.timeline.steps) {
            let length = width.min(end - at);
            let point = step.point(at, length);
            let scored = (at + length).saturating_sub(at.max(self.scored_from));
            let busy = running.advance(step.running, at, length);
            let backlog = overdue.advance(step.overdue, at, length);
            if step.missed > step.arrivals / 100 || backlog > 0.5 + (step.arrivals / 100) as f64 {
                outcome.under_provisioned += Duration::from_nanos(scored);
            } else if point.workers > 1.25 * erlang_size(&point, self.target).max(busy) + 1.0 {
                outcome.over_provisioned += Duration::from_nanos(scored);
            }
            outcome.timeline.push(point);
        }
        outcome
    }
}

fn erlang_size(point: &Point, target: u64) -> f64 {
    let service_rate = point.arrival_rate / point.offered_load;
    let size = Mms::fewest_servers(point.arrival_rate, service_rate, target as f64 / 1e9, 0.99);
    size.map_or(point.offered_load, |size| size as f64)
}
