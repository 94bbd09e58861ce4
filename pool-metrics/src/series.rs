//! Every series: its name, its meaning and its value.

use littlepool::Reason;
use littlepool::admission::BreakerState;
use littlepool::sizing::Limit;
use littlepool::stats::{Distribution, Window};

use crate::lanes::{LaneView, Lanes};
use crate::watch::PoolView;

const LIMITS: [Limit; 4] = [
    Limit::Cpu,
    Limit::Downstream,
    Limit::Maximum,
    Limit::Stalled,
];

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

/// Where series go. The sink knows whose they are.
pub(crate) trait Sink {
    fn sample(&mut self, family: Family, label: Label, value: f64);

    fn histogram(&mut self, name: &'static str, help: &'static str, times: &Distribution);

    fn counter(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(
            Family {
                kind: Kind::Counter,
                name,
                help,
            },
            None,
            value,
        );
    }

    fn gauge(&mut self, name: &'static str, help: &'static str, value: f64) {
        self.sample(
            Family {
                kind: Kind::Gauge,
                name,
                help,
            },
            None,
            value,
        );
    }
}

pub(crate) fn of_pool(out: &mut impl Sink, view: &PoolView) {
    tasks(out, view);
    workers(out, view);
    forecast(out, view);
    recent(out, &view.recent);
    out.gauge(
        "littlepool_alerts_enabled",
        "1 if the alert rules watch this pool.",
        view.options.alerts.into(),
    );
}

#[rustfmt::skip]
fn tasks(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    out.counter("littlepool_tasks_accepted_total", "Tasks accepted.", stats.accepted() as f64);
    out.counter("littlepool_tasks_completed_total", "Tasks that gave their value.", stats.completed() as f64);
    out.counter("littlepool_tasks_panicked_total", "Tasks that panicked.", stats.panicked() as f64);
    let cancelled = Family { kind: Kind::Counter, name: "littlepool_tasks_cancelled_total", help: "Accepted tasks that were aborted, shed or stopped." };
    let rejected = Family { kind: Kind::Counter, name: "littlepool_tasks_rejected_total", help: "Tasks turned away at the door." };
    for &reason in Reason::ALL.iter().filter(|&&reason| reason != Reason::Panicked) {
        out.sample(cancelled, Some(("reason", reason.as_str())), stats.cancelled_for(reason) as f64);
        out.sample(rejected, Some(("reason", reason.as_str())), stats.rejected_for(reason) as f64);
    }
    out.counter("littlepool_runs_total", "Finished runs: calls of a closure and polls of a future.", stats.run_time().count() as f64);
    out.counter("littlepool_runs_over_target_total", "Runs that started later than the wait target.", stats.runs_over_target() as f64);
    out.counter("littlepool_task_seconds_total", "Time that tasks spent in the pool. Its rate is L.", stats.task_time().as_secs_f64());
    out.counter("littlepool_busy_seconds_total", "Time that workers spent in runs.", stats.busy_time().as_secs_f64());

    out.gauge("littlepool_queued", "Runs that are ready and have not started.", stats.queued() as f64);
    out.gauge("littlepool_running", "Runs in progress.", stats.running() as f64);
    out.gauge("littlepool_in_flight", "Tasks accepted and not ended, suspended futures included.", stats.in_flight() as f64);
    out.gauge("littlepool_stuck", "Runs in progress for longer than the pool's stuck_after.", stats.stuck() as f64);
    out.gauge("littlepool_oldest_ready_age_seconds", "How long the oldest ready run has waited.", stats.oldest_ready_age().as_secs_f64());
    out.gauge("littlepool_wait_target_seconds", "The time within which 99% of runs should start.", stats.wait_target().as_secs_f64());

    out.histogram("littlepool_queue_wait_seconds", "How long each task was ready and not running.", stats.queue_wait());
    out.histogram("littlepool_service_time_seconds", "The time inside each task's runs.", stats.service_time());
    out.histogram("littlepool_sojourn_seconds", "The time from each task's acceptance to its outcome.", stats.sojourn());
    out.histogram("littlepool_run_wait_seconds", "How long each run waited to start.", stats.run_wait());
    out.histogram("littlepool_run_time_seconds", "The length of each run.", stats.run_time());
}

#[rustfmt::skip]
fn workers(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    out.gauge("littlepool_workers", "Workers that can take tasks.", stats.workers() as f64);
    out.gauge("littlepool_starting_workers", "Workers still in their start hook.", stats.starting_workers() as f64);
    out.gauge("littlepool_wanted_workers", "The workers that the pool would have with no maximum.", stats.wanted_workers() as f64);
    out.gauge("littlepool_min_workers", "The fewest workers allowed.", *stats.worker_range().start() as f64);
    out.gauge("littlepool_max_workers", "The most workers allowed.", *stats.worker_range().end() as f64);
    out.gauge("littlepool_worker_start_time_seconds", "How long a worker has lately taken to start.", stats.worker_start_time().as_secs_f64());
    let limit = Family { kind: Kind::Gauge, name: "littlepool_limit", help: "1 for the limit that keeps the pool from adding workers." };
    for each in LIMITS.into_iter().chain(stats.limit().filter(|now| !LIMITS.contains(now))) {
        out.sample(limit, Some(("limit", each.as_str())), (stats.limit() == Some(each)).into());
    }
    out.counter("littlepool_worker_seconds_total", "The lifetimes of all workers, summed.", stats.worker_time().as_secs_f64());
    out.counter("littlepool_worker_starts_total", "Workers that have started.", stats.worker_starts() as f64);
    out.counter("littlepool_worker_start_failures_total", "Workers whose thread or start hook failed.", stats.worker_start_failures() as f64);
    out.counter("littlepool_resizes_total", "Changes of size.", stats.resizes() as f64);
}

#[rustfmt::skip]
fn forecast(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    let Some(forecast) = stats.forecast() else { return };
    out.gauge("littlepool_forecast_rate", "Runs expected per second, one worker start-up time from now.", forecast.rate());
    out.gauge("littlepool_forecast_error", "The mean absolute error of recent forecasts, in runs per second.", forecast.error());
    let model = Family { kind: Kind::Gauge, name: "littlepool_forecast_model", help: "1 for the model that made the forecast." };
    out.sample(model, Some(("model", forecast.model())), 1.0);
}

/// For recorders that get no histograms, and for backends that have no `rate`.
#[rustfmt::skip]
fn recent(out: &mut impl Sink, window: &Window) {
    out.gauge("littlepool_recent_arrival_rate", "Lambda: tasks accepted per second.", window.arrival_rate());
    out.gauge("littlepool_recent_mean_interarrival_seconds", "The mean time between two accepted tasks.", window.mean_interarrival().as_secs_f64());
    out.gauge("littlepool_recent_mean_sojourn_seconds", "W: the mean sojourn of the tasks that ended.", window.mean_sojourn().as_secs_f64());
    out.gauge("littlepool_recent_mean_in_system", "L: the time-average of the tasks in the pool.", window.mean_in_system());
    out.gauge("littlepool_recent_wait_ratio", "Queue wait as a share of queue wait plus service time.", window.wait_ratio());
    out.gauge("littlepool_recent_utilization", "The share of the workers' time spent in runs.", window.utilization());
    out.gauge("littlepool_recent_offered_load", "The workers that the work offered would keep busy.", window.offered_load());
    for (name, help, times) in [
        ("littlepool_recent_queue_wait_seconds", "Percentiles of tasks' queue wait.", window.queue_wait()),
        ("littlepool_recent_service_time_seconds", "Percentiles of tasks' service time.", window.service_time()),
        ("littlepool_recent_sojourn_seconds", "Percentiles of tasks' sojourn.", window.sojourn()),
        ("littlepool_recent_run_wait_seconds", "Percentiles of runs' wait to start.", window.run_wait()),
    ] {
        // Prometheus keeps the label `quantile` for summaries.
        for (percentile, share) in [("50", 0.5), ("90", 0.9), ("99", 0.99)] {
            out.sample(Family { kind: Kind::Gauge, name, help }, Some(("percentile", percentile)), times.quantile(share).as_secs_f64());
        }
    }
}

#[rustfmt::skip]
pub(crate) fn of_lanes(out: &mut impl Sink, lanes: &Lanes) {
    out.gauge("littlepool_lanes", "Lanes that exist.", (lanes.labelled.len() + lanes.unlabelled) as f64);
    out.gauge("littlepool_unlabelled_lanes", "Lanes beyond the cap on labels, which have no series.", lanes.unlabelled as f64);
}

#[rustfmt::skip]
pub(crate) fn of_lane(out: &mut impl Sink, lane: &LaneView) {
    let stats = &lane.stats;
    out.counter("littlepool_lane_tasks_accepted_total", "The lane's tasks accepted.", stats.accepted() as f64);
    out.counter("littlepool_lane_tasks_completed_total", "The lane's tasks that gave their value.", stats.completed() as f64);
    out.counter("littlepool_lane_tasks_panicked_total", "The lane's tasks that panicked.", stats.panicked() as f64);
    let cancelled = Family { kind: Kind::Counter, name: "littlepool_lane_tasks_cancelled_total", help: "The lane's accepted tasks that were aborted, shed or stopped." };
    let rejected = Family { kind: Kind::Counter, name: "littlepool_lane_tasks_rejected_total", help: "The lane's tasks turned away at the door." };
    // Most lanes never meet most reasons, and the zeros would be a quarter of their series.
    for &reason in Reason::ALL {
        for (family, tasks) in [(cancelled, stats.cancelled_for(reason)), (rejected, stats.rejected_for(reason))] {
            if tasks > 0 {
                out.sample(family, Some(("reason", reason.as_str())), tasks as f64);
            }
        }
    }
    out.counter("littlepool_lane_runs_over_target_total", "The lane's runs that started later than the wait target.", stats.runs_over_target() as f64);
    out.counter("littlepool_lane_task_seconds_total", "Time that tasks spent in the lane. Its rate is L.", stats.task_time().as_secs_f64());
    out.counter("littlepool_lane_busy_seconds_total", "Time that workers spent in the lane's runs.", stats.busy_time().as_secs_f64());

    out.gauge("littlepool_lane_queued", "The lane's runs that are ready and have not started.", stats.queued() as f64);
    out.gauge("littlepool_lane_running", "The lane's runs in progress.", stats.running() as f64);
    out.gauge("littlepool_lane_in_flight", "The lane's tasks accepted and not ended.", stats.in_flight() as f64);
    out.gauge("littlepool_lane_stuck", "The lane's runs in progress for longer than the pool's stuck_after.", stats.stuck() as f64);
    out.gauge("littlepool_lane_oldest_ready_age_seconds", "How long the lane's oldest ready run has waited.", stats.oldest_ready_age().as_secs_f64());
    out.gauge("littlepool_lane_switched_off", "1 if the lane is switched off.", lane.is_switched_off.into());
    if let Some(now) = lane.breaker {
        let breaker = Family { kind: Kind::Gauge, name: "littlepool_lane_breaker", help: "1 for the state of the lane's circuit breaker." };
        for (state, name) in [(BreakerState::Closed, "closed"), (BreakerState::Open, "open"), (BreakerState::HalfOpen, "half_open")] {
            out.sample(breaker, Some(("state", name)), (state == now).into());
        }
    }

    out.histogram("littlepool_lane_queue_wait_seconds", "How long each of the lane's tasks was ready and not running.", stats.queue_wait());
    out.histogram("littlepool_lane_service_time_seconds", "The time inside the runs of each of the lane's tasks.", stats.service_time());
}
