//! What the documentation of `tokio::time` promises.

use super::*;

#[test]
fn a_sleep_counts_from_its_creation_and_stays_ready() {
    run(async {
        let (start, mut nap) = (Instant::now(), Box::pin(sleep(20 * MS)));
        (&mut nap).await;
        assert!(start.elapsed() >= 20 * MS);
        nap.await;
        sleep_until(start + 30 * MS).await;
        assert!(start.elapsed() >= 30 * MS);
        assert!(timeout(MS, sleep(Duration::MAX)).await.is_err());
    });
}

#[test]
fn a_timeout_prefers_the_value_and_drops_a_late_future() {
    run(async {
        assert_eq!(timeout(Duration::ZERO, async { 7 }).await.ok(), Some(7));
        assert_eq!(timeout(Duration::MAX, sleep(MS)).await.ok(), Some(()));
        let (future, dropped) = endless();
        let error = std::io::Error::from(timeout(MS, future).await.unwrap_err());
        assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
        assert!(dropped.now_or_never().is_some());
    });
}

#[test]
fn a_loop_of_sleeps_that_have_passed_can_be_timed_out() {
    run(async {
        let past = Instant::now();
        let endless = async move {
            loop {
                sleep_until(past).await;
            }
        };
        assert!(spawn(timeout(5 * MS, endless)).await.unwrap().is_err());
    });
}

#[test]
fn an_interval_keeps_its_schedule_through_missed_and_cancelled_ticks() {
    run(async {
        let mut ticks = interval(10 * MS);
        let first = ticks.tick().await;
        sleep(35 * MS).await;
        let mut seen = Vec::new();
        while seen.len() < 5 {
            seen.extend(ticks.tick().now_or_never());
            yield_now().await;
        }
        assert_eq!(seen, [1, 2, 3, 4, 5].map(|tick| first + 10 * MS * tick));
        assert!(first.elapsed() >= 50 * MS);
    });
}

#[test]
#[should_panic = "period"]
fn an_interval_needs_a_period() {
    run(async { drop(interval(Duration::ZERO)) });
}

#[test]
fn a_timer_that_is_due_is_ready_at_its_first_poll() {
    run(async {
        let deadline = Instant::now() + 10 * MS;
        while sleep_until(deadline).now_or_never().is_none() {
            yield_now().await;
        }
        assert!(Instant::now() >= deadline);
        let late = timeout_at(deadline, pending::<()>()).now_or_never();
        assert!(late.is_some_and(|result| result.is_err()));
        assert_eq!(timeout_at(deadline, async { 7 }).await.ok(), Some(7));
    });
}

#[test]
fn a_sleep_can_be_reset_before_and_after_it_has_completed() {
    run(async {
        let far = Instant::now() + HOUR;
        let (mut nap, wakes) = (Box::pin(sleep_until(far)), Arc::<Wakes>::default());
        assert!(wakes.poll(|cx| nap.poll_unpin(cx)).is_pending());
        assert!(nap.deadline() == far && !nap.is_elapsed());
        nap.as_mut().reset(Instant::now() + MS);
        wait_until(|| wakes.count() > 0);
        (&mut nap).await;
        assert!(nap.is_elapsed());
        nap.as_mut().reset(far);
        assert!(timeout(2 * MS, nap).await.is_err());
    });
}

#[test]
fn a_dropped_timer_keeps_no_waker() {
    run(async {
        let (mut nap, wakes) = (Box::pin(sleep(HOUR)), Arc::<Wakes>::default());
        assert!(wakes.poll(|cx| nap.poll_unpin(cx)).is_pending());
        drop(nap);
        assert_eq!((Arc::strong_count(&wakes), wakes.count()), (1, 0));
    });
}

#[test]
fn a_future_that_never_yields_outlasts_its_timeout() {
    run(async {
        let blocks = async { std::thread::sleep(5 * MS) };
        assert!(timeout(MS, blocks).await.is_ok());
    });
}

#[test]
fn a_timeout_gives_its_future_back() {
    run(async {
        let mut timed = timeout(HOUR, futures::future::maybe_done(async { 7 }.boxed()));
        timed.get_mut().await;
        assert!(matches!(timed.get_ref(), futures::future::MaybeDone::Done(7)));
        assert!(matches!(timed.into_inner(), futures::future::MaybeDone::Done(7)));
    });
}

#[test]
fn an_interval_that_is_polled_late_has_every_overdue_tick_ready() {
    run(async {
        let start = Instant::now();
        let mut ticks = interval_at(start, MS);
        sleep_until(start + 20 * MS).await;
        for tick in 0..20 {
            assert_eq!(ticks.tick().now_or_never(), Some(start + MS * tick));
        }
    });
}

#[test]
fn a_missed_tick_is_followed_as_its_behavior_says() {
    const PERIOD: Duration = Duration::from_secs(100);
    run(async {
        let next_after_a_late_tick = async |behavior| {
            let start = Instant::now();
            let mut ticks = interval_at(start, PERIOD);
            assert_eq!(ticks.missed_tick_behavior(), MissedTickBehavior::Burst);
            ticks.set_missed_tick_behavior(behavior);
            sleep(20 * MS).await;
            assert_eq!((ticks.tick().await, ticks.period()), (start, PERIOD));
            ticks.deadline() - start
        };
        assert_eq!(next_after_a_late_tick(MissedTickBehavior::Burst).await, PERIOD);
        assert_eq!(next_after_a_late_tick(MissedTickBehavior::Skip).await, PERIOD);
        assert!(next_after_a_late_tick(MissedTickBehavior::Delay).await >= PERIOD + 20 * MS);

        let mut ticks = interval(3 * MS);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        sleep(20 * MS).await;
        let first = ticks.tick().await;
        let gap = ticks.tick().await - first;
        assert!(gap > 20 * MS && gap.as_nanos() % (3 * MS).as_nanos() == 0);
    });
}

#[test]
fn resetting_an_interval_discards_its_missed_ticks() {
    run(async {
        let (mut ticks, before) = (interval(HOUR), Instant::now());
        ticks.reset();
        assert!((before + HOUR..=Instant::now() + HOUR).contains(&ticks.deadline()));
        ticks.reset_after(2 * HOUR);
        assert!(ticks.deadline() >= before + 2 * HOUR && ticks.tick().now_or_never().is_none());
        ticks.reset_immediately();
        assert!(ticks.tick().await <= Instant::now());
        ticks.reset_at(before);
        assert_eq!((ticks.tick().await, ticks.deadline()), (before, before + HOUR));
    });
}

#[test]
fn poll_tick_wakes_only_the_latest_waker() {
    run(async {
        let mut ticks = interval_at(Instant::now() + HOUR, HOUR);
        let [first, latest] = [(); 2].map(|()| Arc::<Wakes>::default());
        assert!(first.poll(|cx| ticks.poll_tick(cx)).is_pending());
        assert!(latest.poll(|cx| ticks.poll_tick(cx)).is_pending());
        ticks.reset_after(MS);
        wait_until(|| latest.count() > 0);
        assert_eq!(first.count(), 0);
    });
}
