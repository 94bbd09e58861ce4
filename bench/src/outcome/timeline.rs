//! Sums over equal steps of time, in bounded memory.

use std::time::Duration;

use littlepool::sizing::Limit;

use super::Point;
use super::occupancy::Occupancy;

const FIRST_STEP: u64 = 100_000_000;
const MOST_STEPS: u64 = 2_048;
/// Waits are binned by the leading bits of their microseconds: eight bins to each doubling.
const BINS: usize = 256;

/// The sums of one step. Times are nanoseconds.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub arrivals: u64,
    pub missed: u64,
    pub work: f64,
    pub finishes: u64,
    pub running: Occupancy,
    /// Tasks that have waited longer than the target, and still wait.
    pub overdue: Occupancy,
    pub worker_time: f64,
    pub peak_workers: usize,
    pub starts: u64,
    pub wake_ups: u64,
    pub forecast_sum: f64,
    pub forecasts: u64,
    pub limit: Option<Limit>,
    waits: [u64; BINS],
}

impl Step {
    const EMPTY: Self = Self {
        arrivals: 0,
        missed: 0,
        work: 0.0,
        finishes: 0,
        running: Occupancy::EMPTY,
        overdue: Occupancy::EMPTY,
        worker_time: 0.0,
        peak_workers: 0,
        starts: 0,
        wake_ups: 0,
        forecast_sum: 0.0,
        forecasts: 0,
        limit: None,
        waits: [0; BINS],
    };

    pub fn record_wait(&mut self, wait: u64) {
        let micros = wait / 1_000;
        let shift = (micros | 8).ilog2() - 3;
        let bin = 8 * shift as usize + (micros >> shift) as usize;
        self.waits[bin.min(BINS - 1)] += 1;
    }

    fn wait_p99(&self) -> Duration {
        let mut above = 0;
        let bin = self.waits.iter().rposition(|count| {
            above += count;
            above > self.arrivals / 100
        });
        let bin = bin.unwrap_or(0) as u64;
        let shift = (bin / 8).saturating_sub(1);
        Duration::from_micros(((bin - 8 * shift) << shift) + (1 << shift) / 2)
    }

    fn absorb(&mut self, later: &Self) {
        self.arrivals += later.arrivals;
        self.missed += later.missed;
        self.work += later.work;
        self.finishes += later.finishes;
        self.running.absorb(later.running);
        self.overdue.absorb(later.overdue);
        self.worker_time += later.worker_time;
        self.peak_workers = self.peak_workers.max(later.peak_workers);
        self.starts += later.starts;
        self.wake_ups += later.wake_ups;
        self.forecast_sum += later.forecast_sum;
        self.forecasts += later.forecasts;
        self.limit = later.limit.or(self.limit);
        for (sum, count) in self.waits.iter_mut().zip(later.waits) {
            *sum += count;
        }
    }

    /// The figures of a step that begins `at` and lasts for `length`.
    pub fn point(&self, at: u64, length: u64) -> Point {
        let per_second = |count: u64| count as f64 * 1e9 / length as f64;
        Point {
            at: Duration::from_nanos(at),
            arrival_rate: per_second(self.arrivals),
            offered_load: self.work / length as f64,
            throughput: per_second(self.finishes),
            wait_p99: self.wait_p99(),
            workers: self.worker_time / length as f64,
            peak_workers: self.peak_workers,
            start_rate: per_second(self.starts),
            wake_rate: per_second(self.wake_ups),
            forecast: (self.forecasts > 0).then(|| self.forecast_sum / self.forecasts as f64),
            limit: self.limit,
        }
    }
}

/// Steps that double in length whenever there would be too many.
#[derive(Clone, Debug)]
pub(super) struct Timeline {
    pub step: u64,
    pub steps: Vec<Step>,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            step: FIRST_STEP,
            steps: Vec::new(),
        }
    }

    /// The step that holds the given time.
    pub fn at(&mut self, time: u64) -> &mut Step {
        while time / MOST_STEPS >= self.step {
            self.step *= 2;
            let merge = |pair: &[Step]| {
                let mut merged = pair[0].clone();
                pair[1..].iter().for_each(|later| merged.absorb(later));
                merged
            };
            self.steps = self.steps.chunks(2).map(merge).collect();
        }
        let index = (time / self.step) as usize;
        if index >= self.steps.len() {
            self.steps.resize(index + 1, Step::EMPTY);
        }
        &mut self.steps[index]
    }

    /// Visits each step that `from..to` touches, with the length of the part within it.
    pub fn across(&mut self, mut from: u64, to: u64, mut visit: impl FnMut(&mut Step, u64)) {
        self.at(to);
        while from < to {
            let end = (from / self.step + 1).saturating_mul(self.step).min(to);
            visit(self.at(from), end - from);
            from = end;
        }
    }
}
