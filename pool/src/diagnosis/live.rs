//! Reads a live pool for the rules, and logs what changes.

use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::figures::{CallbackFigures, Figures, KindFigures, LaneFigures};
use super::{Cause, rules};
use crate::scheduler::{Shared, observe};
use crate::stats::{KindStats, Stats};
use crate::threads::UserCode;
use crate::{Reason, clock, events};

/// The pool's statistics, with what is wrong now.
pub(crate) fn stats(shared: &Arc<Shared>) -> Stats {
    let mut stats = observe::stats(shared);
    let totals = totals(shared, &stats);
    let mut figures = shared.history.lock().recent(totals);
    let has_shed = figures.shed.iter().any(|&(_, tasks)| tasks > 0);
    if has_shed || !stats.oldest_throttled_age().is_zero() {
        figures.lanes = troubled_lanes(shared, figures.window);
    }
    stats.findings = rules::diagnose(&figures);
    stats
}

/// The controller calls this at each step while the pool is active, and once when it no longer is.
/// It returns whether it must be called again even so, to log the end of a finding.
pub(crate) fn review(shared: &Arc<Shared>) -> bool {
    let mut stats = stats(shared);
    let mut findings = std::mem::take(&mut stats.findings);
    // A shutdown is the program's own act, and never ends.
    findings.retain(|it| it.cause != Cause::ShutDown && events::are_warnings_wanted());
    let (changes, has_open_findings) = {
        let mut history = shared.history.lock();
        let changes = history.changes(findings, stats.age());
        (changes, history.has_open_findings())
    };
    for change in changes {
        let emit = move |shared: &Arc<Shared>| events::diagnosis_changed(&shared.name, &change);
        shared.offload(UserCode::Subscriber, emit);
    }
    has_open_findings
}

/// The figures since the pool was built.
fn totals(shared: &Arc<Shared>, stats: &Stats) -> Figures {
    let kinds = observe::busiest_kinds(shared, usize::MAX);
    let mut kinds = Vec::from_iter(kinds.iter().map(|kind| of_kind(shared, kind)));
    kinds.sort_unstable_by_key(|kind| kind.id);
    let mut callbacks = Vec::new();
    for task in observe::running_tasks(shared, clock::now()) {
        let Some(id) = task.kind() else {
            callbacks.push(CallbackFigures {
                name: task.name().unwrap_or_default().to_owned(),
                location: Some(file_and_line(task.location())),
                age: task.age(),
                is_stuck: task.is_stuck(),
            });
            continue;
        };
        if let Ok(index) = kinds.binary_search_by_key(&id, |kind| kind.id) {
            let kind = &mut kinds[index];
            kind.longest_run = kind.longest_run.max(task.age());
            kind.stuck += usize::from(task.is_stuck());
        }
    }
    let shed = |&reason| {
        (
            reason,
            stats.rejected_for(reason) + stats.cancelled_for(reason),
        )
    };
    Figures {
        window: stats.age(),
        wait_target: stats.wait_target(),
        workers: stats.workers(),
        max_workers: *stats.worker_range().end(),
        is_shut_down: stats.is_shut_down(),
        worker_start_time: stats.worker_start_time(),
        worker_starts: stats.worker_starts(),
        worker_start_failures: stats.worker_start_failures(),
        submitted: stats.accepted() + stats.rejected(),
        shed: Reason::ALL.iter().map(shed).collect(),
        kinds,
        lanes: Vec::new(),
        callbacks,
    }
}

fn troubled_lanes(shared: &Arc<Shared>, window: Duration) -> Vec<LaneFigures> {
    let now = clock::now();
    let lanes = shared
        .lanes()
        .troubled(now.saturating_sub(clock::nanos(window)));
    let figures = lanes.into_iter().map(|lane| LaneFigures {
        name: lane.name.to_string(),
        queued: lane.queued,
        oldest_throttled_age: clock::since(lane.oldest_throttled_at, now),
        shed: lane.last_loss,
    });
    figures.collect()
}

fn of_kind(shared: &Arc<Shared>, kind: &KindStats) -> KindFigures {
    // A cap that sizing is only trying has no limit yet, and must not pass for the user's.
    let max_running = match (kind.limit(), kind.max_running()) {
        (None, Some(_)) => shared.lanes().users_cap(kind.id),
        (_, cap) => cap,
    };
    KindFigures {
        id: kind.id(),
        name: kind.name().to_owned(),
        location: Some(file_and_line(kind.location())),
        limit: kind.limit(),
        max_running,
        running: kind.running(),
        usual_run: kind.service_time().quantile(0.5),
        queued: kind.queued(),
        oldest_ready_age: kind.oldest_ready_age(),
        runs: kind.runs(),
        late_runs: kind.runs_over_target(),
        completed: kind.completed(),
        panicked: kind.panicked(),
        busy_time: kind.busy_time(),
        ..KindFigures::default()
    }
}

fn file_and_line(place: &Location<'_>) -> String {
    format!("{}:{}", place.file(), place.line())
}
