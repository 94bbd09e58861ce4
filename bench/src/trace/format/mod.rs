//! From text to rows of named cells. Nothing here knows what a cell means.

pub mod delimited;
pub mod header;
mod json_lines;
pub mod log;
pub mod text;

use std::cmp::Reverse;
use std::io::BufRead;

use anyhow::Result;

use self::header::Header;
use self::log::Log;
use super::fields::Visit;
use super::options::Options;

/// Names of times, which tell a header from a title where no flag names a column.
const USUAL_NAMES: [&str; 5] = ["time", "timestamp", "msec", "time_iso8601", "time_local"];

pub enum Format {
    Delimited(Header),
    JsonLines,
    Log(Log),
}

impl Format {
    /// The format of a file that starts with `head`.
    pub fn of(head: &str, options: &Options) -> Result<Self> {
        if json_lines::begins(head)? {
            return Ok(Self::JsonLines);
        }
        let time = options.time.iter();
        let times = Vec::from_iter(time.flat_map(|time| time.split(',').chain([time.as_str()])));
        let others = [options.amount(), options.duration.as_deref()];
        let log = Log::of(head);
        let header = header::candidates(head).min_by_key(|header| {
            let wanted =
                header.count(&times) + header.count(&others.map(Option::unwrap_or_default));
            let words = header
                .names
                .iter()
                .filter(|name| name.starts_with(char::is_alphabetic));
            let usual = header.count(&USUAL_NAMES);
            Reverse((
                header.is_declared,
                wanted,
                usual,
                header.separator != b' ',
                words.count(),
            ))
        });
        // A table's cells may quote a log, and a log's lines may hold commas.
        let is_table = |header: &Header| {
            let is_clear = header.is_declared || header.count(&USUAL_NAMES) > 0 || !log.is_common;
            header.count(&times) > 0 || header.is_plausible() && is_clear
        };
        Ok(header
            .filter(is_table)
            .map_or(Self::Log(log), Self::Delimited))
    }

    /// Gives each row, and returns a note on any lines that were passed over.
    pub fn read(&self, text: impl BufRead, visit: Visit) -> Result<Option<String>> {
        match self {
            Self::Delimited(header) => delimited::read(header, text, visit),
            Self::JsonLines => json_lines::read(text, visit).map(|()| None),
            Self::Log(log) => log.read(text, visit),
        }
    }
}
