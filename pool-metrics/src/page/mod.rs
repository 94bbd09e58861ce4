//! The live page. It is written here in full, and its script only fetches it again.
//!
//! `maud` escapes every value, so the names that users gave stay text.

mod causes;
mod chart;
mod diagnosis;
mod figures;
pub(crate) mod history;
mod runs;
pub(crate) mod snapshots;
mod tables;

use littlepool::Pool;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::chart::{Line, Stroke, chart};
use self::figures::{number, seconds, time};
use self::history::Point;
use crate::registry;
use crate::watch::{PoolView, Watch};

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
            }
            body {
                nav { b { "littlepool" } span #connection role="status" {} a href="waits?seconds=2&format=text" { "waits" } a href="metrics" { "metrics" } }
                main #pools {
                    @for (watch, pool) in &pools { (section(watch, pool)) }
                    @if pools.is_empty() {
                        p.note {
                            "No pool is registered, and the global pool is not in use. Call "
                            code { "littlepool_metrics::register(&pool)" } "."
                        }
                    }
                }
                // Inline, since a file's address would depend on a proxy's prefix.
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}

fn section(watch: &Watch, pool: &Pool) -> Markup {
    let view = watch.view(pool);
    let (stats, tasks) = (&view.stats, pool.running_tasks());
    let kinds = diagnosis::kinds_to_sample(&view.findings);
    let snapshot = kinds.and_then(|kinds| watch.snapshots.lock().get(pool, kinds));
    let history = watch.history.lock().points(stats);
    html! {
        section {
            header {
                h1 { (view.label) }
                (diagnosis::badge(&view))
                span.note {
                    "Now: " (stats.running()) " running · " (stats.queued()) " queued"
                    @if stats.suspended() > 0 { " · " (stats.suspended()) " suspended" }
                    @if stats.stuck() > 0 { " · " (stats.stuck()) " stuck" }
                    ". In all " (time(stats.age())) ": " (stats.completed()) " completed · "
                    (stats.panicked()) " panicked · " (stats.cancelled()) " cancelled · " (stats.rejected()) " rejected"
                }
            }
            (diagnosis::findings(&view.findings, snapshot.as_deref()))
            (charts(&view, &history))
            .tables.wide { div { (tables::kinds(&view.kinds)) (tables::lanes(&view.lanes)) } }
            .tables {
                div { (runs::table(&tasks, &view.kinds, snapshot.as_deref())) }
                div { (tables::resizes(&pool.resizes(), stats.age())) }
            }
        }
    }
}

fn charts(PoolView { stats, .. }: &PoolView, history: &[Point]) -> Markup {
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
        line("oldest now", Stroke::Second, |point| point.oldest_ready_age),
        line("target", Stroke::Bar, |point| point.wait_target),
    ];
    let little = [
        line("L", Stroke::Main, |point| point.in_system),
        line("λW", Stroke::Second, |point| {
            point.arrival_rate * point.mean_sojourn
        }),
    ];
    // Futures that outlive the chart are in L and not in W.
    let (tasks, note, meaning) = match stats.suspended() {
        0 => (
            little,
            "mean of the last second",
            "L counts the tasks in the pool, and λW infers that number from those that ended. \
             L above λW means that a backlog is growing or tasks hang. L below λW means that it is draining.",
        ),
        _ => {
            let ready = line("queued or running", Stroke::Main, |point| {
                point.queued_or_running
            });
            let suspended = line("suspended", Stroke::Second, |point| point.suspended);
            let meaning = "A suspended future waits for a wake-up, and needs no worker.";
            ([ready, suspended], "at each second", meaning)
        }
    };
    let allowed = format!(
        "now, of {} to {}; load in the last second",
        range.start(),
        range.end()
    );
    html! {
        .charts {
            (chart("Load", "tasks in the last second", &load, history, number))
            (chart("Workers", &allowed, &workers, history, number))
            (chart("Wait", "to start; p99 of the last second", &wait, history, seconds))
            (chart("Tasks in the pool", note, &tasks, history, number))
        }
        p.note.meaning { (meaning) }
    }
}
