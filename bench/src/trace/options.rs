//! What the user says about a trace.

use std::time::Duration;

use super::filter::Filter;
use super::model::ModelFlags;
use super::number::Decimal;
use super::unit::Unit;
use crate::flags;

/// Which columns to read, and how.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reading a trace")]
pub struct Options {
    /// The column of arrival times: dates, or numbers [default: that of nginx, Apache, JMeter or k6]
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The column of requests in each interval, if a row is an interval and not a request
    #[arg(long, value_name = "COL")]
    pub count: Option<String>,
    /// The column of task lengths
    #[arg(long, value_name = "COL")]
    pub duration: Option<String>,
    /// The column that tells kinds of task apart
    #[arg(long, value_name = "COL", conflicts_with = "count")]
    pub kind: Option<String>,
    /// The unit of times that are numbers [default: s, or the one in the column's name]
    #[arg(long, value_name = "UNIT", alias = "unit")]
    pub time_unit: Option<Unit>,
    /// The unit of durations that are numbers [default: s, or the one in the column's name]
    #[arg(long, value_name = "UNIT")]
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
    /// Play only the rows where a column has this value, or with != lacks it; may be repeated
    #[arg(long = "where", value_name = "COL=VALUE")]
    pub filters: Vec<Filter>,
    /// Whether a row's time is its task's start or its end [default: start; end for nginx and k6]
    #[arg(long, value_name = "WHICH", conflicts_with = "count")]
    pub stamp: Option<Stamp>,
    /// Keep rows with the same whole second together, instead of spreading them over it
    #[arg(long, conflicts_with = "count")]
    pub no_spread: bool,
    /// Whether lengths come from elsewhere, so that a tool's column of them is not wanted.
    #[arg(skip)]
    pub skip_durations: bool,
    /// What the kinds do.
    #[command(flatten)]
    pub model: ModelFlags,
}

/// The moment in a task's life that its row's time gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stamp {
    /// When it arrived
    Start,
    /// When it finished
    End,
}

impl Options {
    /// The names of the time, count, duration and kind columns.
    pub(super) fn columns(&self) -> [Option<&str>; 4] {
        [&self.time, &self.count, &self.duration, &self.kind].map(Option::as_deref)
    }
}
