//! Picking rows by the text of their cells.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use anyhow::{Error, anyhow};

use super::header::{is_same_but_for_case, is_same_name};
use super::quoted;

/// How many of a column's values are listed when no row is picked.
const VALUES_SHOWN: usize = 20;

/// A condition on one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub(super) column: String,
    test: Test,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    Is,
    IsNot,
    DoesNotStartWith,
}

impl Filter {
    pub(super) fn new(column: &str, test: Test, value: &str) -> Self {
        Self {
            column: column.trim().to_owned(),
            test,
            value: value.trim().to_owned(),
        }
    }

    /// Whether it asks for a value of this column.
    pub(super) fn picks(&self, column: &str) -> bool {
        self.test == Test::Is && is_same_name(&self.column, column)
    }

    fn holds(&self, cell: &str) -> bool {
        match self.test {
            Test::Is => is_same_but_for_case(cell, &self.value),
            Test::IsNot => !is_same_but_for_case(cell, &self.value),
            Test::DoesNotStartWith => !cell.starts_with(&self.value),
        }
    }

    /// A cell cannot be two values at once, so two such filters mean either.
    fn is_alternative_to(&self, other: &Self) -> bool {
        self.test == Test::Is && other.picks(&self.column)
    }
}

impl FromStr for Filter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (column, value) = text
            .split_once('=')
            .ok_or("expected COL=VALUE or COL!=VALUE, such as status=200")?;
        Ok(match column.strip_suffix('!') {
            Some(column) => Self::new(column, Test::IsNot, value),
            None => Self::new(column, Test::Is, value),
        })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let test = match self.test {
            Test::Is => "is",
            Test::IsNot => "is not",
            Test::DoesNotStartWith => "does not start with",
        };
        write!(f, "{} {test} {}", quoted(&self.column), quoted(&self.value))
    }
}

/// Applies filters, and remembers what they left out.
pub(super) struct Selection {
    filters: Vec<Filter>,
    left_out: u64,
    /// For each filter, some of the cells that failed it.
    failures: Vec<BTreeSet<String>>,
}

impl Selection {
    pub(super) fn new(filters: &[Filter]) -> Self {
        Self {
            filters: filters.to_vec(),
            left_out: 0,
            failures: vec![BTreeSet::new(); filters.len()],
        }
    }

    /// `cell` gives the row's text in a filter's column, from the filter's index and that column's name.
    pub(super) fn keeps<'a>(&mut self, cell: impl Fn(usize, &str) -> Cow<'a, str>) -> bool {
        let failure = self.filters.iter().enumerate().find_map(|(index, filter)| {
            let cell = cell(index, &filter.column);
            let mut alternatives = self
                .filters
                .iter()
                .filter(|other| other.is_alternative_to(filter));
            let holds = filter.holds(&cell) || alternatives.any(|other| other.holds(&cell));
            (!holds).then_some((index, cell))
        });
        let Some((index, cell)) = failure else {
            return true;
        };
        self.left_out += 1;
        if self.failures[index].len() < VALUES_SHOWN {
            self.failures[index].insert(quoted(&cell));
        }
        false
    }

    pub(super) fn note(&self) -> Option<String> {
        let filters: Vec<_> = self.filters.iter().map(Filter::to_string).collect();
        (self.left_out > 0).then(|| {
            let left_out = crate::figures::count(self.left_out);
            format!(
                "only rows where {} are played; rows left out: {left_out}",
                filters.join("; ")
            )
        })
    }

    /// Why no row was kept, if there were any.
    pub(super) fn why_empty(&self) -> Option<Error> {
        let mut failures = self.filters.iter().zip(&self.failures);
        let (filter, cells) = failures.rfind(|(_, cells)| !cells.is_empty())?;
        let cells: Vec<_> = cells.iter().map(String::as_str).collect();
        Some(anyhow!(
            "no row is left where {filter}; that column has {}; --where picks rows",
            cells.join(", ")
        ))
    }
}
