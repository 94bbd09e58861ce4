//! Scores each forecaster on a series, to show whether forecasting it would help.
//!
//! The series comes on standard input, one number a line, with `NaN` for a missing step. Blank
//! lines are skipped. The arguments are the horizons, 1 and 10 by default. For a CSV file with a header:
//!
//! ```sh
//! tail -n +2 counts.csv | cut -d, -f2 | cargo run --release -p littlepool --features forecast --example forecast_scores
//! ```

#[path = "../tests/forecast/scoring.rs"]
mod scoring;

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use littlepool::forecast::{Auto, Autoregression, Forecaster, Lstm, MovingAverage};

fn main() -> Result<()> {
    let horizons = horizons()?;
    let series = series()?;
    for horizon in horizons {
        let count = series.len();
        ensure!(
            horizon <= count / 2,
            "{count} values are too few to score a horizon of {horizon}"
        );
        let baseline = scoring::best_fixed_average(&series, horizon);
        ensure!(
            baseline.is_finite(),
            "the last 30% of the series has no values to score"
        );

        println!("horizon {horizon:<16} mean error   vs best   µs a step");
        println!("  {:<20} {baseline:>12.3}", "best fixed average");
        let models: [(&str, &mut dyn Forecaster); 4] = [
            ("moving_average", &mut MovingAverage::new(horizon)),
            ("autoregression", &mut Autoregression::new(horizon)),
            ("lstm", &mut Lstm::new(horizon)),
            ("auto", &mut Auto::new(horizon)),
        ];
        for (name, model) in models {
            let start = Instant::now();
            let error = scoring::score(model, &series, horizon);
            let micros = start.elapsed().as_secs_f64() * 1e6 / count as f64;
            let change = if error == baseline {
                0.0
            } else {
                100.0 * (error / baseline - 1.0)
            };
            println!("  {name:<20} {error:>12.3} {change:>+8.1}% {micros:>11.1}");
        }
    }
    Ok(())
}

fn horizons() -> Result<Vec<usize>> {
    let parse = |argument: std::ffi::OsString| {
        let horizon = argument.to_string_lossy().parse().map(NonZeroUsize::get);
        horizon.with_context(|| {
            format!("{argument:?} is not a horizon; the series goes on standard input")
        })
    };
    let horizons = std::env::args_os()
        .skip(1)
        .map(parse)
        .collect::<Result<Vec<_>>>()?;
    Ok(if horizons.is_empty() {
        vec![1, 10]
    } else {
        horizons
    })
}

fn series() -> Result<Vec<f64>> {
    let text = std::io::read_to_string(std::io::stdin()).context("cannot read standard input")?;
    let lines = text
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    lines
        .map(|(line, number)| {
            line.parse()
                .with_context(|| format!("line {number} is {line:?}, not one number"))
        })
        .collect()
}
