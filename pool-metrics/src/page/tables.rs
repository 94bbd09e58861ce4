//! The page's lists: kinds, lanes, running tasks and resizes.

use std::time::Duration;

use littlepool::admission::BreakerState;
use littlepool::sizing::Resize;
use littlepool::stats::RunningTask;
use maud::{Markup, html};

use super::figures::{number, percent, time};
use super::is_throttled;
use crate::kinds::{KindView, Kinds};
use crate::label;
use crate::lanes::{LaneView, Lanes};

const RESIZES_SHOWN: usize = 10;
const RUNNING_SHOWN: usize = 4;
const STUCK_SHOWN: usize = 50;
const LANE_COLUMNS: [&str; 6] = [
    "tasks/s",
    "workers",
    "p99 wait",
    "queued",
    "cancelled",
    "rejected",
];

const KIND_COLUMNS: [&str; 8] = [
    "tasks/s",
    "workers",
    "mean wait",
    "late",
    "mean service",
    "CPU",
    "queued",
    "failed",
];

pub(super) fn kinds(kinds: &Kinds) -> Markup {
    html! {
        @if !kinds.labelled.is_empty() {
            h2 { "Kinds" }
            table.stacking {
                tr.titles {
                    th.name { "kind" }
                    th.name { "spawned at" }
                    @for title in KIND_COLUMNS { th { (title) } }
                }
                @for kind in &kinds.labelled { (kind_row(kind)) }
            }
        }
        @if kinds.unlabelled > 0 { p.note { "Kinds beyond the cap on labels, added up as (other): " (kinds.unlabelled) } }
    }
}

fn kind_row(kind: &KindView) -> Markup {
    let (recent, seconds) = (&kind.recent, kind.recent_seconds);
    let figures = [
        number(recent.completed as f64 / seconds),
        number(recent.busy_time.as_secs_f64() / seconds),
        time(recent.queue_wait.mean()),
        format!("{}%", number(100.0 * recent.late_share())),
        time(recent.service_time.mean()),
        kind.cpu_share.map_or_else(|| "–".to_owned(), percent),
        kind.queued.to_string(),
        kind.totals.failed.to_string(),
    ];
    html! {
        tr {
            td.name {
                bdi { (kind.label) }
                @for limit in &kind.limits { " " span.badge.bad { "limit: " (limit) } }
                @if kind.limits.is_empty() && kind.is_late() { " " span.badge.warn { "late" } }
            }
            td.name.location { @if let Some(location) = &kind.location { code { (location) } } }
            @for (title, figure) in KIND_COLUMNS.iter().zip(figures) { td data-title=(title) { (figure) } }
        }
    }
}

pub(super) fn lanes(lanes: &Lanes) -> Markup {
    html! {
        @if !lanes.labelled.is_empty() {
            h2 { "Lanes" }
            table.stacking {
                tr.titles {
                    th.name { "lane" }
                    @for title in LANE_COLUMNS { th { (title) } }
                }
                @for lane in &lanes.labelled { (lane_row(lane)) }
            }
        }
        @if lanes.unlabelled > 0 { p.note { "Lanes beyond the cap on labels: " (lanes.unlabelled) } }
    }
}

fn lane_row(
    LaneView {
        label,
        stats,
        recent,
        breaker,
        is_switched_off,
    }: &LaneView,
) -> Markup {
    let figures = [
        number(recent.arrival_rate()),
        number(recent.utilization() * recent.mean_workers()),
        time(recent.run_wait().quantile(0.99)),
        stats.queued().to_string(),
        stats.cancelled().to_string(),
        stats.rejected().to_string(),
    ];
    html! {
        tr {
            td.name {
                bdi { (label) }
                @if is_throttled(stats) { " " span.badge.warn { "backlog at its limits" } }
                @if *is_switched_off { " " span.badge.warn { "switched off" } }
                @if *breaker == Some(BreakerState::Open) { " " span.badge.bad { "breaker open" } }
                @if *breaker == Some(BreakerState::HalfOpen) { " " span.badge.warn { "breaker half open" } }
            }
            @for (title, figure) in LANE_COLUMNS.iter().zip(figures) { td data-title=(title) { (figure) } }
        }
    }
}

/// The oldest come first, so stuck ones lead.
pub(super) fn running(tasks: &[RunningTask]) -> Markup {
    let stuck = tasks.iter().filter(|task| task.is_stuck()).count();
    let shown = stuck.clamp(RUNNING_SHOWN, STUCK_SHOWN).min(tasks.len());
    html! {
        h2 { "Running longest" @if shown < tasks.len() { " " span.note { (shown) " of " (tasks.len()) } } }
        @if tasks.is_empty() {
            p.note { "Nothing is running." }
        } @else {
            table.stacking {
                tr.titles { th.name { "task" } th.name { "lane" } th.name { "spawned at" } th { "for" } }
                @for task in &tasks[..shown] {
                    tr {
                        td.name { bdi { (label::of(task.name().unwrap_or("–"))) } @if task.is_stuck() { " " span.badge.bad { "stuck" } } }
                        td.name data-title="lane" { bdi { (label::of(task.lane().unwrap_or("–"))) } }
                        td.name.location data-title="spawned at" { code { (task.location().file()) ":" (task.location().line()) } }
                        td data-title="for" { (time(task.age())) }
                    }
                }
            }
        }
    }
}

pub(super) fn resizes(resizes: &[Resize], now: Duration) -> Markup {
    html! {
        h2 { "Latest resizes" }
        @if resizes.is_empty() { p.note { "None yet." } }
        table {
            @for resize in resizes.iter().rev().take(RESIZES_SHOWN) {
                tr {
                    td.note.when { (time(Duration::from_secs(now.saturating_sub(resize.at()).as_secs() + 1))) " ago" }
                    td.name { (resize.to_string().replace("->", "→")) }
                }
            }
        }
    }
}
