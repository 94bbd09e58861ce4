//! From the text of the chosen cells to numbers.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::column::{Column, Meanings};
use super::date::{self, Style};
use super::filter::Selection;
use super::layout::Layout;
use super::model::Names;
use super::number::Decimal;
use super::numeric_times::{NumericTimes, UnitSource};
use super::options::Stamp;
use super::unit::Unit;
use super::{MAX_ROWS, MAX_SPAN, MAX_TASKS, Options, quoted};
use crate::figures;

/// The rows read so far.
pub(super) struct Table {
    pub selection: Selection,
    options: Options,
    /// Whether 1.234 might be more than a thousand.
    points_may_group: bool,
    /// Whether a tool wrote the times, so that as numbers they count from 1970.
    is_tools: bool,
    numbers: NumericTimes,
    has_seconds: bool,
    duration_unit: Unit,
    duration_unit_is_default: bool,
    has_bare_duration: bool,
    style: Option<Style>,
    /// A busy log has the same time on many lines in a row, and dates are slow to parse.
    last_time: (String, Meanings),
    lines: Vec<u64>,
    columns: [Column; 3],
    kinds: Vec<u16>,
    kind_names: Names,
    notes: Vec<String>,
}

/// The chosen columns, in the file's order, with times and durations in seconds.
pub(super) struct Columns {
    pub options: Options,
    pub lines: Vec<u64>,
    pub times: Vec<f64>,
    /// Empty if the column was not asked for, like `durations`.
    pub counts: Vec<f64>,
    pub durations: Vec<f64>,
    pub kinds: Vec<u16>,
    pub kind_names: Names,
    /// `None` if the times are dates.
    pub numbers: Option<NumericTimes>,
    /// Whether the dates are written with their seconds.
    pub has_seconds: bool,
    pub notes: Vec<String>,
}

impl Table {
    pub(super) fn new(layout: &Layout, points_may_group: bool) -> Self {
        let options = &layout.options;
        let [time, _, duration, _] = options.columns().map(|name| name.and_then(Unit::of_column));
        let (unit, source) = match (options.time_unit, time) {
            (Some(unit), _) => (unit, UnitSource::Certain),
            (None, Some(unit)) => (unit, UnitSource::ColumnName),
            (None, None) => (Unit::Seconds, UnitSource::Default),
        };
        let duration_unit = options.duration_unit.or(duration);
        Self {
            selection: Selection::new(&options.filters),
            options: options.clone(),
            points_may_group,
            is_tools: layout.tool.is_some(),
            numbers: NumericTimes {
                unit,
                source,
                padded_to: None,
            },
            has_seconds: options
                .time_format
                .as_ref()
                .is_some_and(|format| format.contains("%S")),
            duration_unit: duration_unit.unwrap_or(layout.default_duration_unit),
            duration_unit_is_default: duration_unit.is_none(),
            has_bare_duration: false,
            style: None,
            last_time: Default::default(),
            lines: Vec::new(),
            columns: Default::default(),
            kinds: Vec::new(),
            kind_names: Names::default(),
            notes: layout.note().into_iter().collect(),
        }
    }

    pub(super) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Adds a row's time, count, duration and kind.
    pub(super) fn push(&mut self, line: u64, [cells @ .., kind]: [&str; 4]) -> Result<()> {
        ensure!(
            self.lines.len() < MAX_ROWS,
            "a trace may have at most {MAX_ROWS} rows"
        );
        self.has_bare_duration |=
            !cells[2].contains(':') && !cells[2].ends_with(char::is_alphabetic);
        for (index, text) in cells.into_iter().enumerate() {
            let Some(name) = self.options.columns()[index] else {
                continue;
            };
            ensure!(!text.is_empty(), "column {} is empty", quoted(name));
            let meanings = match index {
                0 => self.next_time(text),
                1 => self.count(text),
                _ => self.duration(text),
            };
            if let Err(cause) = meanings.and_then(|both| self.columns[index].push(line, text, both))
            {
                let name = quoted(self.options.columns()[index].unwrap_or_default());
                bail!("{} in column {name} {cause:#}", quoted(text));
            }
        }
        if self.options.kind.is_some() {
            self.kinds.push(self.kind_names.number(kind));
        }
        self.lines.push(line);
        Ok(())
    }

    /// Whether `text` could be the next row's time.
    pub(super) fn is_time(&self, text: &str) -> bool {
        let time = self.time(text);
        time.is_ok_and(|(_, style)| self.style.is_none_or(|first| first == style))
    }

    fn time(&self, text: &str) -> Result<(Meanings, Style)> {
        if let Some(format) = &self.options.time_format {
            let (seconds, style) = date::parse_as(format, text)?;
            return Ok(([Some(seconds); 2], style));
        }
        if let Some(meanings) = self.seconds(text, self.numbers.unit) {
            return Ok((meanings, Style::Number));
        }
        let moments = date::parse(text);
        let advice = if text.contains(['/', '-', ':']) && text.len() > 4 {
            "; if it is a date in an unusual form, give that with --time-format"
        } else {
            ""
        };
        let (_, style) = moments[0]
            .or(moments[1])
            .with_context(|| format!("is not a time{advice}"))?;
        Ok((
            moments.map(|moment| moment.map(|(seconds, _)| seconds)),
            style,
        ))
    }

    /// Learns from a time how the column is written.
    fn observe(&mut self, text: &str) {
        let whole = text.split(['.', ',']).next().unwrap_or_default();
        if whole.starts_with('0') && matches!(whole.len(), 4 | 6) {
            self.numbers.padded_to = Some(whole.len());
        }
        self.has_seconds |= date::has_seconds(text);
        if self.style.is_none() && self.is_tools && self.options.time_unit.is_none() {
            let number = self.number(text).and_then(|[point, comma]| point.or(comma));
            if let Some(unit) = number.and_then(Unit::since_1970) {
                (self.numbers.unit, self.numbers.source) = (unit, UnitSource::Certain);
            }
        }
        if self.numbers.source == UnitSource::Default && text.ends_with(char::is_alphabetic) {
            self.numbers.source = UnitSource::Certain;
        }
    }

    fn next_time(&mut self, text: &str) -> Result<Meanings> {
        if text == self.last_time.0 {
            return Ok(self.last_time.1);
        }
        self.observe(text);
        let (meanings, style) = self.time(text)?;
        let first = *self.style.get_or_insert(style);
        ensure!(
            style == first,
            "is {}, and the first row has {}",
            style.describe(),
            first.describe()
        );
        if let (Style::TimeOfDay, Some(last), Some(now)) =
            (style, self.columns[0].last(), meanings[0])
        {
            ensure!(
                last - now < 12.0 * 3_600.0,
                "may be on the next day; add dates to the times"
            );
        }
        text.clone_into(&mut self.last_time.0);
        self.last_time.1 = meanings;
        Ok(meanings)
    }

    fn count(&self, text: &str) -> Result<Meanings> {
        let count = self.number(text).context("is not a number")?;
        let count = only(count, |n| n >= 0.0).context("is negative")?;
        let count = only(count, |n| n.fract() == 0.0).context(
            "is not a whole number; if a point sets off thousands, pass --decimal comma",
        )?;
        only(count, |n| n <= MAX_TASKS as f64)
            .with_context(|| format!("is past the limit of {MAX_TASKS} tasks"))
    }

    fn duration(&self, text: &str) -> Result<Meanings> {
        let seconds = self.seconds(text, self.duration_unit).or_else(|| {
            let clock = date::parse(text)[0].filter(|&(_, style)| style == Style::TimeOfDay);
            let spelled = || Some(humantime::parse_duration(text).ok()?.as_secs_f64());
            Some([Some(clock.map(|(seconds, _)| seconds).or_else(spelled)?); 2])
        });
        let seconds = seconds.context("is not a duration, such as 0.25 or 250ms")?;
        let seconds = only(seconds, |s| s >= 0.0).context("is negative")?;
        only(seconds, |s| s <= MAX_SPAN.as_secs_f64()).context("is too long for a task")
    }

    /// A number of `unit`s, or a number with its own unit, in seconds.
    fn seconds(&self, text: &str, unit: Unit) -> Option<Meanings> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[digits.len()..] {
            "" => unit,
            name => Unit::named(name)?,
        };
        let number = self.number(digits.trim_end())?;
        only(
            number.map(|number| Some(number? * unit.seconds())),
            f64::is_finite,
        )
    }

    fn number(&self, text: &str) -> Option<Meanings> {
        let is_doubtful = text.contains(',') || self.points_may_group && text.contains('.');
        let meanings = match self.options.decimal {
            Some(mark) => [mark.parse(text); 2],
            None if is_doubtful => [Decimal::Point.parse(text), Decimal::Comma.parse(text)],
            None if text.contains('.') => [Decimal::Point.parse(text), None],
            None => [Decimal::Point.parse(text); 2],
        };
        only(meanings, |_| true)
    }

    pub(super) fn finish(mut self) -> Result<Columns> {
        if self.lines.is_empty() {
            return Err(self
                .selection
                .why_empty()
                .unwrap_or_else(|| anyhow!("the file has a header and no rows")));
        }
        let Options {
            duration,
            duration_unit,
            stamp,
            ..
        } = &self.options;
        ensure!(
            duration.is_some() || duration_unit.is_none() && *stamp != Some(Stamp::End),
            "--duration-unit and --stamp end need the tasks' lengths; name their column with --duration"
        );
        let times_are_numbers = self.style == Some(Style::Number);
        let [times, counts, durations] = self.columns.map(Column::finish);
        let doubtful_number = |(line, text): (u64, String)| {
            anyhow!(
                "line {line}: the mark in {} could set off a fraction or thousands; \
                 say which with --decimal point or --decimal comma",
                quoted(&text)
            )
        };
        let doubtful_date = |(line, text): (u64, String)| {
            anyhow!(
                "line {line}: {} could have the day or the month first; say which with \
                 --time-format, such as '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'",
                quoted(&text)
            )
        };
        let durations = durations.map_err(doubtful_number)?;
        self.notes.extend(self.selection.note());
        if let Some(name) = duration
            .as_deref()
            .filter(|_| self.duration_unit_is_default && self.has_bare_duration)
        {
            let mean =
                Duration::from_secs_f64(durations.iter().sum::<f64>() / durations.len() as f64);
            ensure!(
                self.duration_unit != Unit::Microseconds || mean >= Duration::from_micros(10),
                "{} is too small for Apache's microseconds; give its unit with --duration-unit, or ignore it with --service",
                quoted(name)
            );
            self.notes.push(format!(
                "{} has no unit and is read as {}, so the mean task lasts {}; --duration-unit changes that",
                quoted(name), self.duration_unit, figures::time(mean)
            ));
        }
        Ok(Columns {
            lines: self.lines,
            times: times.map_err(if times_are_numbers {
                doubtful_number
            } else {
                doubtful_date
            })?,
            counts: counts.map_err(doubtful_number)?,
            durations,
            kinds: self.kinds,
            kind_names: self.kind_names,
            numbers: times_are_numbers.then_some(self.numbers),
            has_seconds: self.has_seconds,
            notes: self.notes,
            options: self.options,
        })
    }
}

/// The meanings that are valid, if any is.
fn only(meanings: Meanings, is_valid: impl Fn(f64) -> bool) -> Option<Meanings> {
    let valid = meanings.map(|meaning| meaning.filter(|&value| is_valid(value)));
    valid.iter().any(Option::is_some).then_some(valid)
}
