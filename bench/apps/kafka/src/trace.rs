//! A series of counts, played as Poisson arrivals.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

/// See `data/NOTICE` for its source and licence.
const TAXI: &str = include_str!("../data/taxi.txt");
/// For each pool. The mock cluster must keep them all until the audit.
const MOST_MESSAGES: f64 = 5e5;

pub struct Trace {
    /// Messages a second, in each step.
    rates: Vec<f64>,
    step: Duration,
}

impl Trace {
    pub fn load(file: Option<&Path>, mean_rate: f64, step: Duration) -> Result<Self> {
        let Some(file) = file else {
            return Self::parse(TAXI, mean_rate, step);
        };
        let load = || Self::parse(&std::fs::read_to_string(file)?, mean_rate, step);
        load().with_context(|| format!("cannot play {}", file.display()))
    }

    fn parse(text: &str, mean_rate: f64, step: Duration) -> Result<Self> {
        let mut counts = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() {
                let count = line.parse().ok().filter(|it| (0.0..1e18).contains(it));
                counts.push(count.with_context(|| {
                    format!("line {number} must be one count, from 0 up, and is {line:?}")
                })?);
            }
        }
        let (total, steps) = (counts.iter().sum::<f64>(), counts.len() as f64);
        ensure!(total > 0.0, "the trace has no count above 0");
        let messages = mean_rate * steps * step.as_secs_f64();
        ensure!(
            (1.0..=MOST_MESSAGES).contains(&messages),
            "the rate and the step give {messages:.0} messages, and there must be 1 to {MOST_MESSAGES}"
        );
        let rates = counts.iter().map(|count| count / total * steps * mean_rate);
        let rates = rates.collect();
        Ok(Self { rates, step })
    }

    pub fn length(&self) -> Duration {
        self.step.mul_f64(self.rates.len() as f64)
    }

    pub fn peak_rate(&self) -> f64 {
        self.rates.iter().copied().fold(0.0, f64::max)
    }

    /// Times from the start, in order, and the same in every run.
    pub fn arrivals(&self) -> impl Iterator<Item = Duration> {
        let (mut rng, step) = (fastrand::Rng::with_seed(1), self.step.as_secs_f64());
        (0_u32..).zip(&self.rates).flat_map(move |(index, rate)| {
            let (mut rng, mut time) = (rng.fork(), 0.0);
            std::iter::from_fn(move || {
                time -= (1.0 - rng.f64()).ln() / rate.abs();
                (time < step).then(|| Duration::from_secs_f64(f64::from(index) * step + time))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn arrivals_follow_the_counts_at_the_mean_rate() {
        let trace = Trace::parse("1\r\n\r\n0\r\n 2 \r\n", 10_000.0, SECOND).unwrap();
        assert!(trace.arrivals().is_sorted());
        for (second, expected) in [(0, 10_000), (1, 0), (2, 20_000)] {
            let count = trace.arrivals().filter(|at| at.as_secs() == second).count();
            assert!(count.abs_diff(expected) <= expected / 20, "{count}");
        }
    }

    #[test]
    fn a_bad_trace_is_refused_with_its_cause() {
        for (text, step, cause) in [
            ("1\nvalue", SECOND, "line 2"),
            ("-1", SECOND, "line 1"),
            ("NaN", SECOND, "line 1"),
            ("", SECOND, "no count"),
            ("1", Duration::ZERO, "0 messages"),
            ("1", Duration::MAX, "there must be"),
        ] {
            let error = Trace::parse(text, 10.0, step).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
