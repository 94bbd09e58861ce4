//! A column whose cells may have two meanings, such as 01/02/2024 or 1,234.
//!
//! A column keeps to one convention, so any cell that has a single meaning decides for all.

use anyhow::{Result, bail};

/// What a cell means under each of two conventions.
pub(super) type Meanings = [Option<f64>; 2];

#[derive(Debug, Default)]
pub(super) struct Column {
    /// While the convention is open, these follow the first.
    values: Vec<f64>,
    /// The rows that the second convention would change, and to what.
    alternatives: Vec<(usize, f64)>,
    /// The line and text of the first of those rows.
    first_doubt: Option<(u64, String)>,
    /// The convention, and the line that showed it.
    settled: Option<(usize, u64)>,
}

impl Column {
    /// Adds a cell that has at least one meaning.
    pub(super) fn push(&mut self, line: u64, text: &str, meanings: Meanings) -> Result<()> {
        let value = match (self.settled, meanings) {
            (Some((convention, shown_on)), _) => match meanings[convention] {
                Some(value) => value,
                None => bail!("is not written the same way as the one on line {shown_on}"),
            },
            (None, [Some(first), Some(second)]) => {
                if first != second {
                    self.alternatives.push((self.values.len(), second));
                    self.first_doubt
                        .get_or_insert_with(|| (line, text.to_owned()));
                }
                first
            }
            (None, [first, _]) => {
                self.settle(usize::from(first.is_none()), line);
                return self.push(line, text, meanings);
            }
        };
        self.values.push(value);
        Ok(())
    }

    /// Adds a NaN.
    pub(super) fn push_empty(&mut self) {
        self.values.push(f64::NAN);
    }

    fn settle(&mut self, convention: usize, line: u64) {
        for (row, second) in std::mem::take(&mut self.alternatives) {
            if convention == 1 {
                self.values[row] = second;
            }
        }
        self.first_doubt = None;
        self.settled = Some((convention, line));
    }

    pub(super) fn last(&self) -> Option<f64> {
        self.values.last().copied()
    }

    /// The values, or the line and text of a cell that still has two meanings.
    pub(super) fn finish(self) -> Result<Vec<f64>, (u64, String)> {
        self.first_doubt.map_or(Ok(self.values), Err)
    }
}
