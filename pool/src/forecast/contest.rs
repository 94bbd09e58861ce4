use std::collections::VecDeque;

use super::bounded_horizon;

/// Observations over which entrants are compared.
const MEMORY: f64 = 300.0;

/// The furthest that an entrant can fall behind, in multiples of the leader's root-mean-square
/// error, so that a leader cannot live on its past once the series has changed. It grows with the
/// root of the horizon, since errors further ahead come in runs.
const WORST_DEFICIT: f64 = 25.0;

/// Observations over which that root mean square is taken.
const NOISE_MEMORY: f64 = 100.0;

/// Scores rival forecasts as they fall due, and knows whose recent absolute error is least.
#[derive(Clone, Debug)]
pub(super) struct Contest<const N: usize> {
    horizon: usize,
    handicaps: [f64; N],
    /// Forecasts whose steps have yet to come, oldest first.
    pending: VecDeque<[f64; N]>,
    /// How much more error each entrant has had than the leader.
    deficits: [f64; N],
    /// The leader's root-mean-square error.
    noise: f64,
    leader: usize,
}

impl<const N: usize> Contest<N> {
    /// An entrant's handicap is the share that is added to its errors. The first entrant leads at
    /// the start.
    pub(super) fn new(horizon: usize, handicaps: [f64; N]) -> Self {
        Self {
            horizon: bounded_horizon(horizon),
            handicaps,
            pending: VecDeque::new(),
            deficits: [0.0; N],
            noise: 0.0,
            leader: 0,
        }
    }

    /// Takes one step's value, and the forecasts that the entrants made once they had seen it.
    pub(super) fn step(&mut self, actual: Option<f64>, forecasts: [f64; N]) {
        if self.pending.len() == self.horizon
            && let Some((due, actual)) = self.pending.pop_front().zip(actual)
        {
            self.score(due.map(|forecast| (forecast - actual).abs()));
        }
        self.pending.push_back(forecasts);
    }

    pub(super) fn leader(&self) -> usize {
        self.leader
    }

    /// The leader's latest forecast.
    pub(super) fn forecast(&self) -> f64 {
        self.pending
            .back()
            .map_or(0.0, |forecasts| forecasts[self.leader])
    }

    fn score(&mut self, errors: [f64; N]) {
        // `hypot`, because the squares themselves could overflow.
        let weight = NOISE_MEMORY.recip();
        self.noise =
            (self.noise * (1.0 - weight).sqrt()).hypot(errors[self.leader] * weight.sqrt());

        for ((deficit, error), handicap) in self.deficits.iter_mut().zip(errors).zip(self.handicaps)
        {
            *deficit += error * (1.0 + handicap) - *deficit / MEMORY;
        }
        for entrant in 0..N {
            if self.deficits[entrant] < self.deficits[self.leader] {
                self.leader = entrant;
            }
        }
        let lead = self.deficits[self.leader];
        let worst = WORST_DEFICIT * (self.horizon as f64).sqrt() * self.noise;
        self.deficits = self.deficits.map(|deficit| (deficit - lead).min(worst));
    }
}
