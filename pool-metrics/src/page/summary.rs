//! The sentence that says which kinds are in trouble, and why.

use littlepool::sizing::Limit;
use maud::{Markup, html};

use super::is_throttled;
use crate::kinds::KindView;
use crate::watch::PoolView;

/// More would not be read. The table has them all.
const NAMED: usize = 4;

pub(super) fn of_kinds(view: &PoolView) -> Markup {
    let kinds = || view.kinds.labelled.iter();
    let limited = kinds().filter(|kind| !kind.limits.is_empty());
    let late = kinds().filter(|kind| kind.limits.is_empty() && kind.is_late());
    let troubled: Vec<_> = limited.chain(late).collect();
    html! {
        @if !troubled.is_empty() {
            p.summary {
                @for (index, kind) in troubled.iter().take(NAMED).enumerate() {
                    @if index > 0 { "; " }
                    code { bdi { (kind.label) } }
                    @if let Some(location) = &kind.location { " (" (location) ")" }
                    " " (trouble(kind))
                }
                @if troubled.len() > NAMED { "; " (troubled.len() - NAMED) " more in the table" }
                @if troubled.len() < kinds().len() {
                    "; everything else is within target"
                    @if is_throttled(&view.stats) { ", apart from what lanes' own limits hold" }
                }
                "."
            }
        }
    }
}

fn trouble(kind: &KindView) -> String {
    let workers = match kind.running {
        1 => "1 worker".to_owned(),
        running => format!("{running} workers"),
    };
    match kind.limits.first() {
        Some(Limit::Cpu) => format!("is held at {workers} by the CPU"),
        Some(Limit::Downstream) => format!("is held at {workers} by a dependency"),
        Some(Limit::Stalled) => format!("has {workers} and finishes nothing"),
        Some(Limit::StartFailure) => format!("is held at {workers} because no more will start"),
        Some(_) => format!("is held at {workers} by the pool's maximum"),
        None => "is missing the wait target".to_owned(),
    }
}
