//! Asks the policy, and keeps a faulty one from hurting the pool.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::demand::RecentPeak;
use super::estimate::{Estimator, Load};
use super::moment::{Moment, Span, duration};
use super::pace::TICK;
use super::scales::RECENT;
use super::{Erlang, Forecast, Observation, Policy};

/// A pool that has had no work for this long has no load, however seldom its runs used to come.
const IDLE_AFTER: f64 = 2.0;

#[derive(Debug, Default)]
pub(super) struct Adviser {
    /// `None` is the default policy.
    policy: Option<Box<dyn Policy>>,
    estimator: Estimator,
    used: RecentPeak,
    /// The pool's mark when it last had work.
    active: Span,
    asked: Option<f64>,
    arrivals: u64,
    pub load: Load,
    pub workers: usize,
    pub forecast: Option<Forecast>,
}

impl Adviser {
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        let mut adviser = Self::default();
        adviser.policy = policy;
        adviser
    }

    /// Asks again, unless the last answer is fresh.
    pub fn update(&mut self, now: &Moment) {
        let (pool, mark) = (now.pool, now.mark());
        let lately_used = (self.used).add(now.time, pool.peak_running.max(pool.running), RECENT);
        if now.runs() > 0 || mark.finished > self.active.finished {
            self.active = mark;
        }
        if self
            .asked
            .is_some_and(|at| (now.time - at).abs() < TICK / 2.0)
        {
            return;
        }
        self.asked = Some(now.time);
        self.load = self.estimator.update(now, mark);
        let keep_alive = now.settings.keep_alive.map(|time| time.as_secs_f64());
        if now.time - self.active.time > keep_alive.unwrap_or(IDLE_AFTER).min(IDLE_AFTER) {
            self.load.rate = 0.0;
        }
        self.arrivals = self.arrivals.max(mark.offered as u64);
        let seen = Observation {
            at: pool.now,
            workers: now.size,
            running: pool.running,
            queued: pool.backlog,
            arrivals: self.arrivals,
            arrival_rate: self.load.rate,
            mean_run_time: duration(self.load.run_time),
            wait_ratio: self.load.wait_ratio,
            // Late runs get workers anyway, unless those come too late for them.
            most_of_use: (!now.slow_start()).then(|| lately_used.max(now.runs())),
            wait_target: now.settings.target(),
            startup: pool.startup,
        };
        let answer = self.policy.as_mut().and_then(|policy| {
            catch_unwind(AssertUnwindSafe(|| {
                (policy.workers(&seen), policy.forecast())
            }))
            .ok()
        });
        (self.workers, self.forecast) = answer.unwrap_or_else(|| {
            self.dismiss();
            (Erlang.workers(&seen), None)
        });
    }

    /// Whether the pool is idle, and the policy has no reason to be asked before work comes.
    pub fn is_resting(&self, now: &Moment) -> bool {
        now.time > self.active.time && self.workers <= now.settings.min && self.forecast.is_none()
    }

    fn dismiss(&mut self) {
        let policy = self.policy.take();
        // The panic hook has reported it, and there is nobody else to tell.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(policy)));
    }
}

impl Drop for Adviser {
    fn drop(&mut self) {
        self.dismiss();
    }
}
