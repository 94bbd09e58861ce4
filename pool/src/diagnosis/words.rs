//! The sentences of each finding.

use std::time::Duration;

use super::figures::{CallbackFigures, Figures, KindFigures, LaneFigures};
use super::finding::{Cause, Finding};
use crate::sizing::Limit;
use crate::task::Reason;

/// Clients may choose names, and a finding goes into logs.
const LONGEST_NAME: usize = 100;
const NAMES_LISTED: usize = 3;
const THE_POOL: &str = "The pool";

pub(super) fn shut_down(pool: &Figures) -> Finding {
    let what = match pool.shed_for(Reason::Shutdown) {
        0 => "is shut down, and takes no new tasks.".to_owned(),
        tasks => format!(
            "is shut down. It turned away {} {}.",
            count(tasks, "task"),
            lately(pool)
        ),
    };
    Finding::critical(
        Cause::ShutDown,
        THE_POOL.to_owned(),
        what,
        "If the program still needs it, call `shutdown` later.",
    )
}

pub(super) fn start_failure(pool: &Figures) -> Finding {
    let failures = count(pool.worker_start_failures, "start");
    Finding::critical(
        Cause::StartFailure,
        THE_POOL.to_owned(),
        format!(
            "cannot start new workers, and has {}. {failures} failed {}.",
            pool.workers,
            lately(pool)
        ),
        "Check the start hook, and the process's limits on threads and memory.",
    )
}

pub(super) fn slow_start(pool: &Figures, hook: Option<&CallbackFigures>) -> Finding {
    let queued = count(pool.kinds.iter().map(|it| it.queued as u64).sum(), "task");
    let remedy = "Raise the minimum in `workers`, so that workers are ready before the load";
    match hook {
        Some(hook) => Finding::critical(
            Cause::SlowStart,
            format!("The start hook {}", named(&hook.name, &hook.location)),
            format!(
                "has run for {} and keeps a new worker from starting, with {queued} queued.",
                time(hook.age)
            ),
            format!("{remedy}. Make the hook quicker, and give it a timeout."),
        ),
        None => Finding::critical(
            Cause::SlowStart,
            THE_POOL.to_owned(),
            format!(
                "took {} to start a worker {}, which is over the wait target of {}.",
                time(pool.worker_start_time),
                lately(pool),
                time(pool.wait_target)
            ),
            format!("{remedy}, or make `on_worker_start` quicker."),
        )
        .warning(),
    }
}

pub(super) fn stalled(pool: &Figures, kind: &KindFigures) -> Finding {
    let share = match (kind.limit, kind.max_running) {
        (Some(Limit::Maximum | Limit::Stalled), Some(cap)) => {
            format!(" {}", share(pool, kind, cap))
        }
        _ => String::new(),
    };
    let more = match (kind.limit, kind.max_running) {
        (_, None) if !others(pool, kind).is_empty() => cap_for_others(kind),
        (None | Some(Limit::Downstream), Some(_)) => {
            "If they wait for queued tasks of their own kind, it needs a higher cap.".to_owned()
        }
        _ => "If they wait for queued tasks, raise the maximum in `workers`.".to_owned(),
    };
    Finding::of_kind(
        Cause::Stalled,
        kind,
        format!(
            "is stalled: it holds {} of {} and finished no run {}. Its oldest run has lasted {}.{}{share}",
            kind.running,
            count(pool.workers as u64, "worker"),
            lately(pool),
            time(kind.longest_run),
            backlog(kind),
        ),
        format!("Find what its runs wait for, and give that call a timeout. {more}"),
    )
}

pub(super) fn downstream(pool: &Figures, kind: &KindFigures) -> Finding {
    // The cap of the moment may be a test below the knee, which does finish less.
    let mean_running = kind.busy_time.div_duration_f64(pool.window).round() as usize;
    let enough = mean_running.max(kind.max_running.unwrap_or(kind.running));
    let cap = kind.slots.unwrap_or(enough);
    Finding::of_kind(
        Cause::Downstream,
        kind,
        format!(
            "waits for a lock or a dependency: more workers finish no more than {cap} {}. {}",
            if cap == 1 { "does" } else { "do" },
            progress(pool, kind)
        ),
        "Enlarge what it waits for, or send less. More workers or replicas will not help.",
    )
}

pub(super) fn cpu(pool: &Figures, kind: &KindFigures) -> Finding {
    Finding::of_kind(
        Cause::Cpu,
        kind,
        format!(
            "is held at {} because the CPU is saturated. {}",
            count(kind.max_running.unwrap_or(kind.running) as u64, "worker"),
            progress(pool, kind)
        ),
        "Add cores or replicas, or compute less. More workers will not help.",
    )
}

pub(super) fn maximum(pool: &Figures, busiest: &KindFigures) -> Finding {
    let remedy = "Raise the maximum in `workers`, add replicas, or send less.";
    let is_alone = others(pool, busiest).is_empty();
    Finding::of_kind(
        Cause::Maximum,
        busiest,
        format!(
            "holds {} of {}, and the pool is at its maximum. {}",
            busiest.running,
            count(pool.workers as u64, "worker"),
            progress(pool, busiest)
        ),
        match is_alone {
            true => remedy.to_owned(),
            false => format!("{remedy} {}", cap_for_others(busiest)),
        },
    )
}

pub(super) fn share_of_maximum(pool: &Figures, kind: &KindFigures, cap: usize) -> Finding {
    Finding::of_kind(
        Cause::Maximum,
        kind,
        format!(
            "is far above its usual load. {} {}",
            share(pool, kind, cap),
            progress(pool, kind)
        ),
        "If its runs have slowed, find what they wait for. \
         Otherwise raise the maximum in `workers`, or add replicas.",
    )
}

pub(super) fn kind_limit(pool: &Figures, kind: &KindFigures, cap: usize) -> Finding {
    Finding::of_kind(
        Cause::KindLimit,
        kind,
        format!(
            "waits at the cap of {} that the program set for it. {}",
            count(cap as u64, "run"),
            progress(pool, kind)
        ),
        "Raise the cap with `limit_kind` if what it calls has room, or send less.",
    )
    .warning()
}

pub(super) fn panics(pool: &Figures, kind: &KindFigures) -> Finding {
    let ended = count(kind.panicked + kind.completed, "task");
    Finding {
        is_critical: kind.panicked > kind.completed,
        ..Finding::of_kind(
            Cause::Panics,
            kind,
            format!("panicked in {} of {ended} {}.", kind.panicked, lately(pool)),
            "Read the panic's message on standard error or in the task's `JoinError`, and fix it.",
        )
    }
}

pub(super) fn stuck(kind: &KindFigures) -> Finding {
    Finding::of_kind(
        Cause::Stuck,
        kind,
        format!(
            "has {} stuck now. The oldest has lasted {}.",
            count(kind.stuck as u64, "run"),
            time(kind.longest_run)
        ),
        "Give the call that it waits in a timeout, or raise `stuck_after` if such runs are normal.",
    )
    .warning()
}

pub(super) fn stuck_callback(callback: &CallbackFigures) -> Finding {
    Finding::critical(
        Cause::Stuck,
        named(&callback.name, &callback.location),
        format!("is stuck now. It has run for {}.", time(callback.age)),
        "Give the call that it waits in a timeout.",
    )
    .warning()
}

/// `lanes` has the longest wait first.
pub(super) fn lane_limit(lanes: &[&LaneFigures]) -> Finding {
    let names = Vec::from_iter(lanes.iter().map(|lane| lane.name.as_str()));
    let (noun, verb, its) = match lanes {
        [_] => ("Lane", "has", "its"),
        _ => ("Lanes", "have", "their"),
    };
    Finding {
        lanes: names.iter().map(|&name| name.to_owned()).collect(),
        ..Finding::critical(
            Cause::LaneLimit,
            format!("{noun} {}", list(&names)),
            format!(
                "{verb} {} queued at {its} own limits now, the oldest for {}.",
                count(lanes.iter().map(|lane| lane.queued as u64).sum(), "task"),
                time(lanes[0].oldest_throttled_age)
            ),
            "Raise the lane's `max_running` or rate, or `max_active_lanes`, or bound its queue. \
             More workers will not help.",
        )
        .warning()
    }
}

pub(super) fn shedding(pool: &Figures, reason: Reason, tasks: u64) -> Finding {
    let lanes = pool.lanes.iter().filter(|lane| lane.shed == Some(reason));
    let names = Vec::from_iter(lanes.map(|lane| lane.name.as_str()));
    let place = match names.len() {
        0 => String::new(),
        1 => format!(", in lane {}", list(&names)),
        _ => format!(", in lanes {}", list(&names)),
    };
    let remedy = match reason {
        Reason::NoWorker => "Check the start hook, and the process's limit on threads.",
        Reason::QueueFull => "Add capacity or send less. For short bursts, raise `queue_capacity`.",
        Reason::InFlightLimit => "Add capacity, send less, or raise `max_in_flight`.",
        Reason::RateLimited => "Raise `rate_limit`, or send less.",
        Reason::Deadline => "Add capacity, send less, or allow later deadlines.",
        Reason::CircuitOpen => "Repair what the lane's tasks call. The breaker then closes.",
        Reason::SwitchedOff => "Call `switch_on` when the lane should serve again.",
        Reason::LaneRemoved => "Get a new handle with `Pool::lane`.",
        _ => "Add capacity, or send less.",
    };
    let of_all = count(pool.submitted.max(tasks), "task");
    Finding {
        lanes: names.iter().map(|&name| name.to_owned()).collect(),
        ..Finding::critical(
            Cause::Shedding,
            THE_POOL.to_owned(),
            format!(
                "rejected or cancelled {tasks} of {of_all} {}{place}: {reason}.",
                lately(pool)
            ),
            remedy,
        )
    }
}

/// `shortage` says why the pool lacks workers, if it does.
pub(super) fn late(pool: &Figures, kind: &KindFigures, shortage: Option<&Finding>) -> Finding {
    let (why, remedy) = match shortage {
        Some(finding) if finding.kind.is_some() => (
            format!(" because {} holds the workers", finding.subject),
            "It recovers when that kind does, or is capped.",
        ),
        Some(_) => (
            " because new workers are not ready".to_owned(),
            "It recovers when workers start in time.",
        ),
        None if pool.workers >= pool.max_workers => (
            ", and the pool cannot grow".to_owned(),
            "If this recurs, raise the maximum in `workers`.",
        ),
        None => (
            ", though the pool is at no limit".to_owned(),
            "If this recurs, raise the minimum in `workers`, or check that the machine has CPU to spare.",
        ),
    };
    let started = match kind.late_runs {
        0 => String::new(),
        runs => format!(" {} started late {}.", count(runs, "run"), lately(pool)),
    };
    let target = time(pool.wait_target);
    let what = format!(
        "misses the wait target of {target}{why}.{started}{}",
        backlog(kind)
    );
    Finding::of_kind(Cause::Late, kind, what, remedy).warning()
}

impl Finding {
    fn critical(cause: Cause, subject: String, what: String, remedy: impl Into<String>) -> Self {
        Self {
            cause,
            is_critical: true,
            kind: None,
            lanes: Vec::new(),
            summary: format!("{subject} {what}"),
            subject,
            remedy: remedy.into(),
        }
    }

    fn of_kind(cause: Cause, kind: &KindFigures, what: String, remedy: impl Into<String>) -> Self {
        Self {
            kind: Some(kind.id),
            ..Self::critical(cause, named(&kind.name, &kind.location), what, remedy)
        }
    }

    fn warning(self) -> Self {
        Self {
            is_critical: false,
            ..self
        }
    }
}

/// The other kinds that have work.
fn others<'a>(pool: &'a Figures, kind: &KindFigures) -> Vec<&'a KindFigures> {
    let has_work = |it: &KindFigures| it.runs > 0 || it.running + it.queued > 0;
    let others = (pool.kinds.iter()).filter(|it| it.id != kind.id && has_work(it));
    others.collect()
}

/// How the maximum is divided between the surging kinds and the calm ones.
fn share(pool: &Figures, kind: &KindFigures, cap: usize) -> String {
    let is_surging = |it: &&KindFigures| {
        it.max_running.is_some() && matches!(it.limit, Some(Limit::Maximum | Limit::Stalled))
    };
    let (surging, calm): (Vec<_>, Vec<_>) = others(pool, kind).into_iter().partition(is_surging);
    let names = |kinds: &[&KindFigures]| list(&Vec::from_iter(kinds.iter().map(|it| &*it.name)));
    let (together, taken) = match surging.iter().map(|it| it.running).sum::<usize>() {
        0 => (String::new(), cap),
        running => (
            format!(" beside {}", names(&surging)),
            cap.max(kind.running + running),
        ),
    };
    let kept = match pool.max_workers.saturating_sub(taken) {
        0 => "and the pool is at its maximum".to_owned(),
        kept if calm.is_empty() => format!("and {kept} more are kept for other kinds"),
        kept => format!("and {kept} more are kept for {}", names(&calm)),
    };
    format!(
        "It is held at {}{together}, {kept}.",
        count(cap as u64, "worker")
    )
}

fn cap_for_others(kind: &KindFigures) -> String {
    let name = printable(&kind.name);
    format!("To keep workers for other kinds, call `limit_kind(\"{name}\", Some(n))`.")
}

fn progress(pool: &Figures, kind: &KindFigures) -> String {
    let runs = count(kind.runs, "run");
    format!("It finished {runs} {}.{}", lately(pool), backlog(kind))
}

fn backlog(kind: &KindFigures) -> String {
    let age = time(kind.oldest_ready_age);
    match kind.queued {
        0 => String::new(),
        1 => format!(" 1 is queued now, and has waited {age}."),
        queued => format!(" {queued} are queued now, the oldest for {age}."),
    }
}

fn lately(pool: &Figures) -> String {
    format!("in the last {}", time(pool.window))
}

fn named(name: &str, location: &Option<String>) -> String {
    match location {
        Some(location) => format!("`{}` ({location})", printable(name)),
        None => format!("`{}`", printable(name)),
    }
}

fn list(names: &[&str]) -> String {
    let shown = names.iter().take(NAMES_LISTED);
    let mut items = Vec::from_iter(shown.map(|name| named(name, &None)));
    if names.len() > NAMES_LISTED {
        items.push(format!("{} more", names.len() - NAMES_LISTED));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

fn printable(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", name[..end].escape_debug()),
        None => name.escape_debug().to_string(),
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Two or three significant digits.
fn time(time: Duration) -> String {
    let (value, unit) = match time.as_secs_f64() {
        seconds @ 120.0.. => (seconds / 60.0, "min"),
        seconds @ 1.0.. => (seconds, "s"),
        seconds @ 1e-3.. => (seconds * 1e3, "ms"),
        seconds => (seconds * 1e6, "µs"),
    };
    let scale = if value < 10.0 { 10.0 } else { 1.0 };
    format!("{} {unit}", (value * scale).round() / scale)
}
