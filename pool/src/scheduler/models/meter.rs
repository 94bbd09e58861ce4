//! What other threads read of a worker without a lock.

use std::sync::Arc;

use loom::thread;

use super::check;
use crate::scheduler::recalls::Recalls;
use crate::stats::{Meter, RunInProgress};
use crate::task::Origin;

/// Run number `n` has the kind `n`, waits for `n` and starts at `10 * n`.
fn begin(meter: &Meter, number: u16) {
    let run = RunInProgress {
        kind: number,
        lane: 0,
        started_at: 10 * u64::from(number),
        wait: number.into(),
        is_late: false,
    };
    meter.begin(run, &Origin::here(), true);
}

#[test]
fn a_run_in_progress_is_never_a_mix_of_two() {
    check(|| {
        let meter = Meter::new(0, 0);
        let reader = thread::spawn({
            let meter = Arc::clone(&meter);
            move || meter.run_in_progress()
        });
        begin(&meter, 1);
        meter.end_run(15);
        begin(&meter, 2);
        if let Some(run) = reader.join().unwrap() {
            assert_eq!([u64::from(run.kind), run.wait], [run.started_at / 10; 2]);
        }
    });
}

#[test]
fn a_worker_whose_run_a_new_hold_counts_comes_back_after_that_run() {
    check(|| {
        let (meter, recalls) = (Meter::new(0, 0), Arc::new(Recalls::default()));
        begin(&meter, 1);
        let controller = thread::spawn({
            let (meter, recalls) = (Arc::clone(&meter), Arc::clone(&recalls));
            move || {
                recalls.add();
                meter.run_in_progress().is_some()
            }
        });
        meter.end_run(15);
        let comes_back = recalls.count_after_run() != 0;
        let is_counted = controller.join().unwrap();
        assert!(comes_back || !is_counted);
    });
}
