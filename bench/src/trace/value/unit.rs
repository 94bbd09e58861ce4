//! Units of time.

use std::sync::LazyLock;

use clap::ValueEnum;
use regex::Regex;

/// What a bare number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Unit {
    #[value(name = "ns", aliases = ["nsec", "nanos", "nanoseconds"])]
    Nanoseconds,
    #[value(name = "us", aliases = ["µs", "μs", "usec", "micros", "microseconds"])]
    Microseconds,
    #[value(name = "ms", aliases = ["msec", "msecs", "millis", "milliseconds"])]
    Milliseconds,
    #[value(name = "s", aliases = ["sec", "secs", "second", "seconds"])]
    Seconds,
    #[value(name = "min", aliases = ["m", "minute", "minutes"])]
    Minutes,
    #[value(name = "h", aliases = ["hour", "hours"])]
    Hours,
    #[value(name = "d", aliases = ["day", "days"])]
    Days,
}

impl Unit {
    pub fn seconds(self) -> f64 {
        match self {
            Self::Nanoseconds => 1e-9,
            Self::Microseconds => 1e-6,
            Self::Milliseconds => 1e-3,
            Self::Seconds => 1.0,
            Self::Minutes => 60.0,
            Self::Hours => 3_600.0,
            Self::Days => 86_400.0,
        }
    }

    /// Its name on the command line.
    pub fn flag(self) -> String {
        self.to_possible_value()
            .map_or_else(String::new, |value| value.get_name().to_owned())
    }

    /// The unit in which `number` is a time between 2001 and 2096, counted from 1970.
    pub fn since_1970(number: f64) -> Option<Self> {
        let mut units = Self::value_variants().iter().copied().take(4);
        units.find(|unit| (1e9..4e9).contains(&(number * unit.seconds())))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name, true).ok()
    }

    /// The unit that a column's name ends with, as in `latency_ms`, `Time (ms)` or `durationMs`.
    pub fn of_column(name: &str) -> Option<Self> {
        let name = name.trim_end_matches([')', ']', ' ']);
        let word = name.rsplit(|c: char| !c.is_alphabetic()).next()?;
        let hump = word
            .rfind(char::is_uppercase)
            .map_or(word, |start| &word[start..]);
        let is_camel_case = hump.chars().any(char::is_lowercase);
        let unit = Self::named(word).or_else(|| Self::named(hump).filter(|_| is_camel_case))?;
        // `latency_min` and `time_of_day` name no unit, so longer ones must be the whole name.
        (unit.seconds() <= 1.0 || word.len() == name.len() && word.len() > 1).then_some(unit)
    }

    /// What a column counts per, if it is named as a rate: `rate(x[1m])`, `rps` or `hits/min`.
    pub fn of_rate(name: &str) -> Option<Self> {
        static RATE: LazyLock<Regex> = LazyLock::new(|| {
            let per = r"(?:/ ?|(?:\b|_)per[ _-]?|(?-i:Per))(s|sec|second|min|minute|h|hour|day)";
            let word = r"(?:rate(?:[0-9]+[smh])?|[rqt]ps|([rq]pm))";
            let pattern = format!(r"(?i)\bi?rate\(|(?:{per}|(?:\b|_){word}|(?-i:Rate))\W*$");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        let found = RATE.captures(name)?;
        match (found.get(1), found.get(2)) {
            (Some(unit), _) => Self::named(unit.as_str()),
            (_, Some(_)) => Some(Self::Minutes),
            _ => Some(Self::Seconds),
        }
    }
}
