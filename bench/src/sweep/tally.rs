//! The scores of many loads, beside their bars.

use std::ops::Range;

use rayon::prelude::*;

use super::{Healthy, HealthyScore, Mix, MixScore, Saturated, SaturatedScore};
use crate::load::Verdict;

/// The scores of the loads that a range of seeds stands for.
#[derive(Clone, Debug)]
pub struct Tally<Score> {
    /// Each with its seed.
    pub scores: Vec<(u64, Score)>,
}

impl<Score: Send> Tally<Score> {
    fn of(seeds: Range<u64>, score: fn(u64) -> Option<Score>) -> Self {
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

impl Tally<HealthyScore> {
    /// Plays a healthy load for each seed.
    pub fn healthy(seeds: Range<u64>) -> Self {
        Self::of(seeds, |seed| Healthy::draw(seed).score())
    }

    /// What must hold.
    pub fn bars(&self) -> Vec<Verdict> {
        let missed = self.in_100(|score| score.wait > 1.0);
        let worst = self.quantile(1.0, |score| Some(score.wait));
        let reported = self.count(|score| score.reported_downstream);
        let workers = self.quantile(0.5, |score| Some(score.workers_to_fixed));
        let larger = self.count(|score| score.workers_to_on_demand > 1.0);
        vec![
            Verdict::at_most("loads in 100 that miss the target", missed, 1.0),
            Verdict::at_most("worst p99 wait / target", worst, 3.0),
            Verdict::at_most("loads reported as limited downstream", reported, 0.0),
            Verdict::at_most("median workers / smallest fixed pool", workers, 0.8),
            Verdict::at_most("loads with more workers than on-demand", larger, 0.0),
        ]
    }

    /// Figures that have no bar.
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        let on_demand = self.quantile(0.5, |score| Some(score.workers_to_on_demand));
        let starts = |share| self.quantile(share, |score| Some(score.start_rate));
        vec![
            ("median workers / on-demand's", on_demand),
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

    /// What must hold, each in 95 loads of 100.
    pub fn bars(&self) -> Vec<Verdict> {
        let settled = self.in_100(SaturatedScore::has_settled);
        let probing = 100.0 * self.quantile(0.95, |score| score.probing_cost);
        let first = self.quantile(0.95, |score| score.first_peak.map(|peak| peak as f64));
        let later = self.quantile(0.95, |score| score.later_peak);
        vec![
            Verdict::at_least("loads in 100 that settle", settled, 95.0),
            Verdict::at_most("p95 cost of probing, %", probing, 3.0),
            Verdict::at_most("p95 peak workers in a first overload", first, 256.0),
            Verdict::at_most("p95 later peak / size found", later, 4.0),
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
        ]
    }
}

impl Tally<MixScore> {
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
        let worst = waits().copied().fold(0.0, f64::max);
        let reported = self.count(|score| score.healthy_reported_downstream);
        let settled = self.in_100(MixScore::has_settled);
        let workers = self.quantile(0.95, |score| Some(score.workers_to_pool_each));
        vec![
            Verdict::at_most(
                "healthy kinds in 100 that miss the target",
                100.0 * missed,
                1.0,
            ),
            Verdict::at_most("worst p99 wait of a healthy kind / target", worst, 3.0),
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
            ("median workers / a pool each", workers),
            ("median troubled throughput / alone", throughput),
        ]
    }
}
