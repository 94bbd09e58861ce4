//! Dates and times of day, as seconds.

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// How a time is written. One column must keep to one way, or its times cannot be compared.
pub type Style = &'static str;
pub const NUMBER: Style = "a number";
pub const TIME_OF_DAY: Style = "a time of day without a date";
const LOCAL_DATE: Style = "a date without a time zone";
const ZONED_DATE: Style = "a date with a time zone";

/// Seconds since 1970, or since midnight, and how they were written.
pub type Moment = (f64, Style);

/// Spellings in which the day cannot be taken for the month.
const DATES: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%a, %d %b %Y",
];
const DAY_FIRST: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 5] = [
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%H:%M:%S,%f",
    "%H:%M:%S%.f",
    "%H:%M",
];

/// What `text` means if the day comes before the month, and if it comes after.
pub fn parse(text: &str) -> [Option<Moment>; 2] {
    let certain = iso(text)
        .or_else(|| spelled(text, &DATES))
        .or_else(|| time_of_day(text));
    match certain {
        Some(_) => [certain; 2],
        None => [spelled(text, &DAY_FIRST), spelled(text, &MONTH_FIRST)],
    }
}

/// Reads `text` in the user's own format.
pub fn parse_as(format: &str, text: &str) -> Result<Moment> {
    let parse = || -> Result<Moment> {
        let parsed = strtime::parse(format, text)?;
        if let Some(timestamp) = parsed.timestamp() {
            return Ok((timestamp.as_duration().as_secs_f64(), ZONED_DATE));
        }
        if parsed.day().is_none() && parsed.day_of_year().is_none() && parsed.year().is_none() {
            return Ok(since_midnight(parsed.to_time()?));
        }
        Ok(moment(parsed.to_datetime()?, parsed.offset()))
    };
    parse().context("does not match --time-format")
}

fn iso(text: &str) -> Option<Moment> {
    let pieces = Pieces::parse(text).ok()?;
    let time = pieces.time().unwrap_or_default();
    Some(moment(
        pieces.date().to_datetime(time),
        pieces.to_numeric_offset(),
    ))
}

fn spelled(text: &str, formats: &[&str]) -> Option<Moment> {
    formats.iter().find_map(|format| {
        let (date, end) = BrokenDownTime::parse_prefix(format, text).ok()?;
        // A year of two digits could as well be the day.
        let date: Date = date.to_date().ok().filter(|date| date.year() >= 1000)?;
        let rest = text.get(end..)?;
        if rest.is_empty() {
            return Some(moment(date.into(), None));
        }
        let (time, zone) = clock(rest.strip_prefix([' ', 'T', ':', ','])?.trim_start())?;
        let offset = match zone.trim_start() {
            "" => None,
            "Z" | "UTC" | "GMT" => Some(Offset::UTC),
            zone => ["%z", "%:z"]
                .iter()
                .find_map(|f| strtime::parse(f, zone).ok())?
                .offset(),
        };
        Some(moment(date.to_datetime(time), offset))
    })
}

/// The time of day that `text` starts with, and the rest.
fn clock(text: &str) -> Option<(Time, &str)> {
    CLOCKS.iter().find_map(|format| {
        let (time, end) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((time.to_time().ok()?, text.get(end..)?))
    })
}

pub fn time_of_day(text: &str) -> Option<Moment> {
    // With one colon, it could be hours and minutes or minutes and seconds.
    let (time, rest) = clock(text).filter(|_| text.matches(':').count() == 2)?;
    rest.is_empty().then(|| since_midnight(time))
}

fn since_midnight(time: Time) -> Moment {
    let seconds = time.duration_since(Time::midnight()).as_secs_f64();
    (seconds, TIME_OF_DAY)
}

fn moment(at: DateTime, offset: Option<Offset>) -> Moment {
    let since_1970 = at.duration_since(jiff::civil::date(1970, 1, 1).into());
    let seconds = since_1970.as_secs_f64() - offset.map_or(0.0, |it| it.seconds().into());
    (seconds, offset.map_or(LOCAL_DATE, |_| ZONED_DATE))
}
