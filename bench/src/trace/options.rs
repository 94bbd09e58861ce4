//! What the user says about a trace.

use std::time::Duration;

use super::filter::Filter;
use super::model::ModelFlags;
use super::value::{Decimal, Unit};
use crate::flags;

/// Which columns to read, and how.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reading a trace")]
pub struct Options {
    /// The column of arrival times: dates or numbers, or two columns as in date,time [default: as the format says]
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The column of requests in each interval, if a row is an interval and not a request
    #[arg(long, value_name = "COL", group = "intervals")]
    pub count: Option<String>,
    /// The column of requests a second, if a row is an interval; its name may give another unit
    #[arg(long, value_name = "COL", group = "intervals")]
    pub rate: Option<String>,
    /// The column of task lengths
    #[arg(long, value_name = "COL")]
    pub duration: Option<String>,
    /// The column that tells kinds of task apart
    #[arg(long, value_name = "COL", conflicts_with = "intervals")]
    pub kind: Option<String>,
    /// The unit of times that are numbers [default: as the file states]
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<Unit>,
    /// The unit of durations that are numbers [default: as the file states]
    #[arg(long, value_name = "UNIT")]
    pub duration_unit: Option<Unit>,
    /// How dates are written, in strptime's notation, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT", conflicts_with = "time_unit")]
    pub time_format: Option<String>,
    /// The decimal mark, for a file whose numbers do not show it
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The length of a row's interval [default: the usual gap between rows]
    #[arg(long, value_name = "TIME", requires = "intervals", value_parser = flags::positive_time)]
    pub interval: Option<Duration>,
    /// Play only the rows where a column has this value, or with != lacks it; a * at its end matches any text; may be repeated
    #[arg(long = "where", value_name = "COL=VALUE")]
    pub filters: Vec<Filter>,
    /// Whether a row's time is its task's start or its end [default: as the format says, or start]
    #[arg(long, value_name = "WHICH", conflicts_with = "intervals")]
    pub stamp: Option<Stamp>,
    /// Keep rows with the same whole second together, instead of spreading them over it
    #[arg(long, conflicts_with = "intervals")]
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
    /// The column that makes each row an interval.
    pub(super) fn amount(&self) -> Option<&str> {
        self.count.as_deref().or(self.rate.as_deref())
    }

    /// The columns that flags name, apart from the times.
    pub(super) fn columns_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let named = [
            &mut self.count,
            &mut self.rate,
            &mut self.duration,
            &mut self.kind,
        ];
        let filtered = self.filters.iter_mut().map(|filter| &mut filter.column);
        named.into_iter().flatten().chain(filtered)
    }
}
