//! How often a pool's threads wake, by the system's count of their sleeps.

use std::thread;
use std::time::Instant;

use futures::channel::mpsc;
use futures::{SinkExt, StreamExt};
use littlepool::Pool;

use crate::support::*;
use crate::{alone, procfs};

fn sleeps_during(work: impl FnOnce()) -> u64 {
    let before = procfs::sleeps("littlepool-");
    assert!(before > 0, "the pool's threads were not found");
    work();
    procfs::sleeps("littlepool-").saturating_sub(before)
}

fn wait_until_quiet() {
    wait_until(|| {
        procfs::sleeps("littlepool-") > 0 && sleeps_during(|| thread::sleep(ms(120))) == 0
    });
}

#[test]
fn an_idle_pool_at_its_minimum_makes_no_wake_ups() {
    alone(|| {
        let pools = [fixed(4), Pool::new()];
        for pool in &pools {
            finish(pool.spawn(async { littlepool::spawn(yield_now()).await }))
                .unwrap()
                .unwrap();
            finish(pool.lane("tenant").build().unwrap().spawn(yield_now())).unwrap();
        }
        wait_until(|| {
            wait_until_quiet();
            pools[1].stats().workers() == 1 && sleeps_during(|| thread::sleep(ms(1_100))) == 0
        });
    });
}

#[test]
fn a_trickle_of_tasks_wakes_one_of_32_workers_for_each() {
    alone(|| {
        let pool = fixed(32);
        wait_until_quiet();
        let sleeps = sleeps_during(|| {
            for _ in 0..40 {
                finish(pool.spawn_blocking(|| ())).unwrap();
                thread::sleep(ms(10));
            }
        });
        assert!(sleeps <= 2 * 40, "{sleeps} wake-ups for 40 tasks");
    });
}

fn sleeps_for_a_million_messages(pool: &Pool) -> (u64, u64) {
    let ((mut ping, mut pings), (mut pong, mut pongs)) = (mpsc::channel(1), mpsc::channel(1));
    wait_until_quiet();
    let start = Instant::now();
    let sleeps = sleeps_during(|| {
        pool.spawn(async move {
            while let Some(()) = pings.next().await {
                pong.send(()).await.unwrap();
            }
        });
        let pinger = pool.spawn(async move {
            for _ in 0..500_000 {
                ping.send(()).await.unwrap();
                pongs.next().await.unwrap();
            }
        });
        finish(pinger).unwrap();
    });
    (sleeps, start.elapsed().as_millis() as u64)
}

#[test]
fn two_futures_exchange_messages_without_a_wake_up_for_each() {
    alone(|| {
        let (sleeps, millis) = sleeps_for_a_million_messages(&fixed(4));
        // The watch for stranded runs wakes by the clock, so a slow machine sees more of it.
        assert!(
            sleeps < 20_000 + 3 * millis,
            "{sleeps} wake-ups in {millis} ms"
        );
        println!("{sleeps} wake-ups in {millis} ms");
    });
}
