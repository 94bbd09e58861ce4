use std::time::Duration;

use super::external::External;
use super::rate_limit::{RateLimit, Rule};
use super::sliding_log::SlidingLog;

/// How much of a late start the leaky bucket makes up for. Without it, no rate could be held whose
/// gaps are shorter than a timer's error.
pub(super) const TIMER_SLACK: Duration = Duration::from_millis(1);

/// A start later than this follows a rest, not a late timer, so nothing is made up for.
const REST: Duration = Duration::from_millis(50);

/// The state of one [`RateLimit`].
#[derive(Clone, Debug)]
pub(crate) struct Limiter {
    /// The latest time at which anything was taken. Earlier times are treated as this one.
    latest: Duration,
    state: State,
}

#[derive(Clone, Debug)]
enum State {
    FixedWindow {
        limit: u64,
        window: Duration,
        used: u64,
        closes_at: Duration,
    },
    SlidingWindow(SlidingLog),
    /// `missing` is the tokens that the bucket lacked at `latest`.
    TokenBucket {
        per_second: f64,
        burst: u64,
        missing: f64,
    },
    LeakyBucket {
        per_second: f64,
        next_start: Option<Duration>,
    },
    External(External),
}

impl Limiter {
    pub(crate) fn new(limit: &RateLimit, now: Duration) -> Self {
        let state = match limit.0 {
            Rule::FixedWindow { limit, window } => State::FixedWindow {
                limit,
                window,
                used: 0,
                closes_at: Duration::ZERO,
            },
            Rule::SlidingWindow { limit, window } => {
                State::SlidingWindow(SlidingLog::new(limit, window))
            }
            Rule::TokenBucket { per_second, burst } => State::TokenBucket {
                per_second,
                burst,
                missing: 0.0,
            },
            Rule::LeakyBucket { per_second } => State::LeakyBucket {
                per_second,
                next_start: None,
            },
            Rule::External(ref source) => State::External(source.clone()),
        };
        Self { latest: now, state }
    }

    /// Whether `cost` may pass, without taking it. The error is how long after `now` it would
    /// pass, or `None` if it never can.
    pub(crate) fn check(&mut self, now: Duration, cost: u64) -> Result<(), Option<Duration>> {
        match self.passes_at(now, cost) {
            Some(at) if at <= now.max(self.latest) => Ok(()),
            at => Err(at.map(|at| at - now)),
        }
    }

    /// Charges `cost`, once every check on the task has passed.
    pub(crate) fn take(&mut self, now: Duration, cost: u64) {
        if cost == 0 {
            return;
        }
        let now = now.max(self.latest);
        match &mut self.state {
            State::FixedWindow {
                window,
                used,
                closes_at,
                ..
            } => {
                if now >= *closes_at {
                    *closes_at = now.saturating_add(*window);
                    *used = 0;
                }
                *used = used.saturating_add(cost);
            }
            State::SlidingWindow(log) => log.take(now, cost),
            State::TokenBucket {
                per_second,
                missing,
                ..
            } => {
                let refill = (now - self.latest).as_nanos() as f64 * *per_second / 1e9;
                *missing = (*missing - refill).max(0.0) + cost as f64;
            }
            State::LeakyBucket { .. } => {}
            State::External(source) => source.take(cost),
        }
        self.latest = now;
    }

    /// Whether it spaces the starts of tasks, as opposed to refusing them.
    pub(crate) fn paces(&self) -> bool {
        matches!(self.state, State::LeakyBucket { .. })
    }

    /// The earliest time at which the next task may leave the queue.
    pub(crate) fn next_start(&self) -> Duration {
        match self.state {
            State::LeakyBucket {
                next_start: Some(at),
                ..
            } => at,
            _ => Duration::ZERO,
        }
    }

    /// Notes that a task left the queue.
    pub(crate) fn started(&mut self, now: Duration, cost: u64) {
        if let State::LeakyBucket {
            per_second,
            next_start,
        } = &mut self.state
        {
            let from = match *next_start {
                Some(due) if now.saturating_sub(due) < REST => {
                    due.max(now.saturating_sub(TIMER_SLACK))
                }
                _ => now,
            };
            *next_start = Some(from.saturating_add(time_for(cost as f64, *per_second)));
        }
    }

    /// Whether a new limiter would behave just as this one does from `now` on.
    pub(crate) fn is_rested(&self, now: Duration) -> bool {
        let rested_at = match &self.state {
            State::FixedWindow { closes_at, .. } => *closes_at,
            State::SlidingWindow(log) => log.empty_at(),
            State::TokenBucket {
                per_second,
                missing,
                ..
            } => self.refilled_at(*missing, *per_second),
            State::LeakyBucket { next_start, .. } => {
                next_start.map_or(Duration::ZERO, |due| due.saturating_add(REST))
            }
            State::External(_) => Duration::ZERO,
        };
        now >= rested_at
    }

    /// The time from which `cost` passes. Verdict and retry time both come from it, so they agree.
    fn passes_at(&self, now: Duration, cost: u64) -> Option<Duration> {
        Some(match &self.state {
            State::FixedWindow {
                limit,
                used,
                closes_at,
                ..
            } => {
                if *used <= limit.checked_sub(cost)? {
                    Duration::ZERO
                } else {
                    *closes_at
                }
            }
            State::SlidingWindow(log) => log.passes_at(cost)?,
            State::TokenBucket {
                per_second,
                burst,
                missing,
            } => {
                let may_be_missing = burst.checked_sub(cost)? as f64;
                self.refilled_at(missing - may_be_missing, *per_second)
            }
            State::LeakyBucket { .. } => Duration::ZERO,
            State::External(source) => now
                .max(self.latest)
                .saturating_add(source.time_until(cost)?),
        })
    }

    fn refilled_at(&self, tokens: f64, per_second: f64) -> Duration {
        self.latest.saturating_add(time_for(tokens, per_second))
    }
}

/// Rounded up. The cast saturates: at zero for a negative cost, and at 584 years.
fn time_for(cost: f64, per_second: f64) -> Duration {
    Duration::from_nanos((cost * 1e9 / per_second).ceil() as u64)
}
