//! The page's headline: the pool's own findings, and what their runs wait in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use littlepool::diagnosis::{Cause, Finding};
use maud::{Markup, html};

use super::causes;
use super::figures::prose;
use super::snapshots::Snapshot;
use crate::waits::stack::Activity;
use crate::watch::PoolView;

/// More would not be read. The tables mark every kind and lane.
const FINDINGS_SHOWN: usize = 5;
const WAITS_SHOWN: usize = 3;

pub(super) fn badge(view: &PoolView) -> Markup {
    let kinds = BTreeSet::from_iter(view.findings.iter().filter_map(Finding::kind));
    let is_idle = view.recent.run_time().count() == 0 && view.stats.in_flight() == 0;
    let (mood, verdict) = match view.findings.first() {
        None if is_idle => ("calm", "idle".to_owned()),
        None => ("good", "no trouble in the last 3 s".to_owned()),
        Some(worst) => (
            mood(worst),
            match (worst.kind(), kinds.len()) {
                (None, _) => causes::title(worst.cause()).to_owned(),
                (_, 1) => "1 kind in trouble".to_owned(),
                (_, kinds) => format!("{kinds} kinds in trouble"),
            },
        ),
    };
    html! { span.badge.(mood) { (verdict) } }
}

/// `None` if no finding needs a sample.
pub(super) fn kinds_to_sample(findings: &[Finding]) -> Option<BTreeSet<usize>> {
    let shown = findings.iter().take(FINDINGS_SHOWN);
    let kinds = shown
        .filter(|it| is_about_waits(it))
        .filter_map(Finding::kind);
    findings.iter().any(is_about_waits).then(|| kinds.collect())
}

pub(super) fn findings(findings: &[Finding], snapshot: Option<&Snapshot>) -> Markup {
    html! {
        .findings {
            @for (index, finding) in findings.iter().take(FINDINGS_SHOWN).enumerate() {
                .finding.(mood(finding)) data-cause=(finding.cause().as_str()) {
                    p.summary { (prose(finding.summary())) }
                    @if let Some(snapshot) = snapshot.filter(|_| is_about_waits(finding)) {
                        (waits(finding, snapshot))
                    }
                    p.remedy { (prose(finding.remedy())) }
                    @if index == 0 { p.note.entry { (prose(causes::entry(finding.cause()))) } }
                }
            }
            @if findings.len() > FINDINGS_SHOWN {
                p.note { "And " (findings.len() - FINDINGS_SHOWN) " more." }
            }
        }
    }
}

fn mood(finding: &Finding) -> &'static str {
    if finding.is_critical() { "bad" } else { "warn" }
}

/// Whether runs or hooks in progress are the trouble. Those of a late kind are not.
fn is_about_waits(finding: &Finding) -> bool {
    use Cause::*;
    matches!(
        finding.cause(),
        SlowStart | Stalled | Downstream | Cpu | Maximum | KindLimit | Stuck
    )
}

fn waits(finding: &Finding, snapshot: &Snapshot) -> Markup {
    let runs = match &snapshot.runs {
        Ok(runs) => runs,
        Err(error) => return html! { p.note { "What it waits in is unknown, since " (error) "." } },
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for (task, activity) in runs {
        if task.kind() == finding.kind() && (task.is_stuck() || finding.cause() != Cause::Stuck) {
            *counts.entry(activity).or_default() += 1;
        }
    }
    let total: usize = counts.values().sum();
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    html! {
        @for (activity, count) in counts.into_iter().take(WAITS_SHOWN) {
            p.wait {
                (count) " of " (total) " in progress " (if count == 1 { "is " } else { "are " })
                @match activity {
                    Activity::Blocked(wait) => { "waiting in " (prose(&wait.to_string())) "." }
                    Activity::Computing => "computing.",
                }
            }
        }
    }
}
