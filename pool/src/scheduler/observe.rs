//! Reading a pool: counters for the controller, snapshots for users.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use super::kinds::{self, KindReader};
use super::offload::{UserCode, offload};
use crate::clock::{self, Nanos};
use crate::events;
use crate::kind::KindId;
use crate::lane::LaneId;
use crate::sizing::reading::{Decision, Hold, KindReading, Reading};
use crate::stats::{Admissions, Gauges, Moments, Size, Stats};
use crate::task::{Label, RunningTask, Stage};

/// The busiest kinds that the text of [`Stats`] lists, besides those at a limit.
const KINDS_IN_SUMMARY: usize = 5;

/// A wrap-up that has lasted this long counts as a run in progress for sizing.
const SLOW_FOR_SIZING: Nanos = 1_000_000;
/// Users are shown code outside a run after this long. Sooner, the thread may only have been
/// preempted by the joiner that it woke.
const SLOW_FOR_USERS: Nanos = 10_000_000;

/// What the controller sees at one look.
pub(crate) struct Look {
    pub pool: Reading,
    pub kinds: Vec<KindReading>,
    /// The ready runs that neither a lane's limits nor a hold keep from starting.
    pub startable: usize,
}

pub(crate) fn look(shared: &Arc<Shared>, kinds: &mut KindReader, has_holds: bool) -> Look {
    let runs = shared.ledger.run_counts();
    let (count, starts) = (shared.signals.workers.count(), shared.threads.starts());
    let now = clock::now();
    let (backlog, admissions) = {
        let mut lanes = shared.lanes();
        (lanes.backlog(now), lanes.admissions(now))
    };
    let running = runs.running.count as usize;
    let mut wrap_ups = (shared.ledger).slow_wrap_ups(now.saturating_sub(SLOW_FOR_SIZING));
    wrap_ups.truncate(count.ready.saturating_sub(running));
    let pool = Reading {
        now: shared.age(now),
        workers: count.ready,
        starting: count.starting,
        startup: Duration::from_nanos(starts.mean_time),
        starts_failing: starts.outage.is_some(),
        running: running + wrap_ups.len(),
        peak_running: shared.signals.workers.take_peak_awake(),
        backlog: backlog.due,
        runs_started: runs.finished + runs.running.count,
        runs_finished: runs.finished,
        runs_over_target: runs.over_target,
        turned_away: admissions.turned_away,
        wait_time: clock::total(runs.wait_time),
        finished_time: clock::total(runs.finished_time),
        running_time: clock::total(runs.running.age(now)),
    };
    Look {
        pool,
        kinds: kinds.read(shared, &wrap_ups, has_holds, now),
        startable: backlog.startable,
    }
}

/// Makes a decision on `reading` the pool's target, and what its statistics say.
pub(crate) fn adopt(shared: &Arc<Shared>, decision: Decision, reading: &Reading) {
    let workers = &shared.signals.workers;
    workers.set_target(decision.workers);
    let most = *workers.count().range.end();
    shared.lanes().attainable_workers = attainable_by_free_kinds(&decision, most);
    let ready_at = shared.born_at + clock::nanos(reading.now.saturating_sub(decision.oldest_ready));
    shared.status.conclude(|status| {
        (status.wanted, status.limit) = (decision.wanted, decision.limit);
        status.kind_limits = decision.kind_limits;
        status.holds = decision.holds;
        status.forecast = decision.forecast;
        status.oldest_ready_at = (reading.backlog > 0).then_some(ready_at);
    });
    if let Some(resize) = decision.resize {
        shared.status.log(resize.clone());
        if events::are_resizes_wanted() {
            let emit = move |shared: &Arc<Shared>| events::resized(&shared.name, &resize);
            offload(shared, UserCode::Subscriber, emit);
        }
    }
}

fn attainable_by_free_kinds(decision: &Decision, most: usize) -> usize {
    let Decision {
        holds, kind_limits, ..
    } = decision;
    let is_free = |kind| !holds.iter().any(|hold| hold.kinds.contains(kind));
    let is_limited = decision.limit.is_some()
        && (holds.is_empty() || kind_limits.iter().any(|(kind, _)| is_free(kind)));
    let workers = if is_limited { decision.workers } else { most };
    let less_a_hold = |left: usize, hold: &Hold| left.saturating_sub(hold.most_running);
    holds.iter().fold(workers, less_a_hold)
}

/// The kind of each run in progress, and the system's id of its thread.
pub(crate) fn busy_threads(shared: &Shared) -> Vec<(KindId, u32)> {
    let runs = shared.ledger.runs_in_progress();
    let wrap_ups = (shared.ledger).slow_wrap_ups(clock::now().saturating_sub(SLOW_FOR_SIZING));
    let runs = runs.iter().map(|run| (run.kind, run.thread_id));
    runs.chain(wrap_ups.iter().map(|it| (it.kind, it.thread_id)))
        .collect()
}

pub(crate) fn run_starts(shared: &Shared, kind: KindId) -> Vec<Duration> {
    let runs = shared.ledger.runs_in_progress();
    let own = runs.iter().filter(|run| run.kind == kind);
    own.map(|run| shared.age(run.started_at)).collect()
}

/// The runs in progress, and the slow code of users outside runs. Oldest first.
pub(crate) fn running_tasks(shared: &Arc<Shared>, now: Nanos) -> Vec<RunningTask> {
    let (stuck_after, slow_before) = (shared.settings.get().stuck_after, slow_before(shared, now));
    let task = |label, since, stage, kind, thread_id| {
        let age = age_of(Some(since), now);
        RunningTask {
            label,
            age,
            is_stuck: age > stuck_after,
            stage,
            kind,
            thread_id,
        }
    };
    let mut tasks = Vec::new();
    for callback in shared.threads.callbacks() {
        let label = Label {
            name: Some(callback.name.into()),
            lane: None,
            location: callback.location,
        };
        tasks.extend(
            (callback.since < slow_before)
                .then(|| task(label, callback.since, Stage::Callback, None, 0)),
        );
    }
    let runs = shared.ledger.current_runs().into_iter();
    let wrap_ups = shared.ledger.slow_wrap_ups(slow_before).into_iter();
    let runs =
        (runs.map(|run| (run, Stage::Run))).chain(wrap_ups.map(|it| (it.run, Stage::WrapUp)));
    let lanes = shared.lanes();
    tasks.extend(runs.map(|(run, stage)| {
        let label = Label {
            name: run.name,
            lane: lanes.name(run.lane),
            location: run.location,
        };
        task(label, run.started_at, stage, Some(run.kind), run.thread_id)
    }));
    tasks.sort_by_key(|task| Reverse(task.age));
    tasks
}

pub(crate) fn stats(shared: &Arc<Shared>) -> Stats {
    let (totals, running, now) = shared.ledger.totals(|| admissions(shared));
    let queued = queued(shared);
    let oldest_ready_at = shared.status.conclusions().oldest_ready_at;
    let stuck_before = stuck_before(shared, now);
    let wrap_ups = shared.ledger.slow_wrap_ups(slow_before(shared, now));
    let callbacks = shared.threads.callbacks();
    let others =
        (wrap_ups.iter().map(|it| it.run.started_at)).chain(callbacks.iter().map(|it| it.since));
    let throttled_at = (queued > 0).then(|| shared.lanes().oldest_throttled_at(None));
    let gauges = Gauges {
        oldest_throttled_age: age_of(throttled_at.flatten(), now),
        age: shared.age(now),
        queued,
        running: running + wrap_ups.len(),
        stuck: shared.ledger.count_runs(stuck_before)
            + others.filter(|&at| at < stuck_before).count(),
        most_suspended: shared.suspended.count(),
        oldest_ready_age: age_of(oldest_ready_at.filter(|_| queued > 0), now),
    };
    Stats {
        totals,
        gauges,
        size: size(shared, now),
        kinds: kinds::busiest(shared, KINDS_IN_SUMMARY),
        findings: Vec::new(),
    }
}

pub(crate) fn lane_stats(shared: &Arc<Shared>, lane: LaneId) -> Stats {
    let figures = || shared.lanes().figures(lane, clock::now());
    // Ends are read before acceptances, so that the tasks in flight are never too few.
    let earlier = figures();
    earlier
        .meters
        .iter()
        .for_each(|meter| shared.ledger.drain(meter));
    let (records, figures) = (earlier.ledger.records(), figures());
    let mut running = Moments::default();
    figures
        .meters
        .iter()
        .for_each(|meter| running += meter.run_counts().running);
    let now = clock::now();
    let (born_at, earlier_worker_time) = figures.born;
    let mut size = size(shared, now);
    size.worker_time = size.worker_time.saturating_sub(earlier_worker_time);
    let stuck_before = stuck_before(shared, now);
    let wrap_ups = |before| {
        let meters = figures.meters.iter();
        meters.filter_map(|it| it.slow_wrap_up(before)).count()
    };
    let throttled_at = shared.lanes().oldest_throttled_at(Some(lane));
    let gauges = Gauges {
        oldest_throttled_age: age_of(throttled_at, now),
        age: age_of(Some(born_at), now),
        queued: figures.queued,
        running: running.count as usize + wrap_ups(slow_before(shared, now)),
        stuck: figures
            .meters
            .iter()
            .filter(|meter| meter.is_in_run(stuck_before))
            .count()
            + wrap_ups(stuck_before),
        most_suspended: shared.suspended.count(),
        oldest_ready_age: age_of(figures.oldest_ready_at, now),
    };
    Stats {
        totals: figures.ledger.into_totals(records, running, now),
        gauges,
        size,
        kinds: Vec::new(),
        findings: Vec::new(),
    }
}

pub(crate) fn worker_time(shared: &Shared, now: Nanos) -> Duration {
    clock::total(shared.signals.workers.count().worker_time(now))
}

pub(super) fn queued(shared: &Arc<Shared>) -> usize {
    shared.lanes().backlog(clock::now()).queued
}

pub(super) fn unfinished(shared: &Arc<Shared>) -> u64 {
    shared.ledger.unfinished(|| admissions(shared))
}

fn admissions(shared: &Arc<Shared>) -> Admissions {
    shared.lanes().admissions(clock::now())
}

/// A run that started before this is stuck.
fn stuck_before(shared: &Shared, now: Nanos) -> Nanos {
    now.saturating_sub(clock::nanos(shared.settings.get().stuck_after))
}

fn slow_before(shared: &Shared, now: Nanos) -> Nanos {
    stuck_before(shared, now).max(now.saturating_sub(SLOW_FOR_USERS))
}

fn size(shared: &Arc<Shared>, now: Nanos) -> Size {
    let (count, starts) = (shared.signals.workers.count(), shared.threads.starts());
    // Without a hook a worker is as good as ready, so a resize shows at once.
    let has_hook = !shared.hooks.on_worker_start.is_empty();
    let starting = if has_hook { count.starting } else { 0 };
    let status = shared.status.conclusions();
    Size {
        workers: count.ready + count.starting - starting,
        starting: starting + count.given_up,
        wanted: status.wanted,
        wait_target: Duration::from_nanos(shared.settings.wait_target()),
        limit: status.limit,
        forecast: status.forecast,
        worker_time: clock::total(count.worker_time(now)),
        is_shut_down: shared.lanes().is_closed,
        range: count.range,
        start_time: Duration::from_nanos(starts.mean_time),
        starts: starts.count,
        start_failures: starts.failures,
        resizes: status.resizes,
    }
}

fn age_of(moment: Option<Nanos>, now: Nanos) -> Duration {
    Duration::from_nanos(moment.map_or(0, |moment| now.saturating_sub(moment)))
}
