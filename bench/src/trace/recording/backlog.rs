//! The tasks that were unfinished when a recording ended.
//!
//! A task gets its row when it ends. Without these, an overloaded kind would seem to have had only
//! the load that it served.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::events::Unfinished;
use super::rows::Task;
use crate::figures;
use crate::trace::data::MAX_ROWS;
use crate::trace::message::quoted;
use crate::trace::model::Names;

#[derive(Clone, Copy, Default)]
struct Seen {
    tasks: u64,
    chosen: u64,
    last_arrival: f64,
    /// Those that were unfinished at the last count, and have a row all the same.
    served_later: u64,
    /// Those that were unfinished when the recording began.
    old: u64,
}

/// Adds them at random times between a kind's last arrival and its last count of unfinished runs.
///
/// That count may still include tasks from before the recording. The first count says how many.
pub(super) fn add_unfinished(
    tasks: &mut Vec<Task>,
    unfinished: &BTreeMap<u16, Unfinished>,
    kinds: &Names,
    notes: &mut Vec<String>,
) -> Result<()> {
    let mut seen: BTreeMap<u16, Seen> = BTreeMap::new();
    for task in tasks.iter() {
        let Some(counts) = unfinished.get(&task.kind) else {
            continue;
        };
        let seen = seen.entry(task.kind).or_default();
        seen.tasks += 1;
        seen.chosen += u64::from(task.is_chosen);
        seen.last_arrival = seen.last_arrival.max(task.arrival);
        seen.served_later += u64::from(task.arrival <= counts.at && task.end() > counts.at);
        seen.old += u64::from(task.arrival < 0.0);
    }
    let (before, mut most) = (tasks.len(), (0, 0));
    for (&kind, counts) in unfinished {
        let seen = seen.get(&kind).copied().unwrap_or_default();
        let still_old = counts.at_first.saturating_sub(seen.old);
        let missing = counts
            .at_last
            .saturating_sub(seen.served_later.saturating_add(still_old));
        // A kind with no row has no length either, so it cannot be played.
        let missing = (missing as f64 * seen.chosen as f64 / seen.tasks.max(1) as f64) as usize;
        if seen.tasks == 0 && counts.at_last > 0 {
            notes.push(format!(
                "{} had tasks and finished none, so the recording cannot tell their length and they are left out",
                quoted(kinds.name(kind))
            ));
        }
        ensure!(
            missing <= MAX_ROWS.saturating_sub(tasks.len()),
            "with its unfinished tasks, the trace passes the limit of {MAX_ROWS} rows"
        );
        let (rng, from) = (
            &mut Rng::with_seed(missing as u64),
            seen.last_arrival.min(counts.at),
        );
        tasks.extend((0..missing).map(|_| Task {
            kind,
            arrival: from + (counts.at - from) * rng.f64(),
            wait: 0.0,
            service: None,
            cpu: None,
            is_chosen: true,
        }));
        most = most.max((missing, kind));
    }
    let added = tasks.len() - before;
    // A few are unfinished at any moment.
    if added * 100 > before {
        notes.push(format!(
            "{} tasks were unfinished at the end, most of them {}; they arrive at random after their kind's last row",
            figures::count(added as u64),
            quoted(kinds.name(most.1))
        ));
    }
    Ok(())
}
