//! Tells from finished runs whether they pass through a queue.
//!
//! A healthy run's length has nothing to do with how long after the last one it started. Behind a
//! queue, it finishes when its turn comes, so it is shorter by just as much as it started later.
//! No trend in the load imitates that.

use crate::sizing::moment::Moment;
use crate::sizing::reading::{FinishedRun, KindReading};

/// Runs are compared in blocks of these sizes. A larger block evens out the order in which a
/// dependency with many slots finishes them.
const BLOCK_SIZES: [usize; 3] = [1, 4, 16];
/// The fewest and the most blocks in a comparison.
const BLOCKS: (usize, usize) = (32, 400);
/// Among fewer clients in a closed loop, a run's own length sets the gap to the next start.
const FEWEST_RUNNING: usize = 16;
/// Chance passes so many standard errors once in three million comparisons.
const SIGMAS: f64 = 5.0;
/// The slope is 0 for healthy work and -1 for a queue.
const SLOPES: std::ops::Range<f64> = -1.5..-0.6;

#[derive(Debug, Default)]
pub(super) struct QueueSign {
    runs: Vec<FinishedRun>,
    /// Every run that started in this span has finished and is listed. Among later ones the long
    /// runs are missing, which would look like a queue.
    whole: Option<(f64, f64)>,
    unexamined: usize,
    is_shown: bool,
}

impl QueueSign {
    pub fn add(&mut self, now: &Moment, kind: &KindReading) {
        if kind.running.len() < FEWEST_RUNNING {
            return *self = Self::default();
        }
        let oldest = kind
            .running
            .iter()
            .map(|run| now.age(run))
            .fold(0.0, f64::max);
        let from = self.whole.map_or(now.time - oldest, |(from, _)| from);
        self.whole = Some((from, now.time - oldest));
        self.runs.extend(&kind.finished);
        self.unexamined += kind.finished.len();
        let most = BLOCKS.1 * BLOCK_SIZES[2];
        if self.runs.len() > most {
            self.runs.drain(..most / 2);
        }
    }

    pub fn is_shown(&mut self) -> bool {
        // Examining after each eighth more bounds the cost for a run.
        if let Some((from, to)) = self.whole
            && self.unexamined >= BLOCKS.0.max(self.runs.len() / 8)
        {
            self.unexamined = 0;
            // Runs that started together must not stay in the order in which they finished.
            let scrambled = |run: &FinishedRun| run.length.subsec_nanos().reverse_bits();
            self.runs.sort_by_key(|run| (run.started, scrambled(run)));
            let before = |time| {
                self.runs
                    .partition_point(|it| it.started.as_secs_f64() < time)
            };
            let runs = &self.runs[before(from)..before(to.max(from))];
            self.is_shown = BLOCK_SIZES.iter().any(|&size| shows_a_queue(runs, size));
        }
        self.is_shown
    }
}

fn shows_a_queue(runs: &[FinishedRun], size: usize) -> bool {
    let median = |block: &[FinishedRun]| {
        let mut lengths = Vec::from_iter(block.iter().map(|run| run.length));
        let length = *lengths.select_nth_unstable(size / 2).1;
        (block[size / 2].started.as_secs_f64(), length.as_secs_f64())
    };
    let blocks = Vec::from_iter(runs.rchunks_exact(size).take(BLOCKS.1).map(median));
    if blocks.len() < BLOCKS.0 {
        return false;
    }
    let steps = blocks.windows(2);
    let (gaps, changes): (Vec<_>, Vec<_>) = steps
        .map(|it| (it[0].0 - it[1].0, it[0].1 - it[1].1))
        .unzip();
    // Runs that all end at the next barrier or batch have that slope too. In a queue, finishes
    // keep pace with starts, and advance several times during a run.
    let advances = || gaps.iter().zip(&changes).map(|(gap, change)| gap + change);
    let advance = advances().map(|it| it * it).sum::<f64>() / advances().map(f64::abs).sum::<f64>();
    let length = blocks.iter().map(|(_, length)| length).sum::<f64>() / blocks.len() as f64;
    // Ranks keep one outlier from deciding. Values keep the timer's tiny delays from deciding.
    let (slope, sigmas) = regression(&gaps, &changes);
    SLOPES.contains(&slope)
        && length > 2.0 * advance
        && 2.0 * advances().sum::<f64>() > gaps.iter().sum()
        && sigmas.max(regression(&ranks(&gaps), &ranks(&changes)).1) < -SIGMAS
}

/// The slope of `ys` on `xs`, and their correlation in standard errors.
fn regression(xs: &[f64], ys: &[f64]) -> (f64, f64) {
    let count = xs.len() as f64;
    let covariance = |a: &[f64], b: &[f64]| {
        let products: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
        products - a.iter().sum::<f64>() * b.iter().sum::<f64>() / count
    };
    let (xy, xx, yy) = (covariance(xs, ys), covariance(xs, xs), covariance(ys, ys));
    (xy / xx, xy * (count / (xx * yy)).sqrt())
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |value: &f64| sorted.partition_point(|other| other < value) as f64;
    values.iter().map(rank).collect()
}
