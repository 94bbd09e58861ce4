//! A pool's series.

use littlepool::Reason;
use littlepool::diagnosis::Cause;

use super::kind::of_kinds;
use super::lane::of_lanes;
use super::limit::limits;
use super::recent::recent;
use super::{Family, Sink};
use crate::histogram::POOL_BUCKETS;
use crate::watch::PoolView;

pub(crate) fn of_pool(out: &mut impl Sink, view: &PoolView) {
    tasks(out, view);
    workers(out, view);
    forecast(out, view);
    recent(out, &view.recent);
    of_kinds(out, &view.kinds);
    of_lanes(out, &view.lanes);
    let finding = Family::gauge(
        "littlepool_finding",
        "1 for each cause that the diagnosis finds.",
    );
    for &cause in Cause::ALL {
        let is_found = view.findings.iter().any(|it| it.cause() == cause);
        out.sample(finding, Some(("cause", cause.as_str())), is_found.into());
    }
    #[cfg(unix)]
    {
        let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
        out.counter(
            "littlepool_process_cpu_seconds_total",
            "The CPU time of the pool's whole process.",
            std::time::Duration::try_from(time)
                .unwrap_or_default()
                .as_secs_f64(),
        );
    }
    out.gauge(
        "littlepool_alerts_enabled",
        "1 if the alert rules watch this pool.",
        view.options.alerts.into(),
    );
}

fn tasks(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    out.counter(
        "littlepool_tasks_accepted_total",
        "Tasks accepted.",
        stats.accepted() as f64,
    );
    out.counter(
        "littlepool_tasks_completed_total",
        "Tasks that gave their value.",
        stats.completed() as f64,
    );
    out.counter(
        "littlepool_tasks_panicked_total",
        "Tasks that panicked.",
        stats.panicked() as f64,
    );
    let cancelled = Family::counter(
        "littlepool_tasks_cancelled_total",
        "Accepted tasks that were aborted, shed or stopped.",
    );
    let rejected = Family::counter(
        "littlepool_tasks_rejected_total",
        "Tasks refused when they were submitted.",
    );
    for &reason in Reason::ALL
        .iter()
        .filter(|&&reason| reason != Reason::Panicked)
    {
        out.sample(
            cancelled,
            Some(("reason", reason.as_str())),
            stats.cancelled_for(reason) as f64,
        );
        out.sample(
            rejected,
            Some(("reason", reason.as_str())),
            stats.rejected_for(reason) as f64,
        );
    }
    out.counter(
        "littlepool_runs_total",
        "Finished runs: calls of a closure and polls of a future.",
        stats.run_time().count() as f64,
    );
    out.counter(
        "littlepool_runs_over_target_total",
        "Runs that started later than the wait target.",
        stats.runs_over_target() as f64,
    );
    out.counter(
        "littlepool_task_seconds_total",
        "Time that tasks spent in the pool. Its rate is L.",
        stats.task_time().as_secs_f64(),
    );
    out.counter(
        "littlepool_busy_seconds_total",
        "Time that workers spent in runs.",
        stats.busy_time().as_secs_f64(),
    );

    out.gauge(
        "littlepool_queued",
        "Runs that are ready and have not started.",
        stats.queued() as f64,
    );
    out.gauge(
        "littlepool_running",
        "Runs in progress.",
        stats.running() as f64,
    );
    out.gauge(
        "littlepool_in_flight",
        "Tasks accepted and not ended, suspended futures included.",
        stats.in_flight() as f64,
    );
    out.gauge(
        "littlepool_stuck",
        "Runs in progress for longer than the pool's stuck_after.",
        stats.stuck() as f64,
    );
    out.gauge(
        "littlepool_oldest_ready_age_seconds",
        "How long the oldest ready run has waited.",
        stats.oldest_ready_age().as_secs_f64(),
    );
    out.gauge(
        "littlepool_oldest_throttled_age_seconds",
        "How long the oldest run has waited in a lane whose own limits keep runs from starting.",
        stats.oldest_throttled_age().as_secs_f64(),
    );
    out.gauge(
        "littlepool_wait_target_seconds",
        "The time within which 99% of runs should start.",
        stats.wait_target().as_secs_f64(),
    );

    out.histogram(
        Family::histogram(
            "littlepool_queue_wait_seconds",
            "How long each task was ready and not running.",
        ),
        &POOL_BUCKETS,
        stats.queue_wait(),
    );
    out.histogram(
        Family::histogram(
            "littlepool_service_time_seconds",
            "The time inside each task's runs.",
        ),
        &POOL_BUCKETS,
        stats.service_time(),
    );
    out.histogram(
        Family::histogram(
            "littlepool_sojourn_seconds",
            "The time from each task's acceptance to its outcome.",
        ),
        &POOL_BUCKETS,
        stats.sojourn(),
    );
    out.histogram(
        Family::histogram(
            "littlepool_run_wait_seconds",
            "How long each run waited to start.",
        ),
        &POOL_BUCKETS,
        stats.run_wait(),
    );
    out.histogram(
        Family::histogram("littlepool_run_time_seconds", "The length of each run."),
        &POOL_BUCKETS,
        stats.run_time(),
    );
}

fn workers(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    out.gauge(
        "littlepool_workers",
        "Workers that can take tasks.",
        stats.workers() as f64,
    );
    out.gauge(
        "littlepool_starting_workers",
        "Workers still in their start hook.",
        stats.starting_workers() as f64,
    );
    out.gauge(
        "littlepool_wanted_workers",
        "The workers that the pool would have with no maximum.",
        stats.wanted_workers() as f64,
    );
    out.gauge(
        "littlepool_min_workers",
        "The fewest workers allowed.",
        *stats.worker_range().start() as f64,
    );
    out.gauge(
        "littlepool_max_workers",
        "The most workers allowed.",
        *stats.worker_range().end() as f64,
    );
    out.gauge(
        "littlepool_worker_start_time_seconds",
        "How long a worker has lately taken to start.",
        stats.worker_start_time().as_secs_f64(),
    );
    let limit = Family::gauge(
        "littlepool_limit",
        "1 for the limit that keeps the pool from adding workers.",
    );
    limits(out, limit, stats.limit().as_slice());
    out.counter(
        "littlepool_worker_seconds_total",
        "The lifetimes of all workers, summed.",
        stats.worker_time().as_secs_f64(),
    );
    out.counter(
        "littlepool_worker_starts_total",
        "Workers that have started.",
        stats.worker_starts() as f64,
    );
    out.counter(
        "littlepool_worker_start_failures_total",
        "Workers whose thread or start hook failed.",
        stats.worker_start_failures() as f64,
    );
    out.counter(
        "littlepool_resizes_total",
        "Changes of size.",
        stats.resizes() as f64,
    );
}

fn forecast(out: &mut impl Sink, PoolView { stats, .. }: &PoolView) {
    let Some(forecast) = stats.forecast() else {
        return;
    };
    out.gauge(
        "littlepool_forecast_rate",
        "Runs expected per second, one worker start-up time from now.",
        forecast.rate(),
    );
    out.gauge(
        "littlepool_forecast_error",
        "The mean absolute error of recent forecasts, in runs per second.",
        forecast.error(),
    );
    let model = Family::gauge(
        "littlepool_forecast_model",
        "1 for the model that made the forecast.",
    );
    out.sample(model, Some(("model", forecast.model())), 1.0);
}
