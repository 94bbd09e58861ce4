//! The live page. It is written here in full, and its script only fetches it again.
//!
//! `maud` escapes every value, so the names that users gave stay text.

mod chart;
mod figures;
mod summary;
mod tables;

use littlepool::sizing::Limit;
use littlepool::{Pool, Stats};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::chart::{Line, Stroke, chart};
use self::figures::{number, percent, seconds, time};
use crate::kinds::KindView;
use crate::registry;
use crate::watch::{Point, PoolView, Watch};

pub(crate) const SCRIPT: &str = include_str!("live.js");

pub(crate) fn render() -> String {
    let pools = registry::live();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "littlepool" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("live.css"))) }
                script src="live.js" defer {}
            }
            body {
                nav { b { "littlepool" } span #connection role="status" {} a href="metrics" { "metrics" } }
                main #pools {
                    @for (watch, pool) in &pools { (section(watch, pool)) }
                    @if pools.is_empty() {
                        p.note { "No pool is registered. Call " code { "littlepool_metrics::register(&pool)" } "." }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn section(watch: &Watch, pool: &Pool) -> Markup {
    let view = watch.view(pool);
    let (stats, lanes) = (&view.stats, watch.lanes(pool, &view));
    let (mood, verdict) = verdict(&view);
    html! {
        section {
            header {
                h1 { (view.label) }
                span.badge.(mood) { (verdict) }
                @if is_throttled(stats) { span.badge.warn { "a lane's limits hold a backlog" } }
                @if stats.stuck() > 0 { span.badge.bad { (stats.stuck()) " stuck" } }
                @if stats.worker_start_failures() > 0 { span.badge.warn { "failed worker starts: " (stats.worker_start_failures()) } }
                span.note {
                    (stats.running()) " running · " (stats.queued()) " queued · "
                    @if stats.suspended() > 0 { (stats.suspended()) " suspended · " }
                    (stats.completed()) " completed · "
                    (stats.panicked()) " panicked · " (stats.cancelled()) " cancelled · " (stats.rejected()) " rejected"
                }
            }
            (summary::of_kinds(&view))
            (charts(&view, &watch.history(&view)))
            .tables.wide { div { (tables::kinds(&view.kinds)) } }
            .tables {
                div { (tables::lanes(&lanes)) (tables::running(&pool.running_tasks())) }
                div { (tables::resizes(&pool.resizes(), stats.age())) }
            }
        }
    }
}

/// As in the alert, a run must have waited for ten targets.
fn is_throttled(stats: &Stats) -> bool {
    stats.oldest_throttled_age() > stats.wait_target().saturating_mul(10)
}

/// A CSS class and a few words.
fn verdict(
    PoolView {
        stats,
        recent,
        kinds,
        ..
    }: &PoolView,
) -> (&'static str, &'static str) {
    let runs = recent.run_time().count();
    // A pool that starts nothing records no waits.
    let is_late = recent.runs_over_target() * 100 > runs
        || kinds.labelled.iter().any(KindView::is_late)
        || (runs == 0 && stats.oldest_ready_age() > stats.wait_target());
    match stats.limit() {
        Some(Limit::Cpu) => ("bad", "at its limit: the CPU is saturated"),
        Some(Limit::Downstream) => ("bad", "at its limit: a dependency is saturated"),
        Some(Limit::Stalled) => ("bad", "stalled: at its maximum, and nothing finishes"),
        Some(Limit::StartFailure) => ("bad", "at its limit: new workers fail to start"),
        Some(_) => ("bad", "at its maximum of workers"),
        None if is_late => ("warn", "missing its wait target"),
        None if runs == 0 && stats.running() == 0 => ("calm", "idle"),
        None => ("good", "within its wait target"),
    }
}

fn charts(PoolView { stats, recent, .. }: &PoolView, history: &[Point]) -> Markup {
    let line = |name, stroke, value| Line {
        name,
        stroke,
        value,
    };
    let range = stats.worker_range();
    let mut load = vec![line(
        "accepted, λ",
        Stroke::Main,
        (|point| point.arrival_rate) as fn(&Point) -> f64,
    )];
    load.push(line("rejected", Stroke::Alarm, |point| {
        point.rejection_rate
    }));
    if stats.forecast().is_some() {
        load.push(line("forecast", Stroke::Second, |point| {
            point.forecast.unwrap_or(0.0)
        }));
    }
    let workers = [
        line("workers", Stroke::Main, |point| point.workers),
        line("offered load", Stroke::Second, |point| point.offered_load),
    ];
    let wait = [
        line("p99 wait", Stroke::Main, |point| point.wait_p99),
        line("oldest ready", Stroke::Second, |point| {
            point.oldest_ready_age
        }),
        line("target", Stroke::Bar, |point| point.wait_target),
    ];
    let little = [
        line("L", Stroke::Main, |point| point.in_system),
        line("λW", Stroke::Second, |point| {
            point.arrival_rate * point.mean_sojourn
        }),
    ];
    // Futures that outlive the chart are in L and not in W.
    let (tasks, note) = match stats.suspended() {
        0 => (little, "L and λW part as a backlog moves"),
        _ => {
            let ready = line("queued or running", Stroke::Main, |point| {
                point.queued_or_running
            });
            let suspended = line("suspended", Stroke::Second, |point| point.suspended);
            ([ready, suspended], "a suspended future needs no worker")
        }
    };
    html! {
        .charts {
            (chart("Load", &format!("tasks a second; mean run {}", time(recent.run_time().mean())), &load, history, number))
            (chart("Workers", &format!("{} to {} allowed; {} busy", range.start(), range.end(), percent(recent.utilization())), &workers, history, number))
            (chart("Wait", "from ready to running", &wait, history, seconds))
            (chart("Tasks in the pool", note, &tasks, history, number))
        }
    }
}
