//! What the specifications of well-known formats say of their columns.

use super::format::Format;
use super::options::Stamp;
use super::sample::Sample;
use super::value::{Unit, date};

pub const JMETER: &str = "JMeter results";
/// k6 has a row for each metric of a request.
const K6_CSV: &[[&str; 2]] = &[
    ["metric_name=http_req_duration", "metric_name"],
    ["metric_name=grpc_req_duration", "metric_name"],
];
const K6_JSON: &[[&str; 2]] = &[
    ["metric=http_req_duration", "metric"],
    ["metric=grpc_req_duration", "metric"],
    ["type=Point", "type"],
];
/// A transaction's row only sums up other rows.
const JMETER_SAMPLERS: &[[&str; 2]] = &[[
    "responseMessage!=Number of samples in transaction*",
    "label",
]];

#[derive(Default)]
pub struct Convention {
    pub tool: &'static str,
    /// The columns that make up the time. As a number, it counts from 1970.
    pub time: &'static str,
    /// The columns of lengths, the request's own first.
    pub durations: &'static [&'static str],
    pub duration_unit: Option<Unit>,
    /// `None` if the format is written both ways.
    pub stamp: Option<Stamp>,
    /// Each picks the rows that are requests, unless the user picks rows by the column beside it.
    pub filters: &'static [[&'static str; 2]],
}

impl Convention {
    /// That of the format which the file shows itself to have.
    pub fn of(format: &Format, head: &str, sample: &Sample) -> Option<Self> {
        use Stamp::{End, Start};
        let has = |names: &str| names.split(',').all(|name| sample.has(name));
        let first = |name: &str| sample.values(name).next().unwrap_or_default();
        let new = |tool, time, durations, duration_unit, stamp| Self {
            tool,
            time,
            durations,
            duration_unit,
            stamp,
            filters: &[],
        };
        let (seconds, millis) = (Some(Unit::Seconds), Some(Unit::Milliseconds));
        // nginx writes its seconds with three decimals, so whole numbers are another server's.
        let nginx = seconds.filter(|_| sample.has_fractions("request_time"));
        // Anybody's file may have a timestamp, an elapsed time and a label.
        let is_jmeter = sample
            .names
            .iter()
            .take(3)
            .eq(["timeStamp", "elapsed", "label"])
            || has("timeStamp,elapsed") && (has("responseCode") || has("threadName"));
        Some(if matches!(format, Format::Log(log) if log.is_common) {
            new(
                "an access log",
                "time",
                &["request_time", "rt"],
                nginx,
                None,
            )
        } else if is_jmeter {
            // As shipped, `jmeter.properties` has `sampleresult.timestamp.start=true`.
            let durations = &["elapsed", "Latency", "Connect"];
            new(JMETER, "timeStamp", durations, millis, Some(Start)).picking(JMETER_SAMPLERS)
        } else if has("metric_name,timestamp,metric_value") {
            new(
                "k6 results",
                "timestamp",
                &["metric_value"],
                millis,
                Some(End),
            )
            .picking(K6_CSV)
        } else if has("metric,type,data.time,data.value") {
            new(
                "k6 results",
                "data.time",
                &["data.value"],
                millis,
                Some(End),
            )
            .picking(K6_JSON)
        } else if has("date,time-taken") && date::time_of_day(first("time")).is_some() {
            // The W3C's draft has seconds, and IIS writes milliseconds.
            let unit = millis.filter(|_| head.contains("Microsoft Internet Information Services"));
            new("a W3C log", "date,time", &["time-taken"], unit, Some(End))
        } else if head.starts_with("#separator") && has("ts") {
            new("a Zeek log", "ts", &["duration"], seconds, Some(Start))
        } else {
            // A column of small numbers named `msec` is anybody's milliseconds.
            let is_date = |name: &_| first(name).matches(|c: char| c.is_numeric()).count() >= 10;
            let time = ["msec", "time_iso8601", "time_local"]
                .into_iter()
                .find(|name| is_date(name))?;
            new("an nginx log", time, &["request_time"], nginx, Some(End))
        })
    }

    fn picking(self, filters: &'static [[&'static str; 2]]) -> Self {
        Self { filters, ..self }
    }
}
