//! The page's lists of kinds, lanes and resizes.

use std::cmp::Reverse;
use std::time::Duration;

use littlepool::admission::BreakerState;
use littlepool::diagnosis::Cause;
use littlepool::sizing::Resize;
use maud::{Markup, html};

use super::causes;
use super::figures::{number, percent, time};
use crate::kinds::{KindView, Kinds};
use crate::lanes::{LaneView, Lanes};
use crate::recent;

const RESIZES_SHOWN: usize = 5;
const UNKNOWN: &str = "–";

/// Each window, and the titles of the figures that cover it.
type Columns = [(&'static str, &'static [&'static str]); 3];

const RECENT: &str = "last 10–15 s";
const KIND_COLUMNS: Columns = [
    (
        RECENT,
        &["tasks/s", "workers", "mean wait", "late", "mean service"],
    ),
    ("now", &["queued"]),
    ("in all", &["CPU", "failed"]),
];
const LANE_COLUMNS: Columns = [
    (RECENT, &["tasks/s", "workers", "p99 wait"]),
    ("now", &["queued", "oldest"]),
    ("in all", &["cancelled", "rejected"]),
];

fn titles(names: &[&str], columns: &Columns) -> Markup {
    html! {
        tr.titles.windows {
            th colspan=(names.len()) {}
            @for (window, titles) in columns { th colspan=(titles.len()) { span { (window) } } }
        }
        tr.titles {
            @for name in names { th.name { (name) } }
            @for title in columns.iter().flat_map(|(_, titles)| *titles) { th { (title) } }
        }
    }
}

/// A kind or a lane that has only just been noticed has no recent figures.
fn cells(columns: &Columns, figures: &[String], recent_length: Duration) -> Markup {
    let titles =
        (columns.iter()).flat_map(|(window, titles)| titles.iter().map(move |it| (it, window)));
    html! {
        @for ((title, window), figure) in titles.zip(figures) {
            td data-title={ (title) ", " (window) } {
                @if *window == RECENT && recent_length > recent::LONGEST { (UNKNOWN) } @else { (figure) }
            }
        }
    }
}

fn badges(causes: &[Cause]) -> Markup {
    html! {
        @for &cause in causes {
            " " span.badge.(if cause == Cause::Late { "warn" } else { "bad" }) { (causes::title(cause)) }
        }
    }
}

pub(super) fn kinds(kinds: &Kinds) -> Markup {
    let mut rows = Vec::from_iter(&kinds.labelled);
    rows.sort_by_key(|kind| (kind.causes.is_empty(), kind.causes.first()));
    html! {
        @if !rows.is_empty() {
            table.stacking.kinds {
                (titles(&["kind", "spawned at"], &KIND_COLUMNS))
                @for kind in rows { (kind_row(kind)) }
            }
        }
        @if kinds.unlabelled > 0 { p.note { "Kinds beyond the cap on labels, added up as (other): " (kinds.unlabelled) } }
    }
}

fn kind_row(kind: &KindView) -> Markup {
    let (recent, seconds) = (&kind.recent, kind.recent_seconds);
    let if_ended = |figure| {
        if recent.runs > 0 {
            figure
        } else {
            UNKNOWN.to_owned()
        }
    };
    let figures = [
        number(recent.completed as f64 / seconds),
        number(recent.busy_time.as_secs_f64() / seconds),
        if_ended(time(recent.queue_wait.mean())),
        if_ended(format!("{}%", number(100.0 * recent.late_share()))),
        if_ended(time(recent.service_time.mean())),
        kind.queued.to_string(),
        kind.cpu_share.map_or_else(|| UNKNOWN.to_owned(), percent),
        kind.totals.failed.to_string(),
    ];
    html! {
        tr {
            td.name { bdi { (kind.label) } (badges(&kind.causes)) }
            td.name.location { @if let Some(location) = &kind.location { code { (location) } } }
            (cells(&KIND_COLUMNS, &figures, Duration::from_secs_f64(seconds)))
        }
    }
}

pub(super) fn lanes(lanes: &Lanes) -> Markup {
    let mut rows = Vec::from_iter(&lanes.labelled);
    rows.sort_by_key(|LaneView { causes, stats, .. }| {
        // Brief waits would shuffle the rows at each update.
        let delay = Some(stats.oldest_ready_age()).filter(|&age| age > stats.wait_target());
        Reverse((!causes.is_empty(), stats.stuck() > 0, delay))
    });
    html! {
        @if !rows.is_empty() {
            table.stacking.lanes {
                (titles(&["lane"], &LANE_COLUMNS))
                @for lane in rows { (lane_row(lane)) }
            }
        }
        @if lanes.unlabelled > 0 { p.note { "Lanes beyond the cap on labels: " (lanes.unlabelled) } }
    }
}

fn lane_row(lane: &LaneView) -> Markup {
    let LaneView { stats, recent, .. } = lane;
    let (waits, oldest) = (recent.run_wait(), stats.oldest_ready_age());
    let p99 = waits.quantile(0.99);
    // A wait is recorded when its run ends, so a queue that has stopped records none.
    let is_queue_longer = oldest > p99 && 100 * stats.queued() as u64 > waits.count();
    let figures = [
        number(recent.arrival_rate()),
        number(recent.utilization() * recent.mean_workers()),
        match waits.count() {
            _ if is_queue_longer => format!("{} so far", time(oldest)),
            0 => UNKNOWN.to_owned(),
            _ => time(p99),
        },
        stats.queued().to_string(),
        time(oldest),
        stats.cancelled().to_string(),
        stats.rejected().to_string(),
    ];
    html! {
        tr {
            td.name {
                bdi { (lane.label) }
                (badges(&lane.causes))
                @if stats.stuck() > 0 { " " span.badge.bad { (stats.stuck()) " stuck" } }
                @if lane.is_switched_off { " " span.badge.warn { "switched off" } }
                @if lane.breaker == Some(BreakerState::Open) { " " span.badge.bad { "breaker open" } }
                @if lane.breaker == Some(BreakerState::HalfOpen) { " " span.badge.warn { "breaker half open" } }
            }
            (cells(&LANE_COLUMNS, &figures, recent.elapsed()))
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
