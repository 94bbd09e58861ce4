//! A file's first rows, from which its columns are chosen and shown.

use anyhow::Result;

use super::fields::{self, Record, is_blank, is_same_name};
use super::message::list;

/// Several thousand rows of a log.
const CELLS: usize = 100_000;
/// No more columns than this are searched for lengths, or shown.
const COLUMNS: usize = 200;

#[derive(Default)]
pub struct Sample {
    pub rows: Vec<(u64, Record<'static>)>,
    /// In order of first appearance.
    pub names: Vec<String>,
    cells: usize,
}

impl Sample {
    /// Returns whether the sample is now full.
    pub fn push(&mut self, line: u64, record: Record) -> bool {
        for name in record.names().filter(|name| !name.is_empty()) {
            if self.names.len() < COLUMNS && !self.names.iter().any(|known| known == name) {
                self.names.push(name.to_owned());
            }
        }
        self.cells += 1 + record.0.len();
        self.rows.push((line, record.into_owned()));
        self.cells >= CELLS
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.names.iter().any(|name| is_same_name(name, wanted))
    }

    /// The file's own spelling of a column's name.
    pub fn find(&self, wanted: &str) -> Result<String> {
        let mut rows = self.rows.iter().map(|(_, row)| Vec::from_iter(row.names()));
        let names = rows.find(|names| names.iter().any(|name| is_same_name(name, wanted)));
        let names = names.unwrap_or_else(|| self.names.iter().map(String::as_str).collect());
        Ok(names[fields::find(&names, wanted)?].to_owned())
    }

    /// A column's cells, without the blank ones.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let cells = self.rows.iter().map(move |(_, row)| row.cell(name));
        cells.filter(|cell| !is_blank(cell))
    }

    pub fn examples(&self, name: &str) -> String {
        list(self.values(name).take(3))
    }

    pub fn has_fractions(&self, name: &str) -> bool {
        self.values(name).any(|cell| cell.contains(['.', ',']))
    }
}
