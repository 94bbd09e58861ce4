use std::time::Duration;

use fastrand::Rng;

use super::ms;
use crate::admission::limiter::TIMER_SLACK;
use crate::admission::sliding_log::SLICES;
use crate::admission::{Limiter, RateLimit};

const NANO: Duration = Duration::from_nanos(1);
const WINDOW: Duration = ms(640);

/// Times and costs: bursts, with pauses both shorter and longer than a window.
fn traffic(seed: u64) -> Vec<(Duration, u64)> {
    let mut rng = Rng::with_seed(seed);
    let mut now = Duration::ZERO;
    let mut next = || {
        now += match rng.u32(..100) {
            0 => ms(rng.u64(..2_000)),
            1..40 => Duration::ZERO,
            _ => Duration::from_micros(rng.u64(..20_000)),
        };
        (now, rng.u64(1..6))
    };
    (0..600).map(|_| next()).collect()
}

fn offer(limiter: &mut Limiter, now: Duration, cost: u64) -> bool {
    limiter
        .check(now, cost)
        .map(|()| limiter.take(now, cost))
        .is_ok()
}

fn refusing_limits() -> [RateLimit; 4] {
    [
        RateLimit::fixed_window(40, WINDOW),
        RateLimit::sliding_window(40, WINDOW),
        RateLimit::sliding_window(150, WINDOW),
        RateLimit::token_bucket(77.7, 40),
    ]
}

#[test]
fn a_fixed_window_accepts_its_limit_and_no_more() {
    for seed in 0..20 {
        let mut limiter = Limiter::new(&RateLimit::fixed_window(40, WINDOW), ms(0));
        let mut taken: Vec<(Duration, u64)> = vec![];
        for (now, cost) in traffic(seed) {
            if taken
                .first()
                .is_some_and(|&(opened, _)| now - opened >= WINDOW)
            {
                taken.clear();
            }
            let fits = taken.iter().map(|task| task.1).sum::<u64>() + cost <= 40;
            assert_eq!(
                offer(&mut limiter, now, cost),
                fits,
                "seed {seed} at {now:?}"
            );
            taken.extend(fits.then_some((now, cost)));
        }
    }
}

#[test]
fn a_sliding_window_never_exceeds_its_limit_and_refuses_only_when_full() {
    for (limit, slack) in [(64, ms(0)), (150, WINDOW / SLICES)] {
        for seed in 0..20 {
            let mut limiter = Limiter::new(&RateLimit::sliding_window(limit, WINDOW), ms(0));
            let mut taken: Vec<(Duration, u64)> = vec![];
            for (now, cost) in traffic(seed) {
                let used = |span| -> u64 {
                    taken
                        .iter()
                        .filter(|task| now - task.0 < span)
                        .map(|task| task.1)
                        .sum()
                };
                if offer(&mut limiter, now, cost) {
                    assert!(used(WINDOW) + cost <= limit, "seed {seed} at {now:?}");
                    taken.push((now, cost));
                } else {
                    assert!(
                        used(WINDOW + slack) + cost > limit,
                        "seed {seed} at {now:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_token_bucket_accepts_just_what_keeps_every_span_within_burst_plus_rate() {
    for seed in 0..20 {
        let mut limiter = Limiter::new(&RateLimit::token_bucket(77.7, 40), ms(0));
        let mut taken: Vec<(Duration, u64)> = vec![];
        for (now, cost) in traffic(seed) {
            let (mut total, mut excess) = (cost, cost as f64 - 40.0);
            for &(at, earlier) in taken.iter().rev() {
                total += earlier;
                excess = excess.max(total as f64 - 40.0 - 77.7 * (now - at).as_secs_f64());
            }
            if offer(&mut limiter, now, cost) {
                assert!(excess < 1e-6, "seed {seed} at {now:?}");
                taken.push((now, cost));
            } else {
                assert!(excess > 0.0, "seed {seed} at {now:?}");
            }
        }
    }
}

#[test]
fn a_refusal_names_the_first_moment_at_which_a_retry_passes() {
    for limit in refusing_limits() {
        let mut limiter = Limiter::new(&limit, ms(0));
        let mut refusals = 0;
        for (now, cost) in traffic(1) {
            if let Err(retry) = limiter.check(now, cost) {
                let at = now + retry.unwrap();
                assert_eq!(limiter.check(at, cost), Ok(()));
                assert_eq!(limiter.check(at - NANO, cost), Err(Some(NANO)));
                refusals += 1;
            }
            offer(&mut limiter, now, cost);
        }
        assert!(refusals > 0, "{limit:?}");
        assert_eq!(limiter.check(ms(1_000_000), 151), Err(None));
    }
}

#[test]
fn forgetting_a_rested_limiter_changes_nothing() {
    for limit in refusing_limits()
        .into_iter()
        .chain([RateLimit::leaky_bucket(900.0)])
    {
        let mut limiters = [(); 2].map(|()| Limiter::new(&limit, ms(0)));
        let mut rests = 0;
        for (now, cost) in traffic(2) {
            if limiters[1].is_rested(now) {
                limiters[1] = Limiter::new(&limit, now);
                rests += 1;
            }
            let [kept, forgotten] = limiters.each_mut().map(|limiter| {
                let verdict = limiter.check(now, cost);
                offer(limiter, now, cost);
                limiter.started(now, cost);
                (verdict, limiter.next_start())
            });
            assert_eq!(kept, forgotten, "{limit:?} at {now:?}");
        }
        assert!(rests > 1, "{limit:?}");
    }
}

#[test]
fn a_clock_that_steps_back_earns_nothing() {
    for limit in refusing_limits() {
        let mut limiter = Limiter::new(&limit, ms(1_000));
        let mut accept = |now| (0..200).filter(|_| offer(&mut limiter, now, 1)).count();
        assert!(accept(ms(999)) >= 40);
        assert_eq!(
            [accept(ms(1_000)), accept(ms(0)), accept(ms(1_000))],
            [0; 3]
        );
    }
}

#[test]
fn a_leaky_bucket_holds_its_rate_under_a_late_timer() {
    let mut rng = Rng::with_seed(3);
    for per_second in [10.0, 1_000.0, 200_000.0] {
        let mut limiter = Limiter::new(&RateLimit::leaky_bucket(per_second), ms(0));
        let (mut now, mut total) = (ms(0), 0);
        for _ in 0..5_000 {
            if limiter.next_start() > now {
                now = limiter.next_start() + Duration::from_micros(rng.u64(..1_000));
            }
            let due = Duration::from_secs_f64(total as f64 / per_second);
            assert!(
                now + NANO >= due && now <= due + TIMER_SLACK,
                "{now:?} is not {due:?}"
            );
            let cost = rng.u64(1..4);
            assert!(offer(&mut limiter, now, cost));
            limiter.started(now, cost);
            total += cost;
        }
    }
}

#[test]
fn a_leaky_bucket_saves_no_credit() {
    let mut limiter = Limiter::new(&RateLimit::leaky_bucket(100.0), ms(0));
    limiter.started(ms(500), 1);
    assert_eq!(limiter.next_start(), ms(510));
    limiter.started(ms(530), 1);
    assert_eq!(limiter.next_start(), ms(540) - TIMER_SLACK);
    limiter.started(ms(9_000), 3);
    assert_eq!(limiter.next_start(), ms(9_030));
}

#[test]
fn extreme_limits_saturate() {
    let limits = [
        RateLimit::fixed_window(u64::MAX, Duration::MAX),
        RateLimit::sliding_window(u64::MAX, Duration::MAX),
        RateLimit::sliding_window(u64::MAX, NANO),
        RateLimit::token_bucket(5e-324, u64::MAX),
        RateLimit::token_bucket(f64::MAX, u64::MAX),
    ];
    for limit in limits {
        let mut limiter = Limiter::new(&limit, ms(0));
        assert!(offer(&mut limiter, ms(1), u64::MAX), "{limit:?}");
        assert!(offer(&mut limiter, ms(1), 0), "{limit:?}");
        assert!(!offer(&mut limiter, ms(1), u64::MAX), "{limit:?}");
        assert!(offer(&mut limiter, Duration::MAX, u64::MAX), "{limit:?}");
    }
    let mut limiter = Limiter::new(&RateLimit::leaky_bucket(5e-324), ms(0));
    limiter.started(Duration::MAX, u64::MAX);
    assert_eq!(limiter.next_start(), Duration::MAX);
}
