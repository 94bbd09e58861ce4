//! Asks the policy, and keeps a faulty one from hurting the pool.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::estimate::Load;
use super::moment::Moment;
use super::pace::TICK;
use super::scales::RECENT;
use super::sizer::duration;
use super::{Erlang, Forecast, Observation, Policy};

#[derive(Debug)]
pub(super) struct Adviser {
    /// `None` is the default policy.
    policy: Option<Box<dyn Policy>>,
    asked: f64,
    arrivals: u64,
    pub workers: usize,
    /// The least answer in the last period of `RECENT`, and in the present one.
    least: [usize; 2],
    period_began: f64,
    pub forecast: Option<Forecast>,
}

impl Adviser {
    pub fn new(policy: Option<Box<dyn Policy>>) -> Self {
        Self {
            policy,
            asked: f64::NEG_INFINITY,
            arrivals: 0,
            workers: 0,
            least: [usize::MAX; 2],
            period_began: 0.0,
            forecast: None,
        }
    }

    /// Asks again, unless the last answer is fresh.
    pub fn update(&mut self, now: &Moment, load: &Load, lately_used: usize) {
        if (now.time - self.asked).abs() < TICK / 2.0 {
            return;
        }
        self.asked = now.time;
        self.arrivals = self.arrivals.max(now.mark.offered as u64);
        let seen = Observation {
            at: now.pool.now,
            workers: now.size,
            running: now.pool.running,
            queued: now.pool.backlog,
            arrivals: self.arrivals,
            arrival_rate: load.rate,
            mean_run_time: duration(load.run_time),
            wait_ratio: load.wait_ratio,
            // The reflex covers a load that needs more, unless workers come too late for that.
            most_of_use: (!now.slow_start()).then(|| lately_used.max(now.runs())),
            wait_target: now.settings.wait_target,
            startup: now.pool.startup,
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
        if (now.time - self.period_began).abs() >= RECENT {
            (self.least, self.period_began) = ([self.least[1], usize::MAX], now.time);
        }
        self.least[1] = self.least[1].min(self.workers);
    }

    /// The workers that the policy has asked for throughout the last moments.
    pub fn lasting(&self) -> usize {
        self.least[0].min(self.least[1])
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
