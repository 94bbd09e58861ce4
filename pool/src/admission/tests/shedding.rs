use std::time::Duration;

use fastrand::Rng;

use super::ms;
use crate::admission::{Codel, Shedding};

const TARGET: Duration = ms(5);
const INTERVAL: Duration = ms(100);

struct Fate {
    arrived: Duration,
    waited: Duration,
    shed: bool,
}

/// Serves `arrivals` in order on `workers`, each task taking `service`.
fn serve(arrivals: &[Duration], workers: usize, service: Duration) -> Vec<Fate> {
    let mut codel = Codel::new(&Shedding::new(TARGET, INTERVAL));
    let mut free_at = vec![Duration::ZERO; workers];
    let mut fates = vec![];
    for (index, &arrived) in arrivals.iter().enumerate() {
        let worker = free_at.iter_mut().min().unwrap();
        let now = arrived.max(*worker);
        let waited = now - arrived;
        let shed = codel.should_shed(now, waited);
        if !shed {
            *worker = now + service;
        }
        if arrivals.get(index + 1).is_none_or(|&next| next > now) {
            codel.emptied();
        }
        fates.push(Fate {
            arrived,
            waited,
            shed,
        });
    }
    fates
}

fn poisson(per_second: f64, length: Duration) -> Vec<Duration> {
    let mut rng = Rng::with_seed(4);
    let gap =
        |now: &Duration| Some(*now + Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / per_second));
    std::iter::successors(Some(ms(0)), gap)
        .take_while(|&at| at < length)
        .collect()
}

/// Bursts of `size` tasks, `period` apart.
fn bursts(from: Duration, period: Duration, size: usize) -> impl Iterator<Item = Duration> {
    (0..40).flat_map(move |burst| std::iter::repeat_n(from + period * burst, size))
}

#[test]
fn lasting_overload_is_served_at_the_target_with_busy_workers() {
    for (workers, service) in [(1, ms(1)), (1, ms(10)), (4, ms(10)), (64, ms(50))] {
        let capacity = workers as f64 / service.as_secs_f64();
        let fates = serve(&poisson(3.0 * capacity, ms(10_000)), workers, service);
        let served: Vec<_> = fates.iter().filter(|fate| !fate.shed).collect();
        assert!(
            served.len() as f64 > 0.9 * 10.0 * capacity,
            "{workers} x {service:?}"
        );
        assert!(served.iter().all(|fate| fate.waited < 2 * INTERVAL));
        let late = served
            .iter()
            .filter(|fate| fate.arrived > ms(500) && fate.waited > TARGET);
        assert!(late.count() < served.len() / 100, "{workers} x {service:?}");
    }
}

#[test]
fn tasks_longer_than_the_interval_do_not_let_the_queue_grow() {
    let fates = serve(&poisson(6.0, ms(600_000)), 1, ms(500));
    assert!(fates.iter().all(|fate| fate.waited <= ms(1_000)));
}

#[test]
fn bursts_that_clear_within_the_interval_lose_nothing() {
    let arrivals: Vec<_> = bursts(ms(0), ms(101), 100).collect();
    assert!(serve(&arrivals, 1, ms(1)).iter().all(|fate| !fate.shed));
}

#[test]
fn bursts_pass_again_soon_after_an_overload() {
    for (period, size) in [(ms(20), 15), (ms(50), 30), (ms(1_000), 90)] {
        let mut arrivals = poisson(3_000.0, ms(1_000));
        arrivals.extend(bursts(ms(1_000), period, size));
        let fates = serve(&arrivals, 1, ms(1));
        let last_shed = fates.iter().rfind(|fate| fate.shed).unwrap();
        assert!(last_shed.arrived < ms(1_000) + 3 * INTERVAL, "{period:?}");
    }
}

#[test]
fn only_late_tasks_are_shed_whatever_the_clock_does() {
    let mut rng = Rng::with_seed(5);
    let mut codel = Codel::new(&Shedding::new(TARGET, ms(10)));
    let mut shed = 0;
    for tick in 10..20_000 {
        let waited = if rng.u8(..) == 0 {
            Duration::MAX
        } else {
            ms(rng.u64(..60))
        };
        if codel.should_shed(ms(tick - rng.u64(..10)), waited) {
            assert!(waited > TARGET);
            shed += 1;
        }
        if rng.u8(..50) == 0 {
            codel.emptied();
        }
    }
    assert!(shed > 0);
    assert!(!codel.should_shed(Duration::MAX, ms(0)));
}
