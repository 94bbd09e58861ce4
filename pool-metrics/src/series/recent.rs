//! A pool's figures over the last few seconds.

use littlepool::stats::Window;

use super::{Family, Sink};

/// For backends that have no `rate` or no histograms.
pub(super) fn recent(out: &mut impl Sink, window: &Window) {
    out.gauge(
        "littlepool_recent_arrival_rate",
        "Lambda: tasks accepted per second.",
        window.arrival_rate(),
    );
    out.gauge(
        "littlepool_recent_mean_interarrival_seconds",
        "The mean time between two accepted tasks.",
        window.mean_interarrival().as_secs_f64(),
    );
    out.gauge(
        "littlepool_recent_mean_sojourn_seconds",
        "W: the mean sojourn of the tasks that ended.",
        window.mean_sojourn().as_secs_f64(),
    );
    out.gauge(
        "littlepool_recent_mean_in_system",
        "L: the time-average of the tasks in the pool.",
        window.mean_in_system(),
    );
    out.gauge(
        "littlepool_recent_wait_ratio",
        "Queue wait as a share of queue wait plus service time.",
        window.wait_ratio(),
    );
    out.gauge(
        "littlepool_recent_utilization",
        "The share of the workers' time spent in runs.",
        window.utilization(),
    );
    out.gauge(
        "littlepool_recent_offered_load",
        "The workers that the work offered would keep busy.",
        window.offered_load(),
    );
    for (name, help, times) in [
        (
            "littlepool_recent_queue_wait_seconds",
            "Percentiles of tasks' queue wait.",
            window.queue_wait(),
        ),
        (
            "littlepool_recent_service_time_seconds",
            "Percentiles of tasks' service time.",
            window.service_time(),
        ),
        (
            "littlepool_recent_sojourn_seconds",
            "Percentiles of tasks' sojourn.",
            window.sojourn(),
        ),
        (
            "littlepool_recent_run_wait_seconds",
            "Percentiles of runs' wait to start.",
            window.run_wait(),
        ),
    ] {
        // Prometheus keeps the label `quantile` for summaries.
        for (percentile, share) in [("50", 0.5), ("90", 0.9), ("99", 0.99)] {
            out.sample(
                Family::gauge(name, help),
                Some(("percentile", percentile)),
                times.quantile(share).as_secs_f64(),
            );
        }
    }
}
