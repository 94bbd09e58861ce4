//! What the user says about a trace.

use std::time::Duration;

use super::number::Decimal;
use super::unit::Unit;
use crate::flags;

/// Which columns to read, and how.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reading a trace")]
pub struct Options {
    /// The column of arrival times: dates, or numbers
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The column of requests in each interval, if a row is an interval and not a request
    #[arg(long, value_name = "COL")]
    pub count: Option<String>,
    /// The column of task lengths
    #[arg(long, value_name = "COL")]
    pub duration: Option<String>,
    /// The unit of times that are numbers [default: s, or the one in the column's name]
    #[arg(long, value_name = "UNIT", alias = "unit")]
    pub time_unit: Option<Unit>,
    /// The unit of durations that are numbers [default: s, or the one in the column's name]
    #[arg(long, value_name = "UNIT", requires = "duration")]
    pub duration_unit: Option<Unit>,
    /// How dates are written, in strptime's notation, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT", conflicts_with = "time_unit")]
    pub time_format: Option<String>,
    /// The decimal mark, for a file whose numbers do not show it
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The length of a row's interval [default: the usual gap between rows]
    #[arg(long, value_name = "TIME", requires = "count", value_parser = flags::positive_time)]
    pub interval: Option<Duration>,
}

impl Options {
    /// The names of the time, count and duration columns.
    pub(super) fn columns(&self) -> [Option<&str>; 3] {
        [&self.time, &self.count, &self.duration].map(Option::as_deref)
    }
}
