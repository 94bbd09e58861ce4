//! How the default pool does on one random load.

use std::time::Duration;

use littlepool::queueing::Mms;
use littlepool::sizing::Limit;
use littlepool::unstable::Settings;

use super::saturated::Phase;
use super::{Healthy, Saturated};
use crate::load::Load;
use crate::outcome::{Outcome, Point};
use crate::sim::{self, Contender, Machine};

fn play(load: Load, contender: Contender, settings: Settings) -> Outcome {
    sim::run(load, contender, settings, Machine::new(2.0))
}

fn mean_erlang_size(run: &Outcome, target: Duration) -> f64 {
    let size = |second| {
        let span = Duration::from_secs(second)..Duration::from_secs(second + 1);
        let rate = run.mean_of(span.clone(), |point| point.arrival_rate);
        let service_rate = rate / run.mean_of(span, |point| point.offered_load);
        Mms::fewest_servers(rate, service_rate, target.as_secs_f64(), 0.99).unwrap_or(1) as f64
    };
    let seconds = run.elapsed.as_secs();
    (0..seconds).map(size).sum::<f64>() / seconds as f64
}

/// The figures of a [`Healthy`] load.
#[derive(Clone, Copy, Debug)]
pub struct HealthyScore {
    /// The p99 wait, in targets.
    pub wait: f64,
    /// Whether `Downstream` was ever reported.
    pub reported_downstream: bool,
    /// The mean workers, over the smallest fixed pool that holds the target.
    pub workers_to_fixed: f64,
    /// The mean workers, over those of a pool that starts a thread whenever none is free.
    pub workers_to_on_demand: f64,
    /// If it comes in bursts: the mean workers, over the mean of each second's Erlang size.
    pub burst_workers_to_erlang: Option<f64>,
    /// Threads started a second.
    pub start_rate: f64,
}

impl Healthy {
    /// `None` if a thread for each task would pass the maximum.
    pub fn score(&self) -> Option<HealthyScore> {
        let settings = self.settings();
        let on_demand = play(self.load(), Contender::OnDemand, settings);
        if on_demand.peak_workers >= settings.max_surging {
            return None;
        }
        let run = play(self.load(), Contender::Sized(None), settings);
        let enough = Settings {
            max: on_demand.peak_workers,
            ..settings
        };
        let fixed = sim::smallest_fixed_pool(|| self.load(), enough, Machine::new(2.0));
        Some(HealthyScore {
            wait: run.wait_p99.div_duration_f64(settings.target()),
            reported_downstream: run.limits.contains(&Limit::Downstream),
            workers_to_fixed: run.mean_workers / fixed as f64,
            workers_to_on_demand: run.mean_workers / on_demand.mean_workers,
            burst_workers_to_erlang: (self.has_bursts())
                .then(|| run.mean_workers / mean_erlang_size(&run, settings.target())),
            start_rate: run.thread_starts as f64 / run.elapsed.as_secs_f64(),
        })
    }
}

/// The figures of a [`Saturated`] load. Each phase is judged on its last third.
#[derive(Clone, Copy, Debug)]
pub struct SaturatedScore {
    /// Whether the load is open loop.
    pub is_open: bool,
    /// The mean workers over twice the slots (or the slots and three), in the worst phase.
    pub workers: f64,
    /// Throughput over capacity, in the worst phase.
    pub throughput: f64,
    /// The time that `Downstream` was reported, in the worst phase, as a share of that and the time
    /// that the target was missed without it.
    pub reported: f64,
    /// The calls that finished before the pool was first small enough and reported the limit.
    pub calls_to_settle: Option<f64>,
    /// The throughput lost to probing, where nothing else can lose any.
    pub probing_cost: Option<f64>,
    /// The most workers in the first overload, if the load is open and the maximum the default.
    pub first_peak: Option<usize>,
    /// The most workers in an overload that follows a rest, over the size found before it.
    pub later_peak: Option<f64>,
}

impl SaturatedScore {
    /// Whether the pool was small, fast and clear about its limit in every phase.
    pub fn has_settled(&self) -> bool {
        self.workers <= 1.0 && self.throughput >= 0.93 && self.reported >= 0.9
    }
}

impl Phase {
    fn most_workers(&self) -> usize {
        (2 * self.slots).max(self.slots + 3)
    }

    fn settled_mean(&self, run: &Outcome, figure: impl Fn(&Point) -> f64) -> f64 {
        let (start, end) = (self.span.start, self.span.end);
        run.mean_of(end - (end - start) / 3..end, figure)
    }
}

impl Saturated {
    /// Plays the load and judges it.
    pub fn score(&self) -> SaturatedScore {
        let run = play(self.load(), Contender::Sized(None), self.settings());
        let phases = self.phases();
        let is_limited = |point: &Point| point.limit == Some(Limit::Downstream);
        let each = |figure: fn(&Phase, &Point) -> f64| {
            let mean = |phase: &Phase| phase.settled_mean(&run, |point| figure(phase, point));
            phases.iter().map(mean).collect::<Vec<_>>().into_iter()
        };
        let throughput = each(|phase, point| point.throughput / phase.capacity).fold(1.0, f64::min);
        let is_late = |point: &Point| point.wait_p99 > self.settings().target();
        let reported = |phase: &Phase| {
            let due = phase.settled_mean(&run, |p| (is_limited(p) || is_late(p)).into());
            phase.settled_mean(&run, |point| is_limited(point).into()) / due.max(f64::MIN_POSITIVE)
        };
        let first = &phases[0];
        let is_small = |point: &Point| point.peak_workers <= first.most_workers();
        let settled_at = (run.timeline.iter()).position(|p| is_limited(p) && is_small(p));
        let step = run.step.as_secs_f64();
        let size_found = first.settled_mean(&run, |point| point.workers);
        SaturatedScore {
            is_open: self.is_open(),
            workers: each(|phase, point| point.workers / phase.most_workers() as f64)
                .fold(0.0, f64::max),
            throughput,
            reported: phases.iter().map(reported).fold(1.0, f64::min),
            calls_to_settle: settled_at
                .map(|end| (run.timeline[..end].iter().map(|p| p.throughput * step)).sum()),
            probing_cost: self.has_exact_capacity().then_some(1.0 - throughput),
            first_peak: (self.is_open() && self.settings().max_surging == super::MAX_WORKERS)
                .then(|| run.peak_in(Duration::ZERO..first.span.end)),
            later_peak: (phases.iter().find(|phase| phase.follows_rest))
                .map(|phase| run.peak_in(phase.span.clone()) as f64 / size_found),
        }
    }
}
