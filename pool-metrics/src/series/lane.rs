//! Lanes' series. They have names of their own, so that a sum never counts a task twice.

use littlepool::Reason;
use littlepool::admission::BreakerState;

use super::{Family, Sink};
use crate::histogram::COARSE_BUCKETS;
use crate::lanes::{LaneView, Lanes};

pub(super) fn of_lanes(out: &mut impl Sink, lanes: &Lanes) {
    out.gauge(
        "littlepool_lanes",
        "Lanes that exist.",
        (lanes.labelled.len() + lanes.unlabelled) as f64,
    );
    out.gauge(
        "littlepool_unlabelled_lanes",
        "Lanes beyond the cap on labels, which have no series.",
        lanes.unlabelled as f64,
    );
}

pub(crate) fn of_lane(out: &mut impl Sink, lane: &LaneView) {
    let stats = &lane.stats;
    out.counter(
        "littlepool_lane_tasks_accepted_total",
        "The lane's tasks accepted.",
        stats.accepted() as f64,
    );
    out.counter(
        "littlepool_lane_tasks_completed_total",
        "The lane's tasks that gave their value.",
        stats.completed() as f64,
    );
    out.counter(
        "littlepool_lane_tasks_panicked_total",
        "The lane's tasks that panicked.",
        stats.panicked() as f64,
    );
    let cancelled = Family::counter(
        "littlepool_lane_tasks_cancelled_total",
        "The lane's accepted tasks that were aborted, shed or stopped.",
    );
    let rejected = Family::counter(
        "littlepool_lane_tasks_rejected_total",
        "The lane's tasks refused when they were submitted.",
    );
    // Most lanes never meet most reasons, and the zeros would be a quarter of their series.
    for &reason in Reason::ALL {
        for (family, tasks) in [
            (cancelled, stats.cancelled_for(reason)),
            (rejected, stats.rejected_for(reason)),
        ] {
            if tasks > 0 {
                out.sample(family, Some(("reason", reason.as_str())), tasks as f64);
            }
        }
    }
    out.counter(
        "littlepool_lane_runs_over_target_total",
        "The lane's runs that started later than the wait target.",
        stats.runs_over_target() as f64,
    );
    out.counter(
        "littlepool_lane_task_seconds_total",
        "Time that tasks spent in the lane. Its rate is L.",
        stats.task_time().as_secs_f64(),
    );
    out.counter(
        "littlepool_lane_busy_seconds_total",
        "Time that workers spent in the lane's runs.",
        stats.busy_time().as_secs_f64(),
    );

    out.gauge(
        "littlepool_lane_queued",
        "The lane's runs that are ready and have not started.",
        stats.queued() as f64,
    );
    out.gauge(
        "littlepool_lane_running",
        "The lane's runs in progress.",
        stats.running() as f64,
    );
    out.gauge(
        "littlepool_lane_in_flight",
        "The lane's tasks accepted and not ended.",
        stats.in_flight() as f64,
    );
    out.gauge(
        "littlepool_lane_stuck",
        "The lane's runs in progress for longer than the pool's stuck_after.",
        stats.stuck() as f64,
    );
    out.gauge(
        "littlepool_lane_oldest_ready_age_seconds",
        "How long the lane's oldest ready run has waited.",
        stats.oldest_ready_age().as_secs_f64(),
    );
    out.gauge(
        "littlepool_lane_oldest_throttled_age_seconds",
        "How long the lane's oldest run has waited, if its own limits keep runs from starting.",
        stats.oldest_throttled_age().as_secs_f64(),
    );
    out.gauge(
        "littlepool_lane_switched_off",
        "1 if the lane is switched off.",
        lane.is_switched_off.into(),
    );
    let finding = Family::gauge(
        "littlepool_lane_finding",
        "1 for each cause that the diagnosis finds in the lane.",
    );
    for cause in &lane.causes {
        out.sample(finding, Some(("cause", cause.as_str())), 1.0);
    }
    if let Some(now) = lane.breaker {
        let breaker = Family::gauge(
            "littlepool_lane_breaker",
            "1 for the state of the lane's circuit breaker.",
        );
        for (state, name) in [
            (BreakerState::Closed, "closed"),
            (BreakerState::Open, "open"),
            (BreakerState::HalfOpen, "half_open"),
        ] {
            out.sample(breaker, Some(("state", name)), (state == now).into());
        }
    }

    out.histogram(
        Family::histogram(
            "littlepool_lane_queue_wait_seconds",
            "How long each of the lane's tasks was ready and not running.",
        ),
        &COARSE_BUCKETS,
        stats.queue_wait(),
    );
    out.histogram(
        Family::histogram(
            "littlepool_lane_service_time_seconds",
            "The time inside the runs of each of the lane's tasks.",
        ),
        &COARSE_BUCKETS,
        stats.service_time(),
    );
}
