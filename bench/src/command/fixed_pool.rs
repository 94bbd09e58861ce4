//! Waits in a fixed pool whose tasks only sleep, worked out without a queue.
//!
//! Tasks start in order, each when the first worker is free (Kiefer and Wolfowitz's recursion). So
//! this needs memory only for the workers, however far behind the pool falls.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use crate::load::Load;
use crate::sim::MAX_QUEUED;

/// The most workers that any pool may have.
pub const MAX_WORKERS: usize = 10_000;

/// When each task arrives, and when it starts.
fn starts(load: Load, workers: usize) -> impl Iterator<Item = (Duration, Duration)> {
    let mut free_at = BinaryHeap::from(vec![Reverse(Duration::ZERO); workers]);
    load.arrivals.map_while(move |arrival| {
        let mut first = free_at.peek_mut()?;
        let start = first.0.max(arrival.at);
        first.0 = start + arrival.work.length();
        Some((arrival.at, start))
    })
}

/// When the queue first passes [`MAX_QUEUED`]. No pool of at most this many workers gets further.
///
/// A pool that has yet to start its workers may queue all that comes within their `warmup`.
pub fn overflow(load: Load, workers: usize, warmup: Duration) -> Option<Duration> {
    const STRIDE: u64 = 1_000;
    let mut queued = VecDeque::new();
    let mut samples = starts(load, workers).step_by(STRIDE as usize);
    samples.find_map(|(at, start)| {
        queued.push_back(start.max(at + warmup));
        queued.drain(..queued.partition_point(|&start| start <= at));
        (queued.len() as u64 * STRIDE > MAX_QUEUED).then_some(at)
    })
}

/// Whether 99% of the scored tasks start within `target`. The load has `tasks` in all.
pub fn holds(load: Load, tasks: u64, workers: usize, target: Duration) -> bool {
    let (scored_from, mut scored, mut missed) = (load.scored_from, 0, 0);
    for (at, start) in starts(load, workers).filter(|&(at, _)| at >= scored_from) {
        scored += 1;
        missed += u64::from(start - at > target);
        if missed > tasks / 100 {
            break;
        }
    }
    missed <= scored / 100
}

/// The fewest workers, up to `most`, for which `holds` is true.
pub fn smallest(most: usize, holds: impl Fn(usize) -> bool) -> Option<usize> {
    // Upwards, since a size that is far too small fails early in the load.
    let mut sizes = (0..=most.ilog2() + 1).map(|power| most.min(1 << power));
    let enough = sizes.find(|&workers| holds(workers))?;
    let between: Vec<usize> = (enough.next_power_of_two() / 2 + 1..enough).collect();
    Some(
        between
            .get(between.partition_point(|&workers| !holds(workers)))
            .map_or(enough, |&workers| workers),
    )
}

#[cfg(test)]
mod tests {
    use littlepool::unstable::Settings;

    use super::*;
    use crate::load::{Arrival, Work, exponential};
    use crate::sim::{self, Machine};

    #[test]
    fn the_smallest_pool_is_the_one_that_the_simulator_finds() {
        const MS: Duration = Duration::from_millis(1);
        for seed in 0..12 {
            let load = || {
                let (mut rng, mut at) = (fastrand::Rng::with_seed(seed), Duration::ZERO);
                let (burst, mean) = (rng.u32(1..6), rng.u32(1..300) * MS);
                Load::open((0..2_000).map(move |task| {
                    at += exponential(&mut rng, 10 * MS) * u32::from(task % burst == 0);
                    Arrival {
                        at,
                        work: Work::Sleep(exponential(&mut rng, mean)),
                    }
                }))
            };
            let settings = Settings::DEFAULT.with_target(5 * MS);
            let simulated = sim::smallest_fixed_pool(load, settings, Machine::new(2.0));
            assert_eq!(
                smallest(512, |workers| holds(load(), 2_000, workers, 5 * MS)),
                Some(simulated),
                "seed {seed}"
            );
        }
    }
}
