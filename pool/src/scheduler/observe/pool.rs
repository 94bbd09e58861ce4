//! Reading a pool or a lane: counters for the controller, snapshots for users.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::kinds::{KindReader, busiest_kinds};
use crate::clock::{self, Nanos};
use crate::lane::LaneId;
use crate::scheduler::shared::Shared;
use crate::sizing::reading::Reading;
use crate::stats::{Gauges, Meter, RunInProgress, Size, Stats};
use crate::task::{Label, RunningTask, Stage};

/// The busiest kinds that the text of [`Stats`] lists, besides those at a limit.
const KINDS_IN_SUMMARY: usize = 5;

/// Users are shown code outside a run after this long. Sooner, the thread may only have been
/// preempted by the joiner that it woke.
const SLOW: Nanos = 10_000_000;

/// What sizing is given at one look.
pub(crate) fn reading(shared: &Arc<Shared>, kinds: &mut KindReader) -> Reading {
    let (kinds, total) = kinds.read(shared, clock::now());
    let (count, starts) = (shared.signals.workers.count(), shared.threads.starts());
    let (now, lanes) = (clock::now(), shared.lanes());
    let (backlog, in_deques) = (lanes.backlog(), shared.stealers.count_runs());
    Reading {
        now: shared.age(now),
        startup: Duration::from_nanos(starts.mean_time),
        starts_failing: starts.outage.is_some(),
        starting: count.starting,
        running: total.running.count as usize,
        peak_running: shared.signals.workers.take_peak_awake(),
        backlog: backlog.due + in_deques,
        startable: backlog.startable + in_deques,
        oldest_ready: clock::since(lanes.oldest_due_at_all(), now),
        runs_finished: total.runs_finished,
        turned_away: lanes.admissions().turned_away,
        wait_time: clock::total(total.wait_time),
        finished_time: clock::total(total.finished_time),
        kinds,
    }
}

/// The run that a worker is in, or else the wrap-up that users are shown.
fn shown_run(meter: &Meter, thresholds: Thresholds) -> Option<(RunInProgress, Stage)> {
    let wrap_up = || Some((meter.slow_wrap_up(thresholds.slow)?, Stage::WrapUp));
    (meter.run_in_progress().zip(Some(Stage::Run))).or_else(wrap_up)
}

/// Code that began before these moments is stuck, or slow enough to be shown.
#[derive(Clone, Copy)]
struct Thresholds {
    stuck: Nanos,
    slow: Nanos,
}

impl Thresholds {
    fn at(now: Nanos, shared: &Shared) -> Self {
        let stuck = now.saturating_sub(clock::nanos(shared.settings.get().stuck_after));
        let slow = stuck.max(now.saturating_sub(SLOW));
        Self { stuck, slow }
    }
}

/// The runs in progress, and the slow code of users outside runs. Oldest first.
pub(crate) fn running_tasks(shared: &Arc<Shared>, now: Nanos) -> Vec<RunningTask> {
    let thresholds = Thresholds::at(now, shared);
    let task = |label, since, stage, kind, thread_id| RunningTask {
        label,
        age: clock::since(Some(since), now),
        is_stuck: since < thresholds.stuck,
        stage,
        kind,
        thread_id,
    };
    let mut tasks = Vec::new();
    for (callback, thread_id) in shared.threads.callbacks() {
        let label = Label {
            name: Some(callback.name.into()),
            lane: None,
            location: callback.location,
        };
        if callback.since < thresholds.slow {
            tasks.push(task(
                label,
                callback.since,
                Stage::Callback,
                None,
                thread_id,
            ));
        }
    }
    let read = |meter: &Meter| {
        let ((run, stage), label) = (shown_run(meter, thresholds)?, meter.label()?);
        let is_same_run = shown_run(meter, thresholds)?.0.started_at == run.started_at;
        is_same_run.then_some((run, stage, label, meter.thread_id))
    };
    let runs: Vec<_> = shared.ledger.books().meters().filter_map(read).collect();
    let lanes = shared.lanes();
    for (run, stage, (name, location), thread_id) in runs {
        let label = Label {
            name,
            lane: lanes.name(run.lane),
            location,
        };
        tasks.push(task(
            label,
            run.started_at,
            stage,
            Some(run.kind),
            thread_id,
        ));
    }
    drop(lanes);
    tasks.sort_by_key(|task| Reverse(task.age));
    tasks
}

pub(crate) fn stats(shared: &Arc<Shared>) -> Stats {
    let (totals, now) = shared.ledger.totals(|| shared.lanes().admissions());
    let thresholds = Thresholds::at(now, shared);
    let runs = shown_runs(shared, thresholds);
    let callbacks = shared.threads.callbacks().into_iter();
    let since = (runs.iter().map(|it| it.0.started_at)).chain(callbacks.map(|it| it.0.since));
    let most_suspended = shared.suspended.count();

    let lanes = shared.lanes();
    let gauges = Gauges {
        age: shared.age(now),
        queued: lanes.backlog().queued + shared.stealers.count_runs(),
        running: runs.len(),
        stuck: since.filter(|&at| at < thresholds.stuck).count(),
        most_suspended,
        oldest_ready_age: clock::since(lanes.oldest_due_at_all(), now),
        oldest_throttled_age: clock::since(lanes.oldest_throttled_at(), now),
    };
    drop(lanes);
    Stats {
        totals,
        gauges,
        size: size(shared, now),
        kinds: busiest_kinds(shared, KINDS_IN_SUMMARY),
        findings: Vec::new(),
    }
}

pub(crate) fn lane_stats(shared: &Arc<Shared>, lane: LaneId) -> Stats {
    let figures = shared.lanes().figures(lane);
    let now = clock::now();
    let thresholds = Thresholds::at(now, shared);
    let mut runs = Vec::new();
    if figures.has_workers {
        runs = shown_runs(shared, thresholds);
        runs.retain(|(run, _)| run.lane == lane);
    }
    let (born_at, earlier_worker_time) = figures.born;
    let gauges = Gauges {
        age: clock::since(Some(born_at), now),
        queued: figures.queued,
        running: runs.len(),
        stuck: runs
            .iter()
            .filter(|it| it.0.started_at < thresholds.stuck)
            .count(),
        most_suspended: shared.suspended.count(),
        oldest_ready_age: clock::since(figures.oldest_ready_at, now),
        oldest_throttled_age: clock::since(figures.oldest_throttled_at, now),
    };
    let mut size = size(shared, now);
    size.worker_time = size.worker_time.saturating_sub(earlier_worker_time);
    let in_progress = runs.iter().filter(|it| it.1 == Stage::Run).map(|it| it.0);
    Stats {
        totals: figures.ledger.into_totals(in_progress, now),
        gauges,
        size,
        kinds: Vec::new(),
        findings: Vec::new(),
    }
}

fn shown_runs(shared: &Shared, thresholds: Thresholds) -> Vec<(RunInProgress, Stage)> {
    let books = shared.ledger.books();
    books
        .meters()
        .filter_map(|it| shown_run(it, thresholds))
        .collect()
}

pub(crate) fn worker_time(shared: &Shared, now: Nanos) -> Duration {
    clock::total(shared.signals.workers.count().worker_time(now))
}

pub(crate) fn queued(shared: &Arc<Shared>) -> usize {
    let lanes = shared.lanes();
    lanes.backlog().queued + shared.stealers.count_runs()
}

pub(crate) fn unfinished(shared: &Arc<Shared>) -> u64 {
    shared.ledger.unfinished(|| shared.lanes().admissions())
}

fn size(shared: &Arc<Shared>, now: Nanos) -> Size {
    let (count, starts) = (shared.signals.workers.count(), shared.threads.starts());
    // Without a hook a worker is as good as ready, so a resize shows at once.
    let has_hook = !shared.hooks.on_worker_start.is_empty();
    let starting = if has_hook { count.starting } else { 0 };
    let (status, is_shut_down) = (shared.status.conclusions(), shared.lanes().is_closed);
    Size {
        workers: count.ready + count.starting - starting,
        starting: starting + count.given_up,
        wanted: status.wanted,
        wait_target: Duration::from_nanos(shared.settings.wait_target()),
        limit: status.limit,
        forecast: status.forecast,
        worker_time: clock::total(count.worker_time(now)),
        is_shut_down,
        range: count.range,
        start_time: Duration::from_nanos(starts.mean_time),
        starts: starts.count,
        start_failures: starts.failures,
        resizes: status.resizes,
    }
}
