//! The ways of sizing a pool that can be named on the command line.

use std::ffi::OsStr;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use littlepool::unstable::Settings;

use super::fixed_pool::MAX_WORKERS;
use super::source::Source;
use crate::report::Fact;
use crate::sim::Machine;
use crate::{figures, flags};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The pool")]
pub struct PoolArgs {
    /// How the pool is sized
    #[arg(
        long,
        value_name = "NAME",
        default_value = "erlang",
        value_parser = PolicyParser
    )]
    pub policy: PolicyName,
    /// The fewest and the most workers, or one number for a fixed pool [default: 1..1024, or as recorded]
    #[arg(long, value_name = "MIN..MAX", value_parser = flags::workers)]
    workers: Option<RangeInclusive<usize>>,
    /// How long a worker takes to start, such as 1s; --speed does not divide it
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    pub warmup: Option<Duration>,
    /// How long a surplus worker is kept [default: the pool's own choice]
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    keep_alive: Option<Duration>,
}

impl PoolArgs {
    /// The flags, and where there is none, what a recording says.
    pub fn settings(&self, source: &Source) -> Settings {
        let recorded = source.recorded().cloned().unwrap_or_default();
        let recorded_range = recorded.max_workers.map(|max| {
            let max = max.min(MAX_WORKERS);
            recorded.min_workers.unwrap_or(1).min(max)..=max
        });
        let settings = Settings {
            wait_target: (!source.is_eager).then_some(source.target),
            keep_alive: self.keep_alive.or(recorded.keep_alive),
            ..Settings::DEFAULT
        };
        // A recording does not say whether its range was set, or is the default.
        let recorded_range = recorded_range.filter(|it| *it != (settings.min..=settings.max));
        match self.workers.clone().or(recorded_range) {
            Some(range) => settings.with_workers(*range.start(), *range.end()),
            None => settings,
        }
    }

    /// How much longer than a bare thread a worker takes to start, if anything says.
    pub fn warmup(&self, source: &Source) -> Option<Duration> {
        let bare = Machine::new(1.0).warmup;
        let recorded = || source.recorded()?.worker_start?.checked_sub(bare);
        self.warmup.or_else(recorded)
    }

    pub fn facts(&self, source: &Source) -> [Fact; 4] {
        let Settings {
            min,
            max,
            keep_alive,
            ..
        } = self.settings(source);
        let time_or =
            |time: Option<Duration>, default: &str| time.map_or(default.to_owned(), figures::time);
        [
            ("Policy", self.policy.to_string()),
            ("Workers", format!("{min} to {max}")),
            ("Warm-up", time_or(self.warmup(source), "none")),
            ("Keep-alive", time_or(keep_alive, "the pool's choice")),
        ]
    }
}

/// In the order in which results are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PolicyName {
    Erlang,
    Little,
    WaitProbability,
    Predictive,
    FixedMean,
    FixedPeak,
    OnDemand,
    FixedBest,
    Fixed(usize),
}

impl PolicyName {
    /// All that need no number.
    pub const NAMED: [Self; 8] = [
        Self::Erlang,
        Self::Little,
        Self::WaitProbability,
        Self::Predictive,
        Self::FixedMean,
        Self::FixedPeak,
        Self::OnDemand,
        Self::FixedBest,
    ];

    fn value(self) -> PossibleValue {
        let value = |name: &'static str, help: &'static str| PossibleValue::new(name).help(help);
        match self {
            Self::Erlang => value(
                "erlang",
                "The default: a worker for each ready task, or with --target the fewest that meet it",
            ),
            Self::Little => value(
                "little",
                "With --target: the workers that are busy on average, plus a margin",
            ),
            Self::WaitProbability => value(
                "wait-probability",
                "With --target: enough workers that fewer than half of the tasks wait",
            ),
            Self::Predictive => value(
                "predictive",
                "Starts workers early, from a forecast of the load",
            ),
            Self::FixedMean => value("fixed-mean", "A fixed pool, sized for the mean load"),
            Self::FixedPeak => value("fixed-peak", "A fixed pool, sized for the peak load"),
            Self::OnDemand => value(
                "on-demand",
                "A thread whenever none is free, kept for 10 s: tokio's spawn_blocking",
            ),
            Self::FixedBest => value(
                "fixed-best",
                "The smallest fixed pool that holds the target on this load",
            ),
            Self::Fixed(_) => value("fixed:N", "A fixed pool of N workers"),
        }
    }

    /// What it does, in one line.
    pub fn help(self) -> String {
        let value = self.value();
        value
            .get_help()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    fn values() -> impl Iterator<Item = PossibleValue> {
        Self::NAMED
            .into_iter()
            .chain([Self::Fixed(1)])
            .map(Self::value)
    }

    fn parse(text: &str) -> Result<Self, String> {
        if let Some(size) = text.to_lowercase().strip_prefix("fixed:") {
            let size = size
                .parse()
                .ok()
                .filter(|size| (1..=MAX_WORKERS).contains(size));
            let most = figures::count(MAX_WORKERS as u64);
            return size
                .map(Self::Fixed)
                .ok_or(format!("a fixed pool has from 1 to {most} workers"));
        }
        let named = Self::NAMED
            .into_iter()
            .find(|policy| policy.value().matches(text, true));
        named.ok_or_else(|| {
            let names: Vec<_> = Self::values()
                .map(|value| value.get_name().to_owned())
                .collect();
            format!("the policies are {}", names.join(", "))
        })
    }
}

impl fmt::Display for PolicyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "fixed:{size}"),
            named => f.write_str(named.value().get_name()),
        }
    }
}

/// Lists the policies in `--help`, which a plain parsing function would not.
#[derive(Clone)]
pub struct PolicyParser;

impl TypedValueParser for PolicyParser {
    type Value = PolicyName;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<PolicyName, clap::Error> {
        PolicyName::parse.parse_ref(command, flag, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(PolicyName::values()))
    }
}
