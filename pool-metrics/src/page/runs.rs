//! The runs in progress, grouped by kind and by what they wait in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use littlepool::stats::RunningTask;
use maud::{Markup, html};

use super::figures::{prose, time};
use super::snapshots::Snapshot;
use crate::kinds::Kinds;
use crate::label;
use crate::waits::stack::{Activity, Wait};

const RUNNING_SHOWN: usize = 4;
const STUCK_SHOWN: usize = 20;

struct Group<'a> {
    oldest: &'a RunningTask,
    activity: Option<&'a Activity<Wait>>,
    runs: usize,
}

/// `tasks` has the oldest first, so stuck ones lead.
pub(super) fn table(tasks: &[RunningTask], kinds: &Kinds, snapshot: Option<&Snapshot>) -> Markup {
    let groups = groups(tasks, snapshot);
    let stuck = groups.iter().filter(|it| it.oldest.is_stuck()).count();
    let shown = &groups[..stuck.clamp(RUNNING_SHOWN, STUCK_SHOWN).min(groups.len())];
    let listed: usize = shown.iter().map(|group| group.runs).sum();
    html! {
        h2 { "Running now" @if listed < tasks.len() { " " span.note { (listed) " of " (tasks.len()) } } }
        @if tasks.is_empty() {
            p.note { "Nothing is running." }
        } @else {
            table.stacking.runs {
                tr.titles { th.name { "kind" } th.name { "oldest task" } th { "runs" } th { "longest" } }
                @for group in shown { (row(group, kinds)) }
            }
        }
    }
}

fn groups<'a>(tasks: &'a [RunningTask], snapshot: Option<&'a Snapshot>) -> Vec<Group<'a>> {
    let samples = snapshot.iter().flat_map(|it| it.runs.iter().flatten());
    let by_thread: HashMap<_, _> = samples.map(|(task, it)| (task.thread_id(), it)).collect();
    let mut groups = BTreeMap::new();
    for task in tasks {
        let is_sampled = task.is_stuck() && snapshot.is_some_and(|it| it.at.elapsed() < task.age());
        let activity = (by_thread.get(&task.thread_id()).copied()).filter(|_| is_sampled);
        let callback = task.name().filter(|_| task.kind().is_none());
        let group = groups.entry((task.kind(), callback, task.is_stuck(), activity));
        let first = Group {
            oldest: task,
            activity,
            runs: 0,
        };
        group.or_insert(first).runs += 1;
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| Reverse(group.oldest.age()));
    groups
}

fn row(group: &Group<'_>, kinds: &Kinds) -> Markup {
    let task = group.oldest;
    let kind = match task.kind() {
        None => task.name().unwrap_or_default(),
        id => (kinds.labelled.iter().find(|kind| kind.id == id)).map_or("(other)", |it| &it.label),
    };
    html! {
        tr {
            td.name {
                bdi { (kind) }
                @if task.is_stuck() { " " span.badge.bad { "stuck" } }
                @match group.activity {
                    Some(Activity::Blocked(wait)) => p.wait { "in " (prose(&wait.to_string())) },
                    Some(Activity::Computing) => p.wait { "computing" },
                    None => {}
                }
            }
            td.name.location data-title="oldest task" {
                @if let Some(name) = task.name().filter(|_| task.kind().is_some()) { bdi { (label::of(name)) } ", " }
                @if let Some(lane) = task.lane() { "lane " bdi { (label::of(lane)) } ", " }
                code { (task.location().file()) ":" (task.location().line()) }
            }
            td data-title="runs" { (group.runs) }
            td data-title="longest" { (time(task.age())) }
        }
    }
}
