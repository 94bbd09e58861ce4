//! Seeded series of the shapes that load takes.

use std::f64::consts::TAU;

use fastrand::Rng;

const LENGTH: usize = 2000;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// `shape` is given the step, a normal deviate, a uniform one, and a value that it may keep.
fn series(seed: u64, mut shape: impl FnMut(f64, f64, f64, &mut f64) -> f64) -> Vec<f64> {
    let mut rng = Rng::with_seed(seed);
    let mut kept = 0.0;
    (0..LENGTH)
        .map(|t| shape(t as f64, normal(&mut rng), rng.f64(), &mut kept).max(0.0))
        .collect()
}

fn when(condition: bool, value: f64) -> f64 {
    if condition { value } else { 0.0 }
}

pub fn cycle(seed: u64, period: f64) -> Vec<f64> {
    series(seed, |t, noise, _, _| {
        100.0 + 60.0 * (TAU * t / period).sin() + 3.0 * noise
    })
}

/// Silence, but for a batch job on 5 steps in every 200.
pub fn batches(seed: u64) -> Vec<f64> {
    series(seed, |t, noise, _, _| {
        when(t % 200.0 < 5.0, 1000.0 + 20.0 * noise)
    })
}

/// A cycle that gives way to steady load at step `end`.
pub fn cycle_until(seed: u64, end: f64) -> Vec<f64> {
    series(seed, |t, noise, _, _| {
        100.0 + when(t < end, 60.0 * (TAU * t / 24.0).sin()) + 3.0 * noise
    })
}

pub fn all(seed: u64) -> Vec<(&'static str, Vec<f64>)> {
    let level_shifts = |_, noise: f64, luck: f64, level: &mut f64| {
        if luck < 0.004 {
            *level = luck * 200_000.0;
        }
        100.0 + *level + 5.0 * noise
    };
    let random_walk = |_, noise: f64, _, level: &mut f64| {
        *level += noise;
        500.0 + *level
    };
    let noisy_walk = |_, noise: f64, luck: f64, level: &mut f64| {
        *level += 4.0 * (luck - 0.5);
        500.0 + *level + 5.0 * noise
    };
    let on_and_off = |_, noise: f64, luck: f64, on: &mut f64| {
        if luck < 0.02 {
            *on = 1.0 - *on;
        }
        *on * (100.0 + 10.0 * noise)
    };
    let pause = |t: f64, noise: f64, _, _: &mut f64| {
        when(!(100.0..1350.0).contains(&t), 100.0 + 10.0 * noise)
    };
    vec![
        ("noise", series(seed, |_, noise, _, _| 100.0 + 10.0 * noise)),
        (
            "heavy tails",
            series(seed, |_, noise, _, _| (1.5 * noise).exp()),
        ),
        (
            "rare arrivals",
            series(seed, |_, _, luck, _| when(luck < 0.05, 1.0)),
        ),
        (
            "spikes",
            series(seed, |_, noise, luck, _| {
                100.0 + 5.0 * noise + when(luck < 0.01, 2e3)
            }),
        ),
        (
            "one vast spike",
            series(seed, |t, noise, _, _| 100.0 + noise + when(t == 1e3, 1e9)),
        ),
        (
            "trend",
            series(seed, |t, noise, _, _| 50.0 + 0.2 * t + 5.0 * noise),
        ),
        (
            "growth",
            series(seed, |t, noise, _, _| {
                (t / 200.0).exp() * (1.0 + 0.05 * noise)
            }),
        ),
        (
            "collapse",
            series(seed, |t, noise, _, _| {
                (10.0 + noise) * (1.0 + when(t < 1e3, 1e6))
            }),
        ),
        (
            "wakes up",
            series(seed, |t, noise, _, _| {
                when(t > 1300.0, 100.0 + 10.0 * noise)
            }),
        ),
        (
            "one shift",
            series(seed, |t, noise, _, _| {
                100.0 + 5.0 * noise + when(t > 1600.0, 200.0)
            }),
        ),
        ("level shifts", series(seed, level_shifts)),
        ("random walk", series(seed, random_walk)),
        ("noisy walk", series(seed, noisy_walk)),
        ("on and off", series(seed, on_and_off)),
        ("cycle", cycle(seed, 37.3)),
        ("slow cycle", cycle(seed, 700.0)),
        ("long pause", series(seed, pause)),
    ]
}
