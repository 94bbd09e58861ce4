use std::time::Duration;

use super::circuit_breaker::{BreakerState, CircuitBreaker};
use super::tally::{Counts, Tally};

/// How a task that the breaker admitted came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Succeeded,
    Failed,
    /// Says nothing of the dependency's health, unless the task was already slow.
    Cancelled,
}

/// The state of one [`CircuitBreaker`].
#[derive(Clone, Debug)]
pub(crate) struct Breaker {
    settings: CircuitBreaker,
    /// Tasks accepted before this are stragglers from before the last trip, and are ignored.
    counts_from: Duration,
    phase: Phase,
}

#[derive(Clone, Debug)]
enum Phase {
    Closed(Tally),
    Open {
        until: Duration,
    },
    /// `running` probes hold their places until `give_up_at`.
    HalfOpen {
        running: u32,
        succeeded: u32,
        give_up_at: Duration,
    },
}

impl Breaker {
    pub(crate) fn new(settings: &CircuitBreaker) -> Self {
        Self {
            settings: settings.clone(),
            counts_from: Duration::ZERO,
            phase: Phase::Closed(Tally::default()),
        }
    }

    /// Whether a task may pass, without taking a probe's place. The error is when to retry.
    pub(crate) fn check(&mut self, now: Duration) -> Result<(), Duration> {
        self.advance(now);
        match self.phase {
            Phase::Open { until } => Err(until - now),
            Phase::HalfOpen {
                running,
                succeeded,
                give_up_at,
            } if running.saturating_add(succeeded) >= self.settings.probes => {
                Err(give_up_at.saturating_sub(now))
            }
            _ => Ok(()),
        }
    }

    /// Notes that a task was accepted, once every check on it has passed.
    pub(crate) fn admitted(&mut self, now: Duration) {
        self.advance(now);
        if let Phase::HalfOpen {
            running,
            give_up_at,
            ..
        } = &mut self.phase
        {
            *running = running.saturating_add(1);
            *give_up_at = now.saturating_add(self.settings.open_time);
        }
    }

    pub(crate) fn record(
        &mut self,
        now: Duration,
        accepted_at: Duration,
        service_time: Duration,
        ending: Ending,
    ) {
        if accepted_at < self.counts_from {
            return;
        }
        let settings = &self.settings;
        let failed = ending == Ending::Failed;
        let slow = service_time > settings.slow_threshold;
        match &mut self.phase {
            Phase::Closed(_) if ending == Ending::Cancelled && !slow => {}
            Phase::Closed(tally) => {
                let outcome = Counts {
                    ended: 1,
                    failed: failed.into(),
                    slow: slow.into(),
                };
                let total = tally.add(now, settings.window, outcome);
                let share = |count| f64::from(count) / f64::from(total.ended);
                if total.ended >= settings.min_tasks
                    && (share(total.failed) >= settings.failure_share
                        || share(total.slow) >= settings.slow_share)
                {
                    self.trip(now);
                }
            }
            Phase::Open { .. } => {}
            Phase::HalfOpen { .. } if failed || slow => self.trip(now),
            Phase::HalfOpen {
                running, succeeded, ..
            } => {
                *running = running.saturating_sub(1);
                *succeeded += u32::from(ending == Ending::Succeeded);
                if *succeeded >= settings.probes {
                    self.phase = Phase::Closed(Tally::default());
                }
            }
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed(_))
    }

    pub(crate) fn state(&self, now: Duration) -> BreakerState {
        match self.phase {
            Phase::Closed(_) => BreakerState::Closed,
            Phase::Open { until } if now < until => BreakerState::Open,
            Phase::Open { .. } | Phase::HalfOpen { .. } => BreakerState::HalfOpen,
        }
    }

    fn trip(&mut self, now: Duration) {
        let until = now.saturating_add(self.settings.open_time);
        // Nothing is accepted while open, so the middle of that time parts stragglers from probes
        // even if a task's clock was read a little before or after the breaker's.
        self.counts_from = until - self.settings.open_time / 2;
        self.phase = Phase::Open { until };
    }

    fn advance(&mut self, now: Duration) {
        match &mut self.phase {
            Phase::Open { until } if now >= *until => {
                self.phase = Phase::HalfOpen {
                    running: 0,
                    succeeded: 0,
                    give_up_at: now,
                };
            }
            // Their verdicts still count if they do come.
            Phase::HalfOpen {
                running,
                give_up_at,
                ..
            } if now >= *give_up_at => *running = 0,
            _ => {}
        }
    }
}
