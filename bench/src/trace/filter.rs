//! Picking rows by the text of their cells.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Result, ensure};

use super::fields::is_same_name;
use super::message::{list, quoted};
use crate::figures;

/// How many of a column's values are listed when no row is picked.
const VALUES_SHOWN: usize = 20;

/// A condition on one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub(super) column: String,
    is_negated: bool,
    /// In lower case. A `*` at its end stands for any text.
    value: String,
}

impl Filter {
    /// Whether it asks for a value of this column.
    pub(super) fn picks(&self, column: &str) -> bool {
        !self.is_negated && is_same_name(&self.column, column)
    }

    fn holds(&self, cell: &str) -> bool {
        let (cell, start) = (cell.to_lowercase(), self.value.strip_suffix('*'));
        self.is_negated != start.map_or(cell == self.value, |start| cell.starts_with(start))
    }

    fn describe(&self) -> String {
        let test = if self.is_negated { "is not" } else { "is" };
        format!("{} {test} {}", quoted(&self.column), quoted(&self.value))
    }
}

impl FromStr for Filter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let expected = "expected COL=VALUE or COL!=VALUE, such as status=200";
        let (column, value) = text.split_once('=').ok_or(expected)?;
        Ok(Self {
            column: column.trim_end_matches('!').trim().to_owned(),
            is_negated: column.ends_with('!'),
            value: value.trim().to_lowercase(),
        })
    }
}

/// Applies filters, and remembers what they left out.
#[derive(Default)]
pub(super) struct Selection {
    kept: u64,
    left_out: u64,
    /// Some of the cells that failed a filter.
    failures: BTreeSet<String>,
}

impl Selection {
    /// `cell` gives the row's text in a column.
    pub fn keeps<'a>(&mut self, filters: &[Filter], cell: impl Fn(&str) -> &'a str) -> bool {
        let failure = filters.iter().find_map(|filter| {
            // A cell cannot be two values at once, so two such filters mean either.
            let is_alternative =
                |other: &&Filter| !filter.is_negated && other.picks(&filter.column);
            let mut all = filters.iter().filter(is_alternative).chain([filter]);
            Some(cell(&filter.column)).filter(|cell| !all.any(|it| it.holds(cell)))
        });
        self.kept += u64::from(failure.is_none());
        self.left_out += u64::from(failure.is_some());
        if self.failures.len() < VALUES_SHOWN {
            self.failures.extend(failure.map(str::to_owned));
        }
        failure.is_none()
    }

    /// A note on the rows that were left out. It is an error if all were.
    pub fn finish(self, filters: &[Filter]) -> Result<Option<String>> {
        let filters = Vec::from_iter(filters.iter().map(Filter::describe)).join("; ");
        ensure!(
            self.kept > 0 || self.left_out == 0,
            "no row is left where {filters}; the rows have {}; --where picks rows",
            list(self.failures)
        );
        let left_out = figures::count(self.left_out);
        let note = format!("only rows where {filters} are played; rows left out: {left_out}");
        Ok((self.left_out > 0).then_some(note))
    }
}
