//! Resident memory stays flat while lanes, tasks and workers come and go.

use std::ops::Range;

use crate::support::*;
use crate::{alone, procfs};

/// Does a tenth of the steps to warm up, and checks that the rest add next to nothing.
fn assert_flat(steps: u32, run: impl Fn(Range<u32>)) {
    let resident_kib = || procfs::status("VmRSS").unwrap();
    run(0..steps / 10);
    let before = resident_kib();
    run(steps / 10..steps);
    let growth = resident_kib().saturating_sub(before);
    assert!(growth < 4 * 1024, "it grew by {growth} KiB");
}

#[test]
fn a_hundred_thousand_short_lived_lanes_leave_nothing_behind() {
    for_lanes_that(ms(0), drop);
}

#[test]
fn a_hundred_thousand_removed_lanes_leave_nothing_behind() {
    for_lanes_that(HOUR, |lane| lane.remove());
}

fn for_lanes_that(keep_alive: std::time::Duration, end: fn(littlepool::Lane)) {
    alone(|| {
        let pool = fixed_builder(2)
            .lane_keep_alive(keep_alive)
            .build()
            .unwrap();
        assert_flat(100_000, |names| {
            for name in names {
                let lane = pool.lane(format!("tenant {name}")).build().unwrap();
                lane.execute(|| ()).unwrap();
                end(lane);
                if name % 200 == 0 {
                    pool.wait_idle();
                }
            }
        });
        assert_eq!(settled(&pool).completed(), 100_000);
    });
}

#[test]
fn tasks_that_nobody_joins_or_reads_the_statistics_of_leave_nothing_behind() {
    alone(|| {
        let pool = fixed(2);
        assert_flat(500, |batches| {
            for _ in batches {
                for _ in 0..200 {
                    pool.task().name("detached").spawn(yield_now());
                    pool.spawn(std::future::pending::<()>()).abort();
                }
                pool.wait_idle();
            }
        });
    });
}

#[test]
fn workers_and_pools_that_come_and_go_leave_nothing_behind() {
    alone(|| {
        let lasting = fixed(1);
        assert_flat(600, |rounds| {
            for _ in rounds {
                finish(lasting.spawn_blocking(littlepool::retire_worker)).unwrap();
                let passing = fixed(1);
                passing.execute(|| ()).unwrap();
                passing.shutdown();
            }
        });
    });
}
