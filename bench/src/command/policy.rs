//! The ways of sizing a pool that can be named on the command line.

use std::ops::RangeInclusive;
use std::time::Duration;

use clap::ValueEnum;
use littlepool::sizing::{Little, Predictive, WaitProbability};
use littlepool::unstable::Settings;

use crate::flags;
use crate::sim::{Contender, FixedSizes};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The pool")]
pub struct PoolArgs {
    /// How the pool is sized
    #[arg(
        long,
        value_name = "NAME",
        default_value = "erlang",
        ignore_case = true
    )]
    pub policy: PolicyName,
    /// The fewest and the most workers, or one number for a fixed pool
    #[arg(long, value_name = "MIN..MAX", default_value = "1..512", value_parser = flags::workers)]
    workers: RangeInclusive<usize>,
    /// How long a worker takes to start, such as 1s; --speed does not divide it
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    pub warmup: Option<Duration>,
    /// How long a surplus worker is kept [default: the pool's own choice]
    #[arg(long, value_name = "TIME", value_parser = flags::time)]
    keep_alive: Option<Duration>,
}

impl PoolArgs {
    pub fn settings(&self, wait_target: Duration) -> Settings {
        let (min, max) = self.workers.clone().into_inner();
        Settings {
            min,
            max,
            wait_target,
            keep_alive: self.keep_alive,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum PolicyName {
    /// The default: the fewest M/M/s servers that meet the target
    #[value(alias = "default")]
    Erlang,
    /// Arrival rate × service time, with headroom
    Little,
    /// Keeps the M/M/s probability of waiting under one half
    WaitProbability,
    /// Staffs for the load forecast one --warmup ahead
    Predictive,
    /// A fixed pool, sized for the mean load
    FixedMean,
    /// A fixed pool, sized for the peak load
    FixedPeak,
    /// A thread whenever none is free, kept for 10 s: tokio's spawn_blocking
    #[value(alias = "tokio")]
    OnDemand,
}

impl PolicyName {
    pub fn name(self) -> String {
        self.to_possible_value()
            .map_or_else(String::new, |value| value.get_name().to_owned())
    }

    /// `sizes` takes a pass over the load, so it is called only for a fixed pool.
    pub fn contender(self, sizes: impl FnOnce() -> FixedSizes) -> Contender {
        match self {
            Self::Erlang => Contender::Sized(None),
            Self::Little => Contender::Sized(Some(Box::new(Little::new()))),
            Self::WaitProbability => Contender::Sized(Some(Box::new(WaitProbability::new()))),
            Self::Predictive => Contender::Sized(Some(Box::new(Predictive::new()))),
            Self::FixedMean => Contender::Fixed(sizes().mean),
            Self::FixedPeak => Contender::Fixed(sizes().peak),
            Self::OnDemand => Contender::OnDemand,
        }
    }
}
