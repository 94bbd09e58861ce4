//! From a recording's cells to tasks and events.

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::ByteRecord;
use littlepool::Reason;

use super::events::Event;
use crate::figures;
use crate::trace::data::MAX_ROWS;
use crate::trace::fields::{self, Record};
use crate::trace::filter::Selection;
use crate::trace::format::delimited;
use crate::trace::format::header::Header;
use crate::trace::message::quoted;
use crate::trace::model::Names;
use crate::trace::options::Options;
use crate::trace::value::{Column, Decimal, NUMBER_DOUBT};

const TEXTS: [&str; 4] = ["event", "kind", "lane", "value"];
const NUMBERS: [&str; 4] = ["time_us", "wait_us", "service_ns", "cpu_ns"];
/// Besides the reasons for which a task gives no value.
const OUTCOMES: [&str; 2] = ["completed", "failed"];
/// The newest version that can be read.
const VERSION: f64 = 1.0;

/// Times are seconds.
pub(super) struct Task {
    pub kind: u16,
    pub arrival: f64,
    pub wait: f64,
    /// `None` if it never started.
    pub service: Option<f64>,
    pub cpu: Option<f64>,
    /// It passes `--where`, and would have run had there been room.
    pub is_chosen: bool,
}

impl Task {
    pub fn start(&self) -> f64 {
        self.arrival + self.wait
    }

    pub fn end(&self) -> f64 {
        self.start() + self.service.unwrap_or(0.0)
    }

    pub fn is_played(&self) -> bool {
        self.is_chosen && self.arrival >= 0.0
    }
}

pub(super) struct Rows<'a> {
    header: &'a Header,
    options: &'a Options,
    selection: Selection,
    /// One number for each task and event, which is negative for an empty cell.
    columns: [Column; 4],
    entries: Vec<Entry>,
    kinds: Names,
    has_lanes: bool,
    has_end: bool,
    /// The latest row, which a crash may have cut short if it is the last.
    pending: Option<(u64, ByteRecord)>,
}

enum Entry {
    Task { kind: u16, is_chosen: bool },
    Event(Box<Event>),
}

impl<'a> Rows<'a> {
    pub fn new(header: &'a Header, options: &'a Options) -> Result<Self> {
        let names = Vec::from_iter(header.names.iter().map(String::as_str));
        let filtered = options.filters.iter().map(|it| it.column.as_str());
        for wanted in TEXTS.into_iter().chain(NUMBERS).chain(filtered) {
            fields::find(&names, wanted)?;
        }
        Ok(Self {
            header,
            options,
            selection: Selection::default(),
            columns: Default::default(),
            entries: Vec::new(),
            kinds: Names::default(),
            has_lanes: false,
            has_end: false,
            pending: None,
        })
    }

    pub fn add(&mut self, line: u64, row: &ByteRecord) -> Result<()> {
        if !row.as_slice().trim_ascii().is_empty()
            && let Some((line, earlier)) = self.pending.replace((line, row.clone()))
            && let Some(earlier) = delimited::record(self.header, line, &earlier)?
        {
            self.parse(line, &earlier)?;
        }
        Ok(())
    }

    fn parse(&mut self, line: u64, row: &Record) -> Result<()> {
        let rows = self.entries.len();
        ensure!(rows < MAX_ROWS, "a trace may have at most {MAX_ROWS} rows");
        let [event, kind, lane, value] = TEXTS.map(|name| row.cell(name));
        let event = event.to_ascii_lowercase();
        ensure!(!event.is_empty(), "line {line}: column \"event\" is empty");
        if event == "version" && Decimal::either(value).is_none_or(|it| it > VERSION) {
            let value = quoted(value);
            bail!(
                "line {line}: the recording has version {value}, and this littlepool reads up to {VERSION}"
            );
        }
        for (index, column) in NUMBERS.into_iter().enumerate() {
            let text = row.cell(column);
            self.push_number(index, line, text).map_err(|cause| {
                anyhow!("line {line}: {} in column {column:?} {cause}", quoted(text))
            })?;
        }
        self.has_end |= event == "end";
        self.entries.push(if event == "task" {
            // A task that its owner withdrew is no load.
            let is_withdrawn =
                value.eq_ignore_ascii_case("aborted") && row.cell("service_ns").is_empty();
            let cell = |column: &str| name(row.cell(column));
            let is_chosen = self.selection.keeps(&self.options.filters, cell) && !is_withdrawn;
            self.has_lanes |= !lane.is_empty();
            let kind = self.kinds.number(name(kind));
            Entry::Task { kind, is_chosen }
        } else {
            let names_a_kind = event == "held_with" && !value.eq_ignore_ascii_case("none");
            Entry::Event(Box::new(Event {
                line,
                at: 0.0,
                kind: (!kind.is_empty()).then(|| self.kinds.number(name(kind))),
                other_kind: names_a_kind.then(|| self.kinds.number(name(value))),
                name: event,
                value: name(value).to_owned(),
            }))
        });
        Ok(())
    }

    /// A mark that leaves a fraction must be one for thousands, since only whole numbers are written.
    fn push_number(&mut self, index: usize, line: u64, text: &str) -> Result<()> {
        if text.is_empty() {
            ensure!(index > 0, "is not a time");
            return self.columns[index].push(line, text, [Some(-1.0); 2]);
        }
        let marks = self
            .options
            .decimal
            .map_or([Decimal::Point, Decimal::Comma], |mark| [mark; 2]);
        let meanings = match text.parse::<i64>() {
            Ok(number) => [Some(number as f64); 2],
            Err(_) => marks.map(|mark| mark.parse(text).filter(|number| number.fract() == 0.0)),
        };
        let number = meanings[0]
            .or(meanings[1])
            .context("is not a whole number")?;
        ensure!(index == 0 || number >= 0.0, "is negative");
        self.columns[index].push(line, text, meanings)
    }

    /// The tasks, the events, and the kinds' names.
    pub fn finish(mut self, notes: &mut Vec<String>) -> Result<(Vec<Task>, Vec<Event>, Names)> {
        if let Some((line, last)) = self.pending.take()
            && let Some(row) = delimited::record(self.header, line, &last)?
        {
            let is = |column, word| row.cell(column).eq_ignore_ascii_case(word);
            // The value comes last, so a task's row that has all of it is whole.
            let reasons = Reason::ALL.iter().map(|reason| reason.as_str());
            let has_outcome = reasons.chain(OUTCOMES).any(|outcome| is("value", outcome));
            // A power cut can leave zeros in place of the last bytes.
            let is_end = is("event", "end") && !is("time_us", "") && !last.as_slice().contains(&0);
            if self.has_end || is_end || has_outcome {
                self.parse(line, &row)?;
            }
        }
        let [times, waits, services, cpus] = self.columns.map(|column| column.finish(NUMBER_DOUBT));
        let (times, waits, services, cpus) = (times?, waits?, services?, cpus?);
        let filled = |nanos: f64| (nanos >= 0.0).then_some(nanos / 1e9);
        let (mut tasks, mut events) = (Vec::new(), Vec::new());
        for (index, entry) in self.entries.into_iter().enumerate() {
            let at = times[index] / 1e6;
            match entry {
                Entry::Event(event) => events.push(Event { at, ..*event }),
                Entry::Task { kind, is_chosen } => tasks.push(Task {
                    kind,
                    arrival: at,
                    wait: filled(waits[index] * 1e3).unwrap_or(0.0),
                    service: filled(services[index]),
                    cpu: filled(cpus[index]),
                    is_chosen,
                }),
            }
        }
        notes.extend(self.selection.finish(&self.options.filters)?);
        if !self.has_end {
            notes.push(format!(
                "the recording has no end row, so it was cut short or is still being written; it has {} tasks so far",
                figures::count(tasks.len() as u64)
            ));
        }
        if self.has_lanes {
            notes.push(
                "lanes' shares and limits are not simulated; --where lane=NAME plays one lane"
                    .to_owned(),
            );
        }
        Ok((tasks, events, self.kinds))
    }
}

/// Without the apostrophe that keeps it text in a spreadsheet.
fn name(cell: &str) -> &str {
    cell.strip_prefix('\'').unwrap_or(cell)
}
