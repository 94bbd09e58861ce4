//! What a file's own names and values state. Where they do not, the result is a question.

use std::ops::Range;

use anyhow::{Result, anyhow};

use super::format::{Format, log};
use super::message::{FORMATS, quoted, typed};
use super::sample::Sample;
use super::value::{Notation, Unit};
use crate::figures;

/// Fractions are seconds if the mean length, or the mean gap, is then under this.
const FEW_SECONDS: f64 = 3.0;
/// A spreadsheet's days since the year 2000, and a clock's digits up to 235959.
const LIKE_DATES: Range<f64> = 36_526.0..240_000.0;
/// A column is named as a length if its name has one of these.
const LENGTH_WORDS: &str =
    "duration latency elapsed took taken responsetime requesttime servicetime";

pub struct Evidence<'a> {
    pub format: &'a Format,
    pub sample: &'a Sample,
    pub notation: Notation,
}

impl Evidence<'_> {
    /// The numbers of a column that have no unit and need one, and whether any is a fraction.
    fn bare_numbers(&self, name: &str) -> (Vec<f64>, bool) {
        let (mut numbers, mut has_fraction) = (Vec::new(), false);
        for cell in self.sample.values(name) {
            let meanings = self
                .notation
                .number(cell)
                .unwrap_or_default()
                .into_iter()
                .flatten();
            let may_be_thousands = meanings.clone().any(|it| it >= 1e3 && it.fract() == 0.0);
            has_fraction |= cell.contains(['.', ',']) && !may_be_thousands;
            numbers.extend(meanings.reduce(f64::min));
        }
        if numbers.iter().all(|&number| number == 0.0) {
            numbers.clear();
        }
        (numbers, has_fraction)
    }

    /// `None` if the times need no unit. `counts_from_1970` is what the format's specification says.
    pub fn time_unit(&self, name: &str, counts_from_1970: bool) -> Result<Option<Unit>> {
        let (times, has_fraction) = self.bare_numbers(name);
        let Some(first) = times.iter().copied().reduce(f64::min) else {
            return Ok(Unit::of_column(name));
        };
        let span = times.iter().copied().fold(first, f64::max) - first;
        let is_dense = span < FEW_SECONDS * times.len() as f64 && !LIKE_DATES.contains(&first);
        let since_1970 = Unit::since_1970(first);
        match (Unit::of_column(name), since_1970) {
            (_, Some(unit)) if counts_from_1970 => return Ok(Some(unit)),
            (Some(unit), likely) if likely.is_none_or(|it| it == unit) => return Ok(Some(unit)),
            (None, Some(Unit::Seconds)) => return Ok(since_1970),
            (None, None) if has_fraction && is_dense => return Ok(Some(Unit::Seconds)),
            _ => {}
        }
        let likely = since_1970.map(|unit| format!("--time-unit {}", unit.flag()));
        let answers = likely.iter().map(|flag| [flag, "if they count from 1970"]);
        let answers = answers.chain([
            [
                "--time-unit UNIT",
                "with ns, us, ms, s, min, h or d for UNIT",
            ],
            ["--time-format %H%M%S", "if they are a clock's digits"],
            ["--time-format %Y%m%d", "if they are a date's digits"],
        ]);
        let (name, examples) = (quoted(name), self.sample.examples(name));
        let question = format!("the unit of the times in {name} is not clear from {examples}");
        Err(ask(&question, answers.map(|row| row.map(str::to_owned))))
    }

    /// `None` if the lengths need no unit.
    pub fn length_unit(&self, name: &str) -> Result<Option<Unit>> {
        let ((lengths, has_fraction), named) = (self.bare_numbers(name), Unit::of_column(name));
        if named.is_some() || lengths.is_empty() {
            Ok(named)
        } else if has_fraction && lengths.iter().sum::<f64>() < FEW_SECONDS * lengths.len() as f64 {
            Ok(Some(Unit::Seconds))
        } else {
            Err(self.ask_for_lengths(
                &format!("{} has numbers with no unit", quoted(name)),
                &[name],
            ))
        }
    }

    /// The column of lengths, or `None` if no column but `time` could be that.
    pub fn lengths(&self, time: &[String]) -> Result<Option<String>> {
        let is_named = |name: &str| {
            let letters = name.to_lowercase().replace([' ', '_', '-'], "");
            LENGTH_WORDS.split(' ').any(|word| letters.contains(word))
        };
        let is_unexplained = |name: &str| match self.format {
            Format::Log(log) if log.is_common => !log::is_before_extras(name),
            format => matches!(format, Format::Log(_)),
        };
        let names = self.sample.names.iter().filter(|name| !time.contains(name));
        let all = Vec::from_iter(names.map(String::as_str).filter(|name| {
            let is_number = |cell: &str| self.notation.number(cell).is_some();
            let is_likely = is_named(name) || is_unexplained(name);
            self.has_unit(name) || is_likely && self.is_mostly(name, is_number)
        }));
        // Beside a field with a unit, a whole number is a size or a count. A fraction is a rival.
        let is_rival = |name: &&&str| self.has_unit(name) || self.sample.has_fractions(name);
        let only = match (&all[..], &Vec::from_iter(all.iter().filter(is_rival))[..]) {
            ([], _) => return Ok(None),
            ([only], _) => Some(*only),
            (_, [only]) => Some(**only).filter(|name| self.has_unit(name)),
            _ => None,
        };
        let only = only.filter(|name| is_named(name) || log::is_numbered(name));
        let question = "the file does not say which number is a task's length";
        let only = only.ok_or_else(|| self.ask_for_lengths(question, &all))?;
        Ok(Some(only.to_owned()))
    }

    /// Whether a column holds lengths of time, by its name or its values.
    fn has_unit(&self, name: &str) -> bool {
        let unit = Unit::of_column(name);
        // `5M` may be a size, and `10:00:00` a time of day.
        let may_be = |cell: &str| unit.is_some() || cell.ends_with('s') || cell.starts_with("00:");
        self.is_mostly(name, |cell| {
            may_be(cell) && self.notation.length(cell, unit).is_some()
        })
    }

    /// An identifier is a number only now and then.
    fn is_mostly(&self, name: &str, test: impl Fn(&str) -> bool) -> bool {
        let votes = self
            .sample
            .values(name)
            .map(|cell| if test(cell) { 1 } else { -1 });
        votes.sum::<i64>() > 0
    }

    fn ask_for_lengths(&self, question: &str, names: &[&str]) -> anyhow::Error {
        let answers = names.iter().map(|name| {
            let unit = if self.has_unit(name) {
                ""
            } else {
                " --duration-unit UNIT"
            };
            let flags = format!("--duration {}{unit}", typed(name));
            [flags, format!("which has {}", self.sample.examples(name))]
        });
        let none = [
            "--service TIME",
            "to give the mean length yourself, such as 20ms",
        ];
        let question = format!("{question} (UNIT is ns, us, ms or s)");
        ask(&question, answers.chain([none.map(str::to_owned)]))
    }

    pub fn ask_for_time(&self) -> anyhow::Error {
        let Self { sample, .. } = self;
        let answers = sample.names.iter().map(|name| {
            let flag = format!("--time {}", typed(name));
            [flag, format!("which has {}", sample.examples(name))]
        });
        let question =
            "the file does not say which column has the times (join two as in date,time)";
        match (ask(question, answers), self.format) {
            (error, Format::Log(_)) => anyhow!("{error}\nIf those are not its columns: {FORMATS}"),
            (error, _) => error,
        }
    }
}

/// Each answer is what to type, and what that means.
fn ask(question: &str, answers: impl Iterator<Item = [String; 2]>) -> anyhow::Error {
    let rows = Vec::from_iter(answers.map(|[flags, why]| vec![format!("  {flags}"), why]));
    anyhow!(
        "{question}. Add one of these:\n{}",
        figures::table(&rows, 2)
    )
}
