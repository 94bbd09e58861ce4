//! The lanes on virtual time.

mod limits;
mod sharing;

use super::{Lanes, LocalQueue};
use crate::clock::Nanos;
use crate::stats::Meter;
use crate::task::{Call, Job, Origin, Run};

/// A run that does nothing, and carries a number as its name.
fn run(ready_at: Nanos, number: u64) -> Run {
    let mut origin = Origin::here();
    origin.options.get_or_insert_default().name = Some(number.to_string().into());
    let job = Job::Call(Call::new(|| (), origin, 0));
    Run { ready_at, job }
}

fn number_of(run: &Run) -> u64 {
    let Job::Call(call) = &run.job else {
        unreachable!()
    };
    call.origin.name().unwrap().parse().unwrap()
}

fn add_workers(lanes: &mut Lanes, workers: usize) -> Vec<LocalQueue> {
    (0..workers)
        .map(|_| lanes.add_worker(Meter::new(0)))
        .collect()
}
