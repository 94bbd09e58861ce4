use std::time::Duration;

use fastrand::Rng;

use super::ms;
use crate::admission::BreakerState::{Closed, HalfOpen, Open};
use crate::admission::Ending::{self, Cancelled, Failed, Succeeded};
use crate::admission::{Breaker, CircuitBreaker};

const SLOW: Duration = ms(51);

fn settings() -> CircuitBreaker {
    CircuitBreaker::new()
        .slow_tasks(ms(50), 0.6)
        .window(ms(1_000))
        .min_tasks(10)
        .open_time(ms(500))
        .probes(2)
}

/// A breaker that opened at 100 ms, and so probes from 600 ms.
fn tripped() -> Breaker {
    let mut breaker = Breaker::new(&settings());
    for _ in 0..10 {
        breaker.record(ms(100), ms(99), ms(1), Failed);
    }
    breaker
}

fn offer(breaker: &mut Breaker, now: Duration) -> Result<(), Duration> {
    breaker.check(now).map(|()| breaker.admitted(now))
}

#[test]
fn it_opens_exactly_when_a_share_is_reached_within_the_window() {
    let mut trips = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (failing, slowing) = (0.5 * rng.f64(), 0.6 * rng.f64());
        let mut breaker = Breaker::new(&settings());
        let mut outcomes = vec![];
        let mut now = 0;
        while breaker.state(ms(now)) == Closed && outcomes.len() < 200 {
            now += if rng.u8(..50) == 0 {
                rng.u64(..2_000)
            } else {
                rng.u64(..100)
            };
            breaker.record(ms(now), ms(now), ms(1), Cancelled);
            let (failed, slow) = (rng.f64() < failing, rng.f64() < slowing);
            let ending = if failed { Failed } else { Succeeded };
            breaker.record(ms(now), ms(now), if slow { SLOW } else { ms(50) }, ending);

            outcomes.push((now, failed, slow));
            let recent = || {
                outcomes
                    .iter()
                    .filter(|outcome| now / 100 - outcome.0 / 100 < 10)
            };
            let ended = recent().count();
            let failed = recent().filter(|outcome| outcome.1).count();
            let slow = recent().filter(|outcome| outcome.2).count();
            let opens = ended >= 10 && (2 * failed >= ended || 10 * slow >= 6 * ended);
            assert_eq!(
                breaker.state(ms(now)) == Open,
                opens,
                "seed {seed} at {now} ms"
            );
            trips += u32::from(opens);
        }
    }
    assert!((20..180).contains(&trips), "{trips}");
}

#[test]
fn it_refuses_while_open_then_closes_on_good_probes() {
    let mut breaker = tripped();
    assert_eq!(offer(&mut breaker, ms(150)), Err(ms(450)));
    assert_eq!(
        [ms(599), ms(600)].map(|now| breaker.state(now)),
        [Open, HalfOpen]
    );
    assert!(
        (0..10).all(|_| breaker.check(ms(600)).is_ok()),
        "a check takes no place"
    );
    assert_eq!(
        [(); 3].map(|()| offer(&mut breaker, ms(600))),
        [Ok(()), Ok(()), Err(ms(500))]
    );
    breaker.record(ms(610), ms(600), ms(1), Succeeded);
    assert!(breaker.check(ms(610)).is_err());
    // This probe read its clock just before the breaker's was read.
    breaker.record(ms(611), ms(599), ms(1), Succeeded);
    assert_eq!(breaker.state(ms(611)), Closed);
    breaker.record(ms(612), ms(611), ms(1), Failed);
    assert_eq!(breaker.state(ms(612)), Closed, "old failures are forgotten");
}

#[test]
fn one_bad_probe_opens_it_again() {
    for (service_time, ending) in [(ms(1), Failed), (SLOW, Succeeded), (SLOW, Cancelled)] {
        let mut breaker = tripped();
        offer(&mut breaker, ms(600)).unwrap();
        breaker.record(ms(700), ms(600), service_time, ending);
        assert_eq!(breaker.check(ms(700)), Err(ms(500)));
    }
}

#[test]
fn stragglers_from_before_the_trip_decide_nothing() {
    for ending in [Succeeded, Failed, Cancelled] {
        let mut breaker = tripped();
        (0..2).for_each(|_| offer(&mut breaker, ms(600)).unwrap());
        (0..20).for_each(|_| breaker.record(ms(601), ms(100), ms(1), ending));
        assert_eq!(breaker.state(ms(601)), HalfOpen);
        assert!(breaker.check(ms(601)).is_err());
        (0..2).for_each(|_| breaker.record(ms(602), ms(600), ms(1), Succeeded));
        (0..20).for_each(|_| breaker.record(ms(603), ms(100), ms(1), ending));
        assert_eq!(breaker.state(ms(603)), Closed);
    }
}

#[test]
fn cancelled_and_endless_probes_make_way() {
    let mut breaker = tripped();
    (0..2).for_each(|_| offer(&mut breaker, ms(600)).unwrap());
    breaker.record(ms(650), ms(600), ms(0), Cancelled);
    assert_eq!(
        [(); 2].map(|()| offer(&mut breaker, ms(650))),
        [Ok(()), Err(ms(500))]
    );
    assert_eq!(offer(&mut breaker, ms(1_150)), Ok(()));
    (0..2).for_each(|_| breaker.record(ms(1_200), ms(650), ms(1), Succeeded));
    assert_eq!(breaker.state(ms(1_200)), Closed, "late verdicts count");
}

#[test]
fn any_history_ends_closed_once_tasks_succeed() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut breaker = tripped();
        let mut running = vec![];
        let mut now = ms(100);
        for _ in 0..rng.u32(..300) {
            now = now + ms(rng.u64(..100)) - ms(2);
            match offer(&mut breaker, now) {
                Ok(()) => running.push(now),
                Err(retry) => assert_eq!(breaker.clone().check(now + retry), Ok(())),
            }
            if rng.bool() && !running.is_empty() {
                let accepted_at = running.swap_remove(rng.usize(..running.len()));
                let ending: Ending = rng.choice([Succeeded, Failed, Cancelled]).unwrap();
                breaker.record(now, accepted_at, ms(1), ending);
            }
        }
        now += ms(1_000);
        for _ in 0..2 {
            offer(&mut breaker, now).unwrap();
            breaker.record(now, now, ms(1), Succeeded);
        }
        assert_eq!(breaker.state(now), Closed, "seed {seed}");
    }
}

#[test]
fn extreme_times_saturate() {
    for span in [Duration::from_nanos(1), Duration::MAX] {
        let mut breaker = Breaker::new(&settings().min_tasks(1).window(span).open_time(span));
        let now = Duration::MAX - ms(1);
        breaker.record(now, now, Duration::MAX, Failed);
        assert_eq!(breaker.check(now), Err(span.min(ms(1))));
    }
}
