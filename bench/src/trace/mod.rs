//! Recorded load: a table or a log, with one row for each request or for each interval.
//!
//! The reader uses what the file or the user states, and otherwise asks. A file is read once, as a
//! stream: `format` gives its rows as named cells, `layout` chooses the columns from the first rows,
//! `table` keeps those as numbers, and `timeline` puts them in order.

mod arrivals;
mod data;
mod fields;
mod filter;
mod format;
mod layout;
mod message;
mod model;
mod options;
mod recording;
mod sample;
mod stated;
mod sub_results;
mod table;
#[cfg(test)]
mod tests;
mod timeline;
mod tools;
mod value;

use std::fs::File;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use arrivals::{Demand, Playback, Schedule};
pub use data::{Dependency, Kind, MAX_BYTES, MAX_ROWS, MAX_TASKS, RecordedPool, Row, Trace};
use format::{Format, text};
use layout::Layout;
pub use model::ModelFlags;
pub use options::Options;
use sample::Sample;
use table::Table;

impl Trace {
    /// Reads the file at `path`. An error names the file, the line and the cause.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let open = || {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            ensure!(size <= MAX_BYTES, text::TOO_LARGE);
            Self::read(file, options)
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads a trace, whose format is told by its content.
    pub fn read(bytes: impl Read, options: &Options) -> Result<Self> {
        let (head, text) = text::open(bytes)?;
        let (mut trace, history) = match recording::recognise(&head, options) {
            Some(header) => recording::read(&header, text, options)?,
            None => (read_foreign(&head, text, options)?, Default::default()),
        };
        model::fit(&mut trace, &history, &options.model)?;
        Ok(trace)
    }
}

fn read_foreign(head: &str, text: impl BufRead, options: &Options) -> Result<Trace> {
    let format = Format::of(head, options)?;
    let start = |sample: &Sample| -> Result<(Layout, Table)> {
        let (layout, mut table) = (
            Layout::of(&format, head, sample, options)?,
            Table::default(),
        );
        for (line, row) in &sample.rows {
            table.push(&layout, *line, row)?;
        }
        Ok((layout, table))
    };
    let (mut sample, mut started) = (Sample::default(), None::<(Layout, Table)>);
    let note = format.read(text, &mut |line, row| {
        if let Some((layout, table)) = &mut started {
            return table.push(layout, line, &row);
        }
        started = sample.push(line, row).then(|| start(&sample)).transpose()?;
        Ok(())
    })?;
    let (layout, table) = started.map_or_else(|| start(&sample), Ok)?;
    let mut trace = table.finish(layout)?;
    trace.notes.extend(note);
    Ok(trace)
}
