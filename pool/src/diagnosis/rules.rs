//! Decides what is wrong. The sentences are in `words`.

use std::cmp::Reverse;
use std::time::Duration;

use super::figures::{Figures, KindFigures};
use super::finding::{Cause, Finding};
use super::words;
use crate::sizing::Limit;
use crate::task::Reason;

/// A wait of this many targets is trouble, however few runs wait so long. The alerts use it too.
const OVERDUE_TARGETS: u32 = 10;
/// A shorter pause may be the system's, and not the task's.
const SHORTEST_STALL: Duration = Duration::from_secs(1);
/// A kind whose runs are always long is not stalled while they last.
const STALL_IN_USUAL_RUNS: u32 = 4;

/// What is wrong in an interval: critical findings first, and causes before their effects.
pub fn diagnose(pool: &Figures) -> Vec<Finding> {
    let mut kinds = Vec::from_iter(&pool.kinds);
    kinds.sort_by_cached_key(|kind| Reverse(occupancy(pool, kind)));

    let mut findings = Vec::new();
    let mut waiting = Vec::new();
    for &kind in &kinds {
        match own_limit(pool, kind) {
            Some(finding) => findings.push(finding),
            None if is_late(pool, kind) => waiting.push(kind),
            None => {}
        }
    }
    if let Some(shortage) = shortage(pool, &kinds, &waiting) {
        waiting.retain(|kind| Some(kind.id) != shortage.kind);
        let is_news = |known: &Finding| known.kind != shortage.kind || !known.is_critical;
        if findings.iter().all(is_news) {
            findings.push(shortage.clone());
        }
        let victim = |kind: &&KindFigures| words::late(pool, kind, Some(&shortage));
        findings.extend(waiting.iter().map(victim));
    } else {
        findings.extend(waiting.iter().map(|kind| words::late(pool, kind, None)));
    }

    for kind in kinds {
        let is_stalled = |it: &Finding| (it.cause, it.kind) == (Cause::Stalled, Some(kind.id));
        if kind.stuck > 0 && !findings.iter().any(is_stalled) {
            findings.push(words::stuck(kind));
        }
        findings.extend((kind.panicked > 0).then(|| words::panics(pool, kind)));
    }
    if !findings.iter().any(|it| it.cause == Cause::SlowStart) {
        let stuck = pool.callbacks.first().filter(|it| it.is_stuck);
        findings.extend(stuck.map(words::stuck_callback));
    }
    findings.extend(lane_limit(pool));
    findings.extend(shedding(pool));
    findings.extend(pool.is_shut_down.then(|| words::shut_down(pool)));
    findings.sort_by_key(|finding| (!finding.is_critical, finding.cause));
    findings
}

/// The worker time that a kind took, plus what it would take at its present rate. A kind that has
/// just hung counts at once, and two like kinds do not change places at each reading.
fn occupancy(pool: &Figures, kind: &KindFigures) -> Duration {
    kind.busy_time + pool.window * kind.running as u32
}

fn is_overdue(pool: &Figures, wait: Duration) -> bool {
    wait > pool.wait_target.saturating_mul(OVERDUE_TARGETS)
}

/// Over 1% of its runs are late, by three standard deviations, as in the alerts. A run that is
/// still waiting counts.
fn is_late(pool: &Figures, kind: &KindFigures) -> bool {
    let late = kind.late_runs + u64::from(kind.oldest_ready_age > pool.wait_target);
    let allowed = 0.01 * kind.runs as f64;
    late as f64 > allowed + 3.0 * allowed.sqrt() || is_overdue(pool, kind.oldest_ready_age)
}

fn is_stalled(kind: &KindFigures) -> bool {
    let usual = kind.usual_run.saturating_mul(STALL_IN_USUAL_RUNS);
    kind.runs == 0 && kind.longest_run > usual.max(SHORTEST_STALL)
}

/// The kind waits at a limit that applies to it alone. A limit that delays nothing is no trouble.
fn own_limit(pool: &Figures, kind: &KindFigures) -> Option<Finding> {
    let is_delayed = kind.queued > 0 || is_late(pool, kind);
    let finding = match (kind.limit, kind.max_running) {
        (Some(Limit::Downstream), _) if is_delayed => words::downstream(pool, kind),
        (Some(Limit::Cpu), _) if is_delayed => words::cpu(pool, kind),
        (Some(Limit::Maximum | Limit::Stalled), Some(cap)) if is_delayed => {
            words::share_of_maximum(pool, kind, cap)
        }
        (None, Some(cap)) if kind.running >= cap && is_overdue(pool, kind.oldest_ready_age) => {
            words::kind_limit(pool, kind, cap)
        }
        _ => return None,
    };
    Some(match is_stalled(kind) && finding.cause != Cause::Cpu {
        true => words::stalled(pool, kind),
        false => finding,
    })
}

/// Why the pool lacks workers for the `waiting` kinds. `kinds` has the busiest first.
fn shortage(pool: &Figures, kinds: &[&KindFigures], waiting: &[&KindFigures]) -> Option<Finding> {
    let at = |limit| waiting.iter().any(|kind| kind.limit == Some(limit));
    if pool.worker_start_failures > 0 || at(Limit::StartFailure) {
        return Some(words::start_failure(pool));
    }
    let is_shedding = [Reason::QueueFull, Reason::Deadline, Reason::StandingQueue]
        .iter()
        .any(|&reason| pool.shed_for(reason) > 0);
    let is_full = kinds.iter().map(|kind| kind.running).sum::<usize>() >= pool.max_workers;
    if waiting.is_empty() && !(is_shedding && is_full) {
        return None;
    }
    let hook = (pool.callbacks.iter())
        .find(|callback| callback.name == "on_worker_start" && callback.age > pool.wait_target);
    if hook.is_none() && (is_full || at(Limit::Maximum) || at(Limit::Stalled)) {
        let busiest = kinds.first()?;
        return Some(match is_stalled(busiest) {
            true => words::stalled(pool, busiest),
            false => words::maximum(pool, busiest),
        });
    }
    let starts_are_slow = pool.worker_starts > 0 && pool.worker_start_time > pool.wait_target;
    (hook.is_some() || starts_are_slow).then(|| words::slow_start(pool, hook))
}

fn lane_limit(pool: &Figures) -> Option<Finding> {
    let lanes = pool.lanes.iter();
    let mut lanes = Vec::from_iter(lanes.filter(|it| is_overdue(pool, it.oldest_throttled_age)));
    lanes.sort_by_key(|lane| Reverse(lane.oldest_throttled_age));
    (!lanes.is_empty()).then(|| words::lane_limit(&lanes))
}

/// Rate limits and switches are meant to refuse tasks, so they count only when they refuse most.
fn shedding(pool: &Figures) -> Vec<Finding> {
    let mut shed = pool.shed.clone();
    shed.retain(|&(reason, tasks)| match reason {
        Reason::RateLimited | Reason::SwitchedOff | Reason::LaneRemoved => {
            2 * tasks > pool.submitted
        }
        _ => reason.is_shedding() && tasks > 0,
    });
    shed.sort_by_key(|&(_, tasks)| Reverse(tasks));
    let finding = |(reason, tasks)| words::shedding(pool, reason, tasks);
    shed.into_iter().map(finding).collect()
}
