//! What a run, live or simulated, yields.

mod occupancy;
mod recorder;
mod timeline;

use std::ops::Range;
use std::time::Duration;

use littlepool::sizing::Limit;

pub use recorder::Recorder;

/// The figures of one run. Totals cover the scored part of the load; the timeline covers all of it.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The tasks that finished, children included.
    pub tasks: u64,
    /// The tasks that were submitted and had not finished when the run ended.
    pub unfinished: u64,
    /// The finished ones that waited longer than the target.
    pub missed: u64,
    /// Their mean queue wait.
    pub wait_mean: Duration,
    /// Their median queue wait.
    pub wait_p50: Duration,
    /// The queue wait that 99% of them stayed within.
    pub wait_p99: Duration,
    /// The queue wait that 99.9% of them stayed within.
    pub wait_p999: Duration,
    /// The longest queue wait.
    pub wait_max: Duration,
    /// 99% of them finished within this time more than their own length, if the run was simulated.
    /// Unlike the wait, it counts the turns that a task waits for a core.
    pub delay_p99: Duration,
    /// When the last task finished.
    pub finished: Duration,
    /// How long the scored part lasted.
    pub elapsed: Duration,
    /// The time-average of workers, starting ones included.
    pub mean_workers: f64,
    /// The most workers at any time.
    pub peak_workers: usize,
    /// Workers integrated over time.
    pub worker_seconds: f64,
    /// The time in steps of the timeline whose p99 wait was over the target, or in which earlier
    /// tasks were still waiting past it.
    pub under_provisioned: Duration,
    /// The time in the other steps that had over a quarter more workers than they needed, plus one.
    /// A step needs its load's Erlang size, or its busy workers if those are more.
    pub over_provisioned: Duration,
    /// How often the size was changed.
    pub resizes: u64,
    /// The worker threads started.
    pub thread_starts: u64,
    /// The limits that the pool reported, in order of first appearance.
    pub limits: Vec<Limit>,
    /// Whether it ended with tasks in progress that nothing could ever finish.
    pub has_deadlocked: bool,
    /// When it was abandoned because too many tasks were queued.
    pub overflowed_at: Option<Duration>,
    /// The length of each point of the timeline.
    pub step: Duration,
    /// The run in at most about two thousand equal steps.
    pub timeline: Vec<Point>,
}

/// One step of a run's timeline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// When the step begins.
    pub at: Duration,
    /// Tasks submitted per second.
    pub arrival_rate: f64,
    /// The workers that those tasks keep busy.
    pub offered_load: f64,
    /// Tasks finished per second.
    pub throughput: f64,
    /// The p99 queue wait of the tasks submitted, to within about 10%.
    pub wait_p99: Duration,
    /// The time-average of workers.
    pub workers: f64,
    /// The most workers.
    pub peak_workers: usize,
    /// Threads started per second.
    pub start_rate: f64,
    /// Wake-ups per second, as far as they were recorded.
    pub wake_rate: f64,
    /// The arrival rate that was forecast for this time.
    pub forecast: Option<f64>,
    /// The limit last reported in the step.
    pub limit: Option<Limit>,
}

impl Outcome {
    /// The mean of a figure over the steps that lie wholly within `span`; NaN if there are none.
    pub fn mean_of(&self, span: Range<Duration>, figure: impl Fn(&Point) -> f64) -> f64 {
        self.within(span.clone()).map(figure).sum::<f64>() / self.within(span).count() as f64
    }

    /// A figure integrated over the seconds from the start until `end`.
    pub fn total_until(&self, end: Duration, figure: impl Fn(&Point) -> f64) -> f64 {
        let seconds = |point: &Point| end.saturating_sub(point.at).min(self.step).as_secs_f64();
        self.timeline
            .iter()
            .map(|point| figure(point) * seconds(point))
            .sum()
    }

    /// The most workers in the steps that lie wholly within `span`.
    pub fn peak_in(&self, span: Range<Duration>) -> usize {
        self.within(span)
            .map(|point| point.peak_workers)
            .max()
            .unwrap_or(0)
    }

    fn within(&self, span: Range<Duration>) -> impl Iterator<Item = &Point> {
        let inside = move |p: &&Point| p.at >= span.start && p.at + self.step <= span.end;
        self.timeline.iter().filter(inside)
    }
}

/// Whole nanoseconds, which last for 584 years.
pub(crate) fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
