//! Recorded load: a table or an access log, with one row for each request or for each interval.
//!
//! A file is read once, as a stream. Only the chosen columns are kept, as numbers.

mod access_log;
mod arrivals;
mod column;
mod date;
mod delimited;
mod filter;
mod header;
mod json_lines;
mod layout;
mod model;
mod number;
mod numeric_times;
mod options;
mod recording;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod timeline;
mod unit;

use std::fs::File;
use std::io::{BufRead, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use arrivals::{Demand, Playback, Schedule};
pub use model::{Dependency, Kind, ModelFlags};
pub use options::Options;
pub use recording::RecordedPool;

/// The size of the largest file that is read.
pub const MAX_BYTES: u64 = 1 << 30;
/// The most rows that a trace may have.
pub const MAX_ROWS: usize = 10_000_000;
/// The most tasks that a trace's counts may add up to.
pub const MAX_TASKS: u64 = 10_000_000_000;
/// The longest time that a trace may cover, and the longest duration in it.
pub const MAX_SPAN: Duration = Duration::from_secs(50 * 365 * 86_400);

/// For the messages about a file that is not understood.
const FORMATS: &str = "a trace is a pool's recording, CSV or TSV with a header, JSON Lines, an access log of nginx or Apache \
    in the common log format, or the results of JMeter (as CSV) or k6";

/// A trace, in order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// At least one row. The first is at time zero.
    pub rows: Vec<Row>,
    /// How long after its row's time a request may have come, if the times are too coarse to tell.
    pub resolution: Duration,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// Empty if nothing says what the tasks do, so that they only sleep.
    pub kinds: Vec<Kind>,
    /// The pool that wrote it, if one did.
    pub pool: Option<RecordedPool>,
}

/// One request, or one interval's requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The time since the first row.
    pub at: Duration,
    /// The time over which the tasks arrive: zero for a single request.
    pub length: Duration,
    /// The number of tasks.
    pub count: u64,
    /// How long each task ran, if a column says.
    pub duration: Option<Duration>,
    /// Its place in the trace's kinds.
    pub kind: u16,
    /// The part of each task that is computation.
    pub cpu_share: f32,
}

impl Row {
    fn end(&self) -> Duration {
        self.at + self.length
    }

    /// Its duration, or zero.
    fn seconds(&self) -> f64 {
        self.duration.unwrap_or_default().as_secs_f64()
    }
}

impl Trace {
    /// Reads the file at `path`. An error names the file, the line and the cause.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let open = || {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            ensure!(size <= MAX_BYTES, text::too_large());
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

    /// The number of tasks.
    pub fn tasks(&self) -> u64 {
        self.rows.iter().map(|row| row.count).sum()
    }

    /// The time from the first row to the end of the last.
    pub fn span(&self) -> Duration {
        self.rows.last().map_or(Duration::ZERO, Row::end)
    }
}

fn read_foreign(head: &str, text: impl BufRead, options: &Options) -> Result<Trace> {
    let table = if json_lines::begins(head)? {
        json_lines::read(head, text, options)?
    } else if let Some(log) = access_log::recognise(head, options) {
        let (first_line, layout) = log?;
        access_log::read(text, first_line, &layout)?
    } else {
        delimited::read(head, text, options)?
    };
    timeline::arrange(table.finish()?)
}

/// A user's text as it goes into a message: quoted, escaped and short.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A user's text with its control characters escaped, so that it cannot drive a terminal.
fn printable(text: String) -> String {
    if text.contains(char::is_control) {
        text.escape_debug().to_string()
    } else {
        text
    }
}
