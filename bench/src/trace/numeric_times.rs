//! Noticing times that are numbers, but not in the unit in which they were read.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::unit::Unit;
use crate::figures;

/// Where the unit of a column of numbers came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnitSource {
    /// A flag, the cells themselves, or the tool that wrote the file.
    Certain,
    ColumnName,
    Default,
}

/// A column of times that are numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct NumericTimes {
    pub unit: Unit,
    pub source: UnitSource,
    /// The number of digits, if a cell has zeros in front.
    pub padded_to: Option<usize>,
}

impl NumericTimes {
    /// Refuses numbers that are more likely something else, or gives a note if the unit is in doubt.
    ///
    /// `seconds` are in order, and `line` has the last.
    pub(super) fn check(
        self,
        seconds: impl Iterator<Item = f64> + Clone,
        line: u64,
    ) -> Result<Option<String>> {
        let (first, last) = (
            seconds.clone().next().unwrap_or(0.0),
            seconds.clone().last().unwrap_or(0.0),
        );
        let suspicion = match self.source {
            UnitSource::Certain => return Ok(None),
            UnitSource::ColumnName => far_future(first, first / self.unit.seconds()),
            UnitSource::Default => date(first, last)
                .or_else(|| far_future(first, first))
                .or_else(|| self.clock(seconds)),
        };
        let unit = self.unit;
        if let Some((likely, advice)) = suspicion {
            let number = last / unit.seconds();
            bail!(
                "line {line}: the time {number} looks like {likely}; pass {advice}, or --time-unit {} for {unit}",
                unit.flag()
            );
        }
        let span =
            figures::time(std::time::Duration::try_from_secs_f64(last - first).unwrap_or_default());
        Ok(
            match (self.source, Unit::since_1970(first / unit.seconds())) {
                (_, Some(likely)) if likely == unit => None,
                (_, Some(likely)) => Some(format!(
                    "the times are read as {unit}, as their column's name says, so the trace lasts {span}; \
                 if they are {likely} since 1970, pass --time-unit {}",
                    likely.flag()
                )),
                (UnitSource::Default, None) => Some(format!(
                    "the times have no unit and are read as {unit}, so the trace lasts {span}; --time-unit changes that"
                )),
                _ => None,
            },
        )
    }

    /// Digits such as 095959, which is one second before 100000.
    fn clock(self, seconds: impl Iterator<Item = f64>) -> Option<Suspicion> {
        let (mut minutes, mut endings) = (BTreeSet::new(), BTreeSet::new());
        let (mut previous, mut longest_gap) = (None, 0);
        for number in seconds {
            let digits = (0.0..240_000.0)
                .contains(&number)
                .then_some(number as u32)?;
            let (hour, minute, second) = (digits / 10_000, digits / 100 % 100, digits % 100);
            if minute >= 60 || second >= 60 || hour == 0 && self.padded_to.is_none() {
                return None;
            }
            let at = (hour * 60 + minute) * 60 + second;
            longest_gap = longest_gap.max(at - previous.replace(at).unwrap_or(at));
            minutes.insert(digits / 100);
            endings.insert(second);
        }
        // Round numbers, and a few of any sort, avoid the endings from 60 to 99 by chance.
        let is_no_chance = self.padded_to.is_some() || longest_gap <= 10 || endings.len() >= 15;
        let format = if self.padded_to == Some(4) {
            "%H%M"
        } else {
            "%H%M%S"
        };
        (minutes.len() > 1 && is_no_chance).then(|| {
            (
                "a time of day".to_owned(),
                format!("--time-format {format}"),
            )
        })
    }
}

/// What the numbers may be, and the flag that says so.
type Suspicion = (String, String);

fn date(first: f64, last: f64) -> Option<Suspicion> {
    let all_within = |low, high| first >= low && last <= high;
    let (likely, advice) = if all_within(36_526.0, 51_136.0) {
        ("a spreadsheet's count of days", "--time-unit d")
    } else if all_within(19_700_101.0, 20_991_231.0)
        && last.fract() == 0.0
        && last % 10_000.0 <= 1_231.0
    {
        ("a date", "--time-format %Y%m%d")
    } else if all_within(1970e8, 2100e8) {
        ("a date", "--time-format %Y%m%d%H%M")
    } else if all_within(1970e10, 2100e10) {
        ("a date", "--time-format %Y%m%d%H%M%S")
    } else {
        return None;
    };
    Some((likely.to_owned(), advice.to_owned()))
}

/// A `number` that as `seconds` since 1970 is thousands of years away.
fn far_future(seconds: f64, number: f64) -> Option<Suspicion> {
    let unit = match number {
        1e17.. => Unit::Nanoseconds,
        1e14.. => Unit::Microseconds,
        1e11.. => Unit::Milliseconds,
        _ => Unit::Seconds,
    };
    (seconds >= 1e11).then(|| {
        (
            format!("{unit} since 1970"),
            format!("--time-unit {}", unit.flag()),
        )
    })
}
