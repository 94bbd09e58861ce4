//! From rows to tasks.

use super::*;
use crate::load::Arrival;
use crate::trace::Playback;

fn playback() -> Playback {
    let (window, service) = (Duration::ZERO..Duration::MAX, Duration::from_millis(20));
    Playback {
        window,
        speed: 1.0,
        scale: 1.0,
        length_scale: 1.0,
        service,
        seed: 1,
    }
}

#[test]
fn a_count_arrives_exactly_and_evenly_within_its_interval() {
    let counts = trace(
        "t,n\n0,3000\n0,1000\n10,0\n20,2000\n",
        "--time t --time-unit s --count n",
    );
    let arrivals: Vec<_> = counts.schedule(&playback()).load().arrivals.collect();
    let before = |seconds| arrivals.partition_point(|arrival| arrival.at.as_secs() < seconds);
    assert!(arrivals.is_sorted_by_key(|arrival| arrival.at));
    assert_eq!([before(10), before(20), before(30)], [4_000, 4_000, 6_000]);
    assert!(before(5).abs_diff(2_000) < 120, "{}", before(5));
    let work: Duration = arrivals.iter().map(|arrival| arrival.work.length()).sum();
    assert!(work.as_secs().abs_diff(120) < 6, "{work:?}");
}

#[test]
fn speed_divides_the_traces_own_times_but_not_the_service_time() {
    let play = |flags, speed| {
        let schedule = trace("t,d\n0,1.0\n8s,2\n", flags).schedule(&Playback {
            speed,
            ..playback()
        });
        let last = schedule.load().arrivals.last().unwrap();
        (last.at.as_millis(), last.work.length().as_millis())
    };
    assert_eq!(play("--time t --duration d", 4.0), (2_000, 500));
    assert_eq!(play("--time t", 4.0), (2_000, play("--time t", 1.0).1));
}

#[test]
fn a_small_scale_thins_the_chosen_rows() {
    let rows: String = (0..1_000).map(|second| format!("{second}s\n")).collect();
    let window = Duration::from_secs(100)..Duration::from_secs(600);
    let schedule = trace(&format!("t\n{rows}"), "--time t").schedule(&Playback {
        scale: 0.1,
        window,
        ..playback()
    });
    assert_eq!((schedule.tasks(), schedule.span().as_secs()), (50, 499));
}

fn scaled(times: impl Iterator<Item = f64>, scale: f64) -> Vec<Arrival> {
    let rows: String = times
        .enumerate()
        .map(|(row, at)| format!("{at:.6},{}\n", 1 + row % 7))
        .collect();
    let trace = trace(
        &format!("t,d_ms\n{rows}"),
        "--time t --time-unit s --duration d_ms --no-spread",
    );
    let schedule = trace.schedule(&Playback {
        scale,
        ..playback()
    });
    let arrivals: Vec<_> = schedule.load().arrivals.collect();
    assert_eq!(arrivals.len() as u64, schedule.tasks());
    assert!(arrivals.is_sorted_by_key(|arrival| arrival.at));
    assert!(arrivals.last().unwrap().at <= schedule.span());
    arrivals
}

#[test]
fn copies_of_a_task_never_arrive_at_one_instant() {
    for (rows, scale) in [(2, 2.0), (30, 1_000.0), (2_000, 1.5), (2_000, 10.0)] {
        let arrivals = scaled((0..rows).map(|row| f64::from(row) / 100.0), scale);
        assert_eq!(arrivals.len() as f64, f64::from(rows) * scale);
        assert!(
            arrivals.windows(2).all(|pair| pair[0].at < pair[1].at),
            "{scale}"
        );
    }
}

#[test]
fn a_poisson_trace_at_a_larger_scale_is_poisson_at_that_rate() {
    for scale in [2.0, 2.5, 10.0] {
        let (mut rng, mut at) = (fastrand::Rng::with_seed(3), 0.0);
        let times = (0..10_000).map(|_| {
            at -= (1.0 - rng.f64()).ln() / 100.0;
            at
        });
        let mut counts = [0.0; 4_000];
        for arrival in scaled(times, scale) {
            // Steps of 20 ms, from 10 s to 90 s.
            let step = (arrival.at.as_millis() as usize / 20).wrapping_sub(500);
            counts
                .get_mut(step)
                .into_iter()
                .for_each(|count| *count += 1.0);
        }
        let mean = counts.iter().sum::<f64>() / 4_000.0;
        let variance = counts
            .iter()
            .map(|count| (count - mean).powi(2))
            .sum::<f64>()
            / 4_000.0;
        assert!((mean / (2.0 * scale) - 1.0).abs() < 0.05, "{scale}: {mean}");
        assert!((variance / mean - 1.0).abs() < 0.2, "{scale}: {variance}");
    }
}

#[test]
fn each_copy_keeps_the_traces_bursts_and_lengths() {
    let arrivals = scaled((0..700).map(|row| f64::from(row / 7 * 3)), 4.0);
    for burst in arrivals.chunk_by(|a, b| a.at == b.at) {
        let lengths = burst.iter().map(|task| task.work.length().as_millis());
        assert!(lengths.eq(1..=7), "{burst:?}");
    }
}

#[test]
fn rows_are_spread_by_the_seed_and_not_by_their_order() {
    let play = |rows: &str, seed| -> Vec<_> {
        let trace = trace(&format!("t_s,d_s\n{rows}"), "--time t_s --duration d_s");
        trace
            .schedule(&Playback { seed, ..playback() })
            .load()
            .arrivals
            .collect()
    };
    let arrivals = play("7,1\n7,2\n7,3\n9,4\n", 1);
    assert!(arrivals.windows(2).all(|pair| pair[0].at < pair[1].at));
    assert!(arrivals[2].at.as_secs() < 1 && arrivals[3].at.as_secs() >= 1);
    assert_eq!(arrivals, play("9,4\n7,3\n7,1\n7,2\n", 1));
    assert_ne!(arrivals, play("7,1\n7,2\n7,3\n9,4\n", 2));
}
