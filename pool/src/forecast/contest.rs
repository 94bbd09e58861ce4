use std::collections::VecDeque;

use super::bounded_horizon;

/// Observations over which entrants are compared.
const MEMORY: f64 = 300.0;

/// Observations over which the typical error is averaged.
const TYPICAL_MEMORY: f64 = 100.0;

/// The most that one step can count against an entrant, in typical errors.
const WORST_STEP: f64 = 30.0;

/// Scores rival forecasts as they fall due, and knows whose recent error is least.
///
/// Errors are measured in units of the leader's typical error, and capped. Otherwise one spike, or
/// a past spell of heavier load, would decide the ranking for thousands of steps.
#[derive(Clone, Debug)]
pub(super) struct Contest<const N: usize> {
    horizon: usize,
    /// Forecasts whose steps have yet to come, oldest first.
    pending: VecDeque<[f64; N]>,
    penalties: [f64; N],
    typical_error: f64,
    leader: usize,
}

impl<const N: usize> Contest<N> {
    pub(super) fn new(horizon: usize) -> Self {
        Self {
            horizon: bounded_horizon(horizon),
            pending: VecDeque::new(),
            penalties: [0.0; N],
            typical_error: 0.0,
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

    /// The first entrant, until another has done better.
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
        let leaders_error = errors[self.leader];
        if self.typical_error == 0.0 {
            self.typical_error = leaders_error;
        }
        let unit = self.typical_error.max(f64::MIN_POSITIVE);
        let least = errors.into_iter().fold(f64::INFINITY, f64::min);
        for (penalty, error) in self.penalties.iter_mut().zip(errors) {
            *penalty += (((error - least) / unit).min(WORST_STEP) - *penalty) / MEMORY;
        }
        let capped = leaders_error.min(WORST_STEP * unit);
        self.typical_error += (capped - self.typical_error) / TYPICAL_MEMORY;
        for entrant in 0..N {
            if self.penalties[entrant] < self.penalties[self.leader] {
                self.leader = entrant;
            }
        }
    }
}
