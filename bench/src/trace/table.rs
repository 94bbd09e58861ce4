//! The chosen columns of a file, as numbers.

use anyhow::{Context, Result, anyhow, ensure};

use super::data::{MAX_ROWS, MAX_TASKS, Trace};
use super::fields::{Record, is_blank};
use super::filter::Selection;
use super::layout::Layout;
use super::message::{quoted, typed};
use super::model::Names;
use super::options::Stamp;
use super::sub_results::SubResults;
use super::timeline::{self, Entry};
use super::value::date::{self, Style};
use super::value::{Column, DATE_DOUBT, Meanings, NUMBER_DOUBT, Unit, only};
use crate::flags::MAX_SPAN;

/// The rows read so far.
#[derive(Default)]
pub struct Table {
    selection: Selection,
    entries: Vec<Entry>,
    times: Column,
    amounts: Column,
    durations: Column,
    kinds: Names,
    sub_results: SubResults,
    style: Option<Style>,
    has_seconds: bool,
    /// A busy log has the same time on many lines in a row, and dates are slow to parse.
    last_time: (String, Meanings),
}

impl Table {
    pub fn push(&mut self, layout: &Layout, line: u64, row: &Record) -> Result<()> {
        let options = &layout.options;
        if !self.selection.keeps(&options.filters, |it| row.cell(it)) {
            return Ok(());
        }
        let rows = self.entries.len();
        ensure!(rows < MAX_ROWS, "a trace may have at most {MAX_ROWS} rows");
        let add = |column: &mut Column, name: &str, text: &str, meanings: Result<Meanings>| {
            let added = meanings.and_then(|meanings| column.push(line, text, meanings));
            added.map_err(|cause| bad_cell(name, text, &cause).context(format!("line {line}")))
        };
        let text = Vec::from_iter(layout.time.iter().map(|name| row.cell(name))).join(" ");
        let time = self.time(&text, layout);
        add(&mut self.times, &layout.time[0], &text, time)?;
        if let Some((name, text)) = options.amount().map(|name| (name, row.cell(name))) {
            add(&mut self.amounts, name, text, amount(text, layout))?;
        }
        if let Some((name, text)) = options.duration.as_ref().map(|it| (it, row.cell(it))) {
            add(&mut self.durations, name, text, duration(text, layout))?;
        }
        if layout.has_sub_results {
            self.sub_results.push(rows, row);
        }
        let kind = options.kind.as_ref().map(|name| row.cell(name));
        self.entries.push(Entry {
            line,
            kind: kind.map_or(0, |kind| self.kinds.number(kind)),
            ..Entry::default()
        });
        Ok(())
    }

    fn time(&mut self, text: &str, layout: &Layout) -> Result<Meanings> {
        if self.style.is_some() && text == self.last_time.0 {
            return Ok(self.last_time.1);
        }
        let (meanings, style) = if let Some(format) = &layout.options.time_format {
            let (seconds, style) = date::parse_as(format, text)?;
            self.has_seconds |= format.contains("%S");
            ([Some(seconds); 2], style)
        } else if let Some(seconds) = layout.notation.seconds(text, layout.options.time_unit) {
            (seconds, date::NUMBER)
        } else {
            let moments = date::parse(text);
            let (_, style) = (moments[0].or(moments[1])).context(
                "is not a time; a number needs --time-unit, and an unusual date --time-format",
            )?;
            (moments.map(|moment| Some(moment?.0)), style)
        };
        self.has_seconds |= (text.as_bytes().windows(4)).any(|it| matches!(it, [b':', _, _, b':']));
        let first = *self.style.get_or_insert(style);
        ensure!(style == first, "is {style}, and the first row has {first}");
        if let (date::TIME_OF_DAY, Some(last), Some(now)) =
            (style, self.last_time.1[0], meanings[0])
        {
            ensure!(
                last - now < 12.0 * 3_600.0,
                "may be on the next day; name a column of dates too, as in --time date,time"
            );
        }
        self.last_time = (text.to_owned(), meanings);
        Ok(meanings)
    }

    pub fn finish(self, layout: Layout) -> Result<Trace> {
        let (options, mut entries) = (layout.options, self.entries);
        let mut notes = Vec::from_iter(layout.note);
        notes.extend(self.selection.finish(&options.filters)?);
        let (doubt, coarsest_step) = match self.style {
            Some(date::NUMBER) => (NUMBER_DOUBT, options.time_unit.map_or(1.0, Unit::seconds)),
            _ if self.has_seconds => (DATE_DOUBT, 1.0),
            _ => (DATE_DOUBT, f64::INFINITY),
        };
        let mut amounts = self.amounts.finish(NUMBER_DOUBT)?.into_iter();
        let mut durations = self.durations.finish(NUMBER_DOUBT)?.into_iter();
        for (entry, time) in entries.iter_mut().zip(self.times.finish(doubt)?) {
            (entry.time, entry.amount) = (time, amounts.next().unwrap_or(1.0));
            entry.duration = durations.next().unwrap_or(0.0);
        }
        let are_ends = options.stamp == Some(Stamp::End);
        notes.extend(self.sub_results.remove(&mut entries, are_ends));
        let trace = Trace {
            notes,
            kinds: self.kinds.into_kinds(),
            ..Trace::default()
        };
        timeline::arrange(trace, entries, &options, coarsest_step)
    }
}

fn bad_cell(name: &str, text: &str, cause: &anyhow::Error) -> anyhow::Error {
    let (column, filter) = (quoted(name), typed(&format!("{name}!={text}")));
    match is_blank(text) {
        true => anyhow!("column {column} has no value; --where {filter} leaves such rows out"),
        false => anyhow!("{} in column {column} {cause:#}", quoted(text)),
    }
}

fn amount(text: &str, layout: &Layout) -> Result<Meanings> {
    let amount = layout.notation.number(text).context("is not a number")?;
    let amount = only(amount, |n| n >= 0.0).context("is negative")?;
    let amount = only(amount, |n| n.fract() == 0.0 || layout.options.rate.is_some()).context(
        "is not a whole number; if it is a rate, pass --rate, and if a point sets off thousands, --decimal comma",
    )?;
    only(amount, |n| n <= MAX_TASKS as f64)
        .with_context(|| format!("is past the limit of {MAX_TASKS} tasks"))
}

fn duration(text: &str, layout: &Layout) -> Result<Meanings> {
    let seconds = layout.notation.length(text, layout.options.duration_unit);
    let seconds =
        seconds.context("is not a duration, such as 250ms, or a number with --duration-unit")?;
    let seconds = only(seconds, |s| s >= 0.0).context("is negative")?;
    only(seconds, |s| s <= MAX_SPAN.as_secs_f64()).context("is too long for a task")
}
