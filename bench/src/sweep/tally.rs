//! The scores of many loads, beside their bars.

use std::ops::Range;

use rayon::prelude::*;

use super::{
    Healthy, HealthyScore, Mix, MixScore, Program, ReferenceScore, Saturated, SaturatedScore,
};
use crate::load::Verdict;

/// The scores of the loads that a range of seeds stands for.
#[derive(Clone, Debug)]
pub struct Tally<Score> {
    /// Each with its seed.
    pub scores: Vec<(u64, Score)>,
}

impl<Score: Send> Tally<Score> {
    fn of(seeds: Range<u64>, score: impl Fn(u64) -> Option<Score> + Sync) -> Self {
        let scores = seeds
            .into_par_iter()
            .filter_map(|seed| Some((seed, score(seed)?)));
        Self {
            scores: scores.collect(),
        }
    }

    fn count(&self, test: impl Fn(&Score) -> bool) -> f64 {
        self.scores.iter().filter(|(_, score)| test(score)).count() as f64
    }

    fn in_100(&self, test: impl Fn(&Score) -> bool) -> f64 {
        100.0 * self.count(test) / self.scores.len().max(1) as f64
    }

    /// The figure that `share` of the loads that have one stay within; zero if none has.
    fn quantile(&self, share: f64, figure: impl Fn(&Score) -> Option<f64>) -> f64 {
        let scores = self.scores.iter();
        let mut figures: Vec<f64> = scores.filter_map(|(_, score)| figure(score)).collect();
        figures.sort_by(f64::total_cmp);
        let rank = (share * figures.len() as f64).ceil() as usize;
        figures.get(rank.saturating_sub(1)).copied().unwrap_or(0.0)
    }
}

impl Tally<ReferenceScore> {
    /// Plays a program for each seed, on the pool and on a plain one.
    pub fn programs(seeds: Range<u64>) -> Self {
        Self::of(seeds, |seed| Some(Program::draw(seed).score()))
    }

    /// Of the programs that have this figure, those in 100 for which it is over the target.
    fn misses(&self, figure: impl Fn(&ReferenceScore) -> Option<f64>) -> f64 {
        let judged = self.count(|score| figure(score).is_some());
        100.0 * self.count(|score| figure(score) > Some(1.0)) / judged.max(1.0)
    }

    /// What must hold.
    pub fn bars(&self) -> Vec<Verdict> {
        let wait = |score: &ReferenceScore| score.extra_wait.filter(|_| !score.lacks_room);
        vec![
            Verdict::at_most(
                "programs that hang",
                self.count(|score| score.hangs && !score.lacks_room),
                0.0,
            ),
            Verdict::at_most(
                "programs in 100 that wait a target longer",
                self.misses(wait),
                0.1,
            ),
            Verdict::at_most("worst extra wait / target", self.quantile(1.0, wait), 2.0),
        ]
    }

    /// Figures that have no bar.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let by_default = |score: &ReferenceScore| score.extra_wait.filter(|_| !score.has_maximum);
        let delay = |score: &ReferenceScore| score.extra_delay;
        let workers = self.quantile(0.5, |score| Some(score.workers_to_plain));
        vec![
            (
                "with no maximum set, those in 100 that wait longer",
                self.misses(by_default),
            ),
            (
                "with no maximum set, worst extra wait / target",
                self.quantile(1.0, by_default),
            ),
            (
                "programs in 100 whose waiting tasks lack room under a maximum",
                self.in_100(|it| it.lacks_room && (it.hangs || it.extra_wait > Some(1.0))),
            ),
            (
                "programs in 100 whose computation ends a target later",
                self.misses(delay),
            ),
            ("median workers / the plain pool's", workers),
        ]
    }
}

impl Tally<HealthyScore> {
    /// Plays a healthy load for each seed. One in nine comes in bursts.
    pub fn healthy(seeds: Range<u64>) -> Self {
        let draw = |seed| {
            if seed % 9 == 8 {
                Healthy::bursts(seed)
            } else {
                Healthy::draw(seed)
            }
        };
        Self::of(seeds, |seed| draw(seed).score())
    }

    /// What must hold.
    pub fn bars(&self) -> Vec<Verdict> {
        let missed = self.in_100(|score| score.wait > 1.0);
        let worst = self.quantile(1.0, |score| Some(score.wait));
        let reported = self.count(|score| score.reported_downstream);
        let workers = self.quantile(0.5, |score| Some(score.workers_to_fixed));
        let bursts = self.quantile(0.5, |score| score.burst_workers_to_erlang);
        vec![
            Verdict::at_most("loads in 100 that miss the target", missed, 0.1),
            Verdict::at_most("worst p99 wait / target", worst, 2.0),
            Verdict::at_most("loads reported as limited downstream", reported, 0.0),
            Verdict::at_most("median workers / smallest fixed pool", workers, 0.85),
            Verdict::at_most(
                "median workers in bursts / each second's Erlang size",
                bursts,
                2.0,
            ),
        ]
    }

    /// Figures that have no bar.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let on_demand = |share| self.quantile(share, |score| Some(score.workers_to_on_demand));
        let starts = |share| self.quantile(share, |score| Some(score.start_rate));
        vec![
            ("median workers / on-demand's", on_demand(0.5)),
            ("most workers / on-demand's", on_demand(1.0)),
            ("median thread starts a second", starts(0.5)),
            ("p95 thread starts a second", starts(0.95)),
        ]
    }
}

impl Tally<SaturatedScore> {
    /// Plays a saturated load for each seed.
    pub fn saturated(seeds: Range<u64>) -> Self {
        Self::of(seeds, |seed| Some(Saturated::draw(seed).score()))
    }

    fn settled_in_100(&self, is_open: bool) -> f64 {
        let settled = self.count(|score| score.is_open == is_open && score.has_settled());
        100.0 * settled / self.count(|score| score.is_open == is_open).max(1.0)
    }

    /// What must hold.
    pub fn bars(&self) -> Vec<Verdict> {
        let settled = self.settled_in_100(true);
        let probing = 100.0 * self.quantile(0.95, |score| score.probing_cost);
        vec![
            Verdict::at_least("open loads in 100 that settle", settled, 90.0),
            Verdict::at_most("p95 cost of probing, %", probing, 3.0),
        ]
    }

    /// Figures that have no bar.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let calls = |share, is_open| {
            self.quantile(share, |score| {
                score.calls_to_settle.filter(|_| score.is_open == is_open)
            })
        };
        let peak = self.quantile(0.5, |score| score.first_peak.map(|peak| peak as f64));
        vec![
            ("median calls to settle, open loop", calls(0.5, true)),
            ("p95 calls to settle, open loop", calls(0.95, true)),
            ("median calls to settle, closed loop", calls(0.5, false)),
            ("p95 calls to settle, closed loop", calls(0.95, false)),
            ("median peak workers in a first overload", peak),
            (
                "p95 later peak / size found",
                self.quantile(0.95, |score| score.later_peak),
            ),
            (
                "closed loads in 100 that settle",
                self.settled_in_100(false),
            ),
        ]
    }
}

impl Tally<MixScore> {
    fn worst_wait(&self, has_maximum: bool) -> f64 {
        let scores = self
            .scores
            .iter()
            .filter(|(_, it)| it.has_maximum == has_maximum);
        scores
            .flat_map(|(_, it)| it.healthy_waits.clone())
            .fold(0.0, f64::max)
    }

    /// Plays a mix of kinds for each seed.
    pub fn mixes(seeds: Range<u64>) -> Self {
        Self::of(seeds, |seed| Some(Mix::draw(seed).score()))
    }

    /// What must hold.
    pub fn bars(&self) -> Vec<Verdict> {
        let waits = || {
            self.scores
                .iter()
                .flat_map(|(_, score)| &score.healthy_waits)
        };
        let missed =
            waits().filter(|&&wait| wait > 1.0).count() as f64 / waits().count().max(1) as f64;
        let worst = self.worst_wait(false);
        let reported = self.count(|score| score.healthy_reported_downstream);
        let settled = self.in_100(MixScore::has_settled);
        let workers = self.quantile(0.95, |score| Some(score.workers_to_pool_each));
        vec![
            Verdict::at_most(
                "healthy kinds in 100 that miss the target",
                100.0 * missed,
                0.5,
            ),
            Verdict::at_most(
                "with no maximum set, their worst p99 wait / target",
                worst,
                3.0,
            ),
            Verdict::at_most(
                "mixes with a healthy kind reported as downstream",
                reported,
                0.0,
            ),
            Verdict::at_least("mixes in 100 whose troubled kinds settle", settled, 95.0),
            Verdict::at_most("p95 workers / a pool each", workers, 1.5),
        ]
    }

    /// Figures that have no bar.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let workers = self.quantile(0.5, |score| Some(score.workers_to_pool_each));
        let throughput = self.quantile(0.5, |score| Some(score.throughput));
        vec![
            (
                "under a maximum, worst healthy p99 wait / target",
                self.worst_wait(true),
            ),
            ("median workers / a pool each", workers),
            ("median troubled throughput / alone", throughput),
        ]
    }
}
