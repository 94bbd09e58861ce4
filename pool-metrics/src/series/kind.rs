//! Kinds' series. They have names of their own, so that a sum never counts a task twice.

use super::limit::limits;
use super::{Family, Sink};
use crate::histogram::COARSE_BUCKETS;
use crate::kinds::{KindView, Kinds};

pub(super) fn of_kinds(out: &mut impl Sink, kinds: &Kinds) {
    out.gauge(
        "littlepool_unlabelled_kinds",
        "Kinds beyond the cap on labels, which are added up as (other).",
        kinds.unlabelled as f64,
    );
}

pub(crate) fn of_kind(out: &mut impl Sink, kind: &KindView) {
    let (totals, recent) = (&kind.totals, &kind.recent);
    for (name, help, value) in [
        (
            "littlepool_kind_tasks_completed_total",
            "The kind's tasks that gave their value.",
            totals.completed as f64,
        ),
        (
            "littlepool_kind_tasks_failed_total",
            "The kind's tasks that panicked or reported a failure.",
            totals.failed as f64,
        ),
        (
            "littlepool_kind_runs_total",
            "The kind's finished runs.",
            totals.runs as f64,
        ),
        (
            "littlepool_kind_runs_over_target_total",
            "The kind's runs that started later than the wait target.",
            totals.runs_over_target as f64,
        ),
        (
            "littlepool_kind_busy_seconds_total",
            "Time that workers spent in the kind's runs.",
            totals.busy_time.as_secs_f64(),
        ),
    ] {
        out.counter(name, help, value);
    }
    for (name, help, value) in [
        (
            "littlepool_kind_queued",
            "The kind's runs that are ready and have not started.",
            kind.queued as f64,
        ),
        (
            "littlepool_kind_running",
            "The kind's runs in progress.",
            kind.running as f64,
        ),
        (
            "littlepool_kind_recent_completion_rate",
            "The kind's tasks completed per second.",
            recent.completed as f64 / kind.recent_seconds,
        ),
        (
            "littlepool_kind_recent_mean_queue_wait_seconds",
            "The mean queue wait of the kind's tasks that ended.",
            recent.queue_wait.mean().as_secs_f64(),
        ),
        (
            "littlepool_kind_recent_mean_service_time_seconds",
            "The mean service time of the kind's tasks that ended.",
            recent.service_time.mean().as_secs_f64(),
        ),
    ] {
        out.gauge(name, help, value);
    }
    if let Some(share) = kind.cpu_share {
        out.gauge(
            "littlepool_kind_cpu_share",
            "The part of the kind's service time that was spent on a core.",
            share,
        );
    }
    if let Some(location) = &kind.location {
        let info = Family::gauge("littlepool_kind_info", "1 for where the kind is spawned.");
        out.sample(info, Some(("location", location)), 1.0);
    }
    let limit = Family::gauge(
        "littlepool_kind_limit",
        "1 for the limit that keeps the kind from getting more workers.",
    );
    limits(out, limit, &kind.limits);
    let finding = Family::gauge(
        "littlepool_kind_finding",
        "1 for each cause that the diagnosis finds in the kind.",
    );
    for cause in &kind.causes {
        out.sample(finding, Some(("cause", cause.as_str())), 1.0);
    }

    out.histogram(
        Family::histogram(
            "littlepool_kind_queue_wait_seconds",
            "How long each of the kind's tasks was ready and not running.",
        ),
        &COARSE_BUCKETS,
        &totals.queue_wait,
    );
    out.histogram(
        Family::histogram(
            "littlepool_kind_service_time_seconds",
            "The time inside the runs of each of the kind's tasks.",
        ),
        &COARSE_BUCKETS,
        &totals.service_time,
    );
}
