//! From the text of the chosen cells to numbers.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::column::{Column, Meanings};
use super::date::{self, Style};
use super::number::Decimal;
use super::unit::Unit;
use super::{MAX_ROWS, MAX_SPAN, MAX_TASKS, Options, quoted};

/// The rows read so far.
pub(super) struct Table {
    options: Options,
    /// Whether 1.234 might be more than a thousand.
    points_may_group: bool,
    time_unit: Option<Unit>,
    duration_unit: Option<Unit>,
    style: Option<Style>,
    lines: Vec<u64>,
    columns: [Column; 3],
}

/// The chosen columns, in the file's order, with times and durations in seconds.
pub(super) struct Columns {
    pub lines: Vec<u64>,
    pub times: Vec<f64>,
    /// Empty if the column was not asked for, like `durations`.
    pub counts: Vec<f64>,
    pub durations: Vec<f64>,
    /// Whether the times are numbers for which nothing gave a unit.
    pub unit_is_assumed: bool,
}

impl Table {
    pub(super) fn new(options: &Options, points_may_group: bool) -> Self {
        let [time, _, duration] = options.columns().map(|name| name.and_then(Unit::of_column));
        Self {
            options: options.clone(),
            points_may_group,
            time_unit: options.time_unit.or(time),
            duration_unit: options.duration_unit.or(duration),
            style: None,
            lines: Vec::new(),
            columns: Default::default(),
        }
    }

    /// Adds a row's time, count and duration.
    pub(super) fn push(&mut self, line: u64, cells: [&str; 3]) -> Result<()> {
        ensure!(
            self.lines.len() < MAX_ROWS,
            "line {line}: a trace may have at most {MAX_ROWS} rows"
        );
        for (index, text) in cells.into_iter().enumerate() {
            let Some(name) = self.options.columns()[index] else {
                continue;
            };
            ensure!(
                !text.is_empty(),
                "line {line}: column {} is empty",
                quoted(name)
            );
            let meanings = match index {
                0 => self.time(text),
                1 => self.count(text),
                _ => self.duration(text),
            };
            if let Err(cause) = meanings.and_then(|both| self.columns[index].push(line, text, both))
            {
                let name = quoted(self.options.columns()[index].unwrap_or_default());
                bail!("line {line}: {} in column {name} {cause:#}", quoted(text));
            }
        }
        self.lines.push(line);
        Ok(())
    }

    fn time(&mut self, text: &str) -> Result<Meanings> {
        let (meanings, style) = if let Some(format) = &self.options.time_format {
            let (seconds, style) = date::parse_as(format, text)?;
            ([Some(seconds); 2], style)
        } else if let Some(meanings) = self.seconds(text, self.time_unit) {
            (meanings, Style::Number)
        } else {
            let moments = date::parse(text);
            let (_, style) = moments[0].or(moments[1]).context(if text.contains(['/', '-', ':']) && text.len() > 4 {
                "is not a time; if it is a date in an unusual form, give that with --time-format"
            } else {
                "is not a time"
            })?;
            (
                moments.map(|moment| moment.map(|(seconds, _)| seconds)),
                style,
            )
        };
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
    fn seconds(&self, text: &str, unit: Option<Unit>) -> Option<Meanings> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[digits.len()..] {
            "" => unit.unwrap_or(Unit::Seconds),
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

    pub(super) fn finish(self) -> Result<Columns> {
        ensure!(!self.lines.is_empty(), "the file has a header and no rows");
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
        Ok(Columns {
            lines: self.lines,
            times: times.map_err(if times_are_numbers {
                doubtful_number
            } else {
                doubtful_date
            })?,
            counts: counts.map_err(doubtful_number)?,
            durations: durations.map_err(doubtful_number)?,
            unit_is_assumed: times_are_numbers && self.time_unit.is_none(),
        })
    }
}

/// The meanings that are valid, if any is.
fn only(meanings: Meanings, is_valid: impl Fn(f64) -> bool) -> Option<Meanings> {
    let valid = meanings.map(|meaning| meaning.filter(|&value| is_valid(value)));
    valid.iter().any(Option::is_some).then_some(valid)
}
