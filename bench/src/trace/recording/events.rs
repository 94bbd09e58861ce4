//! What a recording says besides its tasks: the pool's settings, and the limits that it met.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::figures;
use crate::flags::MAX_SPAN;
use crate::trace::data::RecordedPool;
use crate::trace::message::quoted;
use crate::trace::model::{Episode, Restraint};
use crate::trace::value::Decimal;

/// A row that is not a task. Its time is in seconds.
pub(super) struct Event {
    pub line: u64,
    pub name: String,
    pub at: f64,
    pub kind: Option<u16>,
    /// The kind that `value` names.
    pub other_kind: Option<u16>,
    pub value: String,
}

/// A kind's unfinished runs as the recording began, and at the last count.
#[derive(Default)]
pub(super) struct Unfinished {
    pub at_first: u64,
    pub at_last: u64,
    /// The time of the last count.
    pub at: f64,
}

#[derive(Default)]
pub(super) struct Events {
    pub pool: RecordedPool,
    pub locations: BTreeMap<u16, String>,
    pub caps: BTreeMap<u16, usize>,
    pub unfinished: BTreeMap<u16, Unfinished>,
    /// The `limit` and `held_with` rows, in order of time.
    changes: Vec<Event>,
    end: f64,
}

impl Events {
    pub fn of(mut rows: Vec<Event>, notes: &mut Vec<String>) -> Result<Self> {
        rows.sort_by(|a, b| a.at.total_cmp(&b.at));
        let mut all = Self {
            end: rows.last().map_or(0.0, |last| last.at),
            ..Self::default()
        };
        let (mut starts, mut lost, mut unknown) = (Vec::new(), BTreeMap::new(), None);
        for row in rows {
            let pool = &mut all.pool;
            match (row.name.as_str(), row.kind) {
                ("millicores", _) => pool.cores = Some(row.number(1)? as f64 / 1e3),
                ("min_workers", _) => pool.min_workers = Some(row.number(0)? as usize),
                ("max_workers", _) => pool.max_workers = Some(row.number(1)? as usize),
                ("wait_target_us", _) => pool.target = Some(row.time()?),
                ("eager", _) => pool.is_eager = row.number(0)? > 0,
                ("max_running", Some(kind)) if row.is("none") => _ = all.caps.remove(&kind),
                ("max_running", Some(kind)) => _ = all.caps.insert(kind, row.number(0)? as usize),
                ("keep_alive_us", _) if row.is("none") => pool.keep_alive = None,
                ("keep_alive_us", _) => pool.keep_alive = Some(row.time()?),
                ("worker_start_us", _) => starts.push(row.time()?),
                ("dropped" | "rejected", _) => _ = lost.insert(row.name.clone(), row.number(0)?),
                ("kind", Some(kind)) => _ = all.locations.insert(kind, row.value),
                ("unfinished", Some(kind)) => {
                    let unfinished = all.unfinished.entry(kind).or_default();
                    (unfinished.at, unfinished.at_last) = (row.at, row.number(0)?);
                    if row.at == 0.0 {
                        unfinished.at_first = unfinished.at_last;
                    }
                }
                ("limit" | "held_with", Some(_)) => all.changes.push(row),
                ("version" | "pool" | "unix_time_s" | "workers" | "end", _) => {}
                _ => _ = unknown.get_or_insert(row),
            }
        }
        starts.sort_unstable();
        all.pool.worker_start = starts.get(starts.len() / 2).copied();
        if all.pool.target.is_none() {
            notes.push(
                "the recording has lost the pool's settings, so the defaults are used".to_owned(),
            );
        }
        for (event, tasks) in lost {
            notes.push(format!(
                "{} tasks were {event} and have no row, so the real load was higher; --scale makes up for that",
                figures::count(tasks)
            ));
        }
        notes.extend(unknown.map(|row| {
            let (line, name) = (row.line, quoted(&row.name));
            format!("events that this littlepool does not know are left out, such as {name} on line {line}")
        }));
        Ok(all)
    }

    /// Each stretch of a kind at a limit, in seconds since `origin`.
    pub fn episodes(&self, origin: f64) -> Vec<Episode> {
        let (mut episodes, mut next) = (Vec::new(), BTreeMap::new());
        for row in self.changes.iter().rev() {
            let end = next
                .insert((&row.name, row.kind), row.at)
                .unwrap_or(self.end);
            let restraint = match row.other_kind {
                Some(other) => Restraint::HeldWith(other),
                None if row.is("downstream") => Restraint::Dependency,
                None if row.is("cpu") => Restraint::Cpu,
                None => continue,
            };
            episodes.extend(row.kind.map(|kind| Episode {
                kind,
                restraint,
                span: row.at - origin..end - origin,
            }));
        }
        episodes
    }
}

impl Event {
    fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    fn number(&self, least: u64) -> Result<u64> {
        let (line, name, value) = (self.line, &self.name, quoted(&self.value));
        let number = Decimal::either(&self.value).with_context(|| {
            format!("line {line}: {name} is {value}, which is not a whole number")
        })?;
        ensure!(
            number >= least as f64,
            "line {line}: {name} is {value}, which is under {least}"
        );
        Ok(number as u64)
    }

    fn time(&self) -> Result<Duration> {
        Ok(Duration::from_micros(self.number(0)?).min(MAX_SPAN))
    }
}
