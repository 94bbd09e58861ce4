//! The traces that `Pool::record` writes. [`littlepool::record`] defines them.

mod backlog;
mod events;
mod rows;

use std::collections::BTreeMap;
use std::io::BufRead;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::events::Events;
use self::rows::{Rows, Task};
use super::data::{Row, Trace};
use super::format::delimited;
use super::format::header::{self, Header};
use super::message::{printable, quoted};
use super::model::{History, Names};
use super::options::Options;
use crate::figures;
use crate::flags::MAX_SPAN;

/// A file's header, if it is a recording. With `--time` it is read as any other table.
pub(super) fn recognise(head: &str, options: &Options) -> Option<Header> {
    let is_recording = |it: &Header| it.count(&["event", "time_us", "service_ns"]) == 3;
    let header = header::candidates(head).find(is_recording);
    header.filter(|_| options.time.is_none())
}

pub(super) fn read(
    header: &Header,
    text: impl BufRead,
    options: &Options,
) -> Result<(Trace, History)> {
    let meant = Options {
        decimal: options.decimal,
        filters: options.filters.clone(),
        model: options.model.clone(),
        skip_durations: options.skip_durations,
        ..Options::default()
    };
    ensure!(
        *options == meant,
        "a recording says which its columns and units are; to read it as a plain table, pass --time"
    );
    let mut rows = Rows::new(header, options).with_context(|| format!("line {}", header.line))?;
    delimited::for_each_record(header, text, |line, record, _| rows.add(line, record))?;
    let mut notes = Vec::new();
    let (mut tasks, events, kinds) = rows.finish(&mut notes)?;
    let events = Events::of(events, &mut notes)?;
    backlog::add_unfinished(&mut tasks, &events.unfinished, &kinds, &mut notes)?;
    ensure!(
        tasks.iter().any(Task::is_played),
        "no task both arrived and ended during the recording; record for longer, or while the pool has work{}",
        String::from_iter(notes.iter().map(|note| format!("\nnote: {note}")))
    );
    if options.skip_durations {
        tasks.iter_mut().for_each(|task| task.service = None);
    }
    arrange(tasks, events, kinds, notes)
}

/// Tasks that are not played keep a row with a count of zero, since they too used the dependencies.
fn arrange(
    mut tasks: Vec<Task>,
    events: Events,
    kinds: Names,
    notes: Vec<String>,
) -> Result<(Trace, History)> {
    for task in tasks.iter_mut().filter(|task| task.arrival < 0.0) {
        (task.arrival, task.wait, task.is_chosen) = (task.start(), 0.0, false);
    }
    // The order of rows in the file must not matter.
    let key = |task: &Task| (task.arrival, task.wait, task.service, task.cpu);
    tasks.sort_unstable_by(|a, b| key(a).partial_cmp(&key(b)).expect("the numbers are finite"));
    let origin = tasks[0].arrival;
    let time = |seconds: f64| {
        let time = Duration::try_from_secs_f64(seconds.max(0.0)).ok();
        time.filter(|&time| time <= MAX_SPAN)
            .with_context(|| format!("a time is past the limit of {}", figures::time(MAX_SPAN)))
    };
    let mut sums: BTreeMap<u16, (f64, f64)> = BTreeMap::new();
    for task in &tasks {
        if let Some((cpu, all)) = task.cpu.zip(task.service) {
            let sum = sums.entry(task.kind).or_default();
            *sum = (sum.0 + cpu, sum.1 + all);
        }
    }
    let row = |task: &Task| {
        let times = (task.cpu.zip(task.service)).or_else(|| sums.get(&task.kind).copied());
        let share = times.map(|(cpu, all)| cpu / all.max(1e-9));
        Ok(Row {
            at: time(task.arrival - origin)?,
            length: Duration::ZERO,
            count: task.is_chosen.into(),
            duration: task.service.map(time).transpose()?,
            kind: task.kind,
            cpu_share: share.unwrap_or(0.0).min(1.0) as f32,
        })
    };
    let mut trace = Trace {
        rows: tasks.iter().map(row).collect::<Result<_>>()?,
        kinds: kinds.into_kinds(),
        pool: Some(events.pool.clone()),
        notes,
        ..Trace::default()
    };
    for (kind, location) in &events.locations {
        trace.kinds[usize::from(*kind)].location = Some(printable(location));
    }
    for (kind, cap) in &events.caps {
        trace.kinds[usize::from(*kind)].max_running = Some(*cap);
    }
    if sums.is_empty() {
        trace.notes.push(format!(
            "the recording has no {}, so tasks are taken to block; --cpu says otherwise",
            quoted("cpu_ns")
        ));
    }
    let history = History {
        waits: tasks.iter().map(|task| task.wait).collect(),
        limits: events.episodes(origin),
    };
    Ok((trace, history))
}
