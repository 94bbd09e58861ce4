//! What the controller reads of a worker without a lock.

use std::sync::Arc;

use loom::thread;

use super::check;
use crate::stats::Meter;
use crate::task::{Marks, Origin};

fn race(work: fn(&Meter), read: fn(&Meter)) {
    check(move || {
        // A meter is built on the stack, and loom's usual one is too small for that.
        let roomy = thread::Builder::new().stack_size(1 << 16);
        let meter = roomy.spawn(|| Meter::new(0)).unwrap().join().unwrap();
        let reader = thread::spawn({
            let meter = Arc::clone(&meter);
            move || read(&meter)
        });
        work(&meter);
        reader.join().unwrap();
    });
}

/// Run number `n` has the kind `n`, waits for `n` and starts at `10 * n`.
fn two_runs(meter: &Meter) {
    meter.begin_run(10, 1, Marks::of(1), &Origin::here());
    meter.end_run(5, 15);
    meter.begin_run(20, 2, Marks::of(2), &Origin::here());
}

#[test]
fn a_run_in_progress_is_never_a_mix_of_two() {
    race(two_runs, |meter| {
        if let Some(run) = meter.run_in_progress() {
            assert_eq!([u64::from(run.kind), run.wait], [run.started_at / 10; 2]);
        }
    });
}

#[test]
fn a_run_that_is_ending_is_not_counted_twice() {
    race(two_runs, |meter| {
        let counts = meter.run_counts();
        let has_ended = counts.finished > 0 || counts.finished_time > 0;
        assert!(!has_ended || counts.running.sum != 10);
    });
}

#[test]
fn a_count_of_children_comes_with_the_sum_of_their_times() {
    race(
        |meter| (0..2).for_each(|_| meter.accept(7)),
        |meter| {
            let accepted = meter.accepted();
            assert_eq!(accepted.sum, 7 * u128::from(accepted.count));
        },
    );
}
