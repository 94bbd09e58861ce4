//! Which columns to read and how: the user's flags, completed by what is known of the file's tool.

use super::Options;
use super::filter::{Filter, Test};
use super::header::is_same_name;
use super::options::Stamp;
use super::unit::Unit;

/// k6's metrics that have one row for each request.
const K6_REQUESTS: [&str; 2] = ["http_req_duration", "grpc_req_duration"];
/// How JMeter marks a row that only sums up other rows.
const JMETER_TRANSACTION: &str = "Number of samples in transaction";

pub(super) struct Layout {
    pub options: Options,
    /// What kind of file it is, if that is known.
    pub tool: Option<&'static str>,
    /// The unit of durations that nothing gives one.
    pub default_duration_unit: Unit,
}

/// What a tool's documentation says of its files.
#[derive(Clone, Copy)]
pub(super) struct Convention<'a> {
    pub tool: &'static str,
    pub time: &'a str,
    pub duration: Option<&'a str>,
    /// `None` if the file cannot show it.
    pub duration_unit: Option<Unit>,
    pub stamp: Stamp,
}

impl Layout {
    /// For a file that has these columns and starts with `head`.
    pub(super) fn of(names: &[&str], head: &str, options: &Options) -> Self {
        let has = |wanted: &str| names.iter().any(|name| is_same_name(name, wanted));
        let plain = || Self::plain(options);
        // Anybody's file may have a timestamp, an elapsed time and a label.
        let is_jmeter = names.starts_with(&["timeStamp", "elapsed", "label"])
            || has("timeStamp") && has("elapsed") && (has("responseCode") || has("threadName"));
        if is_jmeter {
            Self::jmeter(has("responseMessage"), options)
        } else if ["metric_name", "timestamp", "metric_value"]
            .into_iter()
            .all(has)
        {
            Self::k6(["metric_name", "timestamp", "metric_value"], head, options)
                .unwrap_or_else(plain)
        } else if ["metric", "type", "data"].into_iter().all(has) {
            let layout = Self::k6(["metric", "data.time", "data.value"], head, options);
            // Each metric also has one line that declares it.
            layout.map_or_else(plain, |layout| {
                layout.with_filter(Filter::new("type", Test::Is, "Point"))
            })
        } else {
            Self::nginx_variables(has, head, options).unwrap_or_else(plain)
        }
    }

    fn plain(options: &Options) -> Self {
        Self {
            options: options.clone(),
            tool: None,
            default_duration_unit: Unit::Seconds,
        }
    }

    /// Flags come first. Whoever names the column of times chooses the other columns too.
    pub(super) fn following(convention: Convention<'_>, options: &Options) -> Self {
        let mut layout = Self::plain(options);
        let chosen = &mut layout.options;
        if options.time.is_none() && options.count.is_none() && !options.skip_durations {
            chosen.duration = chosen
                .duration
                .take()
                .or(convention.duration.map(str::to_owned));
        }
        let time = chosen
            .time
            .get_or_insert_with(|| convention.time.to_owned());
        let is_its_time = is_same_name(time, convention.time);
        layout.tool = is_its_time.then_some(convention.tool);
        let durations = chosen.duration.as_deref().zip(convention.duration);
        if durations.is_some_and(|(chosen, its)| is_same_name(chosen, its)) {
            chosen.duration_unit = chosen.duration_unit.or(convention.duration_unit);
            if is_its_time && options.count.is_none() {
                chosen.stamp.get_or_insert(convention.stamp);
            }
        }
        layout
    }

    /// The user's own filter on the same column takes its place.
    fn with_filter(mut self, filter: Filter) -> Self {
        let filters = &mut self.options.filters;
        if !filters
            .iter()
            .any(|own| is_same_name(&own.column, &filter.column))
        {
            filters.insert(0, filter);
        }
        self
    }

    /// As shipped, `jmeter.properties` has `sampleresult.timestamp.start=true`.
    fn jmeter(has_messages: bool, options: &Options) -> Self {
        let is_chosen = |name: &&str| {
            options
                .duration
                .as_deref()
                .is_some_and(|own| is_same_name(own, name))
        };
        let convention = Convention {
            tool: "JMeter results",
            time: "timeStamp",
            duration: ["Latency", "Connect"]
                .into_iter()
                .find(is_chosen)
                .or(Some("elapsed")),
            duration_unit: Some(Unit::Milliseconds),
            stamp: Stamp::Start,
        };
        let layout = Self::following(convention, options);
        let picks_labels = options.filters.iter().any(|own| own.picks("label"));
        if !has_messages || picks_labels || options.time.is_some() {
            return layout;
        }
        layout.with_filter(Filter::new(
            "responseMessage",
            Test::DoesNotStartWith,
            JMETER_TRANSACTION,
        ))
    }

    fn k6([metric, time, value]: [&str; 3], head: &str, options: &Options) -> Option<Self> {
        let convention = Convention {
            tool: "k6 results",
            time,
            duration: Some(value),
            duration_unit: Some(Unit::Milliseconds),
            stamp: Stamp::End,
        };
        let layout = Self::following(convention, options);
        if options.count.is_some() || options.filters.iter().any(|own| own.picks(metric)) {
            return Some(layout);
        }
        let requests = K6_REQUESTS.into_iter().find(|name| head.contains(name))?;
        Some(layout.with_filter(Filter::new(metric, Test::Is, requests)))
    }

    /// A `log_format` in CSV or JSON, whose columns are named after nginx's variables.
    fn nginx_variables(has: impl Fn(&str) -> bool, head: &str, options: &Options) -> Option<Self> {
        // A column of small numbers named `msec` is anybody's milliseconds.
        let has_ten_digits = || {
            head.split(|c: char| !c.is_ascii_digit())
                .any(|digits| digits.len() == 10)
        };
        let is_nginx = |name: &str| name != "msec" || has("request_time") || has_ten_digits();
        let is_usable = |name: &&str| {
            has(name)
                && is_nginx(name)
                && options
                    .time
                    .as_deref()
                    .is_none_or(|own| is_same_name(own, name))
        };
        let convention = Convention {
            tool: "an nginx log",
            time: ["msec", "time_iso8601", "time_local"]
                .into_iter()
                .find(is_usable)?,
            duration: has("request_time").then_some("request_time"),
            duration_unit: Some(Unit::Seconds),
            stamp: Stamp::End,
        };
        Some(Self::following(convention, options))
    }

    /// What was decided for the user.
    pub(super) fn note(&self) -> Option<String> {
        let Options {
            time,
            duration,
            duration_unit,
            stamp,
            ..
        } = &self.options;
        let (tool, time) = (self.tool?, super::quoted(time.as_deref()?));
        let Some(duration) = duration.as_deref().map(super::quoted) else {
            return Some(format!(
                "read as {tool}: tasks arrive at {time}, and --service gives their length"
            ));
        };
        let verb = if *stamp == Some(Stamp::End) {
            "end"
        } else {
            "start"
        };
        let unit = duration_unit
            .map(|unit| format!(", in {unit}"))
            .unwrap_or_default();
        Some(format!(
            "read as {tool}: tasks {verb} at {time} and last {duration}{unit}"
        ))
    }
}
