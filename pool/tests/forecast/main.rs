//! The forecasters' accuracy, and their behaviour on hostile input.
#![cfg(feature = "forecast")]

mod public_series;
mod scoring;
mod shapes;

use littlepool::forecast::{Auto, Autoregression, Forecaster, Lstm, MovingAverage};
use scoring::{best_fixed_average, score};

fn every_model(horizon: usize) -> [Box<dyn Forecaster + Send>; 4] {
    [
        Box::new(MovingAverage::new(horizon)),
        Box::new(Autoregression::new(horizon)),
        Box::new(Lstm::new(horizon)),
        Box::new(Auto::new(horizon)),
    ]
}

/// A forecaster's error as a multiple of the best fixed moving average's.
fn ratio(mut forecaster: impl Forecaster, series: &[f64], horizon: usize) -> f64 {
    score(&mut forecaster, series, horizon) / best_fixed_average(series, horizon)
}

#[test]
fn the_moving_average_keeps_up_with_the_best_fixed_one() {
    for (seed, horizon) in [(100, 1), (101, 1), (100, 10), (101, 10)] {
        for (name, series) in shapes::all(seed) {
            let ratio = ratio(MovingAverage::new(horizon), &series, horizon);
            assert!(ratio <= 1.15, "{name}, {horizon} ahead: {ratio}");
        }
    }
}

#[test]
fn auto_keeps_up_with_the_best_fixed_average() {
    // Each shape gets one of the horizons, since the LSTM is slow in an unoptimised build.
    let horizons = [1, 10].into_iter().cycle();
    for ((name, series), horizon) in shapes::all(102).into_iter().zip(horizons) {
        let ratio = ratio(Auto::new(horizon), &series, horizon);
        assert!(ratio <= 1.15, "{name}, {horizon} ahead: {ratio}");
    }
}

#[test]
fn the_learning_models_foresee_a_cycle_with_gaps() {
    let mut series = shapes::cycle(1, 37.3);
    series
        .iter_mut()
        .step_by(41)
        .for_each(|value| *value = f64::NAN);
    assert!(ratio(Autoregression::new(10), &series, 10) < 0.25);
    assert!(ratio(Lstm::with_seed(10, 7), &series, 10) < 0.25);
}

#[test]
fn a_regular_batch_is_foreseen_from_silence() {
    let ratio = ratio(Auto::new(10), &shapes::batches(1), 10);
    assert!(ratio < 0.25, "{ratio}");
}

#[test]
fn auto_drops_a_model_soon_after_its_pattern_ends() {
    let series = shapes::cycle_until(1, 1000.0);
    let mut auto = Auto::new(10);
    series[..1000].iter().for_each(|&value| auto.observe(value));
    assert_ne!(auto.model(), "moving_average");
    series[1000..1080]
        .iter()
        .for_each(|&value| auto.observe(value));
    assert_eq!(auto.model(), "moving_average");
}

#[test]
fn forecasts_repeat_exactly_at_any_scale() {
    let series = &shapes::cycle(2, 20.0)[..400];
    let forecasts = |scale: f64| {
        every_model(3).map(|mut model| {
            series.iter().for_each(|value| model.observe(value * scale));
            model.predict() / scale
        })
    };
    let expected = forecasts(1.0);
    assert_eq!(forecasts(2f64.powi(-600)), expected);
    assert_eq!(forecasts(2f64.powi(600)), expected);
}

#[test]
fn constant_input_is_forecast_exactly() {
    for value in [0.0, 0.1, 120.0, 1e200] {
        for mut model in every_model(5) {
            assert_eq!(model.predict(), 0.0);
            model.observe(f64::NAN);
            for _ in 0..200 {
                model.observe(value);
                assert_eq!(model.predict(), value);
            }
        }
    }
}

#[test]
fn hostile_input_never_gives_a_bad_forecast() {
    let values = [
        0.0,
        -1.0,
        5e-324,
        1e-300,
        1.0,
        1e9,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    for horizon in [0, 7, usize::MAX] {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut models = every_model(horizon);
        for _ in 0..40 {
            let value = rng.choice(values).unwrap();
            for _ in 0..rng.choice([1, 1, 1, 2, 5, 110]).unwrap() {
                for model in &mut models {
                    model.observe(value);
                    let forecast = model.predict();
                    assert!(
                        forecast.is_finite() && forecast >= 0.0,
                        "{forecast} after {value}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_models_still_learn_after_hostile_input() {
    let mut series = [f64::MAX, 0.0, f64::NAN, 5e-324, -1.0].repeat(20);
    series.extend(shapes::cycle(4, 37.3));
    let baseline = best_fixed_average(&series[100..], 10);
    assert!(score(&mut Autoregression::new(10), &series, 10) < 0.5 * baseline);
    assert!(score(&mut Lstm::new(10), &series, 10) < 0.5 * baseline);
}

#[test]
fn the_reported_error_is_that_of_the_forecasts_given() {
    let series = &shapes::cycle(5, 20.0)[..60];
    let mut auto = Auto::new(4);
    let mut forecasts = vec![];
    for &value in series {
        auto.observe(value);
        forecasts.push(auto.predict());
    }
    let errors = forecasts
        .iter()
        .zip(&series[4..])
        .map(|(forecast, actual)| forecast - actual);
    let expected = errors.map(f64::abs).sum::<f64>() / 56.0;
    assert!(
        (auto.error() - expected).abs() < 1e-9,
        "{} is not {expected}",
        auto.error()
    );
}
