//! How forecasters are scored. The `forecast_scores` example shares this file with the tests.

use littlepool::forecast::Forecaster;

/// The mean absolute error on the last 30% of `series`, each value having been predicted `horizon`
/// steps before it was observed. Gaps are not scored.
pub fn score(forecaster: &mut dyn Forecaster, series: &[f64], horizon: usize) -> f64 {
    let scored_from = series.len() * 7 / 10;
    let (mut total, mut count) = (0.0, 0.0);
    for (step, &value) in series.iter().enumerate() {
        forecaster.observe(value);
        let forecast = forecaster.predict();
        if let Some(actual) = series
            .get(step + horizon)
            .filter(|actual| actual.is_finite())
            && step + horizon >= scored_from
        {
            total += (forecast - actual).abs();
            count += 1.0;
        }
    }
    total / count
}

/// The score of the best fixed moving average, exponential or simple, chosen in hindsight.
pub fn best_fixed_average(series: &[f64], horizon: usize) -> f64 {
    let weights = [0.001, 0.002, 0.005, 0.01, 0.02, 0.03].into_iter();
    let exponential = weights
        .chain((1..=20).map(|twentieths| f64::from(twentieths) / 20.0))
        .map(|weight| {
            score(
                &mut Exponential {
                    weight,
                    average: None,
                },
                series,
                horizon,
            )
        });
    let simple = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512].map(|length| {
        score(
            &mut Simple {
                length,
                totals: vec![0.0],
            },
            series,
            horizon,
        )
    });
    exponential.chain(simple).fold(f64::NAN, f64::min)
}

struct Exponential {
    weight: f64,
    average: Option<f64>,
}

impl Forecaster for Exponential {
    fn observe(&mut self, value: f64) {
        if value.is_finite() {
            let average = self.average.get_or_insert(value);
            *average += self.weight * (value - *average);
        }
    }

    fn predict(&self) -> f64 {
        self.average.unwrap_or(0.0)
    }
}

struct Simple {
    length: usize,
    /// The sum of the first n values, for each n.
    totals: Vec<f64>,
}

impl Forecaster for Simple {
    fn observe(&mut self, value: f64) {
        if value.is_finite() {
            self.totals.push(self.totals[self.totals.len() - 1] + value);
        }
    }

    fn predict(&self) -> f64 {
        let count = self.totals.len() - 1;
        let length = self.length.min(count);
        (self.totals[count] - self.totals[count - length]) / length.max(1) as f64
    }
}
