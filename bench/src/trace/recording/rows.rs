//! From a recording's cells to tasks and events.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::ByteRecord;
use littlepool::Reason;

use super::events::Event;
use crate::figures;
use crate::trace::column::Column;
use crate::trace::delimited::{Header, cell_at};
use crate::trace::filter::Selection;
use crate::trace::model::Names;
use crate::trace::number::Decimal;
use crate::trace::{MAX_ROWS, Options, header, quoted};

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
    texts: Vec<usize>,
    numbers: Vec<usize>,
    filters: Vec<usize>,
    decimal: Option<Decimal>,
    selection: Selection,
    /// One number for each task and event, which is NaN for an empty cell.
    columns: [Column; 4],
    records: Vec<Record>,
    kinds: Names,
    has_lanes: bool,
    has_end: bool,
    /// The latest record, which a crash may have cut short if it is the last.
    pending: Option<(u64, ByteRecord)>,
}

enum Record {
    Task { kind: u16, is_chosen: bool },
    Event(Box<Event>),
}

impl<'a> Rows<'a> {
    pub fn new(header: &'a Header, options: &Options) -> Result<Self> {
        let names = header.names();
        let find = |wanted: &str| header::find(&names, wanted);
        let filters = options.filters.iter().map(|filter| find(&filter.column));
        Ok(Self {
            header,
            texts: TEXTS.into_iter().map(find).collect::<Result<_>>()?,
            numbers: NUMBERS.into_iter().map(find).collect::<Result<_>>()?,
            filters: filters.collect::<Result<_>>()?,
            decimal: options.decimal,
            selection: Selection::new(&options.filters),
            columns: Default::default(),
            records: Vec::new(),
            kinds: Names::default(),
            has_lanes: false,
            has_end: false,
            pending: None,
        })
    }

    pub fn add(&mut self, line: u64, record: &ByteRecord) -> Result<()> {
        if !self.header.is_data(line, record)? {
            return Ok(());
        }
        let earlier = self.pending.replace((line, record.clone()));
        earlier.map_or(Ok(()), |(line, record)| self.parse(line, &record))
    }

    fn parse(&mut self, line: u64, record: &ByteRecord) -> Result<()> {
        ensure!(
            self.records.len() < MAX_ROWS,
            "a trace may have at most {MAX_ROWS} rows"
        );
        let [event, kind, lane, value] =
            [0, 1, 2, 3].map(|text| cell_at(record, Some(self.texts[text])));
        let is_task = event.eq_ignore_ascii_case("task");
        ensure!(!event.is_empty(), "line {line}: column \"event\" is empty");
        let is_version = event.eq_ignore_ascii_case("version");
        if is_version && Decimal::either(&value).is_none_or(|version| version > VERSION) {
            bail!(
                "line {line}: the recording has version {}, and this littlepool reads up to {VERSION}",
                quoted(&value)
            );
        }
        for (index, column) in NUMBERS.into_iter().enumerate() {
            let text = cell_at(record, Some(self.numbers[index]));
            self.push_number(index, line, &text).map_err(|cause| {
                anyhow!(
                    "line {line}: {} in column {} {cause}",
                    quoted(&text),
                    quoted(column)
                )
            })?;
        }
        let parsed = if is_task {
            let cell = |filter: usize, _: &str| {
                Cow::Owned(name(&cell_at(record, Some(self.filters[filter]))).to_owned())
            };
            // A task that its owner withdrew is no load.
            let is_withdrawn = value.eq_ignore_ascii_case("aborted")
                && cell_at(record, Some(self.numbers[2])).is_empty();
            let is_chosen = self.selection.keeps(cell) && !is_withdrawn;
            self.has_lanes |= !lane.is_empty();
            let kind = self.kinds.number(name(&kind));
            Record::Task { kind, is_chosen }
        } else {
            let event = event.to_ascii_lowercase();
            self.has_end |= event == "end";
            let value = name(&value).to_owned();
            Record::Event(Box::new(Event {
                line,
                at: 0.0,
                kind: (!kind.is_empty()).then(|| self.kinds.number(name(&kind))),
                other_kind: (event == "held_with" && !value.eq_ignore_ascii_case("none"))
                    .then(|| self.kinds.number(&value)),
                name: event,
                value,
            }))
        };
        self.records.push(parsed);
        Ok(())
    }

    /// A mark that leaves a fraction must be one for thousands, since only whole numbers are written.
    fn push_number(&mut self, index: usize, line: u64, text: &str) -> Result<()> {
        if text.is_empty() {
            ensure!(index > 0, "is not a time");
            self.columns[index].push_empty();
            return Ok(());
        }
        let marks = self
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
        if let Some((line, last)) = self.pending.take() {
            let is = |text: usize, word| {
                cell_at(&last, Some(self.texts[text])).eq_ignore_ascii_case(word)
            };
            // The value comes last, so a task's row that has all of it is whole.
            let has_time = !cell_at(&last, Some(self.numbers[0])).is_empty();
            let reasons = Reason::ALL.iter().map(|reason| reason.as_str());
            let has_outcome = reasons.chain(OUTCOMES).any(|outcome| is(3, outcome));
            if self.has_end || (is(0, "end") && has_time) || has_outcome {
                self.parse(line, &last)?;
            }
        }
        let [times, waits, services, cpus] = self.columns.map(|column| {
            column.finish().map_err(|(line, text)| {
                anyhow!(
                    "line {line}: the mark in {} could set off a fraction or thousands; \
                     say which with --decimal point or --decimal comma",
                    quoted(&text)
                )
            })
        });
        let (times, waits, services, cpus) = (times?, waits?, services?, cpus?);
        let filled = |nanos: f64| (!nanos.is_nan()).then_some(nanos / 1e9);
        let (mut tasks, mut events) = (Vec::new(), Vec::new());
        for (index, record) in self.records.into_iter().enumerate() {
            let at = times[index] / 1e6;
            match record {
                Record::Event(event) => events.push(Event { at, ..*event }),
                Record::Task { kind, is_chosen } => tasks.push(Task {
                    kind,
                    arrival: at,
                    wait: filled(waits[index] * 1e3).unwrap_or(0.0),
                    service: filled(services[index]),
                    cpu: filled(cpus[index]),
                    is_chosen,
                }),
            }
        }
        if !tasks.iter().any(|task| task.is_chosen)
            && let Some(why) = self.selection.why_empty()
        {
            return Err(why);
        }
        notes.extend(self.selection.note());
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
