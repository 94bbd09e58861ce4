//! Sizing for the load that is coming.

use std::collections::VecDeque;
use std::time::Duration;

use super::erlang::fewest_workers;
use super::{Forecast, Observation, Policy};
use crate::forecast::Auto;
use crate::sizing::scales::ON_TIME;

/// Steps are half a start-up time long, but no shorter than this, which bounds the cost of learning.
const SHORTEST_STEP: Duration = Duration::from_millis(100);
/// The margin above the forecast, in mean absolute errors.
const MARGIN: f64 = 1.25;
/// The most steps that wait to be learned. Any more, after a long pause, are skipped.
const MOST_UNLEARNED: usize = 16;

/// Sizes the pool for the arrival rate that [`Auto`] forecasts one worker start-up time ahead, plus a
/// margin taken from its recent errors, and never for less than the present load.
///
/// It helps only when workers are slow to start and the load has a pattern.
///
/// ```
/// use littlepool::{Pool, sizing::Predictive};
///
/// let pool = Pool::builder().policy(Predictive::new()).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct Predictive {
    learner: Option<Learner>,
}

impl Predictive {
    /// A policy that has yet to learn anything.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Policy for Predictive {
    fn workers(&mut self, seen: &Observation) -> usize {
        let step = (seen.startup / 2).max(SHORTEST_STEP);
        // What was learned holds for one length of step, so only a great change is worth a restart.
        self.learner
            .take_if(|old| step / 4 > old.step || old.step / 4 > step);
        let learner = self.learner.get_or_insert_with(|| Learner::new(step, seen));
        learner.count(seen);
        learner.learn(seen);
        let coming = learner.coming.iter().copied().fold(0.0, f64::max);
        let rate = seen
            .arrival_rate
            .max(coming + MARGIN * learner.model.error());
        // A rate that rounds to no run in a step must not keep an idle pool above its minimum.
        let expects_work = seen.arrival_rate > 0.0 || rate * learner.step.as_secs_f64() >= 0.5;
        let rate = if expects_work { rate } else { 0.0 };
        fewest_workers(rate, seen.mean_run_time, seen.wait_target, ON_TIME)
    }

    fn forecast(&self) -> Option<Forecast> {
        let Learner { model, coming, .. } = self.learner.as_ref()?;
        let rate = coming.back().copied().unwrap_or(0.0);
        Some(Forecast::new(rate, model.error(), model.model()))
    }
}

/// Cuts arrivals into equal steps and feeds their rates to the model.
#[derive(Debug)]
struct Learner {
    model: Auto,
    step: Duration,
    horizon: usize,
    step_began: Duration,
    arrivals_then: f64,
    /// The time and the total arrivals of the last observation.
    last: (Duration, f64),
    unlearned: VecDeque<f64>,
    /// The forecasts for this step and each up to the horizon.
    coming: VecDeque<f64>,
}

impl Learner {
    fn new(step: Duration, seen: &Observation) -> Self {
        // A worker ordered at the end of a step must be ready when the forecast step begins.
        let horizon = 1 + seen.startup.div_duration_f64(step).round() as usize;
        Self {
            model: Auto::new(horizon),
            step,
            horizon,
            step_began: seen.at,
            arrivals_then: seen.arrivals as f64,
            last: (seen.at, seen.arrivals as f64),
            unlearned: VecDeque::new(),
            coming: VecDeque::new(),
        }
    }

    fn count(&mut self, seen: &Observation) {
        let total = seen.arrivals as f64;
        let (last_at, last_total) = std::mem::replace(&mut self.last, (seen.at, total));
        while seen.at.saturating_sub(self.step_began) >= self.step {
            if self.unlearned.len() == MOST_UNLEARNED {
                (self.step_began, self.arrivals_then) = self.last;
                return;
            }
            self.step_began += self.step;
            let part = self.step_began.saturating_sub(last_at);
            let share = part.div_duration_f64(seen.at.saturating_sub(last_at));
            let by_then = last_total + share * (total - last_total);
            let arrivals = by_then - std::mem::replace(&mut self.arrivals_then, by_then);
            self.unlearned.push_back(arrivals / self.step.as_secs_f64());
        }
    }

    /// Learns one step at most. While runs are queued the reflex may be about to act, so learning
    /// waits, unless the queue has outlasted a step and is no longer news.
    fn learn(&mut self, seen: &Observation) {
        let may_wait = self.unlearned.len() < 2 && seen.startup <= seen.wait_target;
        if seen.queued > 0 && may_wait {
            return;
        }
        if let Some(rate) = self.unlearned.pop_front() {
            self.model.observe(rate);
            if self.coming.len() == self.horizon {
                self.coming.pop_front();
            }
            self.coming.push_back(self.model.predict());
        }
    }
}
